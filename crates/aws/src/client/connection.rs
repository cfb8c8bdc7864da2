//! The handle, and the SDK clients behind it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{AppName, BehaviorVersion, ConfigLoader, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use futures::future::BoxFuture;

use crate::client::call::CallExt;
use crate::client::deadline::SendDeadline;
use crate::client::role::{Role, RoleKey};
use crate::client::transport;
use crate::error::describe;
use crate::limiter::Limiter;
use crate::{AwsService, Call, CallerIdentity, Config, Error, Lane, Operation};

const USER_AGENT: &str = concat!("aws-load-balancer-controller-rs-", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(20);

/// One account in one region. Cheap to clone; clones share connections and rate limits.
#[derive(Clone)]
pub struct Aws {
    pub(crate) session: Arc<AwsSession>,
    pub(crate) roles: Arc<Mutex<HashMap<RoleKey, Arc<AwsSession>>>>,
    pub(crate) lane: Lane,
    pub(crate) deadline: SendDeadline,
}

/// Everything that belongs to one set of credentials.
pub(crate) struct AwsSession {
    pub config: Config,
    pub sdk: SdkConfig,
    pub limiter: Limiter,
    pub role: Option<Role>,
    clients: Clients,
}

impl AwsSession {
    pub fn new(config: Config, sdk: SdkConfig, role: Option<Role>) -> Arc<Self> {
        Arc::new(Self { limiter: Limiter::new(&config.throttle), config, sdk, role, clients: Clients::default() })
    }
}

impl Aws {
    /// Uses the SDK's default credential chain. Makes no call yet. The error is a whole message for the user.
    pub fn connect(config: Config) -> BoxFuture<'static, Result<Self, String>> {
        Self::load(config, aws_config::defaults(BehaviorVersion::latest()))
    }

    /// Uses a fixed access key, whatever the environment holds.
    pub fn connect_with_key(config: Config, key_id: &str, secret: &str) -> BoxFuture<'static, Result<Self, String>> {
        let key = Credentials::new(key_id, secret, None, None, "fixed");
        Self::load(config, aws_config::defaults(BehaviorVersion::latest()).credentials_provider(key))
    }

    fn load(config: Config, loader: ConfigLoader) -> BoxFuture<'static, Result<Self, String>> {
        Box::pin(async move {
            config.warn_of_unused_entries();
            let timeouts =
                TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(ATTEMPT_TIMEOUT);
            let loader = loader.region(Region::new(config.region.clone())).timeout_config(timeouts.build());
            let deadline = SendDeadline::default();
            let mut sdk =
                loader.http_client(transport::http_client(deadline.clone()).await?).load().await.into_builder();
            // Retries are ours, so that each of them passes the limiter. The credential providers keep theirs.
            sdk.set_retry_config(Some(RetryConfig::disabled())).set_app_name(AppName::new(USER_AGENT).ok());
            let session = AwsSession::new(config, sdk.build(), None);
            Ok(Self { session, roles: Arc::default(), lane: Lane::Changes, deadline })
        })
    }

    pub fn region(&self) -> &str {
        &self.session.config.region
    }

    /// Calls that have not left the process by then fail. It applies to all clones and assumed roles.
    pub fn send_until(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
    }

    /// The same account, with calls that wait in another lane.
    pub fn lane(&self, lane: Lane) -> Self {
        Self { lane, ..self.clone() }
    }

    /// Whether the credential chain yields anything. Whether AWS accepts it shows with the first call.
    pub fn check_credentials(&self) -> Call<'_, ()> {
        Box::pin(async {
            let Some(provider) = self.session.sdk.credentials_provider() else { return Ok(()) };
            let credentials = provider.provide_credentials().await;
            credentials.map(drop).map_err(|cause| Error::no_credentials(Operation::GetCallerIdentity, describe(&cause)))
        })
    }

    pub fn identity(&self) -> Call<'_, CallerIdentity> {
        send!(self, GetCallerIdentity, self.sts().get_caller_identity())
            .require(Operation::GetCallerIdentity, |reply| {
                Some(CallerIdentity { account: reply.account?, arn: reply.arn? })
            })
    }
}

/// A client is made on first use, since most clusters never touch most services.
macro_rules! clients {
    ($($name:ident: $sdk:ident, $service:ident $(in $home:literal)?;)+) => {
        #[derive(Default)]
        struct Clients {
            $($name: OnceLock<$sdk::Client>,)+
        }

        impl Aws {
            $(pub(crate) fn $name(&self) -> &$sdk::Client {
                self.session.clients.$name.get_or_init(|| {
                    let mut config = $sdk::config::Builder::from(&self.session.sdk);
                    if let Some(url) = self.session.config.endpoints.of(AwsService::$service) {
                        config = config.endpoint_url(url);
                    }
                    $(if crate::partition_of(self.region()) == "aws" {
                        config = config.region(Region::from_static($home));
                    })?
                    $sdk::Client::from_conf(config.build())
                })
            })+
        }
    };
}

clients! {
    elb: aws_sdk_elasticloadbalancingv2, Elb;
    ec2: aws_sdk_ec2, Ec2;
    acm: aws_sdk_acm, Acm;
    waf: aws_sdk_wafv2, Waf;
    classic_waf: aws_sdk_wafregional, ClassicWaf;
    shield: aws_sdk_shield, Shield in "us-east-1";
    tagging: aws_sdk_resourcegroupstagging, Tagging;
    sts: aws_sdk_sts, Sts;
    route53: aws_sdk_route53, Route53;
    accelerator: aws_sdk_globalaccelerator, Accelerator in "us-west-2";
}
