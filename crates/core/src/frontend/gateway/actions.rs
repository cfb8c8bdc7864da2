//! A rule's filters and its ListenerRuleConfiguration, as actions and transforms.

use lbc_aws_types::{Action, FixedResponse, Redirect, RedirectStatus, Rewrite, Stickiness, Transform, TransformKind};

use super::auth::secret_name;
use super::route_state::RouteState;
use super::{GatewayContext, path, unenforceable};
use crate::api::gateway::RuleAction;
use crate::api::gateway_api::{Filter, PathModifier, RedirectFilter, RouteRule};
use crate::assemble::Fault;
use crate::cluster::{ListenerRuleConfiguration, Object};
use crate::diagnostic::{Code, Field, Kind};
use crate::model::TargetGroupRef;

/// The rule has a filter that cannot be applied, and must not forward without it.
pub(super) struct Unusable;

/// The name of the ListenerRuleConfiguration that a filter refers to.
pub(super) fn configuration_name(filter: &Filter) -> Option<&str> {
    let reference = filter.extension_ref.as_ref()?;
    let kind = Kind::ListenerRuleConfiguration;
    let is_ours = reference.group.as_deref() == Some(kind.group()) && reference.kind.as_deref() == Some(kind.api().1);
    is_ours.then_some(&reference.name)
}

pub(super) fn field_of(config: &ListenerRuleConfiguration, name: &str) -> Field {
    Field::PathOf(Box::new(config.object_ref()), format!("spec.{name}"))
}

/// `place` is the rule's path in the route.
pub(super) fn configuration<'a>(
    rule: &RouteRule,
    place: &str,
    state: &mut RouteState,
    context: &GatewayContext<'a>,
) -> Result<Option<&'a ListenerRuleConfiguration>, Unusable> {
    find_configuration(rule, place, &state.route.meta.namespace, context).map_err(
        |UnresolvedFilter { reason, field, fault }| {
            state.miss(reason, path(&field), fault.clone());
            state.refuse("IncompatibleFilters", path(field), fault);
            Unusable
        },
    )
}

struct UnresolvedFilter {
    reason: &'static str,
    field: String,
    fault: Fault,
}

fn find_configuration<'a>(
    rule: &RouteRule,
    place: &str,
    namespace: &str,
    context: &GatewayContext<'a>,
) -> Result<Option<&'a ListenerRuleConfiguration>, UnresolvedFilter> {
    // Nothing tells what another implementation's extension is for, and it may well be a login.
    let may_restrict = |filter: &Filter| matches!(&*filter.kind, "ExtensionRef" | "ExternalAuth");
    let invalid =
        |field, why: &str, fix: &str| UnresolvedFilter { reason: "InvalidKind", field, fault: unenforceable(why, fix) };
    if let Some(index) = rule.filters.iter().position(|one| may_restrict(one) && configuration_name(one).is_none()) {
        let fix = "write an ExtensionRef with group: gateway.k8s.aws and kind: ListenerRuleConfiguration, or remove it";
        return Err(invalid(format!("{place}.filters[{index}]"), "the filter is not one of this controller's", fix));
    }
    if let Some(index) = rule.backend_refs.iter().position(|backend| backend.filters.iter().any(may_restrict)) {
        let why = "a load balancer has no filters for single backends";
        return Err(invalid(format!("{place}.backendRefs[{index}].filters"), why, "move the filter to the rule"));
    }
    let field = format!("{place}.filters");
    let name = match rule.filters.iter().filter_map(configuration_name).collect::<Vec<_>>()[..] {
        [] => return Ok(None),
        [name] => name,
        _ => return Err(invalid(field, "the rule has several ListenerRuleConfigurations", "merge them")),
    };
    let missing = |what: String| {
        let fault = Fault::new(Code::MissingObject, format!("there is no {what}"), "create it, or correct the name");
        UnresolvedFilter { reason: "BackendNotFound", field: field.clone(), fault }
    };
    let config = context.cluster.rule_configurations.get(namespace, name);
    let config = config.ok_or_else(|| missing(format!("ListenerRuleConfiguration {name:?}")))?;
    match secret_name(config).filter(|secret| matches!(context.facts.secret(namespace, secret), Ok(None))) {
        Some(secret) => Err(missing(format!("Secret {secret:?} for the ListenerRuleConfiguration {name:?}"))),
        None => Ok(Some(config)),
    }
}

