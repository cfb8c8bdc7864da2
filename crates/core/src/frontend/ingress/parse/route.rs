//! An Ingress's rules and default backend.

use std::collections::BTreeMap;

use lbc_aws_types::{Action, Condition, Forward, Patterns, Transform};

use super::action::{self, ForwardTarget};
use super::auth::{self, Login};
use super::target_group::{self, IngressTargetGroup};
use super::{IngressInput, condition};
use crate::annotations::{Reader, Reading, alb, own, quote};
use crate::api::port_text;
use crate::assemble::{Fault, exact_pattern, prefix_patterns};
use crate::cluster::{IngressBackend, IngressPath, Object, PathType, Service, ServiceBackend};
use crate::diagnostic::{Code, Field};
use crate::limits;
use crate::model::missing_backend;
use crate::settings::Gate;

#[derive(Default)]
pub struct ParsedPaths<'a> {
    /// In order of precedence.
    pub rules: Vec<ParsedPath>,
    pub default: Option<ParsedResponse>,
    /// By the Service's name and its port as written.
    pub target_groups: BTreeMap<(String, String), IngressTargetGroup<'a>>,
}

pub struct ParsedPath {
    /// The path, in `spec.rules`.
    pub field: Field,
    pub conditions: Vec<Condition>,
    /// The annotation that may have added to them.
    pub conditions_field: Field,
    pub transforms: Vec<Transform>,
    pub reply: ParsedResponse,
}

pub struct ParsedResponse {
    pub answer: Action<ForwardTarget>,
    /// Where it asks for a login.
    pub login_field: Option<Field>,
    /// AWS authenticates on HTTPS listeners alone, so without one this is not read.
    pub login: Option<Login>,
    /// Where its targets are named.
    pub field: Field,
}

impl<'a> ParsedPaths<'a> {
    pub(super) fn read(input: &IngressInput<'a, '_>, secure: bool) -> Self {
        let mut routes = Self::default();
        let spec = &input.ingress.spec;
        for (rule_index, rule) in spec.rules.iter().enumerate() {
            let mut paths: Vec<_> = rule.http.iter().flat_map(|http| &http.paths).enumerate().collect();
            let host_field = Field::Path(format!("spec.rules[{rule_index}].host"));
            if paths.is_empty() || !input.fits(host_field, limits::CONDITION_VALUE.check_length(&rule.host)) {
                continue;
            }
            paths.sort_by_key(|(_, path)| precedence(path));
            for (path_index, path) in paths {
                let place = format!("spec.rules[{rule_index}].http.paths[{path_index}]");
                let route = routes.route(input, &rule.host, path, &place, secure);
                routes.rules.extend(route);
            }
        }
        routes.default = spec
            .default_backend
            .as_ref()
            .and_then(|backend| routes.reply(input, backend, "spec.defaultBackend", secure));
        routes
    }

    pub fn replies(&self) -> impl Iterator<Item = &ParsedResponse> {
        self.rules.iter().map(|route| &route.reply).chain(&self.default)
    }

    pub fn replies_mut(&mut self) -> impl Iterator<Item = &mut ParsedResponse> {
        self.rules.iter_mut().map(|route| &mut route.reply).chain(&mut self.default)
    }

    fn route(
        &mut self,
        input: &IngressInput<'a, '_>,
        host: &str,
        path: &IngressPath,
        place: &str,
        secure: bool,
    ) -> Option<ParsedPath> {
        let field = Field::Path(format!("{place}.path"));
        let reply = self.reply(input, &path.backend, &format!("{place}.backend"), secure);
        let name = &path.backend.service.as_ref()?.name;
        let extra = condition::conditions(input.reader, name);
        let transforms = condition::transforms(input.reader, name);
        input.fits(alb::TRANSFORMS.field_for(name), limits::check_transforms(&transforms));
        let paths = input.checked(field.clone(), path_patterns(input, path, &field, extra.is_empty())).ok()?;
        input.fits(field.clone(), limits::check_patterns(&paths)).then_some(())?;
        let conditions_field = alb::CONDITIONS.field_for(name);
        let conditions = input.checked(conditions_field.clone(), combine(host, paths, extra, input.packs)).ok()?;
        Some(ParsedPath { field, conditions, conditions_field, transforms, reply: reply? })
    }

