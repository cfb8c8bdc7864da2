//! The planner against an account that does as it is told, unless a test makes it refuse.

mod changes;
mod neighbours;
mod ownership;
mod packing;
mod packing_properties;
mod properties;
mod quotas;
mod replacement;
mod restrictions;
mod shared;
mod succession;
mod trials;
mod unknown_settings;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use lbc_aws_types::*;

use super::{PlanSettings, *};
use crate::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use crate::model::matching::{Request, matches};
use crate::model::{
    self, Balancer, GeneratedBinding, ManagedSecurityGroup, Ownership, ResourcePattern, SecurityGroupRef, Stack,
    StackId, TargetGroupRef, Targets,
};

/// A member's name, and its routes as path pattern and backend.
type MemberSpec<'a> = (&'a str, &'a [(&'a str, &'a str)]);

fn member(name: &str) -> ObjectRef {
    ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: name.into(), uid: name.into() }
}

fn target_group(owner: &ObjectRef, backend: &str) -> model::TargetGroup {
    let health_check = HealthCheck {
        protocol: Protocol::Http,
        port: None,
        path: Some("/".into()),
        matcher: None,
        interval_seconds: 15,
        timeout_seconds: Some(5),
        healthy_threshold: 2,
        unhealthy_threshold: 2,
    };
    let spec = TargetGroupSpec {
        name: format!("k8s-{}-{backend}-0123456789", owner.name),
        target_type: TargetType::Ip,
        protocol: Protocol::Http,
        port: 8080,
        protocol_version: None,
        ip_family: IpFamily::Ipv4,
        control_port: None,
        health_check,
    };
    let (labels, annotations, binding_spec) = Default::default();
    model::TargetGroup {
        resource: format!("shop/{}-{backend}:80", owner.name),
        owner: owner.clone(),
        spec,
        named_by_user: false,
        attributes: Attributes::new(),
        tags: Tags::new(),
        share_key: Some(backend.into()),
        targets: Targets::Binding(Box::new(GeneratedBinding {
            namespace: "shop".into(),
            labels,
            annotations,
            spec: binding_spec,
        })),
    }
}

fn sources(networks: impl IntoIterator<Item = u8>) -> BTreeSet<Permission> {
    let source = |n| Source::Cidr(format!("192.0.2.{n}/32").parse().unwrap());
    networks
        .into_iter()
        .map(|n| Permission { protocol: "tcp".into(), from_port: 80, to_port: 80, source: source(n) })
        .collect()
}

fn group_stack(members: &[MemberSpec]) -> Stack {
    let mut rules = Vec::new();
    let mut target_groups = Vec::<model::TargetGroup>::new();
    for (name, routes) in members {
        for (path, backend) in *routes {
            let group = target_group(&member(name), backend);
            let actions = Action::forward_to(TargetGroupRef::Own(group.resource.clone())).into();
            let spec =
                RuleSpec { conditions: vec![Condition::Path(Patterns::plain([*path]))], transforms: vec![], actions };
            rules.push(model::Rule { owner: member(name), spec, tags: Tags::new() });
            if !target_groups.contains(&group) {
                target_groups.push(group);
            }
        }
    }
    let members: Vec<ObjectRef> = members.iter().map(|(name, _)| member(name)).collect();
    let default_actions = Action::plain_text(404, None).into();
    let protocol = Protocol::Http;
    let listener = model::Listener {
        resource: "80".into(),
        owners: members.clone(),
        spec: ListenerSpec {
            port: 80,
            protocol,
            default_actions,
            default_certificate: None,
            ssl_policy: None,
            alpn: None,
            mutual_tls: None,
        },
        default_owner: None,
        certificates: vec![],
        keeps_certificates: false,
        attributes: Attributes::new(),
        tags: Tags::new(),
        rules,
    };
    let spec = BalancerSpec {
        name: "k8s-shop-internal".into(),
        kind: BalancerKind::Application,
        scheme: Scheme::Internal,
        ip_address_type: IpAddressType::Ipv4,
        subnets: vec![],
        source_nat_prefix: None,
        customer_owned_pool: None,
        ipam_pool: None,
    };
    let balancer = Balancer {
        resource: Balancer::MAIN.into(),
        spec,
        named_by_user: false,
        security_groups: vec![SecurityGroupRef::Managed],
        private_link_rules: None,
        attributes: Attributes::new(),
        tags: Tags::new(),
        addons: Default::default(),
        listeners: vec![listener],
    };
    let built = !members.is_empty();
    let id = StackId::of_group("shop");
    let pattern = |member: &ObjectRef| ResourcePattern::StartsWith(format!("shop/{}-", member.name));
    let ownership = Ownership {
        stack: id.clone(),
        owner: None,
        target_groups: members.iter().map(|member| (member.clone(), pattern(member))).collect(),
        common_target_groups: None,
        routes: Default::default(),
        remote: Default::default(),
    };
    Stack {
        id,
        ownership,
        rule_order: model::RuleOrder::ByMember,
        members,
        held: BTreeSet::new(),
        packing: BTreeSet::new(),
        authors: Default::default(),
        balancers: built.then_some(balancer).into_iter().collect(),
        frontend_only: BTreeSet::new(),
        security_group: built.then(|| ManagedSecurityGroup {
            name: "k8s-shop".into(),
            inbound: sources([1]),
            tags: Tags::new(),
        }),
        target_groups,
        restrictions: Default::default(),
        configured: None,
        settled: BTreeSet::new(),
        hosts: Default::default(),
        grants: BTreeSet::new(),
        revoked: BTreeSet::new(),
        diagnostics: vec![],
        reports: Vec::new(),
    }
}

