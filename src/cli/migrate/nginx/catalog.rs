//! What becomes of each annotation and ConfigMap key of ingress-nginx that is not converted.

use super::findings::{BehindAlb, Caveat, Findings, Obstacle};

/// They change no answer: buffers, retries, logs, traces, and what only qualifies another annotation. A name that ends
/// in `-` stands for all that begin with it.
const HARMLESS: &str = "affinity-canary-behavior affinity-mode client-body-buffer-size cors- disable-proxy-intercept-errors \
    enable-access-log enable-opentelemetry enable-opentracing enable-rewrite-log fastcgi- http2-push-preload \
    limit-allowlist limit-burst-multiplier limit-rate-after limit-whitelist load-balance mirror-host mirror-request-body \
    modsecurity-transaction-id opentelemetry- opentracing- proxy-buffer-size proxy-buffering proxy-buffers-number \
    proxy-busy-buffers-size proxy-connect-timeout proxy-http-version proxy-max-temp-file-size proxy-next-upstream \
    proxy-next-upstream- proxy-redirect-to proxy-request-buffering proxy-ssl-ciphers proxy-ssl-name proxy-ssl-protocols \
    proxy-ssl-server-name proxy-ssl-verify-depth relative-redirects satisfy session-cookie- ssl-prefer-server-ciphers \
    upstream-hash-by- use-port-in-redirects";

/// ingress-nginx stopped reading them before its version 1.
const RETIRED: &str =
    "add-base-url base-url-scheme grpc-backend secure-backends upstream-fail-timeout upstream-max-fails";

/// ConfigMap keys that sound like restrictions, and keep no client from a backend.
const HARMLESS_GLOBALS: &str = "allow-backend-server-header allow-cross-namespace-resources allow-snippet-annotations \
    annotation-value-word-blocklist enable-auth-access-log global-allowed-response-headers global-auth- global-rate-limit- \
    limit-conn-status-code limit-conn-zone-variable limit-req-status-code nginx-status- no-auth-locations";

const RESTRICTING_WORDS: &str = "allow auth block cidr deny blacklist inbound jwt limit middleware modsecurity oidc owasp \
    plugins security-group snippet source-range waf whitelist";

/// ingress-nginx ignores an annotation that is not listed in this file. With one of these in its name, its author may
/// rely on it all the same, or run a fork that reads it.
const DOUBTFUL_WORDS: &str = "access acl ban captcha cert filter firewall forbid geo internal ips key ldap login \
    password permit private protect range restrict saml secret secur sso tls token trust verify";

/// In a snippet, these may decide by the client's address.
const ADDRESS_WORDS: &str = "forwarded geoip limit_ lua real_ip realip remote_addr";
/// So may these, but only at the start of a statement: `X-Frame-Options: DENY` does not.
const ADDRESS_DIRECTIVES: &str = "allow deny geo include satisfy";

const USE_LOGIN: &str =
    "move the check into the application, or write an ALB Ingress with auth-type (OIDC or Cognito) or jwt-validation";
const USE_WAF: &str = "write the rules into an AWS WAF web ACL, attach it with wafv2-acl-arn, and then remove this";
const USE_APPLICATION: &str = "do it in the application, and then remove this";

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name || (known.ends_with('-') && name.starts_with(known)))
}

pub fn mentions(words: &str, text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    words.split_whitespace().any(|word| text.contains(word))
}

pub fn sounds_restricting(name: &str) -> bool {
    mentions(RESTRICTING_WORDS, name)
}

fn has_address_directive(snippet: &str) -> bool {
    let mut firsts = snippet.split([';', '{', '}', '\n']).filter_map(|statement| statement.split_whitespace().next());
    firsts.any(|word| lists(ADDRESS_DIRECTIVES, &word.trim_matches(['"', '\'']).to_ascii_lowercase()))
}

pub fn is_off(value: &str) -> bool {
    matches!(value.trim().to_ascii_lowercase().as_str(), "" | "false" | "off" | "0")
}

/// One annotation or ConfigMap key.
pub struct Setting<'a> {
    pub object: &'a str,
    pub key: &'a str,
    /// The key without its prefix.
    pub name: &'a str,
    pub value: &'a str,
}