    fn reply(
        &mut self,
        input: &IngressInput<'a, '_>,
        backend: &IngressBackend,
        place: &str,
        secure: bool,
    ) -> Option<ParsedResponse> {
        let Some(backend) = &backend.service else {
            let fault =
                Fault::invalid("an ALB can only forward to a Service or run an action", "name one under service");
            return input.checked(Field::Path(place.into()), Err(fault)).ok();
        };
        let (mut answer, field) = stated_answer(input, backend, place)?;
        input.fits(field.clone(), limits::check_action(&answer)).then_some(())?;
        let mut sole_service = None;
        if let Action::Forward(forward) = &answer {
            match self.add_target_groups(input, forward, &field)? {
                Some(services) if forward.groups.len() == 1 => sole_service = services.first().copied(),
                Some(services) => auth::check_weighted(input.reader, &services),
                None => answer = missing_backend::no_service(),
            }
        }
        let reader = match sole_service {
            Some(service) => Reader::new(service.object_ref(), &service.meta.annotations).over(input.reader),
            None => input.reader.clone(),
        };
        let login = if secure { auth::read(&reader) } else { None };
        if let Some(Login { auth, .. }) = &login {
            input.fits(auth::settings_field(auth, &reader), limits::check_auth(auth));
        }
        Some(ParsedResponse { answer, login_field: auth::demand(&reader), login, field })
    }

    /// The Services that are forwarded to; the inner `None` if the only one is missing, and that is tolerated.
    fn add_target_groups(
        &mut self,
        input: &IngressInput<'a, '_>,
        forward: &Forward<ForwardTarget>,
        field: &Field,
    ) -> Option<Option<Vec<&'a Service>>> {
        if forward.groups.len() > 1 && !input.settings.gates.on(Gate::WeightedTargetGroups) {
            let fault =
                Fault::invalid("the gate WeightedTargetGroups is off", "forward to one target, or switch the gate on");
            return input.checked(field.clone(), Err(fault)).ok();
        }
        let mut services = Vec::new();
        for entry in &forward.groups {
            let ForwardTarget::Service { name, port } = &entry.group else { continue };
            let Some(service) = input.cluster.services.get(&input.ingress.meta.namespace, name) else {
                return missing_service(input, name, forward.groups.len() == 1, field).then_some(None);
            };
            services.push(service.as_ref());
            let key = (name.clone(), port_text(port));
            if !self.target_groups.contains_key(&key) {
                self.target_groups.extend(
                    IngressTargetGroup::read(input, service, port, field).map(|target_group| (key, target_group)),
                );
            }
        }
        Some(Some(services))
    }
}

/// Exact paths as written, then prefixes from the longest, then the rest as written.
fn precedence(path: &IngressPath) -> (u8, std::cmp::Reverse<usize>) {
    let (rank, length) = match path.path_type {
        Some(PathType::Exact) => (0, 0),
        Some(PathType::Prefix) => (1, path.path.len()),
        _ => (2, 0),
    };
    (rank, std::cmp::Reverse(length))
}