const WEB: MemberSpec = ("web", &[("/*", "blue")]);
const GREEN_WEB: MemberSpec = ("web", &[("/*", "green")]);

fn public(mut stack: Stack) -> Stack {
    let spec = &mut stack.balancers[0].spec;
    (spec.scheme, spec.name) = (Scheme::InternetFacing, "k8s-shop-public".into());
    stack
}

/// An NLB with a backend for each port.
fn nlb(ports: &[(u16, &str)]) -> Stack {
    let routes: Vec<_> = ports.iter().map(|(_, backend)| ("/*", *backend)).collect();
    let mut stack = group_stack(&[("web", &routes)]);
    let balancer = &mut stack.balancers[0];
    balancer.spec.kind = BalancerKind::Network;
    let mut listener = balancer.listeners.remove(0);
    for ((port, _), rule) in ports.iter().zip(std::mem::take(&mut listener.rules)) {
        let spec = ListenerSpec {
            port: *port,
            protocol: Protocol::Tcp,
            default_actions: rule.spec.actions,
            ..listener.spec.clone()
        };
        balancer.listeners.push(model::Listener { spec, default_owner: Some(rule.owner), ..listener.clone() });
    }
    stack
}

fn with_default_backend(mut stack: Stack) -> Stack {
    let listener = &mut stack.balancers[0].listeners[0];
    let rule = listener.rules.remove(0);
    listener.spec.default_actions = rule.spec.actions;
    listener.default_owner = Some(rule.owner);
    stack
}

/// The first member owns the load balancer, as a Gateway does.
fn owned_by_the_first(mut stack: Stack) -> Stack {
    stack.ownership.owner = stack.members.first().cloned();
    stack
}

fn with_the_users_group(mut stack: Stack) -> Stack {
    stack.target_groups.clear();
    stack.balancers[0].listeners[0].rules[0].spec.actions =
        Action::forward_to(TargetGroupRef::Arn("arn/theirs/1".into())).into();
    stack
}

fn with_attribute(mut stack: Stack, key: &str, value: &str) -> Stack {
    stack.balancers[0].attributes.insert(key.into(), value.into());
    stack
}

fn from_network(network: &str, port: u16) -> Permission {
    let source = Source::Cidr(network.parse().unwrap());
    Permission { protocol: "tcp".into(), from_port: port.into(), to_port: port.into(), source }
}

/// Moves the listener to another port.
fn on_port(mut stack: Stack, port: u16) -> Stack {
    stack.balancers[0].listeners[0].spec.port = port;
    stack.security_group.as_mut().unwrap().inbound = [from_network("192.0.2.1/32", port)].into();
    stack
}

/// Makes the listener end TLS, with a certificate for each member.
fn secure(mut stack: Stack, certificates: &[(&str, &str)]) -> Stack {
    let listener = &mut stack.balancers[0].listeners[0];
    listener.spec.protocol = Protocol::Https;
    let owned = |(owner, arn): &(&str, &str)| model::Certificate { arn: (*arn).into(), owner: member(owner) };
    listener.certificates = certificates.iter().map(owned).collect();
    stack
}

fn redirect_to(port: u16) -> Actions<TargetGroupRef> {
    let redirect =
        Redirect { protocol: "HTTPS".into(), port: port.to_string(), ..Redirect::unchanged(RedirectStatus::Permanent) };
    Action::Redirect(Box::new(redirect)).into()
}

/// The rules move to port 443, and port 80 redirects there.
fn with_redirect(plain: Stack, certificate: &str) -> Stack {
    let mut listener = plain.balancers[0].listeners[0].clone();
    listener.rules.clear();
    listener.spec.default_actions = redirect_to(443);
    let mut stack = secure(on_port(plain, 443), &[("web", certificate)]);
    stack.balancers[0].listeners.insert(0, listener);
    stack.security_group.as_mut().unwrap().inbound.extend(sources([1]));
    stack
}

