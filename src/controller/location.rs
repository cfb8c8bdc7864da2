//! Finds the region and the VPC. Instance metadata comes last, since pods often cannot reach it.

use std::collections::BTreeSet;
use std::sync::Arc;

use lbc_aws::Aws;
use lbc_core::cluster::Node;
use lbc_core::settings::Settings;

use crate::runtime::{self, AwsMetrics};

/// How many nodes are asked for their VPC, in case some are gone from EC2 or belong to another account.
const NODES_TRIED: usize = 3;

/// Connects to AWS, and returns the id of a VPC that exists. The error is a whole message for the user.
pub async fn find(settings: &Settings, kube: &kube::Client) -> Result<(Aws, String), String> {
    let stated = match settings.region() {
        Some(region) => Some(region),
        None => lbc_aws::configured_region().await,
    };
    let vpc_is_stated = settings.aws_vpc_id.is_some() || !settings.aws_vpc_tags.is_empty();
    // Without the right to list nodes, the other sources remain.
    let nodes = if stated.is_some() && vpc_is_stated {
        Vec::new()
    } else {
        runtime::some_nodes(kube).await.unwrap_or_default()
    };
    let region = match stated.or_else(|| nodes.iter().find_map(region_of)) {
        Some(region) => region,
        None => lbc_aws::instance_region().await.map_err(|error| {
            format!("cannot tell the AWS region from any Node, nor from instance metadata ({error}). Set --aws-region")
        })?,
    };
    let aws = Aws::connect(aws_config(settings, region)).await?;
    aws.check_credentials().await.map_err(|error| {
        format!(
            "no AWS credentials: {}. Give the service account a role through EKS Pod Identity or IRSA, \
             or set AWS_PROFILE or AWS_ACCESS_KEY_ID",
            error.message
        )
    })?;
    let vpc_id = vpc_id(settings, &aws, &nodes).await?;
    Ok((aws, vpc_id))
}

async fn vpc_id(settings: &Settings, aws: &Aws, nodes: &[Node]) -> Result<String, String> {
    let region = aws.region();
    let failed = |error: lbc_aws::Error| format!("cannot look up the VPC in {region}: {error}. Fix: {}", error.fix());
    if let Some(id) = &settings.aws_vpc_id {
        let unknown =
            || format!("there is no VPC {id:?} in {region} for these credentials. Check --aws-vpc-id and --aws-region");
        return match aws.vpc(id).await {
            Ok(vpc) => vpc.map(|vpc| vpc.id).ok_or_else(unknown),
            // Roles that are cut down to registering targets may lack this call.
            Err(error) if error.code == "UnauthorizedOperation" => {
                tracing::warn!(%error, "cannot check that the VPC exists");
                Ok(id.clone())
            }
            Err(error) => Err(failed(error)),
        };
    }
    if !settings.aws_vpc_tags.is_empty() {
        let tags = &settings.aws_vpc_tags;
        return match aws.vpcs_tagged(tags).await.map_err(failed)?.as_slice() {
            [vpc] => Ok(vpc.id.clone()),
            vpcs => Err(format!(
                "{} VPCs in {region} have the tags {tags:?}, and exactly one must. Change --aws-vpc-tags, or set --aws-vpc-id",
                vpcs.len()
            )),
        };
    }
    let of_nodes = nodes.iter().filter_map(Node::instance_id).map(str::to_owned).take(NODES_TRIED);
    let mut failure = None;
    for instance in settings.node_instance_id().into_iter().chain(of_nodes).collect::<Vec<_>>() {
        match aws.instance_vpc_id(&instance).await {
            Ok(Some(id)) => return Ok(id),
            Ok(None) => {}
            Err(error) => failure = Some(error),
        }
    }
    match vpc_of_fargate_nodes(aws, nodes).await {
        Ok(Some(id)) => return Ok(id),
        Ok(None) => {}
        Err(error) => failure = Some(error),
    }
    lbc_aws::instance_vpc().await.map_err(|error| match failure {
        Some(failure) => format!("{}. Or set --aws-vpc-id", failed(failure)),
        None => format!("cannot tell the VPC from any Node, nor from instance metadata ({error}). Set --aws-vpc-id"),
    })
}

/// A Fargate node is no instance, but has an interface. Other VPCs may use its address too, so only one may have all.
async fn vpc_of_fargate_nodes(aws: &Aws, nodes: &[Node]) -> Result<Option<String>, lbc_aws::Error> {
    let on_fargate =
        nodes.iter().filter(|node| node.meta.labels.get("eks.amazonaws.com/compute-type") == Some("fargate"));
    let mut candidates = Vec::new();
    for &address in Vec::from_iter(on_fargate.filter_map(|node| node.internal_ips.first()).take(NODES_TRIED)) {
        candidates.push(BTreeSet::from_iter(aws.vpc_ids_with_address(address).await?));
    }
    // A node that has just gone is in no VPC.
    let common = candidates.into_iter().filter(|ids| !ids.is_empty()).reduce(|some, others| &some & &others);
    Ok(common.filter(|ids| ids.len() == 1).and_then(|mut ids| ids.pop_first()))
}

/// The region of the zone in `aws:///eu-central-1a/i-0abc`. A local zone, such as `us-west-2-lax-1a`, has more parts.
fn region_of(node: &Node) -> Option<String> {
    let zone = node.provider_id.strip_prefix("aws://")?.split('/').nth(1)?;
    let number = zone.find(|c: char| c.is_ascii_digit())?;
    let end = zone[number..].find(|c: char| !c.is_ascii_digit()).map_or(zone.len(), |length| number + length);
    let region = &zone[..end];
    let plausible = region.matches('-').count() >= 2 && region.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    plausible.then(|| region.to_owned())
}

fn aws_config(settings: &Settings, region: String) -> lbc_aws::Config {
    let defaults = lbc_aws::Config::new(region);
    lbc_aws::Config {
        endpoints: settings.aws_api_endpoints.clone(),
        throttle: settings.aws_api_throttle.clone(),
        max_retries: settings.aws_retries().unwrap_or(defaults.max_retries),
        observer: Some(Arc::new(AwsMetrics)),
        ..defaults
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_is_read_from_every_kind_of_zone() {
        for (provider_id, region) in [
            ("aws:///eu-central-1a/i-0abc", Some("eu-central-1")),
            ("aws:///us-gov-west-1b/i-0abc", Some("us-gov-west-1")),
            ("aws:///us-west-2-lax-1a/i-0abc", Some("us-west-2")),
            ("aws:///us-east-1-wl1-bos-wlz-1/i-0abc", Some("us-east-1")),
            ("aws:///eu-west-1c/1f2e/fargate-ip-10-0-0-1", Some("eu-west-1")),
            ("aws:///usw2-az2/sagemaker/cluster/hyperpod-i-0abc", None),
            ("eks-hybrid:///eu-west-1/prod/node-1", None),
            ("aws:////i-0abc", None),
            ("", None),
        ] {
            let node = serde_json::from_value(serde_json::json!({"spec": {"providerID": provider_id}})).unwrap();
            assert_eq!(region_of(&node).as_deref(), region, "{provider_id}");
        }
    }
}
