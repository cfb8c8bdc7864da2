//! Where the ALB gets a name's certificate from.

use lbc_core::model::matching::certifies;

use crate::cli::migrate::nginx::model::{NameKind, Nginx, ServerName};

#[derive(Clone, Debug, PartialEq)]
pub enum Certificate {
    /// The controller finds it in ACM by the name.
    Discovered,
    /// A list of ARNs.
    Stated(String),
    /// An entry of a source's `spec.tls`.
    Listed { source: usize, hosts: Vec<String>, secret: Option<String> },
}

/// An alias that no entry lists gets its host's certificate, which may cover it all the same.
pub fn listed(nginx: &Nginx, name: &ServerName) -> Option<Certificate> {
    let server = &nginx.servers[&name.host];
    let deciding = nginx.tls_source(&name.text).or(server.tls_source)?;
    let entries = || {
        let sources = std::iter::once(deciding).chain(server.sources.iter().copied());
        sources.flat_map(|place| nginx.sources[place].ingress.spec.tls.iter().map(move |entry| (place, entry)))
    };
    let listing = |host: &String| {
        let found = entries().find(|(_, entry)| entry.hosts.iter().any(|listed| certifies(listed, host)));
        found.map(|(source, entry)| (source, entry, vec![host.clone()]))
    };
    let found = if name.kind == NameKind::CatchAll {
        entries().next().map(|(source, entry)| (source, entry, entry.hosts.iter().map(ToString::to_string).collect()))
    } else {
        let for_all = || entries().find(|(_, entry)| entry.hosts.is_empty());
        let for_all = || for_all().map(|(source, entry)| (source, entry, vec![name.text.clone()]));
        listing(&name.text).or_else(|| listing(&name.host)).or_else(for_all)
    };
    let Some((source, entry, hosts)) = found else { return Some(Certificate::Discovered) };
    let secret = entry.secret_name.as_deref().filter(|secret| !secret.is_empty()).map(String::from);
    Some(Certificate::Listed { source, hosts, secret })
}
