//! The calls on one binding's target group.

use std::collections::BTreeSet;

use lbc_aws::{Aws, Error, ErrorKind, Tags, Target, TargetGroup};
use lbc_core::api::TargetGroupBindingSpec;
use lbc_core::binding::{Binding, Health, Provenance, TargetId, some_of};

use super::Shared;
use super::report::Failure;

/// Bounds the search for the culprits when AWS refuses a batch without naming them.
const MOST_REGISTER_CALLS: usize = 24;

/// The account of the binding's target group.
pub fn account_of(aws: &Aws, spec: &TargetGroupBindingSpec, cluster_name: &str) -> Aws {
    if spec.iam_role_arn_to_assume.is_empty() {
        return aws.clone();
    }
    let external_id = Some(spec.assume_role_external_id.as_str()).filter(|id| !id.is_empty());
    aws.assume_role(&spec.iam_role_arn_to_assume, external_id, &format!("AWS-LBC-{cluster_name}"))
}

/// The binding's target group, by its ARN or else its name.
pub async fn find_group(account: &Aws, spec: &TargetGroupBindingSpec) -> Result<Option<TargetGroup>, Error> {
    match (spec.target_group_arn.as_str(), spec.target_group_name.as_str()) {
        ("", "") => Ok(None),
        ("", name) => account.target_group_named(name).await,
        (arn, _) => account.target_group(arn).await,
    }
}

/// `None` if AWS knows no such group, as it may not just after its creation.
pub(super) async fn find_tags(aws: &Aws, arn: &str) -> Result<Option<Tags>, Error> {
    match aws.describe_tags(&[arn.to_owned()]).await {
        Ok(mut found) => Ok(found.remove(arn)),
        // The group is in another account, or the policy is one for bindings alone, which cannot generate any.
        Err(error) if error.is(ErrorKind::Denied) || error.is(ErrorKind::Invalid) => Ok(Some(Tags::new())),
        Err(error) => Err(error),
    }
}

/// What the cluster generated a target group for, if it did.
pub async fn find_provenance(aws: &Aws, arn: &str, cluster_name: &str) -> Result<Option<Provenance>, Error> {
    Ok(find_tags(aws, arn).await?.and_then(|tags| Provenance::from_tags(&tags, cluster_name)))
}

pub struct Group {
    pub account: Aws,
    /// Empty until [`Self::find`], for a binding that only has a name.
    pub arn: String,
}

impl Group {
    pub(super) fn new(shared: &Shared, binding: &Binding, arn: &str) -> Self {
        Self { account: account_of(&shared.aws, &binding.spec, &shared.context.cluster_name), arn: arn.into() }
    }

    pub async fn find(&mut self, binding: &Binding) -> Result<(), Failure> {
        if self.arn.is_empty() {
            let found = find_group(&self.account, &binding.spec).await.map_err(Failure::Targets)?;
            self.arn = found.ok_or(Failure::NoGroup)?.arn;
        }
        Ok(())
    }

    pub async fn health(&self) -> Result<Health, Failure> {
        self.account.target_health(&self.arn).await.map(Health::new).map_err(failure)
    }

    pub async fn deregister(&self, mut targets: Vec<Target>) -> Result<(), Failure> {
        while !targets.is_empty() {
            let Err(error) = self.account.deregister_targets(&self.arn, &targets).await else {
                tracing::info!(group = self.arn, targets = some_of(targets.iter().map(TargetId::from)), "deregistered");
                break;
            };
            if asks_for_zone(&error) && targets.iter_mut().any(|target| use_all_zones(&error, target)) {
                continue;
            }
            // A terminated instance leaves by itself, and must not keep the others in.
            if !error.is(ErrorKind::Invalid) || targets.extract_if(.., |target| names(&error, target)).count() == 0 {
                return Err(failure(error));
            }
        }
        Ok(())
    }

    /// Registers all that AWS accepts, noting them in `added`, and returns the refusals.
    /// `zone` gives a target's real zone, for the groups that do not take `all`.
    pub async fn register(
        &self,
        targets: Vec<Target>,
        zone: &(dyn Fn(&TargetId) -> Option<String> + Sync),
        added: &mut BTreeSet<TargetId>,
    ) -> Result<Vec<Failure>, Failure> {
        let mut batches = vec![targets];
        let mut refused = Vec::new();
        let mut calls = 0;
        while let Some(mut batch) = batches.pop() {
            calls += 1;
            let error = match self.account.register_targets(&self.arn, &batch).await {
                Ok(()) => {
                    tracing::info!(group = self.arn, targets = some_of(batch.iter().map(TargetId::from)), "registered");
                    added.extend(batch.iter().map(TargetId::from));
                    continue;
                }
                Err(error) if error.is(ErrorKind::Quota) && batch.len() > 1 => {
                    batches.push(batch.split_off(batch.len() / 2));
                    batches.push(batch);
                    continue;
                }
                Err(error) if error.is(ErrorKind::Quota) => {
                    let rest = batch.iter().chain(batches.iter().flatten());
                    refused.push(Failure::Refused(rest.map(TargetId::from).collect(), error));
                    break;
                }
                Err(error) if error.is(ErrorKind::Invalid) && calls < MOST_REGISTER_CALLS => error,
                Err(error) => return Err(failure(error)),
            };
            if error.message.contains("must specify an Availability Zone") && use_real_zones(&mut batch, zone) {
                batches.push(batch);
                continue;
            }
            if asks_for_zone(&error) {
                let mended: Vec<_> = batch.extract_if(.., |target| use_all_zones(&error, target)).collect();
                if !mended.is_empty() {
                    batches.extend([batch, mended].into_iter().filter(|part| !part.is_empty()));
                    continue;
                }
            }
            let alone = batch.len() == 1;
            let culprits: Vec<_> = batch.extract_if(.., |target| alone || names(&error, target)).collect();
            if culprits.is_empty() {
                batches.push(batch.split_off(batch.len() / 2));
            } else {
                refused.push(Failure::Refused(culprits.iter().map(TargetId::from).collect(), error));
            }
            batches.extend(Some(batch).filter(|rest| !rest.is_empty()));
        }
        Ok(refused)
    }
}

fn failure(error: Error) -> Failure {
    if error.is(ErrorKind::NotFound) { Failure::NoGroup } else { Failure::Targets(error) }
}

fn names(error: &Error, target: &Target) -> bool {
    let mut words = error.message.split(|c: char| !c.is_ascii_alphanumeric() && !".:-".contains(c));
    words.any(|word| word.trim_end_matches('.') == target.id)
}

/// An address in the VPC's range counts as outside it if no subnet has it.
fn asks_for_zone(error: &Error) -> bool {
    ["Availability Zone is required", "must specify an Availability Zone"]
        .iter()
        .any(|words| error.message.contains(words))
}

/// Returns whether the error is about the target, and its zone changed.
fn use_all_zones(error: &Error, target: &mut Target) -> bool {
    let lacks_zone = target.zone.is_none() && names(error, target);
    if lacks_zone {
        target.zone = Some("all".into());
    }
    lacks_zone
}

/// Returns whether any target's zone changed.
fn use_real_zones(targets: &mut [Target], zone: &dyn Fn(&TargetId) -> Option<String>) -> bool {
    let mut changed = false;
    for target in targets.iter_mut().filter(|target| target.zone.as_deref() == Some("all")) {
        if let Some(real) = zone(&TargetId::from(&*target)).filter(|real| real != "all") {
            (target.zone, changed) = (Some(real), true);
        }
    }
    changed
}
