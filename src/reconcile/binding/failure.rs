//! What can go wrong in a binding's pass and is worth another try.

use lbc_aws::{Error, ErrorKind};
use lbc_core::binding::{Binding, TargetId, some_of};
use lbc_core::diagnostic::{Code, Diagnostic};

use crate::runtime::ApiError;

#[derive(Debug)]
pub enum BindingFailure {
    NoGroup,
    Targets(Error),
    Refused(Vec<TargetId>, Error),
    /// Interfaces or security groups could not be read.
    Rules(Error),
    /// The binding lacks a rule in this security group.
    Grant(String, Error),
    /// The binding has its rules, but this security group is not as it should be.
    Tidy(String, Error),
    AddFinalizer(ApiError),
    RemoveFinalizer(ApiError),
    Status(ApiError),
    Checkpoint(ApiError),
    TargetList(ApiError),
    Gate(ApiError),
    /// The bindings outside the watched namespace could not be listed.
    Neighbours(ApiError),
    /// The CRD of a deleted binding could not be read.
    Crd(ApiError),
}

impl BindingFailure {
    pub fn diagnostic(&self, binding: &Binding) -> Diagnostic {
        let aws = |code, what: String, error: &Error| binding.fault(code, "", format!("{what}: {error}"), error.fix());
        let kubernetes = |what: &str, error: &ApiError| {
            let fix = "check the controller's RBAC permissions; it keeps trying";
            binding.fault(Code::BindingFailed, "", format!("cannot {what}: {error}"), fix)
        };
        let mut diagnostic = match self {
            Self::NoGroup => no_group(binding),
            Self::Targets(error) => aws(Code::BindingFailed, "cannot update the targets".into(), error),
            Self::Refused(targets, error) if error.is(ErrorKind::Quota) => {
                let fix = "raise the quota of targets in Service Quotas, or stay below it with --max-targets-per-target-group";
                binding.fault(
                    Code::TargetSkipped,
                    "",
                    format!("there is no room for {}: {error}", some_of(targets)),
                    fix,
                )
            }
            Self::Refused(targets, error) => {
                aws(Code::TargetSkipped, format!("cannot register {}", some_of(targets)), error)
            }
            Self::Rules(error) => aws(Code::RulesFailed, "cannot read the targets' security groups".into(), error),
            Self::Grant(group, error) => aws(Code::RulesFailed, format!("cannot admit traffic in {group}"), error),
            Self::Tidy(group, error) => aws(Code::RulesFailed, format!("cannot update the rules of {group}"), error),
            Self::AddFinalizer(error) => kubernetes("add the finalizer", error),
            Self::RemoveFinalizer(error) => kubernetes("remove the finalizer", error),
            Self::Status(error) => kubernetes("write the status", error),
            Self::Checkpoint(error) => kubernetes("write the checkpoint", error),
            Self::TargetList(error) => kubernetes("keep the ConfigMap of this cluster's targets", error),
            Self::Crd(error) => kubernetes("tell whether its CRD is being deleted", error),
            Self::Gate(error) => kubernetes("set a pod's readiness gate", error),
            Self::Neighbours(error) => kubernetes("tell which rules the bindings of other namespaces need", error),
        };
        if binding.meta.is_deleting() {
            diagnostic.code = Code::CleanupFailed;
        }
        diagnostic
    }

    /// For a preview, whose only failures are those of reads.
    pub fn read_diagnostic(&self, binding: &Binding) -> Diagnostic {
        match self {
            Self::Targets(error) => {
                binding.fault(Code::BindingFailed, "", format!("cannot read its target group: {error}"), error.fix())
            }
            _ => self.diagnostic(binding),
        }
    }

    pub fn means_no_group(&self) -> bool {
        match self {
            Self::NoGroup => true,
            // Nothing can have been registered under an ARN or a name that is not one.
            Self::Targets(error) => error.is(ErrorKind::Invalid) && !error.operation.writes(),
            _ => false,
        }
    }

    /// The event's reason where it is not the diagnostic's, and the metric's category.
    pub fn labels(&self) -> (Option<&'static str>, &'static str) {
        match self {
            Self::NoGroup | Self::Targets(_) | Self::Refused(..) => (None, "update_targets_error"),
            Self::Rules(_) | Self::Grant(..) | Self::Tidy(..) | Self::Neighbours(_) => {
                (None, "reconcile_networking_error")
            }
            Self::AddFinalizer(_) => (Some("FailedAddFinalizer"), "add_finalizers_error"),
            Self::RemoveFinalizer(_) => (Some("FailedRemoveFinalizer"), "remove_finalizers_error"),
            Self::Status(_) => (Some("FailedUpdateStatus"), "update_status_error"),
            Self::Checkpoint(_) => (None, "update_tgb_checkpoint_error"),
            Self::TargetList(_) => (None, "update_tracked_targets_error"),
            Self::Crd(_) => (None, "cleanup_error"),
            Self::Gate(_) => (None, "update_target_health_pod_condition_error"),
        }
    }

    /// Whether the owner of a generated binding should hear of it: it harms traffic, and will not pass by itself.
    pub fn concerns_owner(&self) -> bool {
        match self {
            Self::Targets(error) | Self::Refused(_, error) | Self::Rules(error) | Self::Grant(_, error) => {
                !error.is(ErrorKind::Throttled) && !error.is(ErrorKind::Transient)
            }
            _ => false,
        }
    }
}

fn no_group(binding: &Binding) -> Diagnostic {
    let spec = &binding.spec;
    let value = if spec.target_group_arn.is_empty() { &spec.target_group_name } else { &spec.target_group_arn };
    let fix = "name a target group of the controller's region and account, or of the account of iamRoleArnToAssume";
    binding.fault(Code::BindingFailed, binding.group_field(), format!("there is no target group {value:?}"), fix)
}
