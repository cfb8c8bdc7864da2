//! The Ingresses for a class's sites. An Ingress has one namespace, one set of ports and one kind of target group, so
//! a site's rules are cut into runs that agree in these, and `group.order` keeps the runs in order.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws::{Condition, Patterns};
use lbc_core::annotations::{alb, own};
use serde_json::{Value, json};

use super::certificates::Certificate;
use super::rules::{Effect, Rule, TargetSettings};
use super::sites::{Converter, Site, overlap};
use super::spelling;
use crate::cli::migrate::nginx::input::identity;
use crate::cli::migrate::nginx::model::CATCH_ALL;

/// On every Ingress of the output. Its value is the group's name.
pub const GROUP_LABEL: &str = "aws-lbc/migrated-group";
/// external-dns skips an object on which this names another controller, so DNS stays with nginx for now. It reads the
/// first key from version 0.22 on, and the second before.
const DNS_CONTROLLER: [&str; 2] =
    ["external-dns.kubernetes.io/controller", "external-dns.alpha.kubernetes.io/controller"];
const HSTS: &str = "routing.http.response.strict_transport_security.header_value";
/// The room in `group.order` for the runs of one tier, while there are few tiers.
const TIER_WIDTH: usize = 100;

pub struct GroupSettings {
    pub name: String,
    pub class: String,
    /// For every Ingress, so that none depends on another for a restriction.
    pub annotations: BTreeMap<String, String>,
    pub hsts: Option<String>,
    pub ssl_policy: Option<String>,
}

pub struct Output {
    pub manifest: Value,
    /// The place of its site.
    pub site: usize,
    pub source: usize,
    /// It only refuses requests.
    pub is_guard: bool,
}

struct Run<'a> {
    rules: Vec<Rule>,
    source: usize,
    namespace: &'a str,
    /// Refusals have Ingresses of their own, which need no backend and no certificate. So they stay in force if the
    /// controller holds another Ingress of the host.
    is_guard: bool,
    targets: Option<TargetSettings>,
    http: bool,
    https: bool,
}

/// The guards come first, so that they are applied first. `taken` has the namespaces and names in use.
pub fn write(
    converter: &Converter,
    sites: &[Site],
    group: &GroupSettings,
    taken: &mut BTreeSet<(String, String)>,
) -> Vec<Output> {
    let width = TIER_WIDTH.min(1000 / sites.last().map_or(1, |last| last.tier + 1));
    let mut outputs = Vec::new();
    let (mut tier, mut first_order, mut free_order) = (0, 1, 1);
    for (place, site) in sites.iter().enumerate() {
        if site.tier != tier {
            (tier, first_order) = (site.tier, free_order.max(site.tier * width + 1));
        }
        let listeners = match site.http == site.https {
            true => vec![(&site.https, true, true)],
            false => vec![(&site.https, false, true), (&site.http, true, false)],
        };
        for (rules, http, https) in listeners {
            for (order, run) in (first_order..).zip(runs(converter, site, rules, http, https)) {
                let name = free_name(&converter.audit.nginx.sources[run.source].ingress.meta.name, site, &run, taken);
                let mut annotations = annotations(site, &run, group);
                annotations.insert(alb::GROUP_ORDER.name().into(), order.to_string());
                let mut spec = spec(converter, site, &run, &mut annotations);
                spec["ingressClassName"] = json!(group.class);
                let labels = json!({GROUP_LABEL: group.name});
                let metadata =
                    json!({"namespace": run.namespace, "name": name, "labels": labels, "annotations": annotations});
                let manifest = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec});
                outputs.push(Output { manifest, site: place, source: run.source, is_guard: run.is_guard });
                free_order = free_order.max(order + 1);
            }
        }
    }
    name_predecessors(&mut outputs, sites);
    outputs.sort_by_key(|output| !output.is_guard);
    outputs
}

/// The controller warns of another namespace's rules that come first, unless it is told that they are meant to.
fn name_predecessors(outputs: &mut [Output], sites: &[Site]) {
    let namespace = |output: &Output| identity(&output.manifest).1;
    for place in 0..outputs.len() {
        let (own, site) = (outputs[place].site, &sites[outputs[place].site]);
        let is_wide = site.name.starts_with('*') || site.name == CATCH_ALL;
        let earlier = outputs[..place]
            .iter()
            .filter(|other| other.site == own || (is_wide && overlap(&sites[other.site].name, &site.name)));
        let mut namespaces: BTreeSet<String> = earlier.map(namespace).collect();
        namespaces.remove(&namespace(&outputs[place]));
        if !namespaces.is_empty() {
            outputs[place].manifest["metadata"]["annotations"][own::YIELDS_TO.name()] =
                Vec::from_iter(namespaces).join(",").into();
        }
    }
}

