//! What a rule does, as an HTTPRoute's filters and the actions of a ListenerRuleConfiguration.

use lbc_aws::{Action, Actions, Auth, AuthSession, Redirect, RedirectStatus, Rewrite, Transform, TransformKind};
use lbc_core::model::TargetGroupRef;
use serde_json::{Value, json};

use super::matches::{Matches, Path, is_host_name};
use super::migration::Note;

/// The `actions` of the ListenerRuleConfiguration.
pub fn configured(actions: &Actions<TargetGroupRef>) -> Vec<Value> {
    let answer = match &actions.answer {
        Action::Forward(forward) => forward.stickiness.map(|sticky| {
            let config = json!({"enabled": sticky.enabled, "durationSeconds": sticky.seconds});
            json!({"type": "forward", "forwardConfig": {"targetGroupStickinessConfig": config}})
        }),
        Action::Redirect(to) => (to.query != Redirect::unchanged(to.status).query)
            .then(|| json!({"type": "redirect", "redirectConfig": {"query": to.query}})),
        Action::Fixed(fixed) => {
            let status = fixed.status.parse::<u16>().ok();
            let config = json!({"statusCode": status, "contentType": fixed.content_type, "messageBody": fixed.body});
            Some(json!({"type": "fixed-response", "fixedResponseConfig": config}))
        }
        Action::Unknown(_) => None,
    };
    actions.auth.as_deref().map(authentication).into_iter().chain(answer).collect()
}

fn authentication(auth: &Auth) -> Value {
    let with_session = |mut config: Value, session: &AuthSession| {
        config["scope"] = json!(session.scope);
        config["onUnauthenticatedRequest"] = json!(session.on_unauthenticated.to_string());
        config["sessionCookieName"] = json!(session.cookie);
        config["sessionTimeout"] = json!(session.timeout_seconds);
        config["authenticationRequestExtraParams"] = json!(session.extra_params);
        config
    };
    match auth {
        Auth::Cognito { user_pool_arn, client_id, domain, session } => {
            let config = json!({"userPoolArn": user_pool_arn, "userPoolClientId": client_id, "userPoolDomain": domain});
            json!({"type": "authenticate-cognito", "authenticateCognitoConfig": with_session(config, session)})
        }
        Auth::Oidc(oidc) => {
            let config = json!({
                "issuer": oidc.issuer,
                "authorizationEndpoint": oidc.authorization_endpoint,
                "tokenEndpoint": oidc.token_endpoint,
                "userInfoEndpoint": oidc.user_info_endpoint,
                "secret": {"name": oidc.client_id},
            });
            json!({"type": "authenticate-oidc", "authenticateOIDCConfig": with_session(config, &oidc.session)})
        }
        Auth::Jwt { jwks_endpoint, issuer, claims } => {
            let claims = claims
                .iter()
                .map(|one| json!({"format": one.format.to_string(), "name": one.name, "values": one.values}));
            let config = json!({"issuer": issuer, "jwksEndpoint": jwks_endpoint, "additionalClaims": claims.collect::<Vec<_>>()});
            json!({"type": "jwt-validation", "jwtValidationConfig": config})
        }
    }
}

/// `port` is the listener's. `None` if the new host is made from parts of the request.
pub fn redirect(to: &Redirect, port: u16) -> Option<Value> {
    let same = Redirect::unchanged(to.status);
    let scheme = (to.protocol != same.protocol).then(|| to.protocol.to_lowercase());
    let host = (to.host != same.host).then(|| to.host.to_lowercase());
    // With a scheme and no port, a Gateway would go to the scheme's usual one.
    let port = to.port.parse::<u16>().ok().or(scheme.as_ref().map(|_| port));
    let path = (to.path != same.path).then(|| json!({"type": "ReplaceFullPath", "replaceFullPath": to.path}));
    let status = if to.status == RedirectStatus::Permanent { 301 } else { 302 };
    let filter = json!({"scheme": scheme, "hostname": host, "port": port, "path": path, "statusCode": status});
    host.as_deref().is_none_or(is_host_name).then(|| json!({"type": "RequestRedirect", "requestRedirect": filter}))
}

/// The URLRewrite filter. `note` makes a note about the rule.
pub fn rewrite(
    transforms: &[Transform],
    matches: &Matches,
    note: impl Fn(String) -> Note,
    notes: &mut Vec<Note>,
) -> Option<Value> {
    let mut filter = Value::Null;
    for Transform { kind, rewrites } in transforms {
        match (kind, &rewrites[..]) {
            (TransformKind::Host, [one]) if takes_all(&one.regex) && is_host_name(&one.replace) => {
                filter["hostname"] = json!(one.replace.to_lowercase());
            }
            (TransformKind::Url, [one]) if let Some((prefix, new)) = prefix_replacement(one, matches) => {
                filter["path"] = json!({"type": "ReplacePrefixMatch", "replacePrefixMatch": new});
                notes.push(note(format!(
                    "the url-rewrite becomes a replacement of the prefix, which also applies to {prefix:?} itself"
                )));
            }
            _ => {
                let text = format!("an HTTPRoute has no rewrite by regular expression, so the {kind} does not happen");
                notes.push(note(text).left_out());
            }
        }
    }
    (!filter.is_null()).then(|| json!({"type": "URLRewrite", "urlRewrite": filter}))
}

fn takes_all(regex: &str) -> bool {
    matches!(regex.trim_start_matches('^').trim_end_matches('$'), ".*" | ".+" | "(.*)" | "(.+)")
}

/// Recognises `^/old/(.*)$` to `/new/$1`, on a rule whose only match is the prefix `/old`.
fn prefix_replacement<'a>(rewrite: &'a Rewrite, matches: &'a Matches) -> Option<(&'a str, &'a str)> {
    let [only] = &matches.list[..] else { return None };
    let Path::Prefix(prefix) = &only.path else { return None };
    let regex = rewrite.regex.replace('\\', "");
    let rest = regex.strip_prefix('^')?.strip_prefix(prefix.as_str())?.strip_prefix('/')?;
    let new = rewrite.replace.strip_suffix("/$1").filter(|new| !new.contains('$'))?;
    matches!(rest.trim_end_matches('$'), "(.*)" | "(.+)").then_some((prefix, if new.is_empty() { "/" } else { new }))
}
