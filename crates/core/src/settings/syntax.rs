//! The kinds of value that flags take. Lists and maps add up over repeated flags; for the rest the last one wins.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use lbc_aws_types::{EndpointOverrides, Scheme, TargetType, Throttle};

use super::Gates;
use super::go::{parse_bool, parse_duration, parse_int, parse_list, parse_pairs};

pub struct Syntax<T> {
    /// Stands for the value in help texts.
    pub placeholder: &'static str,
    parse: fn(&str) -> Result<T, String>,
    /// Adds a later occurrence of the flag to the earlier ones.
    merge: fn(&mut T, T),
}

impl<T> Syntax<T> {
    /// Applies one occurrence of the flag, or says what to write instead.
    pub fn set(&self, field: &mut T, text: &str) -> Result<(), String> {
        (self.parse)(text).map(|value| (self.merge)(field, value))
    }

    pub fn initial(&self, default: &'static str) -> T {
        (self.parse)(default).expect("the defaults in the table of flags are valid")
    }
}

const fn last_wins<T>(placeholder: &'static str, parse: fn(&str) -> Result<T, String>) -> Syntax<T> {
    Syntax { placeholder, parse, merge: |field, value| *field = value }
}

pub const BOOL: Syntax<bool> = last_wins("BOOL", parse_bool);
pub const TEXT: Syntax<String> = last_wins("TEXT", |text: &str| Ok(text.to_owned()));
pub const OPTIONAL_TEXT: Syntax<Option<String>> = last_wins("TEXT", optional);
pub const OPTIONAL_PATH: Syntax<Option<PathBuf>> = last_wins("PATH", optional);
pub const DURATION: Syntax<Duration> = last_wins("DURATION", parse_duration);
pub const OPTIONAL_DURATION: Syntax<Option<Duration>> =
    last_wins("DURATION", |text| (!text.is_empty()).then(|| parse_duration(text)).transpose());
pub const AT_LEAST_ONE: Syntax<usize> = last_wins("N", |text| limit(text).map(|n| n.unwrap_or(1)));
pub const LIMIT: Syntax<Option<usize>> = last_wins("N", limit);
pub const PORT: Syntax<Option<u16>> = last_wins("PORT", port);
pub const ADDRESS: Syntax<Option<SocketAddr>> = last_wins("[HOST]:PORT", address);
pub const LABEL: Syntax<Option<(String, String)>> = last_wins("KEY=VALUE", label);
pub const TARGET_TYPE: Syntax<TargetType> = last_wins("instance|ip", target_type);
pub const SCHEME: Syntax<Scheme> = last_wins("internal|internet-facing", scheme);
pub const GATES: Syntax<Gates> = Syntax { placeholder: "NAME=BOOL,...", parse: Gates::parse, merge: Gates::merge };
pub const LIST: Syntax<Vec<String>> = Syntax { placeholder: "ITEM,...", parse: parse_list, merge: Extend::extend };
pub const MAP: Syntax<BTreeMap<String, String>> =
    Syntax { placeholder: "KEY=VALUE,...", parse: parse_pairs, merge: Extend::extend };
pub const ENDPOINTS: Syntax<EndpointOverrides> =
    Syntax { placeholder: "SERVICE=URL,...", parse: str::parse, merge: EndpointOverrides::extend };
pub const THROTTLES: Syntax<Throttle> =
    Syntax { placeholder: "SERVICE:REGEX=RATE:BURST,...", parse: str::parse, merge: Throttle::extend };

fn optional<T: for<'a> From<&'a str>>(text: &str) -> Result<Option<T>, String> {
    Ok((!text.is_empty()).then(|| text.into()))
}

/// Zero and below mean "not set".
fn limit(text: &str) -> Result<Option<usize>, String> {
    Ok(usize::try_from(parse_int(text)?).ok().filter(|number| *number > 0))
}

const DEFAULT_WEBHOOK_PORT: u16 = 9443;

fn port(text: &str) -> Result<Option<u16>, String> {
    match parse_int(text)? {
        ..0 => Ok(None),
        0 => Ok(Some(DEFAULT_WEBHOOK_PORT)),
        number => u16::try_from(number).map(Some).map_err(|_| "write a port up to 65535".into()),
    }
}

fn address(text: &str) -> Result<Option<SocketAddr>, String> {
    if matches!(text, "" | "0") {
        return Ok(None);
    }
    let on = |host: IpAddr, port: &str| port.parse().ok().map(|port| SocketAddr::new(host, port));
    let address = match text.split_once(':') {
        Some(("", port)) => on(Ipv6Addr::UNSPECIFIED.into(), port),
        Some(("localhost", port)) => on(Ipv4Addr::LOCALHOST.into(), port),
        _ => text.parse().ok(),
    };
    address.map(Some).ok_or_else(|| "write :8080 or 127.0.0.1:8080, or 0 for no listener".into())
}

fn label(text: &str) -> Result<Option<(String, String)>, String> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => Ok(Some((key.into(), value.into()))),
        None if text.is_empty() => Ok(None),
        _ => Err("write key=value".into()),
    }
}

fn target_type(text: &str) -> Result<TargetType, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "instance" => Ok(TargetType::Instance),
        "ip" => Ok(TargetType::Ip),
        _ => Err("write instance or ip".into()),
    }
}

fn scheme(text: &str) -> Result<Scheme, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "internal" => Ok(Scheme::Internal),
        "internet-facing" => Ok(Scheme::InternetFacing),
        _ => Err("write internal or internet-facing".into()),
    }
}
