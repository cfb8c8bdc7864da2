//! Registering and deregistering in batches, so that a target which AWS refuses holds up no other.

use std::collections::BTreeSet;

use lbc_aws::{Error, ErrorKind, Target};
use lbc_core::binding::TargetId;

use super::context::Pass;
use super::effects::AwsWrite;
use super::failure::BindingFailure;

/// Bounds the search for the culprits when AWS refuses a batch without naming them.
const MOST_REGISTER_CALLS: usize = 24;

pub async fn deregister(pass: &Pass<'_>, target_group: &str, mut targets: Vec<Target>) -> Result<(), Error> {
    while !targets.is_empty() {
        let write = AwsWrite::Deregister { target_group, targets: &targets };
        let Err(error) = pass.context.effects.write_aws(&pass.account, write).await else { break };
        if asks_for_zone(&error) && targets.iter_mut().any(|target| use_all_zones(&error, target)) {
            continue;
        }
        // A terminated instance leaves by itself, and must not keep the others in.
        if !error.is(ErrorKind::Invalid) || targets.extract_if(.., |target| names(&error, target)).count() == 0 {
            return Err(error);
        }
    }
    Ok(())
}

pub async fn register(
    pass: &Pass<'_>,
    target_group: &str,
    targets: Vec<Target>,
    zone: &(dyn Fn(&TargetId) -> Option<String> + Sync),
    added: &mut BTreeSet<TargetId>,
) -> Result<Vec<BindingFailure>, Error> {
    let mut batches = vec![targets];
    let mut refused = Vec::new();
    let mut calls = 0;
    while let Some(mut batch) = batches.pop() {
        calls += 1;
        let write = AwsWrite::Register { target_group, targets: &batch };
        let error = match pass.context.effects.write_aws(&pass.account, write).await {
            Ok(()) => {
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
                refused.push(BindingFailure::Refused(rest.map(TargetId::from).collect(), error));
                break;
            }
            Err(error) if error.is(ErrorKind::Invalid) && calls < MOST_REGISTER_CALLS => error,
            Err(error) => return Err(error),
        };
        if error.message.contains("must specify an Availability Zone") && use_real_zones(&mut batch, zone) {
            batches.push(batch);
            continue;
        }
        if asks_for_zone(&error) {
            let corrected: Vec<_> = batch.extract_if(.., |target| use_all_zones(&error, target)).collect();
            if !corrected.is_empty() {
                batches.extend([batch, corrected].into_iter().filter(|part| !part.is_empty()));
                continue;
            }
        }
        let alone = batch.len() == 1;
        let culprits: Vec<_> = batch.extract_if(.., |target| alone || names(&error, target)).collect();
        if culprits.is_empty() {
            batches.push(batch.split_off(batch.len() / 2));
        } else {
            refused.push(BindingFailure::Refused(culprits.iter().map(TargetId::from).collect(), error));
        }
        if !batch.is_empty() {
            batches.push(batch);
        }
    }
    Ok(refused)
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
            target.zone = Some(real);
            changed = true;
        }
    }
    changed
}
