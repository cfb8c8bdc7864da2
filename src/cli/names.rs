//! The names of load balancers and target groups that two stacks ask for, neither of which exists yet.

use lbc_core::annotations::{alb, nlb, quote};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::model::{Stack, StackId};

pub struct NameClaim {
    pub stack: StackId,
    pub object: ObjectRef,
    field: Field,
    resource: &'static str,
    pub name: String,
}

impl NameClaim {
    pub fn all_of(stack: &Stack, cluster: &Cluster) -> Vec<Self> {
        let claim = |object: &ObjectRef, field, resource, name: &str| Self {
            stack: stack.id.clone(),
            object: object.clone(),
            field,
            resource,
            name: name.into(),
        };
        let annotated = stack.members.iter().find_map(|member| {
            let annotations = &cluster.meta(member.kind, &member.namespace, &member.name)?.annotations;
            let key =
                [alb::LOAD_BALANCER_NAME, nlb::NAME].into_iter().find(|key| annotations.contains_key(key.name()))?;
            Some((member, key.field()))
        });
        let author = annotated.or(stack.members.first().map(|first| (first, Field::Object)));
        let main = stack.balancers.first().filter(|_| !stack.id.is_borrowed());
        let of_balancer =
            main.zip(author).map(|(main, (member, field))| claim(member, field, "load balancer", &main.spec.name));
        let named = stack.target_groups.iter().filter(|group| group.named_by_user);
        let of_groups = named.map(|group| claim(&group.owner, Field::Object, "target group", &group.spec.name));
        of_balancer.into_iter().chain(of_groups).collect()
    }

    /// Equal for claims that exclude each other. AWS does not tell names apart by case.
    pub fn key(&self) -> (&'static str, String) {
        (self.resource, self.name.to_lowercase())
    }

    pub fn lost_to(&self, winner: &Self) -> Diagnostic {
        let message = format!("{} also asks for a {} named {}", winner.object, self.resource, quote(&self.name));
        let fix = "choose another name; names are unique in an account and region";
        Diagnostic::new(Code::NameTaken, &self.object, self.field.clone(), message, fix)
    }
}
