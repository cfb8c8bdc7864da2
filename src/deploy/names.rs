//! The names of load balancers and target groups, which stacks compete for.
//!
//! AWS answers a creation with the existing resource of that name, whoever owns it. So a name is checked first, and kept
//! from this process's other stacks meanwhile.

use std::collections::BTreeSet;
use std::sync::Mutex;

use lbc_aws::{Aws, ErrorKind, Reason};
use lbc_core::diagnostic::Code;
use lbc_core::model::{CLUSTER_TAG, StackId};
use lbc_core::plan::{Failure, Write};

use crate::runtime::lock;

const ANOTHER_NAME: &str = "choose another name; names are unique in an account and region";

pub struct ResourceNames {
    aws: Aws,
    cluster: String,
    /// Those that are being given just now, in lower case.
    reserved: Mutex<BTreeSet<String>>,
}

/// Keeps a name from the other stacks until it is dropped.
pub struct NameReservation<'a> {
    names: &'a ResourceNames,
    name: String,
}

impl Drop for NameReservation<'_> {
    fn drop(&mut self) {
        lock(&self.names.reserved).remove(&self.name);
    }
}

impl ResourceNames {
    pub fn new(aws: &Aws, cluster: &str) -> Self {
        Self { aws: aws.clone(), cluster: cluster.into(), reserved: Mutex::default() }
    }

    pub fn reserve(&self, name: &str) -> Result<NameReservation<'_>, Failure> {
        let name = name.to_lowercase();
        if !lock(&self.reserved).insert(name.clone()) {
            return Err(name_taken("another object is taking that name just now".into(), ANOTHER_NAME.into()));
        }
        Ok(NameReservation { names: self, name })
    }

    /// The ARN of the resource that already has the name which this write would give.
    pub async fn holder(&self, write: &Write) -> Result<Option<String>, Failure> {
        Ok(match write {
            Write::CreateBalancer { spec, .. } => self.aws.load_balancer_named(&spec.name).await?.map(|one| one.arn),
            Write::CreateTargetGroup { spec, named_by_user: true, .. } => {
                self.aws.target_group_named(&spec.name).await?.map(|one| one.arn)
            }
            _ => None,
        })
    }

    /// Fails unless the resource is the stack's own: made by a call whose answer was lost, or given to it.
    pub async fn check_owner(&self, id: &StackId, arn: &str) -> Result<(), Failure> {
        let tags = self.aws.describe_tags(&[arn.to_owned()]).await?.remove(arn).unwrap_or_default();
        let cluster = tags.get(CLUSTER_TAG).unwrap_or(&self.cluster);
        let owner = match StackId::from_tags(&tags, cluster) {
            Some(owner) if *cluster != self.cluster => format!("{owner} of cluster {cluster}"),
            Some(owner) if owner == *id => return Ok(()),
            Some(owner) => owner.to_string(),
            None => format!("{arn}, which no controller manages"),
        };
        // The ARN ends in `loadbalancer/TYPE/NAME/ID`.
        let fix = match arn.split_once(":loadbalancer/").and_then(|(_, rest)| rest.split('/').nth(1)) {
            Some(name) => format!(
                "choose another name; or attach to that load balancer with aws-lbc/existing-load-balancer: {name}; \
                 or adopt it, as `kubectl lbc adopt KIND/NAME --load-balancer {name}` shows"
            ),
            None => ANOTHER_NAME.into(),
        };
        Err(name_taken(format!("the name is taken by {owner}"), fix))
    }
}

fn name_taken(message: String, fix: String) -> Failure {
    Failure { kind: ErrorKind::Duplicate, reason: Reason::Other, code: Code::NameTaken, message, fix }
}
