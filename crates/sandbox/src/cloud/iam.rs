//! Identity policies: actions, resources, and the conditions on tags.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};
use serde_json::Value;

use super::ACCOUNT;
use super::account::arn;
use super::calls::Call;
use super::error::{ApiError, Result, refusal};
use super::params::{Members, wildcard_match};
use super::service::Service;
use super::state::View;

/// Who makes a call, told by its access key. Signatures are not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Principal {
    /// Held to the policy, once there is one. Any unknown access key is the controller's.
    Controller,
    /// May read everything and write nothing.
    ReadOnly,
    /// A role that somebody has assumed, which may do anything.
    AssumedRole,
    /// May do anything, and is not logged, delayed or hooked.
    Owner,
}

impl Principal {
    pub(super) fn access_key(self) -> &'static str {
        match self {
            Self::Controller => "SANDBOXCONTROLLER",
            Self::ReadOnly => "SANDBOXREADONLYUSER",
            Self::AssumedRole => "SANDBOXASSUMEDROLE",
            Self::Owner => "SANDBOXACCOUNTOWNER",
        }
    }

    pub(super) fn with_key(key: &str) -> Self {
        let others = [Self::ReadOnly, Self::AssumedRole, Self::Owner];
        others.into_iter().find(|principal| principal.access_key() == key).unwrap_or(Self::Controller)
    }

    pub(super) fn arn(self) -> String {
        format!("arn:aws:sts::{ACCOUNT}:assumed-role/{self:?}/sandbox")
    }
}

pub(super) struct Policy(Vec<Value>);

/// One action on one resource, with the values of the condition keys.
struct Access {
    action: String,
    resource: String,
    context: BTreeMap<String, String>,
}

impl Policy {
    /// Refuses what it could not enforce, rather than allow too much.
    pub fn parse(documents: &[&Value]) -> anyhow::Result<Self> {
        let statements: Vec<Value> = documents.iter().flat_map(|doc| one_or_many(&doc["Statement"])).cloned().collect();
        for statement in &statements {
            ensure!(matches!(statement.text("Effect"), "Allow" | "Deny"), "no Effect in {statement}");
            ensure!(statement.has("Action") && statement.has("Resource"), "no Action or Resource in {statement}");
            for (operator, _) in members(&statement["Condition"]) {
                if holds(operator, None, &Value::Null).is_none() {
                    bail!("the sandbox does not know the condition operator {operator}");
                }
            }
        }
        Ok(Self(statements))
    }