fn runs<'a>(converter: &Converter<'a>, site: &Site, rules: &'a [Rule], http: bool, https: bool) -> Vec<Run<'a>> {
    let sources = &converter.audit.nginx.sources;
    let run_of = |rule: &Rule, namespace: Option<&'a str>, targets| {
        let source = rule.source.unwrap_or(site.owner);
        let namespace = namespace.unwrap_or(&sources[source].ingress.meta.namespace);
        let is_guard = matches!(rule.effect, Effect::Status(_)) && !rule.has_a_host();
        Run { rules: vec![rule.clone()], source, namespace, is_guard, targets, http, https }
    };
    let mut runs: Vec<Run> = Vec::new();
    for rule in rules {
        let next = match &rule.effect {
            Effect::Forward(forward) => run_of(rule, Some(&forward.weights[0].0.namespace), Some(forward.targets)),
            _ => run_of(rule, None, None),
        };
        match runs.last_mut().filter(|run| run.can_take(&next)) {
            Some(run) => {
                run.targets = run.targets.or(next.targets);
                run.rules.extend(next.rules);
            }
            None => runs.push(next),
        }
    }
    // Only an Ingress in a Secret's namespace can have it imported, and only one with a rule goes on the host's ALB.
    if let Some(Certificate::Listed { source, secret: Some(_), .. }) = &site.certificate
        && https
        && converter.imports_certificates
        && runs.iter().any(|run| !run.is_guard)
        && !runs.iter().any(|run| !run.is_guard && run.namespace == &*sources[*source].ingress.meta.namespace)
    {
        let conditions = vec![Condition::Path(Patterns::plain(["/.well-known/aws-lbc-certificate"]))];
        let rule = Rule { conditions, effect: Effect::Status(404), source: Some(*source) };
        runs.insert(0, Run { is_guard: false, ..run_of(&rule, None, None) });
    }
    runs
}

impl Run<'_> {
    fn can_take(&self, next: &Self) -> bool {
        (self.source, self.namespace, self.is_guard) == (next.source, next.namespace, next.is_guard)
            && self.targets.zip(next.targets).is_none_or(|(one, other)| one == other)
    }
}

fn free_name(source: &str, site: &Site, run: &Run, taken: &mut BTreeSet<(String, String)>) -> String {
    let stem = source[..source.floor_char_boundary(200)].trim_end_matches('.');
    let ports = if run.https || site.certificate.is_none() { "" } else { "-http" };
    let stem = format!("{stem}-alb{ports}{}", if run.is_guard { "-guard" } else { "" });
    let mut name = stem.clone();
    for number in 2.. {
        if taken.insert((run.namespace.into(), name.clone())) {
            break;
        }
        name = format!("{stem}-{number}");
    }
    name
}

fn annotations(site: &Site, run: &Run, group: &GroupSettings) -> BTreeMap<String, String> {
    let mut annotations = group.annotations.clone();
    let mut set = |key: &str, value: &str| drop(annotations.insert(key.into(), value.into()));
    let ports = [run.http.then(|| json!({"HTTP": 80})), run.https.then(|| json!({"HTTPS": 443}))];
    set(alb::LISTEN_PORTS.name(), &Value::from_iter(ports.into_iter().flatten()).to_string());
    set(alb::GROUP_NAME.name(), &group.name);
    set(own::PACK.name(), "true");
    DNS_CONTROLLER.into_iter().for_each(|key| set(key, "none"));
    if run.https && !run.is_guard {
        if let Some(header) = &group.hsts {
            set(&format!("{}HTTPS-443", alb::LISTENER_ATTRIBUTES.name()), &format!("{HSTS}={header}"));
        }
        group.ssl_policy.iter().for_each(|policy| set(alb::SSL_POLICY.name(), policy));
        if let Some(Certificate::Stated(arns)) = &site.certificate {
            set(alb::CERTIFICATE_ARN.name(), arns);
        }
    }
    if let Some(TargetSettings { https, grpc, stickiness }) = run.targets {
        set(alb::TARGET_TYPE.name(), "ip");
        if https {
            set(alb::BACKEND_PROTOCOL.name(), "HTTPS");
        }
        match grpc {
            true => set(alb::BACKEND_PROTOCOL_VERSION.name(), "GRPC"),
            false => set(own::HEALTH_CHECK.name(), "probe"),
        }
        if let Some(seconds) = stickiness {
            let attributes = format!(
                "stickiness.enabled=true,stickiness.type=lb_cookie,stickiness.lb_cookie.duration_seconds={seconds}"
            );
            set(alb::TARGET_GROUP_ATTRIBUTES.name(), &attributes);
        }
    }
    annotations
}

fn spec(converter: &Converter, site: &Site, run: &Run, annotations: &mut BTreeMap<String, String>) -> Value {
    let mut spec = json!({});
    // A host in the spec asks for a certificate and a DNS record. One in a condition asks for neither.
    let mut states_host = !run.is_guard && site.host != CATCH_ALL;
    if let Some(Certificate::Listed { source, hosts, secret }) =
        site.certificate.as_ref().filter(|_| run.https && !run.is_guard)
    {
        let is_beside_secret = run.namespace == &*converter.audit.nginx.sources[*source].ingress.meta.namespace;
        let relies_on_another = !is_beside_secret && secret.is_some() && converter.imports_certificates;
        states_host &= hosts.contains(&site.name) && !relies_on_another;
        if !relies_on_another {
            spec["tls"] = json!([{"hosts": hosts, "secretName": secret.as_ref().filter(|_| is_beside_secret)}]);
        }
    }
    let condition = Some(site.name.as_str()).filter(|name| !states_host && *name != CATCH_ALL);
    let services = run.rules.iter().flat_map(|rule| match &rule.effect {
        Effect::Forward(forward) => &forward.weights[..],
        _ => &[],
    });
    let services: BTreeSet<&String> = services.map(|(backend, _)| &backend.service).collect();
    let names = (1..).map(|number| format!("rule-{number}")).filter(|name| !services.contains(name));
    // Only the entries of `rules` keep their order, and the paths of one entry do not.
    let entries = run.rules.iter().zip(names).map(|(rule, name)| {
        let paths = [spelling::path(rule, condition.filter(|_| !rule.has_a_host()), &name, annotations)];
        json!({"host": (states_host && !rule.has_a_host()).then_some(&site.name), "http": {"paths": paths}})
    });
    spec["rules"] = entries.collect();
    crate::cli::migrate::migration::drop_empty(&mut spec);
    spec
}
