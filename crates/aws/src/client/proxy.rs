//! Which proxy a request goes through. The variables mean what they do to Go programs, such as upstream and kubectl.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// It is not `Debug`, because a proxy's URL may hold a password.
pub struct Proxies {
    http: Option<String>,
    https: Option<String>,
    exemptions: Vec<Exemption>,
}

/// An entry of `NO_PROXY`.
struct Exemption {
    hosts: Hosts,
    port: Option<u16>,
}

enum Hosts {
    All,
    Range(IpNet),
    Domain(String),
    BelowDomain(String),
}

impl Proxies {
    pub fn from_environment() -> Self {
        let variable = |name: &str| {
            let mut values =
                [name.to_owned(), name.to_lowercase()].into_iter().filter_map(|name| std::env::var(name).ok());
            values.find(|value| !value.is_empty())
        };
        Self::new(variable("HTTP_PROXY"), variable("HTTPS_PROXY"), &variable("NO_PROXY").unwrap_or_default())
    }

    pub fn new(http: Option<String>, https: Option<String>, no_proxy: &str) -> Self {
        Self {
            http: http.as_deref().map(full_url),
            https: https.as_deref().map(full_url),
            exemptions: no_proxy.to_lowercase().split(',').map(str::trim).map(Exemption::parse).collect(),
        }
    }

    /// The proxy's URL, or `None` for a direct connection.
    pub fn of(&self, url: &Uri) -> Option<&str> {
        let (proxy, usual_port) = if url.scheme_str() == Some("https") { (&self.https, 443) } else { (&self.http, 80) };
        let host = url.host()?.trim_matches(['[', ']']).to_lowercase();
        let port = url.port_u16().unwrap_or(usual_port);
        let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let is_exempt = is_local || self.exemptions.iter().any(|exemption| exemption.covers(&host, port));
        proxy.as_deref().filter(|_| !is_exempt)
    }

    /// Whether `HTTPS_PROXY` names this proxy.
    pub fn is_for_https(&self, proxy: &Uri) -> bool {
        let parse = |url: &str| url.parse::<Uri>().ok();
        self.https.as_deref().and_then(parse) == parse(&full_url(&proxy.to_string()))
    }
}

/// Go takes a proxy without a scheme for an HTTP one, and lets a password have an `@`.
fn full_url(proxy: &str) -> String {
    let (scheme, rest) = proxy.split_once("://").unwrap_or(("http", proxy));
    match rest.rsplit_once('@') {
        Some((login, host)) => format!("{scheme}://{}@{host}", login.replace('@', "%40")),
        None => format!("{scheme}://{rest}"),
    }
}

impl Exemption {
    fn parse(entry: &str) -> Self {
        let with_port = entry.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        let (host, port) = match with_port.map(|(host, port)| (host, port.parse())) {
            Some((host, Ok(port))) => (host.trim_matches(['[', ']']), Some(port)),
            _ => (entry, None),
        };
        let range = host.parse().or_else(|_| host.parse::<IpAddr>().map(IpNet::from));
        let hosts = match (range, host.strip_prefix("*.").or(host.strip_prefix('.'))) {
            _ if entry == "*" => Hosts::All,
            (Ok(range), _) => Hosts::Range(range),
            (_, Some(domain)) => Hosts::BelowDomain(domain.into()),
            _ => Hosts::Domain(host.into()),
        };
        Self { hosts, port }
    }

    fn covers(&self, host: &str, port: u16) -> bool {
        let is_below =
            |domain: &str| !domain.is_empty() && host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'));
        let covers_host = match (&self.hosts, host.parse::<IpAddr>()) {
            (Hosts::All, _) => true,
            (Hosts::Range(range), Ok(address)) => range.contains(&address),
            (Hosts::Domain(domain), Err(_)) => host == domain || is_below(domain),
            (Hosts::BelowDomain(domain), Err(_)) => is_below(domain),
            _ => false,
        };
        covers_host && self.port.is_none_or(|only| only == port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_has_gos_meaning() {
        for (no_proxy, host, is_direct) in [
            ("", "ec2.example.com", false),
            ("*", "192.0.2.1", true),
            ("*.example.com", "ec2.eu.example.com", true),
            ("*.example.com", "example.com", false),
            (".example.com", "example.com", false),
            ("example.com", "example.com", true),
            ("example.com", "ec2.example.com", true),
            ("example.com", "badexample.com", false),
            ("a.test, ,*.Example.com,", "EC2.example.com", true),
            ("*.example.com:443", "ec2.example.com", true),
            ("*.example.com:80", "ec2.example.com", false),
            ("192.0.2.0/24", "192.0.2.1", true),
            ("192.0.2.1:8443", "192.0.2.1", false),
            ("2.1", "192.0.2.1", false),
            ("2001:db8::1", "[2001:db8::1]", true),
            ("2001:db8::/32", "[2001:db8::1]", true),
            ("[2001:db8::1]:443", "[2001:db8::1]", true),
            ("", "localhost", true),
            ("", "127.0.0.2:8443", true),
            ("", "[::1]", true),
        ] {
            let proxies = Proxies::new(None, Some("proxy.test".into()), no_proxy);
            let url = format!("https://{host}/").parse().unwrap();
            assert_eq!(proxies.of(&url).is_none(), is_direct, "{host} under {no_proxy:?}");
        }
    }

    #[test]
    fn each_scheme_has_its_own_proxy() {
        let proxies = Proxies::new(Some("plain.test:3128".into()), Some("https://me:p@ss@secure.test".into()), "");
        assert_eq!(proxies.of(&Uri::from_static("http://example.com")), Some("http://plain.test:3128"));
        assert_eq!(proxies.of(&Uri::from_static("https://example.com")), Some("https://me:p%40ss@secure.test"));
    }
}