fn oidc(secret: &str) -> Box<Auth> {
    let text = || "text".to_owned();
    let oidc = Oidc {
        issuer: text(),
        authorization_endpoint: text(),
        token_endpoint: text(),
        user_info_endpoint: text(),
        client_id: text(),
        client_secret: Some(Secret::new(secret)),
        session: AuthSession::default(),
    };
    Box::new(Auth::Oidc(oidc))
}

fn refusing_the_word_bad(aws_code: &'static str) -> Refuse {
    Box::new(move |write, _| format!("{write:?}").contains("bad\"").then(|| refusal(ErrorKind::Invalid, aws_code)))
}

fn refusal(kind: ErrorKind, aws_code: &str) -> Failure {
    Failure {
        kind,
        reason: Reason::of(aws_code),
        code: Code::AwsRefused,
        message: aws_code.into(),
        fix: "mend it".into(),
    }
}

/// The backend that a path leads to on the first load balancer, by its target group's resource tag.
fn backend(observed: &Observed, path: &str) -> Option<String> {
    let listener = observed.balancers.first()?.listener(80)?;
    let rule = listener.rules.iter().find(|rule| matches(&rule.spec.conditions, &Request::get("example.com", path)))?;
    let groups: Vec<_> = rule.spec.actions.serving_target_groups().collect();
    assert_eq!(groups.len(), 1, "{path} is split between {groups:?}");
    let resource = observed.resource_of(&StackId::of_group("shop"), groups[0]);
    Some(resource.expect("a rule names a target group that is gone").to_owned())
}

type Refuse = Box<dyn Fn(&Write, &Observed) -> Option<Failure>>;

struct Account {
    state: StackState,
    plan_settings: PlanSettings,
    context: StackContext,
    dry_run: DryRun,
    refuse: Refuse,
    /// The reads that get no answer.
    is_out_of_reach: fn(&Read) -> bool,
    /// The states of a backend's targets once AWS checks them. Any other backend has one healthy target.
    health: BTreeMap<&'static str, Vec<TargetState>>,
    /// The tags that AWS has where the planner has none, or others.
    tags: BTreeMap<String, Tags>,
    /// Of the manifests. `None` makes every change of the stack an edit.
    revision: Option<String>,
    /// How long a deployment may go on. `None` demands that it ends.
    time_limit: Option<Duration>,
    /// What every listener answers when asked for its certificates.
    listed_certificates: Vec<String>,
    /// Of the last deployment: each write, with what existed after it.
    history: Vec<(Write, Observed)>,
    diagnostics: BTreeSet<Diagnostic>,
    doubt: Staleness,
    /// What the last run was refused that another stack may have.
    needs: BTreeSet<Need>,
    /// Of the last deployment: how often it planned, and the writes that were refused.
    rounds: usize,
    refused: Vec<Write>,
    /// More writes than this in one deployment fail the test.
    most_writes: usize,
}

impl Account {
    fn new() -> Self {
        Self {
            state: StackState::default(),
            plan_settings: PlanSettings {
                cluster: "test".into(),
                tag_listeners_and_rules: true,
                handover_delay: Duration::from_secs(120),
                dns_delay: Duration::from_secs(3600),
                ..PlanSettings::default()
            },
            context: StackContext { departing: vec![member("leaving")], ..StackContext::default() },
            dry_run: DryRun::new(SystemTime::now()),
            refuse: Box::new(|_, _| None),
            is_out_of_reach: |_| false,
            health: BTreeMap::new(),
            tags: BTreeMap::new(),
            revision: None,
            time_limit: None,
            listed_certificates: Vec::new(),
            history: Vec::new(),
            diagnostics: BTreeSet::new(),
            doubt: Staleness::None,
            needs: BTreeSet::new(),
            rounds: 0,
            refused: Vec::new(),
            most_writes: 150,
        }
    }

    fn with(stack: &Stack) -> Self {
        let mut account = Self::new();
        account.deploy(stack);
        account
    }

    fn deploy(&mut self, stack: &Stack) {
        self.deploy_with_crash(stack, usize::MAX);
    }

