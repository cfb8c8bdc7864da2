//! The ALBs that the controller's own offline build makes of the output, and their answers.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws::{Action, Condition, Redirect, RedirectStatus, Transform, TransformKind};
use lbc_core::api::port_text;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Diagnostic, Kind};
use lbc_core::frontend;
use lbc_core::model::{Stack, TargetGroupRef, Targets, matching};
use lbc_core::overflow::Forecast;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::cli::migrate::nginx::convert::{Effect, Output, Site};
use crate::cli::migrate::nginx::exchange::{Answer, Backend, Request, Shares};
use crate::cli::migrate::nginx::input::{Objects, identity};
use crate::cli::offline;

pub struct Balancers {
    pub stacks: Vec<Stack>,
    pub diagnostics: Vec<Diagnostic>,
    /// The backend Services that the input lacks, as `namespace/name`.
    pub assumed: BTreeSet<String>,
}

impl Balancers {
    pub fn build(outputs: &[Output], sites: &[Site], objects: &Objects, forecast: Forecast) -> Result<Self, String> {
        let settings = forecast.settings;
        let (services, assumed) = services(sites, objects);
        let classes = ["IngressClass", "IngressClassParams"].into_iter().flat_map(|kind| objects.all(kind)).cloned();
        let mut cluster = Cluster::default();
        for mut manifest in classes.chain(services).chain(outputs.iter().map(|output| output.manifest.clone())) {
            let (kind, namespace, name) = identity(&manifest);
            offline::assume_defaults(&mut manifest, false, settings);
            cluster.insert(manifest).map_err(|error| format!("{kind} {namespace}/{name}: {error}"))?;
        }
        let ingresses: Vec<_> = cluster.object_refs(Kind::Ingress).collect();
        ingresses.iter().for_each(|ingress| offline::assume_class(ingress, &mut cluster, settings));
        forecast.place(&mut cluster);
        let ids: BTreeSet<_> = ingresses.iter().flat_map(|one| frontend::stacks_of(one, &cluster, settings)).collect();
        let memberships = ids.iter().map(|id| frontend::membership(id, &cluster, settings)).collect();
        let stacks: Vec<_> = offline::build(memberships, &cluster, settings).collect();
        if stacks.is_empty() && !outputs.is_empty() {
            return Err(
                "the class of the new Ingresses is not this controller's; name one that is with --alb-class".into()
            );
        }
        let diagnostics =
            stacks.iter().flat_map(|stack| [forecast.over_quota(stack), stack.diagnostics.clone()].concat());
        Ok(Self { diagnostics: diagnostics.collect(), stacks, assumed })
    }

    /// The place of the ALB whose address each Ingress gets, by its namespace and name.
    pub fn homes(&self) -> BTreeMap<(&str, &str), usize> {
        let residents = self.stacks.iter().enumerate().flat_map(|(place, stack)| {
            let residents = stack.members.iter().filter(|member| !stack.ownership.remote.contains(member));
            residents.map(move |member| ((member.namespace.as_str(), member.name.as_str()), place))
        });
        residents.collect()
    }
}

/// The backends' manifests, and the names of those that had to be made up.
fn services(sites: &[Site], objects: &Objects) -> (Vec<Value>, BTreeSet<String>) {
    let mut ports = BTreeMap::<(&str, &str), BTreeSet<&str>>::new();
    for rule in sites.iter().flat_map(|site| site.http.iter().chain(&site.https)) {
        let Effect::Forward(forward) = &rule.effect else { continue };
        for (Backend { namespace, service, port }, _) in &forward.weights {
            ports.entry((namespace, service)).or_default().insert(port);
        }
    }
    let mut assumed = BTreeSet::new();
    let manifests = ports.into_iter().map(|((namespace, name), ports)| {
        objects.get("Service", namespace, name).cloned().unwrap_or_else(|| {
            assumed.insert(format!("{namespace}/{name}"));
            let port = |(spare, port): (u16, &str)| match port.parse::<u16>() {
                Ok(number) => json!({"port": number}),
                Err(_) => json!({"name": port, "port": spare}),
            };
            let spec = json!({"selector": {"app": name}, "ports": Vec::from_iter((1..=u16::MAX).rev().zip(ports).map(port))});
            json!({"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": namespace, "name": name}, "spec": spec})
        })
    });
    (manifests.collect(), assumed)
}

