//! Where the process runs, as far as its environment tells.

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::imds;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::provider_config::ProviderConfig;
use futures::future::BoxFuture;

use crate::client::deadline::SendDeadline;
use crate::client::transport;
use crate::error::describe;

/// From `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile.
pub fn configured_region() -> BoxFuture<'static, Option<String>> {
    Box::pin(async {
        let chain = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new());
        let region = chain.or_else(ProfileFileRegionProvider::new()).region().await;
        region.map(|region| region.to_string()).filter(|region| !region.is_empty())
    })
}

/// From instance metadata; the error says why not.
pub fn instance_region() -> BoxFuture<'static, Result<String, String>> {
    Box::pin(metadata("placement/region"))
}

/// From instance metadata; the error says why not.
pub fn instance_vpc() -> BoxFuture<'static, Result<String, String>> {
    Box::pin(async {
        let mac = metadata("mac").await?;
        metadata(&format!("network/interfaces/macs/{mac}/vpc-id")).await
    })
}

async fn metadata(path: &str) -> Result<String, String> {
    if std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true")) {
        return Err("instance metadata is switched off by AWS_EC2_METADATA_DISABLED".into());
    }
    let config =
        ProviderConfig::without_region().with_http_client(transport::http_client(SendDeadline::default()).await?);
    let client = imds::Client::builder().configure(&config).max_attempts(2).build();
    match client.get(format!("/latest/meta-data/{path}")).await {
        Ok(value) => Ok(value.as_ref().trim().into()),
        Err(cause) => Err(format!("instance metadata does not answer: {}", describe(&cause))),
    }
}