    /// After `crash_at` writes, the process loses what it had not stored, and starts again.
    fn deploy_with_crash(&mut self, stack: &Stack, crash_at: usize) {
        (self.history, self.diagnostics, self.rounds, self.refused) = Default::default();
        let of_the_stack = || format!("test:{:?}", (&stack.balancers, &stack.security_group, &stack.target_groups));
        self.context.revision = self.revision.clone().unwrap_or_else(of_the_stack);
        let deadline = self.time_limit.map(|limit| self.dry_run.now + limit);
        for _ in 0..2_000 {
            let stored = self.state.memory.clone();
            let mut state = std::mem::take(&mut self.state);
            let mut run = Run::new(stack.clone(), &mut state, &self.plan_settings, &self.context, self.dry_run.now);
            let mut crashed = false;
            while let Some(task) = run.next_task(self.dry_run.now).filter(|_| !crashed) {
                match task {
                    Task::Read(reads) => reads.into_iter().for_each(|read| {
                        let result = match (self.is_out_of_reach)(&read) {
                            true => Err(refusal(ErrorKind::Transient, "ServiceUnavailable")),
                            false => Ok(self.answer(&read, run.observed())),
                        };
                        run.read(read, result);
                    }),
                    Task::Rebuild(_) => {}
                    Task::Write(step) => {
                        let write = step.write.clone();
                        let reply =
                            (self.refuse)(&write, run.observed()).map_or_else(|| Ok(self.dry_run.reply(&write)), Err);
                        let done = reply.is_ok();
                        run.wrote(*step, reply);
                        self.refused.extend((!done).then(|| write.clone()));
                        self.history.extend(done.then(|| (write, run.observed().clone())));
                        assert!(
                            self.history.len() < self.most_writes,
                            "it keeps writing, last {:?}",
                            self.history[self.history.len() - 1].0
                        );
                        crashed = done && self.history.len() == crash_at;
                    }
                }
            }
            if crashed {
                self.state = StackState { memory: stored, progress: Progress::default(), ..state };
                continue;
            }
            self.rounds += run.rounds();
            let mut outcome = run.finish();
            self.state = state;
            self.doubt = outcome.staleness;
            self.needs = outcome.needs.values().flatten().cloned().collect();
            assert!(!outcome.incomplete || outcome.staleness == Staleness::Ownership, "the run did not end by itself");
            self.diagnostics.append(&mut outcome.diagnostics);
            let goes_on = self.dry_run.pass_time(&outcome, &mut self.state.observed, &mut self.context);
            if !stack.frontend_only.is_empty() && !outcome.served.is_empty() {
                self.context.published.remove(&outcome.addresses[0].dns_name);
            }
            if let Some(deadline) = deadline.filter(|deadline| self.dry_run.now >= *deadline) {
                self.dry_run.now = deadline;
                return;
            }
            if !goes_on {
                return;
            }
        }
        panic!("the deployment never ends: {:?}", self.diagnostics);
    }

    fn deploy_for(&mut self, stack: &Stack, seconds: u64) {
        self.time_limit = Some(Duration::from_secs(seconds));
        self.deploy(stack);
        self.time_limit = None;
    }

    /// The memory goes through the form in which it is stored.
    fn restart(&mut self) {
        self.state.memory = serde_json::from_str(&serde_json::to_string(&self.state.memory).unwrap()).unwrap();
        self.state.progress = Progress::default();
    }

    fn answer(&self, read: &Read, observed: &Observed) -> Detail {
        let usual = DryRun::answer(read, observed).unwrap_or_else(|| DryRun::nothing(read));
        let tags_of = |ids: &[String]| {
            self.tags.iter().filter(|(id, _)| ids.contains(id)).map(|(id, tags)| (id.clone(), tags.clone())).collect()
        };
        match (read, usual) {
            (Read::Certificates(arn), _) => Detail::Certificates(arn.clone(), self.listed_certificates.clone()),
            (Read::Issued(arn), _) => Detail::Issued(arn.clone(), !arn.ends_with("bad")),
            (Read::Tags(ids), _) => Detail::Tags(tags_of(ids)),
            (Read::Owners(ids), _) => Detail::Owners(tags_of(ids)),
            (_, Detail::Health(arn, _)) if observed.details.targets.get(&arn).is_some_and(Vec::is_empty) => {
                Detail::Health(arn, Vec::new())
            }
            (_, Detail::Health(arn, usual)) => {
                let states = self.health.iter().find(|(backend, _)| arn.contains(&format!("-{backend}-")));
                let is_checked = usual[0].state == TargetState::Healthy;
                let target = |state: &TargetState| TargetHealth {
                    state: if is_checked { *state } else { usual[0].state },
                    ..usual[0].clone()
                };
                Detail::Health(arn, states.map_or(usual.clone(), |(_, states)| states.iter().map(target).collect()))
            }
            (_, usual) => usual,
        }
    }

    fn backend(&self, path: &str) -> Option<String> {
        backend(&self.state.observed, path)
    }

    /// The kinds of the last deployment's writes.
    fn writes(&self) -> Vec<String> {
        self.history
            .iter()
            .map(|(write, _)| format!("{write:?}").chars().take_while(char::is_ascii_alphabetic).collect())
            .collect()
    }

    fn told(&self, code: Code) -> Vec<&str> {
        self.diagnostics.iter().filter(|one| one.code == code).map(|one| &*one.object.name).collect()
    }

    fn rules(&mut self) -> &mut Vec<Rule> {
        &mut self.state.observed.balancers[0].listeners[0].rules
    }
}
