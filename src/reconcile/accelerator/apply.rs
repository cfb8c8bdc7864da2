//! Carries out a plan's steps in order, and makes no choices.

use lbc_aws::{Accelerator, Aws, Error};
use lbc_core::accelerator::{AcceleratorStep, AcceleratorWrite};

/// Keeps `live` current, so that the status shows an accelerator even if a later step fails.
pub async fn apply(
    steps: &[AcceleratorStep],
    live: &mut Option<Accelerator>,
    token: &str,
    aws: &Aws,
) -> Result<(), Error> {
    let mut new_listener = String::new();
    for AcceleratorStep { write, subject, cause } in steps {
        // AWS deletes an accelerator only once it has deployed the steps before.
        if *write == AcceleratorWrite::DeleteAccelerator && live.as_ref().is_some_and(|live| !live.deployed) {
            break;
        }
        tracing::info!(subject, cause, "changing Global Accelerator");
        let arn = live.as_ref().map(|live| live.arn.clone()).unwrap_or_default();
        match write {
            AcceleratorWrite::CreateAccelerator(spec, addresses, tags) => {
                *live = Some(aws.create_accelerator(spec, addresses, tags, token).await?);
            }
            AcceleratorWrite::UpdateAccelerator(spec) => *live = Some(aws.update_accelerator(&arn, spec).await?),
            AcceleratorWrite::DeleteAccelerator => *live = aws.delete_accelerator(&arn).await.map(|()| None)?,
            AcceleratorWrite::Tag(tags) => aws.add_accelerator_tags(&arn, tags).await?,
            AcceleratorWrite::Untag(keys) => aws.remove_accelerator_tags(&arn, keys).await?,
            AcceleratorWrite::CreateListener(spec) => {
                new_listener = aws.create_accelerator_listener(&arn, spec).await?
            }
            AcceleratorWrite::UpdateListener(arn, spec) => aws.update_accelerator_listener(arn, spec).await?,
            AcceleratorWrite::DeleteListener(arn) => aws.delete_accelerator_listener(arn).await?,
            AcceleratorWrite::CreateEndpointGroup(of, spec) => {
                aws.create_endpoint_group(of.as_ref().unwrap_or(&new_listener), spec).await?
            }
            AcceleratorWrite::UpdateEndpointGroup(arn, spec) => aws.update_endpoint_group(arn, spec).await?,
            AcceleratorWrite::DeleteEndpointGroup(arn) => aws.delete_endpoint_group(arn).await?,
        }
        if let Some(live) =
            live.as_mut().filter(|_| !matches!(write, AcceleratorWrite::Tag(_) | AcceleratorWrite::Untag(_)))
        {
            live.deployed = false;
        }
    }
    Ok(())
}