fn stated_answer(
    input: &IngressInput,
    backend: &ServiceBackend,
    place: &str,
) -> Option<(Action<ForwardTarget>, Field)> {
    let field = Field::Path(format!("{place}.service"));
    if let Some(port) = action::stated_port(backend) {
        return Some((Action::forward_to(ForwardTarget::Service { name: backend.name.to_string(), port }), field));
    }
    let action = action::read(input.reader, &backend.name);
    if !action.is_absent() {
        return Some((action.ok()?, alb::ACTIONS.field_for(&backend.name)));
    }
    let tolerated = input.settings.tolerate_non_existent_backend_action;
    let (code, outcome) =
        if tolerated { (Code::MissingAction, ", so the route answers 503") } else { (Code::InvalidValue, "") };
    let message = format!(
        "the port is use-annotation, and there is no annotation {}{outcome}",
        quote(&format!("actions.{}", backend.name))
    );
    let fix = match input.partial {
        true => {
            "add the annotation, or name a port of a Service; if Argo Rollouts writes it, apply or lint the Rollout too"
        }
        false => "add the annotation, or name a port of a Service",
    };
    input.reader.report_at(code, field.clone(), message, fix);
    tolerated.then(|| (missing_backend::no_action(), field))
}

/// Reports it, and tells whether the route answers 503 instead of failing.
fn missing_service(input: &IngressInput, name: &str, is_sole: bool, field: &Field) -> bool {
    if input.partial {
        target_group::check_without_service(input);
    }
    let tolerated = is_sole && input.settings.tolerate_non_existent_backend_service;
    let outcome = if tolerated { ", so the route answers 503" } else { "" };
    let code = if tolerated || input.partial { Code::MissingBackend } else { Code::MissingObject };
    let message = format!("Service {} not found in this namespace{outcome}", quote(name));
    input.reader.report_at(code, field.clone(), message, "create the Service, or correct its name");
    tolerated || input.partial
}

fn path_patterns(
    input: &IngressInput,
    path: &IngressPath,
    field: &Field,
    is_sole_test: bool,
) -> Result<Patterns, Fault> {
    let text = path.path.as_str();
    Ok(match path.path_type {
        _ if text.is_empty() => Patterns::default(),
        Some(PathType::Exact) => Patterns::plain([exact_pattern(text)?]),
        Some(PathType::Prefix) => Patterns::plain(prefix_patterns(text)?),
        _ if input.reader.get(alb::USE_REGEX_PATH_MATCH) == Reading::Stated(true) => {
            Patterns { values: Vec::new(), regexes: vec![text.chars().skip(1).collect()] }
        }
        _ => {
            if text == "/" && is_sole_test {
                let message = "with this pathType, \"/\" matches the root and nothing below it";
                let fix = "write pathType: Prefix for everything, or pathType: Exact for the root alone";
                input.reader.report_at(Code::RootOnly, field.clone(), message, fix);
            }
            Patterns::plain([text])
        }
    })
}

/// The annotation's hosts and paths join the spec's, as alternatives.
fn combine(host: &str, mut paths: Patterns, extra: Vec<Condition>, packs: bool) -> Result<Vec<Condition>, Fault> {
    let mut hosts = Patterns::plain(Some(host).filter(|host| !host.is_empty()));
    let mut conditions = Vec::new();
    for condition in extra {
        let (joined, more) = match condition {
            Condition::Host(more) => (&mut hosts, more),
            Condition::Path(more) => (&mut paths, more),
            other => {
                conditions.push(other);
                continue;
            }
        };
        joined.values.extend(more.values);
        joined.regexes.extend(more.regexes);
        if !joined.values.is_empty() && !joined.regexes.is_empty() {
            let message =
                "together with the rule's own host or path, a condition has both plain values and regexValues";
            return Err(Fault::invalid(message, "use one kind for the host, and one kind for the path"));
        }
    }
    conditions.extend((hosts != Patterns::default()).then_some(Condition::Host(hosts)));
    conditions.extend((paths != Patterns::default()).then_some(Condition::Path(paths)));
    if conditions.is_empty() {
        conditions.push(Condition::Path(Patterns::plain(["/*"])));
    }
    let splittable = limits::check_conditions_to_split(&conditions);
    match limits::check_conditions(&conditions) {
        _ if packs => splittable?,
        Err(excess) if splittable.is_ok() => {
            let fix = format!(r#"set {}: "true", or {}"#, own::PACK.name(), excess.fix());
            return Err(Fault { fix, ..Fault::from(excess) });
        }
        whole => whole?,
    }
    Ok(conditions)
}