    fn allows(&self, access: &Access) -> bool {
        let effects: Vec<&str> = self.0.iter().filter(|s| applies(s, access)).map(|s| s.text("Effect")).collect();
        effects.contains(&"Allow") && !effects.contains(&"Deny")
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn applies(statement: &Value, access: &Access) -> bool {
    let patterns = |key| one_or_many(&statement[key]).iter().filter_map(Value::as_str);
    let action = access.action.to_lowercase();
    patterns("Action").any(|pattern| wildcard_match(&pattern.to_lowercase(), &action))
        && patterns("Resource").any(|pattern| wildcard_match(pattern, &access.resource))
        && members(&statement["Condition"]).all(|(operator, tests)| {
            members(tests).all(|(key, expected)| {
                let actual = access.context.get(&key.to_lowercase());
                holds(operator, actual.map(String::as_str), expected) == Some(true)
            })
        })
}

/// `None` for an operator that is not known.
fn holds(operator: &str, actual: Option<&str>, expected: &Value) -> Option<bool> {
    let mut expected = one_or_many(expected).iter().map(|v| v.as_str().map_or_else(|| v.to_string(), str::to_owned));
    Some(match operator {
        "Null" => expected.any(|absent| absent == actual.is_none().to_string()),
        "StringEquals" => expected.any(|value| Some(value.as_str()) == actual),
        "StringNotEquals" => expected.all(|value| Some(value.as_str()) != actual),
        "StringLike" | "ArnLike" | "ArnEquals" => {
            expected.any(|value| actual.is_some_and(|a| wildcard_match(&value, a)))
        }
        _ => return None,
    })
}

pub(super) fn authorize(
    caller: Principal,
    policy: Option<&Policy>,
    view: &View,
    service: Service,
    call: &Call,
) -> Result<()> {
    let denied = match (caller, policy) {
        _ if call.operation == "GetCallerIdentity" || call.operation == "AssumeRoleWithWebIdentity" => None,
        (Principal::ReadOnly, _) if call.is_write() => accesses(view, service, call).into_iter().next(),
        (Principal::Controller, Some(policy)) => accesses(view, service, call).into_iter().find(|a| !policy.allows(a)),
        _ => None,
    };
    denied.map_or(Ok(()), |access| Err(denial(caller, service, &access)))
}

fn denial(caller: Principal, service: Service, Access { action, resource, .. }: &Access) -> ApiError {
    let (code, preface) = match service {
        Service::Ec2 => ("UnauthorizedOperation", "You are not authorized to perform this operation. "),
        Service::Elb | Service::Sts | Service::Route53 => ("AccessDenied", ""),
        _ => ("AccessDeniedException", ""),
    };
    refusal!(
        code,
        "{preface}User: {} is not authorized to perform: {action} on resource: {resource} because no identity-based \
         policy allows the {action} action",
        caller.arn()
    )
}

/// Everything that a call needs permission for.
fn accesses(view: &View, service: Service, call: &Call) -> Vec<Access> {
    let prefix = service.iam_prefix();
    let requested = requested_tags(&call.params);
    let access = |action: String, id: &str| {
        // An accelerator's listeners and endpoint groups go by its tags.
        let tagged = if service == Service::Accelerator { id.split("/listener/").next().unwrap_or(id) } else { id };
        let mut context = BTreeMap::new();
        for (key, value) in view.account.tags.get(tagged).into_iter().flatten() {
            context.extend(["aws", prefix].map(|scope| (format!("{scope}:ResourceTag/{key}"), value.clone())));
        }
        context.extend(requested.iter().map(|(key, value)| (format!("aws:RequestTag/{key}"), (*value).to_owned())));
        context.insert("ec2:Vpc".into(), arn("ec2", &format!("vpc/{}", super::VPC)));
        let context = context.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
        let resource = if id.starts_with("sg-") { arn("ec2", &format!("security-group/{id}")) } else { id.to_owned() };
        Access { action, resource, context }
    };

    let action = format!("{prefix}:{}", call.operation);
    let created = created_resource(call);
    let mut resources = named_resources(&call.params);
    // Describe calls of ELBv2 and EC2 have no resource-level permissions.
    if resources.is_empty() || (!call.is_write() && matches!(service, Service::Elb | Service::Ec2)) {
        resources = vec![created.as_ref().map_or("*", |(resource, _)| resource)];
    }
    let mut accesses: Vec<Access> = resources.iter().map(|id| access(action.clone(), id)).collect();
    if let Some((resource, tagging)) = created.as_ref().filter(|_| !requested.is_empty()) {
        let mut tagging = access(format!("{prefix}:{tagging}"), resource);
        tagging.context.insert(format!("{prefix}:createaction"), call.operation.clone());
        accesses.push(tagging);
    }
    if call.operation.ends_with("ssociateWebACL") {
        accesses.push(access("elasticloadbalancing:SetWebAcl".into(), call.params.text("ResourceArn")));
    }
    if call.operation == "AssumeRole" && view.conditions.pod_identity {
        accesses.push(access("sts:TagSession".into(), call.params.text("RoleArn")));
    }
    accesses
}

fn requested_tags(params: &Value) -> Vec<(&str, &str)> {
    let specified = params.list("TagSpecifications").iter().flat_map(|specification| specification.list("Tags"));
    let tags = params.list("Tags").iter().chain(specified).map(|tag| (tag.text("Key"), tag.text("Value")));
    tags.chain(params.texts("TagKeys").into_iter().map(|key| (key, ""))).collect()
}

fn named_resources(params: &Value) -> Vec<&str> {
    let single = [
        "LoadBalancerArn",
        "ListenerArn",
        "RuleArn",
        "TargetGroupArn",
        "GroupId",
        "CertificateArn",
        "AcceleratorArn",
        "EndpointGroupArn",
        "ResourceArn",
        "RoleArn",
    ];
    let single = single.iter().filter_map(|key| params.given(key));
    single
        .chain(params.texts("ResourceArns"))
        .chain(params.texts("Resources"))
        .chain(params.each("RulePriorities", "RuleArn"))
        .collect()
}

/// The ARN of what a call creates, and the action that its tags are authorised as.
fn created_resource(call: &Call) -> Option<(String, &'static str)> {
    let params = &call.params;
    let elb = |resource: String| Some((arn("elasticloadbalancing", &resource), "AddTags"));
    match (call.service, call.operation.as_str()) {
        ("elbv2", "CreateLoadBalancer") => {
            let kind = if params.text("Type") == "network" { "net" } else { "app" };
            elb(format!("loadbalancer/{kind}/{}/*", params.text("Name")))
        }
        ("elbv2", "CreateTargetGroup") => elb(format!("targetgroup/{}/*", params.text("Name"))),
        ("elbv2", "CreateListener") => {
            Some((params.text("LoadBalancerArn").replace(":loadbalancer/", ":listener/") + "/*", "AddTags"))
        }
        ("elbv2", "CreateRule") => {
            Some((params.text("ListenerArn").replace(":listener/", ":listener-rule/") + "/*", "AddTags"))
        }
        (_, "CreateSecurityGroup") => Some((arn("ec2", "security-group/*"), "CreateTags")),
        (_, "RequestCertificate" | "ImportCertificate") => Some((arn("acm", "certificate/*"), "AddTagsToCertificate")),
        (_, "CreateAccelerator") => {
            Some((format!("arn:aws:globalaccelerator::{ACCOUNT}:accelerator/*"), "TagResource"))
        }
        _ => None,
    }
}
