//! What AWS and the cluster would hold once a stack is deployed, for the next step of a case.

use lbc_aws_types::{Actions, BalancerState, Listener, ListenerSpec, LoadBalancer, RuleSpec};
use serde_json::{Value, json};

use crate::api::TargetGroupBindingSpec;
use crate::assemble::offline::{self, Offline};
use crate::diagnostic::Kind;
use crate::facts::{Live, LiveBalancer, LiveRoute, LiveTargetGroup, Question};
use crate::model::{self, SecurityGroupRef, Stack, TargetGroup, TargetGroupRef, Targets, render};

pub fn deployed(stack: &Stack) -> Live {
    Live {
        balancers: stack.balancers.iter().map(|one| (one.resource.clone(), deployed_balancer(one, stack))).collect(),
        managed_security_group_id: stack.security_group.as_ref().map(|_| "sg-managed".into()),
        managed_security_group_inbound: stack.security_group.iter().flat_map(|group| group.inbound.clone()).collect(),
        shared_security_group_id: stack.uses_shared_security_group().then(|| "sg-shared".into()),
        routes: stack.balancers.iter().flat_map(|one| &one.listeners).flat_map(|one| routes(one, stack)).collect(),
        target_group_owners: stack.target_groups.iter().map(|group| (group_arn(group), group.owner.clone())).collect(),
        target_group_resources: stack
            .target_groups
            .iter()
            .map(|group| (group_arn(group), group.resource.clone()))
            .collect(),
        target_groups: stack
            .target_groups
            .iter()
            .map(|one| LiveTargetGroup { resource: one.resource.clone(), share_key: None, spec: one.spec.clone() })
            .collect(),
        configured: stack.configured.clone(),
        grants: stack.grants.clone(),
        restrictions: stack.restrictions.clone(),
        ..Live::default()
    }
}

/// The same, with what held members keep from `before`.
pub(super) fn redeployed(stack: &Stack, before: Live) -> Live {
    let mut live = deployed(stack);
    let stays = |route: &LiveRoute| {
        route.owner.as_ref().is_some_and(|owner| stack.is_held(owner)) && !stack.revoked.contains(&route.arn)
    };
    live.routes.extend(before.routes.into_iter().filter(stays));
    live.target_group_owners.extend(before.target_group_owners.into_iter().filter(|(_, owner)| stack.is_held(owner)));
    live.target_group_resources.extend(before.target_group_resources);
    live.grants.extend(before.grants);
    live.restrictions = before.restrictions.into_iter().chain(live.restrictions).collect();
    live
}

/// Leaves what another controller would: the same resources, and nothing stored about them.
pub(super) fn forget(live: &mut Live) {
    live.grants.clear();
    live.restrictions.clear();
    live.configured = None;
    for route in &mut live.routes {
        route.recorded = false;
        route.owner = route.spec.actions.target_groups().find_map(|arn| live.target_group_owners.get(arn)).cloned();
    }
}

/// The answers to the questions about what the stack's load balancers and listeners have attached.
pub(super) fn attached(stack: &Stack) -> Vec<(Question, Vec<String>)> {
    let mut answers = Vec::new();
    for balancer in &stack.balancers {
        let stated = |acl: &Option<Option<String>>| acl.clone().map(Vec::from_iter);
        let arn = &balancer.spec.name;
        let addons = &balancer.addons;
        answers.extend(stated(&addons.web_acl).map(|acl| (Question::AttachedWebAcl(arn.clone()), acl)));
        answers.extend(stated(&addons.classic_web_acl).map(|acl| (Question::AttachedClassicWebAcl(arn.clone()), acl)));
        for listener in &balancer.listeners {
            let arns = listener.certificates.iter().map(|certificate| certificate.arn.clone()).collect();
            answers.push((Question::AttachedCertificates(listener_arn(balancer, listener)), arns));
        }
    }
    answers
}

fn listener_arn(balancer: &model::Balancer, listener: &model::Listener) -> String {
    format!("{}/{}", balancer.spec.name, listener.resource)
}

/// The manifests of the stack's TargetGroupBindings.
pub(super) fn bindings(stack: &Stack) -> Vec<Value> {
    let (version, kind, _) = Kind::TargetGroupBinding.api();
    let manifest = |group: &TargetGroup| {
        let Targets::Binding(binding) = &group.targets else { return None };
        let metadata = json!({"namespace": binding.namespace, "name": group.spec.name, "labels": stack.id.labels()});
        let spec = TargetGroupBindingSpec { target_group_arn: group_arn(group), ..binding.spec.clone() };
        Some(json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}))
    };
    stack.target_groups.iter().filter_map(manifest).collect()
}

/// The one that the stand-in account gives for the group's name.
fn group_arn(group: &TargetGroup) -> String {
    offline::arn("elasticloadbalancing", &format!("targetgroup/{}/0", group.spec.name))
}

fn resolved(actions: &Actions<TargetGroupRef>, stack: &Stack) -> Actions {
    let arn = |group: &TargetGroupRef| match group {
        TargetGroupRef::Own(resource) => {
            stack.target_groups.iter().find(|group| group.resource == *resource).map(group_arn)
        }
        TargetGroupRef::Arn(arn) => Some(arn.clone()),
    };
    actions.rename_target_groups(arn).unwrap()
}

fn routes(listener: &model::Listener, stack: &Stack) -> Vec<LiveRoute> {
    let port = listener.spec.port;
    let default =
        RuleSpec { conditions: Vec::new(), transforms: Vec::new(), actions: listener.spec.default_actions.clone() };
    let rules = listener.rules.iter().map(|rule| (rule.spec.clone(), Some(rule.owner.clone())));
    let route = |(spec, owner): (RuleSpec<TargetGroupRef>, _)| LiveRoute {
        arn: format!("{port} {}", render::rule(&spec)),
        port,
        spec: RuleSpec {
            actions: resolved(&spec.actions, stack),
            conditions: spec.conditions,
            transforms: spec.transforms,
        },
        owner,
        recorded: true,
    };
    rules.chain([(default, listener.default_owner.clone())]).map(route).collect()
}

fn deployed_balancer(model: &model::Balancer, stack: &Stack) -> LiveBalancer {
    let group_id = |group: &SecurityGroupRef| match group {
        SecurityGroupRef::Managed => "sg-managed".into(),
        SecurityGroupRef::Shared => "sg-shared".into(),
        SecurityGroupRef::Id(id) => id.clone(),
    };
    let listener = |one: &model::Listener| Listener {
        arn: listener_arn(model, one),
        spec: ListenerSpec {
            port: one.spec.port,
            protocol: one.spec.protocol,
            default_actions: resolved(&one.spec.default_actions, stack),
            default_certificate: one.certificates.first().map(|certificate| certificate.arn.clone()),
            ssl_policy: one.spec.ssl_policy.clone(),
            alpn: one.spec.alpn,
            mutual_tls: one.spec.mutual_tls.clone(),
        },
    };
    let balancer = LoadBalancer {
        arn: model.spec.name.clone(),
        dns_name: format!("{}.elb.example", model.spec.name),
        vpc_id: Offline::VPC_ID.into(),
        state: BalancerState::Active,
        spec: model.spec.clone(),
        zones: Vec::new(),
        security_groups: model.security_groups.iter().map(group_id).collect(),
        private_link_rules: model.private_link_rules,
    };
    LiveBalancer { balancer, tags: model.tags.clone(), listeners: model.listeners.iter().map(listener).collect() }
}
