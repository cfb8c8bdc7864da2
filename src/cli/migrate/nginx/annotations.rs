//! The annotations of one Ingress: the directives that they give, and what stands in the way of converting them.

use lbc_core::annotations::quote;
use lbc_core::cluster::{Ingress, Object};

use super::catalog::{self, Setting};
use super::config::Config;
use super::findings::{BehindAlb, Caveat, Findings, Obstacle};
use super::model::{Access, BackendProtocol, Canary, Directives, HeaderTest};
use super::values::Values;

pub const DEFAULT_PREFIX: &str = "nginx.ingress.kubernetes.io/";
/// Nginx's cookie lasts for the browser's session by default, which an ALB's cannot.
const SESSION_SECONDS: u32 = 86_400;
const LONGEST_STICKINESS: u32 = 604_800;

pub fn read(ingress: &Ingress, prefix: &str, config: &Config) -> (Directives, Findings) {
    let object = ingress.object_ref().to_string();
    let mut values = Values::new(object.clone(), prefix, ingress.meta.annotations.iter());
    let directives = directives(&mut values, config);
    check_body_size(&mut values, config);
    if values.flag("enable-global-auth").unwrap_or(true) && config.has_global_auth {
        let reason = "global-auth-url in nginx's ConfigMap counts for it, and an ALB has no external authentication";
        let choices = "move the check into the application, and then set this annotation to false";
        values.block("enable-global-auth", reason, choices, BehindAlb::Works);
    }
    let mut findings = values.finish(|setting, findings| setting.judge_annotation(findings));
    for (key, value) in ingress.meta.annotations.iter().filter(|(key, _)| !key.starts_with(prefix)) {
        judge_foreign(
            &Setting { object: &object, key, name: key.rsplit('/').next().unwrap_or(key), value },
            &mut findings,
        );
    }
    (directives, findings)
}

fn directives(values: &mut Values, config: &Config) -> Directives {
    let defaults = &config.defaults;
    let read_timeout = values.seconds("proxy-read-timeout").unwrap_or(config.read_timeout);
    Directives {
        rewrite_target: values.text("rewrite-target").map(String::from),
        use_regex: values.flag("use-regex").unwrap_or(false),
        ssl_redirect: values.flag("ssl-redirect").unwrap_or(defaults.ssl_redirect),
        force_ssl_redirect: values.flag("force-ssl-redirect").unwrap_or(defaults.force_ssl_redirect),
        preserve_trailing_slash: values.flag("preserve-trailing-slash").unwrap_or(defaults.preserve_trailing_slash),
        app_root: values.parsed("app-root", "a path", |path| path.starts_with('/').then(|| path.into())),
        redirect: redirect(values),
        from_to_www: values.flag("from-to-www-redirect").unwrap_or(false),
        aliases: aliases(values),
        access: access(values, config),
        upstream_vhost: values.text("upstream-vhost").map(String::from),
        protocol: protocol(values),
        affinity: affinity(values),
        canary: canary(values),
        read_timeout,
        timeout: values.seconds("proxy-send-timeout").unwrap_or(config.send_timeout).max(read_timeout),
    }
}

/// nginx ignores other prefixes, but whoever wrote one may rely on it, or run nginx with that prefix.
fn judge_foreign(setting: &Setting, findings: &mut Findings) {
    let prefix = setting.key.strip_suffix(setting.name).unwrap_or_default();
    let is_of_a_controller = ["ingress", "nginx", "haproxy"].iter().any(|word| prefix.contains(word));
    let may_restrict =
        is_of_a_controller && catalog::sounds_restricting(setting.name) && !catalog::is_off(setting.value);
    if matches!(prefix, "nginx.org/" | "nginx.com/") {
        let reason = "it is for F5's NGINX Ingress Controller, and this command converts only ingress-nginx".into();
        findings.obstacles.push(Obstacle { reason, ..setting.unknown() });
    } else if may_restrict {
        findings.obstacles.push(setting.unknown());
    }
}

fn redirect(values: &mut Values) -> Option<(u16, String)> {
    let mut stated = |name: &str, default: u16, highest: u16| {
        let status = values.number(&format!("{name}-code")).and_then(|status| u16::try_from(status).ok());
        let status = status.filter(|status| (300..=highest).contains(status)).unwrap_or(default);
        Some((status, values.text(name)?.to_owned()))
    };
    let permanent = stated("permanent-redirect", 301, 308);
    stated("temporal-redirect", 302, 307).or(permanent)
}

