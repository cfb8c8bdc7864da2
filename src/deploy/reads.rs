//! The reads that a run asks for.

use std::collections::BTreeMap;

use lbc_aws::{Aws, ErrorKind, Tags};
use lbc_core::plan::{AttributeHolder, Detail, Read};

pub(super) async fn read(aws: &Aws, read: &Read) -> Result<Detail, lbc_aws::Error> {
    Ok(match read.clone() {
        Read::Tags(arns) => Detail::Tags(aws.describe_tags(&arns).await?),
        Read::Owners(ids) => {
            let (groups, arns): (Vec<String>, Vec<String>) = ids.into_iter().partition(|id| id.starts_with("sg-"));
            let mut tags: BTreeMap<String, Tags> = aws.describe_tags(&arns).await?;
            if !groups.is_empty() {
                tags.extend(aws.security_groups_by_id(&groups).await?.into_iter().map(|group| (group.id, group.tags)));
            }
            Detail::Owners(tags)
        }
        Read::Attributes(of, arn) => {
            let attributes = match of {
                AttributeHolder::Balancer => aws.load_balancer_attributes(&arn),
                AttributeHolder::Listener => aws.listener_attributes(&arn),
                AttributeHolder::TargetGroup => aws.target_group_attributes(&arn),
            };
            Detail::Attributes(arn, attributes.await?)
        }
        Read::Rules(arn) => Detail::Rules(arn.clone(), aws.rules(&arn).await?),
        Read::Listeners(arn) => Detail::Listeners(arn.clone(), aws.listeners(&arn).await?),
        Read::CertificateNames(arn) if !arn.contains(":acm:") => Detail::CertificateNames(arn, Vec::new()),
        Read::CertificateNames(arn) => {
            let names = aws.certificate(&arn).await?.map(|certificate| certificate.names);
            Detail::CertificateNames(arn, names.unwrap_or_default())
        }
        Read::Certificates(arn) => Detail::Certificates(arn.clone(), aws.listener_certificates(&arn).await?),
        Read::WebAcl(arn) => Detail::WebAcl(arn.clone(), aws.web_acl_of(&arn).await?),
        Read::ClassicWebAcl(arn) => Detail::ClassicWebAcl(arn.clone(), aws.classic_web_acl_of(&arn).await?),
        Read::Protection(arn) => Detail::Protection(arn.clone(), aws.protection_of(&arn).await?),
        Read::ShieldSubscription => Detail::ShieldSubscription(aws.shield_subscribed().await?),
        Read::Capacity(arn) => Detail::Capacity(arn.clone(), aws.reserved_capacity(&arn).await?),
        Read::Targets(arn) => {
            let registered = aws.target_health(&arn).await?.into_iter().filter(|one| !one.state.is_draining());
            Detail::Targets(arn, registered.map(|one| one.target).collect())
        }
        Read::Health(arn) => match aws.target_health(&arn).await {
            Err(error) if error.is(ErrorKind::NotFound) => Detail::Health(arn, Vec::new()),
            health => Detail::Health(arn, health?),
        },
        Read::Issued(arn) => {
            let state = aws.certificate(&arn).await?.map(|certificate| certificate.state);
            Detail::Issued(arn, matches!(state, Some(lbc_aws::CertificateState::Issued)))
        }
        Read::SubnetZones(vpc_id) => Detail::SubnetZones(
            aws.subnets(&vpc_id).await?.into_iter().map(|subnet| (subnet.id, subnet.zone)).collect(),
        ),
        Read::State(arn) => Detail::State(arn.clone(), aws.load_balancer(&arn).await?.map(|balancer| balancer.state)),
    })
}
