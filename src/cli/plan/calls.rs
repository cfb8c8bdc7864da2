//! The AWS operation behind each write, for scripts that judge a plan.

use lbc_aws::Operation;
use lbc_core::plan::{AttributeHolder, Write};

/// `None` for a write to Kubernetes.
pub fn operation(write: &Write) -> Option<Operation> {
    Some(match write {
        Write::CreateSecurityGroup { .. } => Operation::CreateSecurityGroup,
        Write::Authorize { .. } => Operation::AuthorizeSecurityGroupIngress,
        Write::Revoke { .. } => Operation::RevokeSecurityGroupIngress,
        Write::DeleteSecurityGroup { .. } => Operation::DeleteSecurityGroup,
        Write::Tag { id, .. } if id.starts_with("sg-") => Operation::CreateTags,
        Write::Tag { .. } => Operation::AddTags,
        Write::Untag { id, .. } if id.starts_with("sg-") => Operation::DeleteTags,
        Write::Untag { .. } => Operation::RemoveTags,
        Write::SetAttributes { of: AttributeHolder::Balancer, .. } => Operation::ModifyLoadBalancerAttributes,
        Write::SetAttributes { of: AttributeHolder::Listener, .. } => Operation::ModifyListenerAttributes,
        Write::SetAttributes { of: AttributeHolder::TargetGroup, .. } => Operation::ModifyTargetGroupAttributes,
        Write::CreateTargetGroup { .. } => Operation::CreateTargetGroup,
        Write::SetHealthCheck { .. } => Operation::ModifyTargetGroup,
        Write::Register { .. } => Operation::RegisterTargets,
        Write::Deregister { .. } => Operation::DeregisterTargets,
        Write::DeleteTargetGroup { .. } => Operation::DeleteTargetGroup,
        Write::CreateBalancer { .. } => Operation::CreateLoadBalancer,
        Write::SetSubnets { .. } => Operation::SetSubnets,
        Write::SetAddressType { .. } => Operation::SetIpAddressType,
        Write::SetSecurityGroups { .. } => Operation::SetSecurityGroups,
        Write::SetIpamPool { .. } => Operation::ModifyIpPools,
        Write::SetWebAcl { acl: Some(_), .. } => Operation::AssociateWebAcl,
        Write::SetWebAcl { acl: None, .. } => Operation::DisassociateWebAcl,
        Write::SetClassicWebAcl { acl: Some(_), .. } => Operation::AssociateClassicWebAcl,
        Write::SetClassicWebAcl { acl: None, .. } => Operation::DisassociateClassicWebAcl,
        Write::Protect { .. } => Operation::CreateProtection,
        Write::Unprotect { .. } => Operation::DeleteProtection,
        Write::Reserve { .. } => Operation::ModifyCapacityReservation,
        Write::DeleteBalancer { .. } => Operation::DeleteLoadBalancer,
        Write::CreateListener { .. } => Operation::CreateListener,
        Write::ModifyListener { .. } => Operation::ModifyListener,
        Write::AddCertificate { .. } => Operation::AddListenerCertificates,
        Write::RemoveCertificate { .. } => Operation::RemoveListenerCertificates,
        Write::DeleteListener { .. } => Operation::DeleteListener,
        Write::CreateRule { .. } => Operation::CreateRule,
        Write::ModifyRule { .. } => Operation::ModifyRule,
        Write::SetPriorities { .. } => Operation::SetRulePriorities,
        Write::DeleteRule { .. } => Operation::DeleteRule,
        Write::CreateBinding(_) | Write::UpdateBinding(_) | Write::DeleteBinding { .. } => return None,
    })
}