fn aliases(values: &mut Values) -> Vec<String> {
    let listed = values.text("server-alias").unwrap_or_default().split(',').map(str::trim);
    listed.filter(|alias| !alias.is_empty()).map(str::to_ascii_lowercase).collect()
}

fn access(values: &mut Values, config: &Config) -> Access {
    let (allow, older) = (values.ranges("allowlist-source-range"), values.ranges("whitelist-source-range"));
    if allow.is_some() && older.is_some() && allow != older {
        let reason = "allowlist-source-range lists other ranges, and nginx's version decides which list counts";
        values.block("whitelist-source-range", reason, "keep one of them", BehindAlb::NeedsClientAddress);
    }
    let defaults = &config.defaults.access;
    let access = Access {
        allow: allow.or(older).unwrap_or_else(|| defaults.allow.clone()),
        deny: values.ranges("denylist-source-range").unwrap_or_else(|| defaults.deny.clone()),
    };
    if access.is_open() { Access { deny: config.blocked_ranges.clone(), ..access } } else { access }
}

fn protocol(values: &mut Values) -> BackendProtocol {
    let stated = values.text("backend-protocol").unwrap_or("HTTP");
    match stated.to_ascii_uppercase().as_str() {
        "HTTP" => BackendProtocol::Http,
        "HTTPS" => BackendProtocol::Https,
        "AUTO_HTTP" => BackendProtocol::Auto,
        "GRPC" => BackendProtocol::Grpc,
        "GRPCS" => BackendProtocol::Grpcs,
        _ => {
            let reason = format!("an ALB does not speak {}", quote(stated));
            values.block("backend-protocol", reason, "put an HTTP server into the pod", BehindAlb::Works);
            BackendProtocol::Http
        }
    }
}

fn affinity(values: &mut Values) -> Option<u32> {
    values.text("affinity").filter(|kind| *kind == "cookie")?;
    let seconds = values.seconds("session-cookie-max-age").or(values.seconds("session-cookie-expires"));
    let seconds = seconds.unwrap_or(SESSION_SECONDS).clamp(1, LONGEST_STICKINESS);
    let name = values.text("session-cookie-name").unwrap_or("INGRESSCOOKIE");
    let (nginx, alb) = (format!("sets the cookie {name}"), format!("sets the cookie AWSALB for {seconds} seconds"));
    let caveat = Caveat::new(&values.key("affinity"), "without a cookie", nginx, alb);
    values.findings.caveats.push(caveat);
    Some(seconds)
}

fn canary(values: &mut Values) -> Option<Canary> {
    let test = match (values.text("canary-by-header-value"), values.text("canary-by-header-pattern")) {
        (Some(value), _) => HeaderTest::Value(value.into()),
        (None, Some(pattern)) => HeaderTest::Pattern(pattern.into()),
        (None, None) => HeaderTest::AlwaysOrNever,
    };
    let total = values.number("canary-weight-total").unwrap_or(100).max(100);
    let canary = Canary {
        header: values.text("canary-by-header").map(|name| (name.into(), test)),
        cookie: values.text("canary-by-cookie").map(String::from),
        weight: values.number("canary-weight").unwrap_or(0).min(total),
        total,
    };
    values.flag("canary").unwrap_or(false).then_some(canary)
}

/// A limit of a megabyte or more is there to lift nginx's default. A lower one is meant to refuse requests.
fn check_body_size(values: &mut Values, config: &Config) {
    let Some(size) = values.text("proxy-body-size").or(config.body_size.as_deref()) else { return };
    let bytes = match size.strip_suffix(['k', 'K']) {
        Some(kilobytes) => kilobytes.parse::<u32>().map(|number| u64::from(number) << 10),
        None => size.parse(),
    };
    if bytes.is_ok_and(|bytes| (1..1 << 20).contains(&bytes)) {
        let caveat =
            Caveat::new(&values.key("proxy-body-size"), format!("with a body above {size}"), "413", "forwards it");
        values.findings.caveats.push(caveat);
    }
}
