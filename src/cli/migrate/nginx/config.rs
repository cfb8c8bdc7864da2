//! nginx's ConfigMap.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::findings::Findings;
use super::model::{Access, Directives, Globals};
use super::values::Values;

/// What ingress-nginx's manifest for TLS on an NLB has as its `http-snippet`, less the white space.
const REDIRECTING_SERVER: &str = "server{listen2443;return308https://$host$request_uri;}";

pub struct Config {
    pub globals: Globals,
    /// For the Ingresses that state nothing else.
    pub defaults: Directives,
    pub read_timeout: u32,
    pub send_timeout: u32,
    pub body_size: Option<String>,
    /// For the locations without access lists of their own.
    pub blocked_ranges: Vec<IpNet>,
    pub has_global_auth: bool,
    /// The value of the Strict-Transport-Security header.
    pub hsts: Option<String>,
    /// The header in which nginx looks for the client's address.
    pub address_header: Option<String>,
    /// Whom it believes that header. Empty is everybody.
    pub trusted_proxies: Vec<IpNet>,
    /// The key that makes nginx refuse an ALB's connections.
    pub refuses_alb: Option<&'static str>,
    /// They count for every Ingress.
    pub findings: Findings,
}

impl Config {
    pub fn read(object: String, data: &BTreeMap<String, String>) -> Self {
        let stated = data.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let mut values = Values::new(object, "", stated.filter(|(_, value)| !value.trim().is_empty()));
        let snippet: String = values.peek("http-snippet").unwrap_or_default().split_whitespace().collect();
        let redirects_all = snippet == REDIRECTING_SERVER && values.text("http-snippet").is_some();
        let plain_locations = data.get("no-tls-redirect-locations").map_or("/.well-known/acme-challenge", |list| list);
        let plain_locations = plain_locations.split(',').map(str::trim).filter(|start| !start.is_empty());
        let status = values.number("http-redirect-code").and_then(|status| u16::try_from(status).ok());
        let globals = Globals {
            redirect_status: status.filter(|status| matches!(status, 301 | 302 | 307)).unwrap_or(308),
            plain_locations: plain_locations.map(String::from).collect(),
            redirects_all,
        };
        let defaults = Directives {
            ssl_redirect: values.flag("ssl-redirect").unwrap_or(true),
            force_ssl_redirect: values.flag("force-ssl-redirect").unwrap_or(false),
            preserve_trailing_slash: values.flag("preserve-trailing-slash").unwrap_or(false),
            access: Access {
                allow: values.ranges("whitelist-source-range").unwrap_or_default(),
                deny: values.ranges("denylist-source-range").unwrap_or_default(),
            },
            ..Directives::default()
        };
        let reads_header = [values.flag("use-forwarded-headers"), values.flag("enable-real-ip")].contains(&Some(true));
        let header = values.text("forwarded-for-header").unwrap_or("X-Forwarded-For");
        Self {
            globals,
            defaults,
            read_timeout: values.seconds("proxy-read-timeout").unwrap_or(60),
            send_timeout: values.seconds("proxy-send-timeout").unwrap_or(60),
            body_size: values.text("proxy-body-size").map(String::from),
            blocked_ranges: values.ranges("block-cidrs").unwrap_or_default(),
            has_global_auth: values.text("global-auth-url").is_some(),
            hsts: hsts(&mut values),
            address_header: reads_header.then(|| header.into()),
            trusted_proxies: trusted_proxies(&mut values),
            refuses_alb: ["use-proxy-protocol", "ssl-reject-handshake"]
                .into_iter()
                .find(|key| values.flag(key) == Some(true)),
            findings: values.finish(|setting, findings| setting.judge_global(findings)),
        }
    }

    /// Whether nginx, behind an ALB, learns the client's address in a way that no client from outside can forge.
    pub fn sees_clients_behind_alb(&self) -> bool {
        let is_private = |range: &IpNet| match range {
            IpNet::V4(range) => range.network().is_private() && range.broadcast().is_private(),
            IpNet::V6(_) => false,
        };
        self.address_header.as_ref().is_some_and(|header| header.eq_ignore_ascii_case("x-forwarded-for"))
            && self.trusted_proxies.iter().any(is_private)
            && self.trusted_proxies.iter().all(|range| range.prefix_len() >= 8)
    }
}

/// The published manifests have a placeholder here, which restricts nobody and so is no obstacle.
fn trusted_proxies(values: &mut Values) -> Vec<IpNet> {
    let listed = values.text("proxy-real-ip-cidr").unwrap_or_default().split(',');
    listed.filter_map(|range| range.trim().parse().ok()).collect()
}

fn hsts(values: &mut Values) -> Option<String> {
    let mut header = format!("max-age={}", values.number("hsts-max-age").unwrap_or(31_536_000));
    if values.flag("hsts-include-subdomains").unwrap_or(true) {
        header += "; includeSubDomains";
    }
    if values.flag("hsts-preload").unwrap_or(false) {
        header += "; preload";
    }
    values.flag("hsts").unwrap_or(true).then_some(header)
}
