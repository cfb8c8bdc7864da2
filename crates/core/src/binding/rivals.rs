//! Which of a target group's bindings may change it. Admission cannot settle that: it sees only one API group, from a
//! cache, and may be switched off.

use lbc_aws_types::Tags;

use super::{Binding, BindingKey};
use crate::cluster::{Cluster, Link};
use crate::diagnostic::{Code, Diagnostic, Kind};
use crate::model::StackId;

/// The condition that tells a withdrawn grant from one that was never needed.
pub const GRANTED: &str = "Granted";

/// What the tags of a target group say that this cluster generated it for. Unlike labels, no tenant can write them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provenance {
    stack: StackId,
    resource: String,
}

impl Provenance {
    pub fn from_tags(tags: &Tags, cluster_name: &str) -> Option<Self> {
        let stack = StackId::from_tags(tags, cluster_name)?;
        Some(Self { resource: tags.get(&stack.resource_tag())?.clone(), stack })
    }

    /// Whether this is the binding that the stack made for the group.
    pub fn generated(&self, binding: &Binding) -> bool {
        binding.looks_generated() && binding.stack().as_ref() == Some(&self.stack) && self.is_for_namespace_of(binding)
    }

    fn is_for_namespace_of(&self, binding: &Binding) -> bool {
        let namespace = &binding.meta.namespace;
        match self.resource.split(':').nth(2) {
            // `namespace/name:port`
            None => self.resource.starts_with(&format!("{namespace}/")),
            // `namespace/gateway:namespace-route:Kind-namespace-service:port`
            Some(part) => {
                let backend = part.split_once('-');
                backend.is_some_and(|(_, name)| name == format!("{namespace}-{}", binding.spec.service_ref.name))
            }
        }
    }
}

/// What a binding may do with its target group.
#[derive(Clone, Debug, PartialEq)]
pub enum TargetGroupAccess {
    Acts,
    /// It acts on a group of another namespace, by a ReferenceGrant.
    Granted,
    /// It acts on a group of another namespace, as it did before that took a grant.
    Inherited(Diagnostic),
    /// Another binding acts.
    Outranked(Diagnostic),
    /// The group is another namespace's.
    Barred(Diagnostic),
}

impl TargetGroupAccess {
    /// `rivals` are the group's other bindings; `provenance` is `None` for a group that the cluster did not generate.
    pub fn of(binding: &Binding, rivals: &[Binding], provenance: Option<&Provenance>, cluster: &Cluster) -> Self {
        let is_generated = |one: &Binding| provenance.is_some_and(|provenance| provenance.generated(one));
        let all = || rivals.iter().chain([binding]);
        // A generated binding is as old as its group, even if it had to be made again.
        let rank = |one: &&Binding| (!is_generated(one), one.meta.created.is_none(), one.meta.created, one.key());
        let generated = all().filter(|one| is_generated(one)).min_by_key(rank);
        let access = |one: &Binding| provenance.map_or(Self::Acts, |tags| Self::access(one, tags, generated, cluster));

        let own = access(binding);
        let first = all().filter(|one| access(one).acts()).min_by_key(rank);
        match first.filter(|first| own.acts() && first.key() != binding.key() && !first.shares_with(binding)) {
            Some(first) => {
                let message = format!("the target group is bound by {}, which is older", first.object);
                let fix = "delete one of the two, or set multiClusterTargetGroup: true on both";
                Self::Outranked(binding.fault(Code::TargetGroupTaken, binding.group_field(), message, fix))
            }
            None => own,
        }
    }

    fn access(binding: &Binding, provenance: &Provenance, generated: Option<&Binding>, cluster: &Cluster) -> Self {
        let namespace = &binding.meta.namespace;
        if provenance.is_for_namespace_of(binding) || generated.is_some_and(|one| one.meta.namespace == *namespace) {
            return Self::Acts;
        }
        let behind = generated.map(|one| (&one.meta.namespace, &one.spec.service_ref.name));
        if behind.is_some_and(|(owner, service)| cluster.permits(&binding.object, Kind::Service, owner, service)) {
            return Self::Granted;
        }
        let message = format!(
            "the target group was generated for {}, and no ReferenceGrant opens it to the namespace {namespace}",
            provenance.stack
        );
        let fix = match behind {
            Some((owner, service)) => format!(
                "create one in {owner}, from {} of the group {} in {namespace} to Service {service}",
                binding.object.kind,
                binding.object.kind.group()
            ),
            None => "bind a target group of your own".into(),
        };
        if binding.is_observed() && binding.stated_grant().is_none() {
            let message = format!("{message}; the binding stays because it is live");
            return Self::Inherited(binding.fault(Code::Inherited, binding.group_field(), message, fix));
        }
        Self::Barred(binding.fault(Code::TargetGroupTaken, binding.group_field(), message, fix))
    }

    pub fn acts(&self) -> bool {
        !matches!(self, Self::Outranked(_) | Self::Barred(_))
    }

    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        match self {
            Self::Acts | Self::Granted => None,
            Self::Inherited(diagnostic) | Self::Outranked(diagnostic) | Self::Barred(diagnostic) => Some(diagnostic),
        }
    }
}

impl BindingKey {
    /// The bindings of both kinds whose target group has this name, in whichever account.
    pub fn of_group(cluster: &Cluster, name: &str) -> Vec<Self> {
        let link = || Link::TargetGroup(name.into());
        let auto_mode = cluster.auto_mode_bindings.linked(link()).map(Self::of);
        cluster.bindings.linked(link()).map(Self::of).chain(auto_mode).collect()
    }
}

impl Binding {
    /// The other bindings of its target group.
    pub fn rivals(&self, cluster: &Cluster) -> Vec<Self> {
        let others = BindingKey::of_group(cluster, self.spec.group_name()).into_iter().filter(|key| *key != self.key());
        let others = others.filter_map(|key| Self::find(cluster, &key)).filter(|other| other.has_group_of(self));
        // A generated one comes back.
        others.filter(|other| !other.is_leaving() || other.looks_generated()).collect()
    }

    pub fn has_group_of(&self, other: &Self) -> bool {
        let mine = &self.spec;
        let theirs = &other.spec;
        if !mine.target_group_arn.is_empty() && !theirs.target_group_arn.is_empty() {
            return mine.target_group_arn == theirs.target_group_arn;
        }
        let same_account =
            mine.iam_role_arn_to_assume.split(':').nth(4) == theirs.iam_role_arn_to_assume.split(':').nth(4);
        same_account && !mine.group_name().is_empty() && mine.group_name() == theirs.group_name()
    }

    /// Two bindings would deregister each other's targets, unless both keep track of their own.
    pub fn shares_with(&self, other: &Self) -> bool {
        self.spec.multi_cluster_target_group && other.spec.multi_cluster_target_group
    }

    /// It has a stack's labels and its target group's name. Only [`Provenance::generated`] is proof.
    pub fn looks_generated(&self) -> bool {
        self.object.kind == Kind::TargetGroupBinding
            && self.meta.name.eq_ignore_ascii_case(self.spec.group_name())
            && self.stack().is_some()
    }

    /// Whether the status says that a grant is in force; `None` if it has never had one.
    pub fn stated_grant(&self) -> Option<bool> {
        let condition = self.status.conditions.iter().find(|condition| condition.type_ == GRANTED)?;
        Some(condition.status == "True")
    }

    /// The field that names the target group.
    pub fn group_field(&self) -> &'static str {
        if self.spec.target_group_arn.is_empty() { "spec.targetGroupName" } else { "spec.targetGroupARN" }
    }
}
