//! The annotations of other Ingress controllers, and which of them restrict access.

use super::restriction::Demand;

/// Those of ingress-nginx, NGINX's own controller, Traefik and the HAProxy controllers.
const PREFIXES: &[&str] = &[
    "nginx.ingress.kubernetes.io",
    "ingress.kubernetes.io",
    "nginx.org",
    "nginx.com",
    "traefik.ingress.kubernetes.io",
    "haproxy.org",
    "haproxy.com",
    "haproxy-ingress.github.io",
    "haproxy.router.openshift.io",
];

const ALLOW_LISTS: &[&str] =
    &["whitelist-source-range", "allowlist-source-range", "whitelist", "allow-list", "ip_whitelist", "ip_allowlist"];
const DENY_LISTS: &[&str] = &["denylist-source-range", "blacklist-source-range", "blacklist", "deny-list"];
const LOGINS: &[&str] = &["auth-", "basic-auth-", "jwt-", "oauth"];
const SNIPPET_DIRECTIVES: &[(&str, Demand)] = &[
    ("allow", Demand::ALLOW_LIST),
    ("deny", Demand::DENY_LIST),
    ("auth_request", Demand::LOGIN),
    ("auth_basic", Demand::LOGIN),
    ("auth_jwt", Demand::LOGIN),
    ("ssl_verify_client", Demand::CLIENT_CERTIFICATE),
];
/// A Traefik middleware is defined elsewhere, so only its name can show what it does.
const HARMLESS_MIDDLEWARES: &[&str] =
    &["redirect", "strip", "prefix", "rewrite", "replace", "compress", "gzip", "retry", "buffer", "cors", "headers"];
const GUARDING_MIDDLEWARES: &[(&str, Demand)] = &[
    ("allow", Demand::ALLOW_LIST),
    ("whitelist", Demand::ALLOW_LIST),
    ("deny", Demand::DENY_LIST),
    ("auth", Demand::LOGIN),
    ("jwt", Demand::LOGIN),
    ("oidc", Demand::LOGIN),
    ("sso", Demand::LOGIN),
];

/// The key without its prefix, if that is another controller's.
pub(super) fn name(key: &str) -> Option<&str> {
    key.split_once('/').filter(|(prefix, _)| PREFIXES.contains(prefix)).map(|(_, name)| name)
}

/// Whether it is another controller's word for a list that keeps somebody out.
pub(super) fn is_allow_list(name: &str, value: &str) -> bool {
    ALLOW_LISTS.contains(&name)
        && !value.trim().is_empty()
        && !value.split(',').any(|range| range.trim() == "0.0.0.0/0")
}

/// The restrictions that the annotation asks for.
pub(super) fn demands(name: &str, value: &str) -> Vec<Demand> {
    let value = value.trim().to_ascii_lowercase();
    match name {
        _ if matches!(value.as_str(), "" | "false" | "none" | "off") => Vec::new(),
        _ if is_allow_list(name, &value) => vec![Demand::ALLOW_LIST],
        _ if DENY_LISTS.contains(&name) => vec![Demand::DENY_LIST],
        _ if name.starts_with("auth-tls-") || name == "client-ca" => vec![Demand::CLIENT_CERTIFICATE],
        _ if LOGINS.iter().any(|start| name.starts_with(start)) => vec![Demand::LOGIN],
        "enable-modsecurity" | "waf" => vec![Demand::FILTER],
        "router.tls.options" if value.contains("mtls") || value.contains("client") => vec![Demand::CLIENT_CERTIFICATE],
        "router.middlewares" => value.split(',').flat_map(demands_of_middleware).collect(),
        _ if name.contains("snippet") => demands_of_snippet(&value),
        _ => Vec::new(),
    }
}

fn demands_of_middleware(name: &str) -> Vec<Demand> {
    let named = GUARDING_MIDDLEWARES.iter().filter(|(word, _)| name.contains(word));
    let demands: Vec<Demand> = named.map(|(_, demand)| *demand).collect();
    let is_harmless = name.trim().is_empty() || HARMLESS_MIDDLEWARES.iter().any(|word| name.contains(word));
    if demands.is_empty() && !is_harmless { vec![Demand::UNKNOWN] } else { demands }
}

fn demands_of_snippet(text: &str) -> Vec<Demand> {
    let statements = text.split([';', '{', '}', '\n']);
    let directives: Vec<&str> = statements.filter_map(|statement| statement.split_whitespace().next()).collect();
    // An `allow` keeps nobody out until a `deny` follows it.
    let counts = |word: &str| directives.contains(&word) && (word != "allow" || directives.contains(&"deny"));
    SNIPPET_DIRECTIVES.iter().filter(|(word, _)| counts(word)).map(|(_, demand)| *demand).collect()
}
