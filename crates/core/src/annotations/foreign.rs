//! The annotations of other Ingress controllers, and which of them restrict access.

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
const SNIPPET_DIRECTIVES: &[&str] = &["deny", "auth_request", "auth_basic", "auth_jwt", "ssl_verify_client"];
/// A Traefik middleware is defined elsewhere, so only its name can show that it keeps nobody out.
const HARMLESS_MIDDLEWARES: &[&str] =
    &["redirect", "strip", "prefix", "rewrite", "replace", "compress", "gzip", "retry", "buffer", "cors", "headers"];
const GUARDING_MIDDLEWARES: &[&str] = &["allow", "auth", "deny", "jwt", "oidc", "sso", "whitelist"];

pub(super) const FOR_SOURCES: &str = "write the allowed ranges in alb.ingress.kubernetes.io/inbound-cidrs";
const FOR_LOGIN: &str = "use alb.ingress.kubernetes.io/auth-type (OIDC or Cognito) or jwt-validation";
const FOR_CERTIFICATES: &str = "use alb.ingress.kubernetes.io/mutual-authentication";
const FOR_FILTERS: &str = "attach a web ACL with alb.ingress.kubernetes.io/wafv2-acl-arn";
const FOR_ANYTHING: &str = "use alb.ingress.kubernetes.io/inbound-cidrs for ranges, or auth-type for a login";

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

/// What to write instead, if the annotation restricts access.
pub(super) fn counterpart(name: &str, value: &str) -> Option<&'static str> {
    let value = value.trim().to_ascii_lowercase();
    let directives = || value.split([';', '{', '}', '\n']).filter_map(|statement| statement.split_whitespace().next());
    let has_directive = || directives().any(|word| SNIPPET_DIRECTIVES.contains(&word));
    let is_harmless = |middleware: &str| {
        let mentions = |words: &[&str]| words.iter().any(|word| middleware.contains(word));
        mentions(HARMLESS_MIDDLEWARES) && !mentions(GUARDING_MIDDLEWARES)
    };
    match name {
        _ if matches!(value.as_str(), "" | "false" | "none" | "off") => None,
        _ if is_allow_list(name, &value) => Some(FOR_SOURCES),
        _ if DENY_LISTS.contains(&name) => Some(
            "write the allowed ranges in alb.ingress.kubernetes.io/inbound-cidrs, or block the others with wafv2-acl-arn",
        ),
        _ if name.starts_with("auth-tls-") || name == "client-ca" => Some(FOR_CERTIFICATES),
        _ if LOGINS.iter().any(|start| name.starts_with(start)) => Some(FOR_LOGIN),
        "enable-modsecurity" | "waf" => Some(FOR_FILTERS),
        "router.tls.options" if value.contains("mtls") || value.contains("client") => Some(FOR_CERTIFICATES),
        "router.middlewares" if !value.split(',').all(is_harmless) => Some(FOR_ANYTHING),
        _ if name.contains("snippet") && has_directive() => Some(FOR_ANYTHING),
        _ => None,
    }
}