/// What the rule answers in place of forwarding. Holds a route whose filters an ALB cannot apply.
pub(super) fn answer(
    RouteRule { filters, matches, .. }: &RouteRule,
    actions: &[RuleAction],
    rule: &str,
    state: &mut RouteState,
) -> Option<Action<TargetGroupRef>> {
    let fixed = actions.iter().find_map(|action| action.fixed_response_config.as_ref());
    let mut answer = fixed.map(|fixed| {
        let content_type = Some(fixed.content_type.clone().unwrap_or_else(|| "text/plain".into()));
        Action::Fixed(FixedResponse {
            status: fixed.status_code.to_string(),
            content_type,
            body: fixed.message_body.clone(),
        })
    });
    let options = actions.iter().find_map(|action| action.redirect_config.as_ref());
    for (index, filter) in filters.iter().enumerate() {
        let field = || path(format!("{rule}.filters[{index}]"));
        match (filter.kind.as_str(), &filter.request_redirect) {
            ("ExtensionRef" | "ExternalAuth", _) => {}
            ("URLRewrite", _) if state.route.kind == Kind::HttpRoute => {}
            _ if answer.is_some() => {
                state.ignore(field(), "the rule already redirects or responds before this filter", "remove it")
            }
            ("RequestRedirect", Some(written)) => {
                let prefixes = || matches.iter().map(|one| one.path.value.as_deref().unwrap_or("/"));
                let changes = |new: &String| {
                    let mut old = prefixes().chain(matches.is_empty().then_some("/"));
                    old.any(|old| old.trim_end_matches('/') != new.trim_end_matches('/'))
                };
                if written.path.replace_prefix_match.as_ref().is_some_and(changes) {
                    let message = "an ALB cannot replace a prefix in a redirect";
                    let field = path(format!("{rule}.filters[{index}].requestRedirect.path"));
                    state.hold(field, Fault::new(Code::Unsupported, message, "use ReplaceFullPath"));
                }
                let query = options.and_then(|options| options.query.clone());
                answer = state.accept(field, redirect(written, query)).map(|found| Action::Redirect(Box::new(found)));
            }
            (kind, _) => {
                let fix =
                    "remove it; headers that an ALB can set are listenerAttributes of the LoadBalancerConfiguration";
                state.hold(
                    field(),
                    Fault::new(Code::Unsupported, format!("an ALB cannot apply the filter {kind:?}"), fix),
                );
            }
        }
    }
    if options.is_some() && filters.iter().all(|filter| filter.request_redirect.is_none()) {
        let field = path(format!("{rule}.filters"));
        let fix = "add a RequestRedirect filter that says where to";
        match filters.len() {
            1 => {
                state.hold(field, Fault::invalid("the ListenerRuleConfiguration redirects, and the rule does not", fix))
            }
            _ => state.ignore(field, "the ListenerRuleConfiguration's redirect only adds to the rule's own", fix),
        }
    }
    answer
}

fn redirect(written: &RedirectFilter, query: Option<String>) -> Result<Redirect, Fault> {
    let mut redirect = Redirect::unchanged(match written.status_code.unwrap_or(302) {
        301 => RedirectStatus::Permanent,
        302 => RedirectStatus::Found,
        other => {
            return Err(Fault::new(
                Code::Unsupported,
                format!("an ALB cannot redirect with {other}"),
                "use 301 or 302",
            ));
        }
    });
    let scheme = written.scheme.as_ref().map(|scheme| scheme.to_uppercase());
    let usual_port = match scheme.as_deref() {
        None => None,
        Some("HTTP") => Some(80),
        Some("HTTPS") => Some(443),
        Some(other) => {
            return Err(Fault::invalid(
                format!("{other:?} is not a scheme that a redirect can use"),
                "write http or https",
            ));
        }
    };
    let PathModifier { replace_full_path: full, replace_prefix_match: prefix } = &written.path;
    if let Some(text) = full.iter().chain(prefix).find(|text| text.contains(['*', '?'])) {
        return Err(Fault::invalid(format!("the path {text:?} has a wildcard"), "write it without * and ?"));
    }
    let port = written.port.or(usual_port).map(|port| port.to_string());
    let Redirect { protocol, host, port: new_port, path, query: new_query, .. } = &mut redirect;
    let parts = [
        (protocol, scheme),
        (host, written.hostname.clone()),
        (new_port, port),
        (path, full.clone()),
        (new_query, query),
    ];
    for (part, value) in parts {
        if let Some(value) = value {
            *part = value;
        }
    }
    Ok(redirect)
}

/// `matched` is the path of the match that the request passed. The expressions are upstream's, to the byte.
pub(super) fn transforms(filters: &[Filter], matched: &str) -> Vec<Transform> {
    let transform = |kind, regex: &str, replace: &str| Transform {
        kind,
        rewrites: vec![Rewrite { regex: regex.into(), replace: replace.into() }],
    };
    let of_prefix = |new: &String| {
        let new = match new.as_str() {
            "" => "/".into(),
            _ if new.ends_with('/') => new.clone(),
            _ => format!("{new}$2"),
        };
        transform(TransformKind::Url, &format!("(^{matched}(/)?)"), &new)
    };
    let mut found = Vec::new();
    for rewrite in filters.iter().flat_map(|filter| &filter.url_rewrite) {
        let full = rewrite.path.replace_full_path.as_ref().map(|new| transform(TransformKind::Url, "^([^?]*)", new));
        found.extend(full.or_else(|| rewrite.path.replace_prefix_match.as_ref().map(of_prefix)));
        found.extend(rewrite.hostname.as_ref().map(|host| transform(TransformKind::Host, ".*", host)));
    }
    let redirects = filters.iter().flat_map(|filter| &filter.request_redirect);
    found.extend(redirects.flat_map(|redirect| &redirect.path.replace_prefix_match).map(of_prefix));
    found
}

pub(super) fn stickiness(actions: &[RuleAction]) -> Option<Stickiness> {
    let forward = actions.iter().find_map(|action| action.forward_config.as_ref())?;
    let stated = forward.target_group_stickiness_config.clone().unwrap_or_default();
    Some(Stickiness { enabled: stated.enabled.unwrap_or(false), seconds: stated.duration_seconds.or(Some(3600)) })
}
