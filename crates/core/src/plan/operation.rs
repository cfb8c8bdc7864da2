//! The AWS operation behind each write.

use super::{AttributeHolder, Write};
use lbc_aws_types::Operation;

impl Write {
    /// `None` for a write to Kubernetes.
    pub fn operation(&self) -> Option<Operation> {
        Some(match self {
            Self::CreateSecurityGroup { .. } => Operation::CreateSecurityGroup,
            Self::Authorize { .. } => Operation::AuthorizeSecurityGroupIngress,
            Self::Revoke { .. } => Operation::RevokeSecurityGroupIngress,
            Self::DeleteSecurityGroup { .. } => Operation::DeleteSecurityGroup,
            Self::Tag { id, .. } if id.starts_with("sg-") => Operation::CreateTags,
            Self::Tag { .. } => Operation::AddTags,
            Self::Untag { id, .. } if id.starts_with("sg-") => Operation::DeleteTags,
            Self::Untag { .. } => Operation::RemoveTags,
            Self::SetAttributes { of: AttributeHolder::Balancer, .. } => Operation::ModifyLoadBalancerAttributes,
            Self::SetAttributes { of: AttributeHolder::Listener, .. } => Operation::ModifyListenerAttributes,
            Self::SetAttributes { of: AttributeHolder::TargetGroup, .. } => Operation::ModifyTargetGroupAttributes,
            Self::CreateTargetGroup { .. } => Operation::CreateTargetGroup,
            Self::SetHealthCheck { .. } => Operation::ModifyTargetGroup,
            Self::Register { .. } => Operation::RegisterTargets,
            Self::Deregister { .. } => Operation::DeregisterTargets,
            Self::DeleteTargetGroup { .. } => Operation::DeleteTargetGroup,
            Self::CreateBalancer { .. } => Operation::CreateLoadBalancer,
            Self::SetSubnets { .. } => Operation::SetSubnets,
            Self::SetAddressType { .. } => Operation::SetIpAddressType,
            Self::SetSecurityGroups { .. } => Operation::SetSecurityGroups,
            Self::SetIpamPool { .. } => Operation::ModifyIpPools,
            Self::SetWebAcl { acl: Some(_), .. } => Operation::AssociateWebAcl,
            Self::SetWebAcl { acl: None, .. } => Operation::DisassociateWebAcl,
            Self::SetClassicWebAcl { acl: Some(_), .. } => Operation::AssociateClassicWebAcl,
            Self::SetClassicWebAcl { acl: None, .. } => Operation::DisassociateClassicWebAcl,
            Self::Protect { .. } => Operation::CreateProtection,
            Self::Unprotect { .. } => Operation::DeleteProtection,
            Self::Reserve { .. } => Operation::ModifyCapacityReservation,
            Self::DeleteBalancer { .. } => Operation::DeleteLoadBalancer,
            Self::CreateListener { .. } => Operation::CreateListener,
            Self::ModifyListener { .. } => Operation::ModifyListener,
            Self::AddCertificate { .. } => Operation::AddListenerCertificates,
            Self::RemoveCertificate { .. } => Operation::RemoveListenerCertificates,
            Self::DeleteListener { .. } => Operation::DeleteListener,
            Self::CreateRule { .. } => Operation::CreateRule,
            Self::ModifyRule { .. } => Operation::ModifyRule,
            Self::SetPriorities { .. } => Operation::SetRulePriorities,
            Self::DeleteRule { .. } => Operation::DeleteRule,
            Self::CreateBinding(_) | Self::UpdateBinding(_) | Self::DeleteBinding { .. } => return None,
        })
    }
}