/// One listener of one ALB, as the requests for one host meet it.
pub struct HostView<'a> {
    stack: &'a Stack,
    default: &'a Action<TargetGroupRef>,
    rules: Vec<&'a lbc_aws::RuleSpec<TargetGroupRef>>,
}

impl<'a> HostView<'a> {
    /// `None` if the port has no listener.
    pub fn new(stack: &'a Stack, host: &str, https: bool) -> Option<Self> {
        let listener = stack.balancers.first()?.listeners.iter().find(|one| one.spec.port == port(https))?;
        let takes_host = |condition: &Condition| match condition {
            Condition::Host(patterns) => matching::takes_host(patterns, host),
            _ => true,
        };
        let rules = listener.rules.iter().map(|rule| &rule.spec).filter(|rule| rule.conditions.iter().all(takes_host));
        Some(Self { stack, default: &listener.spec.default_actions.answer, rules: rules.collect() })
    }

    pub fn answer(&self, request: &Request) -> Answer {
        let asked = matching::Request {
            headers: request.headers.clone().into_iter().collect(),
            source: Some(request.client),
            ..matching::Request::get(&request.host, request.path())
        };
        match self.rules.iter().find(|rule| matching::matches(&rule.conditions, &asked)) {
            // A backend Service can ask for a login.
            Some(rule) if rule.actions.auth.is_some() => Answer::Status(401),
            Some(rule) => self.act(&rule.actions.answer, &rule.transforms, request),
            None => self.act(self.default, &[], request),
        }
    }

    fn act(&self, action: &Action<TargetGroupRef>, transforms: &[Transform], request: &Request) -> Answer {
        match action {
            Action::Forward(forward) => {
                let weights = forward
                    .groups
                    .iter()
                    .filter_map(|one| Some((self.backend(&one.group)?, one.weight.unwrap_or(1).unsigned_abs())));
                let target = transformed(transforms, TransformKind::Url, &request.target);
                let host = transformed(transforms, TransformKind::Host, &request.host);
                match target.starts_with('/') {
                    true => Answer::Forward { shares: Shares::of(weights), target, host },
                    false => Answer::Status(500),
                }
            }
            Action::Redirect(redirect) => redirected(redirect, request),
            Action::Fixed(response) => Answer::Status(response.status.parse().unwrap_or(500)),
            Action::Unknown(_) => Answer::Status(500),
        }
    }

    fn backend(&self, reference: &TargetGroupRef) -> Option<Backend> {
        let TargetGroupRef::Own(resource) = reference else { return None };
        let group = self.stack.target_groups.iter().find(|group| group.resource == *resource)?;
        let Targets::Binding(binding) = &group.targets else { return None };
        let service = &binding.spec.service_ref;
        Some(Backend {
            namespace: binding.namespace.clone(),
            service: service.name.to_string(),
            port: port_text(&service.port),
        })
    }
}

fn port(https: bool) -> u16 {
    if https { 443 } else { 80 }
}

fn transformed(transforms: &[Transform], kind: TransformKind, text: &str) -> String {
    let rewrite = transforms.iter().filter(|one| one.kind == kind).flat_map(|one| &one.rewrites).next();
    let Some((rewrite, Ok(regex))) = rewrite.map(|rewrite| (rewrite, Regex::new(&rewrite.regex))) else {
        return text.into();
    };
    // AWS ends a capture's number at the first other character, where this library would read on.
    let template =
        (1..=9).fold(rewrite.replace.clone(), |text, n| text.replace(&format!("${n}"), &format!("${{{n}}}")));
    regex.replace(text, template.as_str()).into_owned()
}

fn redirected(
    Redirect { protocol, host, port: stated_port, path, query, status }: &Redirect,
    request: &Request,
) -> Answer {
    let protocol = protocol.to_ascii_lowercase();
    let query = query.replace("#{query}", request.query().trim_start_matches('?'));
    let url = format!("{protocol}://{host}:{stated_port}{path}{}{query}", if query.is_empty() { "" } else { "?" })
        .replace("#{protocol}", request.scheme())
        .replace("#{host}", &request.host)
        .replace("#{port}", &port(request.https).to_string())
        .replace("#{path}", request.path().strip_prefix('/').unwrap_or_default());
    Answer::redirect(if *status == RedirectStatus::Permanent { 301 } else { 302 }, &url)
}