impl Setting<'_> {
    pub fn judge_annotation(&self, findings: &mut Findings) {
        if lists(HARMLESS, self.name) || lists(RETIRED, self.name) || self.judge_known(findings) {
            return;
        }
        match sounds_restricting(self.name) || mentions(DOUBTFUL_WORDS, self.name) {
            true => findings.obstacles.push(self.unknown()),
            false => findings.idle_keys.push(self.key.into()),
        }
    }

    /// Most of the ConfigMap tunes nginx itself, so an unknown key counts only if its name gives cause.
    pub fn judge_global(&self, findings: &mut Findings) {
        let is_settled = lists(HARMLESS, self.name) || lists(HARMLESS_GLOBALS, self.name) || self.judge_known(findings);
        if !is_settled && sounds_restricting(self.name) && !is_off(self.value) {
            findings.obstacles.push(Obstacle { choices: "remove it if nginx ignores it".into(), ..self.unknown() });
        }
    }

    pub fn unknown(&self) -> Obstacle {
        let reason = "this command does not know it, and it may restrict access";
        let choices = "if nginx ignores it, remove it or pass --ignore-annotation; or convert the host yourself";
        Obstacle { is_unknown: true, ..Obstacle::new(self.object, self.key, reason, choices) }
            .behind_alb(self.address_need(self.name))
    }

    fn address_need(&self, text: &str) -> BehindAlb {
        let is_named_so = mentions("allow cidr deny geo ips list range", self.name);
        match is_named_so || mentions(ADDRESS_WORDS, text) || has_address_directive(text) {
            true => BehindAlb::NeedsClientAddress,
            false => BehindAlb::Works,
        }
    }

    /// Whether it is a known one.
    fn judge_known(&self, findings: &mut Findings) -> bool {
        let (obstacle, caveat) = (self.obstacle(), self.caveat());
        let is_known = obstacle.is_some() || caveat.is_some();
        let is_idle = is_off(self.value) || (self.name, self.value) == ("proxy-redirect-from", "default");
        // An empty login annotation makes nginx refuse every request.
        if !is_idle || matches!(self.name, "auth-url" | "auth-type" | "auth-tls-secret") {
            findings.obstacles.extend(obstacle);
            findings.caveats.extend(caveat);
        }
        is_known
    }

    fn obstacle(&self) -> Option<Obstacle> {
        use BehindAlb::*;
        let (reason, choices, behind_alb) = match self.name {
            name if name.starts_with("auth-tls-") => (
                "an ALB checks client certificates for a whole listener, and against a trust store of its own",
                "give the host an ALB of its own with mutual-authentication, or leave it on nginx's load balancer",
                Fails,
            ),
            name if name.ends_with("-snippet") => (
                "an ALB runs no nginx configuration, and a snippet may restrict access",
                "do the same with annotations or in the application, and then remove the snippet",
                if mentions("ssl_client ssl_verify", self.value) { Fails } else { self.address_need(self.value) },
            ),
            name if name.starts_with("auth-") => {
                ("an ALB has neither external nor basic authentication", USE_LOGIN, Works)
            }
            "limit-connections" | "limit-rpm" | "limit-rps" | "global-rate-limit" => {
                ("an ALB does not limit a client's requests", USE_WAF, NeedsClientAddress)
            }
            "enable-modsecurity" | "enable-owasp-core-rules" | "enable-owasp-modsecurity-crs" => {
                ("an ALB does not run ModSecurity", USE_WAF, Works)
            }
            "block-user-agents" | "block-referers" => ("these lists are not converted", USE_WAF, Works),
            "ssl-passthrough" => ("an ALB always ends TLS itself", "give the backend a Service with an NLB", Fails),
            "enable-cors" => {
                ("an ALB sets CORS headers only for all hosts of a listener at once", USE_APPLICATION, Works)
            }
            "custom-headers" | "x-forwarded-prefix" | "proxy-set-headers" => {
                ("an ALB rule cannot set headers", USE_APPLICATION, Works)
            }
            "proxy-redirect-from" | "proxy-cookie-domain" | "proxy-cookie-path" => {
                ("an ALB does not rewrite a backend's response", USE_APPLICATION, Works)
            }
            "proxy-ssl-secret" | "proxy-ssl-verify" => (
                "an ALB neither shows a certificate to a backend nor checks the backend's",
                "remove it if the backend can do without",
                Works,
            ),
            "upstream-hash-by" => (
                "an ALB cannot choose a pod by a hash",
                "replace it with affinity: cookie if the clients keep cookies",
                self.address_need(self.value),
            ),
            _ => return None,
        };
        Some(Obstacle::new(self.object, self.key, reason, choices).behind_alb(behind_alb))
    }

    fn caveat(&self) -> Option<Caveat> {
        let (when, nginx, alb) = match self.name {
            "custom-http-errors" => (
                "when the backend answers with a listed status",
                "the default backend's page",
                "the backend's own page",
            ),
            "default-backend" => ("when the Service has no ready pod", "sends it to the Service named here", "503"),
            "mirror-target" => ("", "also sends a copy to the mirror", "sends no copy"),
            "limit-rate" => ("for a large response", "limits the bandwidth", "does not limit it"),
            "service-upstream" => ("", "connects to the Service's cluster address", "connects to a pod"),
            "connection-proxy-header" => ("", "sends this Connection header", "sends its own"),
            "add-headers" => ("", "adds these headers to the response", "adds none"),
            "hide-headers" => ("", "removes these headers from the response", "passes them on"),
            "ssl-ciphers" | "ssl-protocols" => {
                ("in the TLS handshake", "offers what is listed here", "offers its ssl-policy")
            }
            _ => return None,
        };
        Some(Caveat::new(self.key, when, nginx, alb))
    }
}
