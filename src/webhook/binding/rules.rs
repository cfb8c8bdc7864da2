//! What a binding's spec may hold.

use lbc_aws::{IpFamily, Protocol, TargetGroup, TargetType};
use lbc_core::api::TargetGroupBindingSpec as Spec;
use lbc_core::binding::{Binding, some_of};

use crate::webhook::review::{AdmissionResult, denial};

pub fn is_filled(spec: &Spec) -> bool {
    let typed = spec.target_type.is_some() && spec.ip_address_type.is_some() && spec.target_group_protocol.is_some();
    typed && !spec.target_group_arn.is_empty() && !spec.vpc_id.is_empty()
}

pub fn fill(spec: &mut Spec, group: &TargetGroup) -> AdmissionResult {
    let target_type = *spec.target_type.get_or_insert(group.spec.target_type);
    if !matches!(target_type, TargetType::Ip | TargetType::Instance) {
        let message =
            format!("spec.targetType: the target group's type is {target_type}. Fix: bind one of type ip or instance");
        return Err(denial("defaultingTargetType", message));
    }
    spec.ip_address_type.get_or_insert(group.spec.ip_family);
    spec.target_group_protocol.get_or_insert(group.spec.protocol);
    fill_text(&mut spec.target_group_arn, &group.arn);
    fill_text(&mut spec.vpc_id, group.vpc_id.as_deref().unwrap_or_default());
    Ok(())
}

/// `kubectl replace` and some GitOps tools send the manifest again, without what was filled in.
pub fn keep_filled(spec: &mut Spec, old: &Spec) {
    spec.target_type = spec.target_type.or(old.target_type);
    spec.ip_address_type = spec.ip_address_type.or(old.ip_address_type);
    spec.target_group_protocol = spec.target_group_protocol.or(old.target_group_protocol);
    fill_text(&mut spec.vpc_id, &old.vpc_id);
    if spec.target_group_name == old.target_group_name {
        fill_text(&mut spec.target_group_arn, &old.target_group_arn);
    }
}

fn fill_text(field: &mut String, value: &str) {
    if field.is_empty() {
        value.clone_into(field);
    }
}

/// A binding from before a field existed may gain the value that was implied.
pub fn check_immutable(spec: &Spec, old: &Spec, cluster_vpc: &str) -> AdmissionResult {
    let family = |spec: &Spec| spec.ip_address_type.unwrap_or(IpFamily::Ipv4);
    let vpc = |spec: &Spec| if spec.vpc_id.is_empty() { cluster_vpc.to_owned() } else { spec.vpc_id.clone() };
    let same_name = old.target_group_arn.is_empty() && spec.target_group_name == old.target_group_name;
    let fields = [
        ("spec.targetGroupARN", spec.target_group_arn != old.target_group_arn && !same_name),
        ("spec.targetType", old.target_type.is_some() && spec.target_type != old.target_type),
        ("spec.ipAddressType", family(spec) != family(old)),
        ("spec.vpcID", vpc(spec) != vpc(old)),
    ];
    let changed: Vec<_> = fields.iter().filter(|(_, changed)| *changed).map(|(field, _)| *field).collect();
    if changed.is_empty() {
        return Ok(());
    }
    let message = format!("{} cannot change. Fix: create another binding, then delete this one", changed.join(", "));
    Err(denial("checkImmutableFields", message))
}

pub fn check_alone(spec: &Spec) -> AdmissionResult {
    let (check, message) = match spec.target_type {
        None => ("checkRequiredFields", "spec.targetType is missing. Fix: write ip or instance"),
        Some(TargetType::Ip) if spec.node_selector.is_some() => {
            ("checkNodeSelector", "spec.nodeSelector: ip targets are pods, not nodes. Fix: remove it")
        }
        Some(TargetType::Instance) if !spec.iam_role_arn_to_assume.is_empty() => (
            "checkAssumeRoleConfig",
            "spec.iamRoleArnToAssume: another account cannot register this one's instances. Fix: bind a target group of type ip",
        ),
        Some(_) => return Ok(()),
    };
    Err(denial(check, message))
}

/// Only the oldest binding of a target group acts, so that one can still be edited.
pub fn check_sharing(binding: &Binding, rivals: &[Binding]) -> AdmissionResult {
    let is_younger =
        |rival: &Binding| binding.meta.created.is_some_and(|own| rival.meta.created.is_none_or(|at| own < at));
    let rivals = rivals.iter().filter(|rival| !rival.shares_with(binding) && !is_younger(rival));
    let rivals: Vec<_> = rivals.map(Binding::key).collect();
    if rivals.is_empty() {
        return Ok(());
    }
    let message = format!(
        "spec.targetGroupARN: the target group is already bound by {}. \
         Fix: choose another one, or set multiClusterTargetGroup: true on all its bindings",
        some_of(rivals)
    );
    Err(denial("checkExistingTargetGroups", message))
}

pub fn check_against(spec: &Spec, group: &TargetGroup) -> AdmissionResult {
    let differs = |check, field, actual: &dyn std::fmt::Display| {
        Err(denial(
            check,
            format!("spec.{field}: the target group has {actual}. Fix: write that, or leave the field out"),
        ))
    };
    let vpc = group.vpc_id.as_deref().unwrap_or("no VPC");
    if spec.ip_address_type.unwrap_or(IpFamily::Ipv4) != group.spec.ip_family {
        return differs("checkTargetGroupIPAddressType", "ipAddressType", &group.spec.ip_family);
    }
    if !spec.vpc_id.is_empty() && spec.vpc_id != vpc {
        return differs("checkTargetGroupVpcID", "vpcID", &vpc);
    }
    match spec.target_group_protocol {
        Some(protocol) if protocol != group.spec.protocol => {
            differs("checkTargetGroupProtocol", "targetGroupProtocol", &group.spec.protocol)
        }
        Some(Protocol::Quic | Protocol::TcpQuic) if spec.target_type == Some(TargetType::Instance) => Err(denial(
            "checkTargetGroupProtocol",
            "spec.targetType: QUIC server ids belong to pods. Fix: bind a target group of type ip",
        )),
        _ => Ok(()),
    }
}

/// Upstream admits this, though AWS then refuses every target.
pub fn type_mismatch(spec: &Spec, group: &TargetGroup) -> Option<String> {
    let actual = group.spec.target_type;
    (spec.target_type != Some(actual)).then(|| {
        format!("spec.targetType: the target group has {actual}, so AWS will refuse these targets. Fix: write that")
    })
}
