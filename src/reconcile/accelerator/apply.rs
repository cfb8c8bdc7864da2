//! Carries out a plan's steps in order, and makes no choices.

use lbc_aws::{Accelerator, Aws, Error};
use lbc_core::accelerator::{Step, Write};

/// Keeps `live` current, so that the status shows an accelerator even if a later step fails.
pub async fn apply(steps: &[Step], live: &mut Option<Accelerator>, token: &str, aws: &Aws) -> Result<(), Error> {
    let mut new_listener = String::new();
    for Step { write, subject, cause } in steps {
        // AWS deletes an accelerator only once it has deployed the steps before.
        if *write == Write::DeleteAccelerator && live.as_ref().is_some_and(|live| !live.deployed) {
            break;
        }
        tracing::info!(subject, cause, "changing Global Accelerator");
        let arn = live.as_ref().map(|live| live.arn.clone()).unwrap_or_default();
        match write {
            Write::CreateAccelerator(spec, addresses, tags) => {
                *live = Some(aws.create_accelerator(spec, addresses, tags, token).await?);
            }
            Write::UpdateAccelerator(spec) => *live = Some(aws.update_accelerator(&arn, spec).await?),
            Write::DeleteAccelerator => *live = aws.delete_accelerator(&arn).await.map(|()| None)?,
            Write::Tag(tags) => aws.add_accelerator_tags(&arn, tags).await?,
            Write::Untag(keys) => aws.remove_accelerator_tags(&arn, keys).await?,
            Write::CreateListener(spec) => new_listener = aws.create_accelerator_listener(&arn, spec).await?,
            Write::UpdateListener(arn, spec) => aws.update_accelerator_listener(arn, spec).await?,
            Write::DeleteListener(arn) => aws.delete_accelerator_listener(arn).await?,
            Write::CreateTargetGroup(of, spec) => {
                aws.create_endpoint_group(of.as_ref().unwrap_or(&new_listener), spec).await?
            }
            Write::UpdateGroup(arn, spec) => aws.update_endpoint_group(arn, spec).await?,
            Write::DeleteTargetGroup(arn) => aws.delete_endpoint_group(arn).await?,
        }
        if let Some(live) = live.as_mut().filter(|_| !matches!(write, Write::Tag(_) | Write::Untag(_))) {
            live.deployed = false;
        }
    }
    Ok(())
}
