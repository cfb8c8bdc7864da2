//! The security policies of HTTPS and TLS listeners that this release knows.

use super::{Doubt, forms};
use crate::annotations::{nearest, quote};

const PREFIX: &str = "ELBSecurityPolicy-";

/// The end that a family's names share, and what stands between the prefix and that end.
const FAMILIES: [(&str, &[&str]); 12] = [
    ("2015-04", &["TLS-1-0-"]),
    ("2015-05", &[""]),
    ("2016-08", &[""]),
    ("2017-01", &["TLS-1-1-", "TLS-1-2-"]),
    ("2018-06", &["TLS-1-2-Ext-", "FS-"]),
    ("2019-08", &["FS-1-1-", "FS-1-2-", "FS-1-2-Res-"]),
    ("2020-10", &["FS-1-2-Res-"]),
    (
        "2021-06",
        &[
            "TLS13-1-0-",
            "TLS13-1-1-",
            "TLS13-1-2-",
            "TLS13-1-2-Res-",
            "TLS13-1-2-Ext1-",
            "TLS13-1-2-Ext2-",
            "TLS13-1-3-",
        ],
    ),
    (
        "FIPS-2023-04",
        &[
            "TLS13-1-0-",
            "TLS13-1-1-",
            "TLS13-1-2-",
            "TLS13-1-2-Res-",
            "TLS13-1-2-Ext0-",
            "TLS13-1-2-Ext1-",
            "TLS13-1-2-Ext2-",
            "TLS13-1-3-",
        ],
    ),
    (
        "FIPS-2023-07",
        &[
            "TLS13-1-2-RFC9151-",
            "TLS13-1-2-Ext0-RFC9151-",
            "TLS13-1-2-RFC9151-INTEROP1-",
            "TLS13-1-2-RFC9151-INTEROP2-",
            "TLS13-1-2-RFC9151-INTEROP3-",
            "TLS13-1-2-RFC9151-INTEROP4-",
            "TLS13-1-3-RFC9151-",
        ],
    ),
    ("PQ-2025-09", &["TLS13-1-0-", "TLS13-1-2-", "TLS13-1-2-Res-", "TLS13-1-2-Ext1-", "TLS13-1-2-Ext2-", "TLS13-1-3-"]),
    (
        "FIPS-PQ-2025-09",
        &[
            "TLS13-1-0-",
            "TLS13-1-2-",
            "TLS13-1-2-Res-",
            "TLS13-1-2-Ext0-",
            "TLS13-1-2-Ext1-",
            "TLS13-1-2-Ext2-",
            "TLS13-1-3-",
        ],
    ),
];

pub(super) fn check(name: &str) -> Option<Doubt> {
    let is_known = |(end, middles): &(&str, &[&str])| {
        name.strip_prefix(PREFIX)
            .and_then(|rest| rest.strip_suffix(end))
            .is_some_and(|middle| middles.contains(&middle))
    };
    if FAMILIES.iter().any(is_known) {
        return None;
    }
    let families = FAMILIES.iter();
    let known: Vec<_> = families
        .flat_map(|(end, middles)| middles.iter().map(move |middle| format!("{PREFIX}{middle}{end}")))
        .collect();
    let known = || known.iter().map(String::as_str);
    let fix = match nearest(name, known()).or_else(|| nearest(&format!("{PREFIX}{name}"), known())) {
        Some(meant) => format!("write {meant}, unless `aws elbv2 describe-ssl-policies` lists yours"),
        None => "write one that `aws elbv2 describe-ssl-policies` lists".into(),
    };
    let message = format!("{} is not a TLS policy that this release knows", quote(name));
    forms::stray_quotes(name).or(Some(Doubt::unknown(message, fix)))
}
