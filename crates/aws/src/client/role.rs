//! Calls in another account, through an assumed role.

use std::fmt;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, SystemTime};

use aws_config::identity::IdentityCache;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};

use crate::client::call::CallExt;
use crate::client::connection::AwsSession;
use crate::{Aws, Call, Operation};

const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RoleKey {
    arn: String,
    external_id: Option<String>,
    session_name: String,
}

#[derive(Clone)]
pub(crate) struct Role {
    key: RoleKey,
    caller: Aws,
    current: Arc<tokio::sync::Mutex<Option<Credentials>>>,
}

impl Aws {
    /// The role is assumed with the first call, and again before it expires. It has rate limits of its own.
    pub fn assume_role(&self, arn: &str, external_id: Option<&str>, session_name: &str) -> Self {
        let external_id = external_id.filter(|id| !id.is_empty()).map(Into::into);
        // STS is stricter than EKS is with a cluster's name.
        let allowed = session_name.chars().filter(|c| c.is_ascii_alphanumeric() || "_=,.@-".contains(*c));
        let key = RoleKey { arn: arn.into(), external_id, session_name: allowed.take(64).collect() };
        let mut roles = self.roles.lock().unwrap_or_else(PoisonError::into_inner);
        let session = roles.entry(key).or_insert_with_key(|key| {
            let caller = Self { roles: Arc::default(), ..self.lane(crate::Lane::Targets) };
            let role = Role { key: key.clone(), caller, current: Arc::default() };
            let sdk = self.session.sdk.to_builder().identity_cache(IdentityCache::no_cache());
            let sdk = sdk.credentials_provider(SharedCredentialsProvider::new(role.clone())).build();
            AwsSession::new(self.session.config.clone(), sdk, Some(role))
        });
        Self { session: session.clone(), roles: Arc::default(), ..self.clone() }
    }
}

impl Role {
    pub fn credentials(&self) -> Call<'_, Credentials> {
        Box::pin(async {
            let mut current = self.current.lock().await;
            let lasts = |held: &&Credentials| held.expiry() > Some(SystemTime::now() + RENEW_BEFORE_EXPIRY);
            match current.as_ref().filter(lasts) {
                Some(held) => Ok(held.clone()),
                None => Ok(current.insert(self.assume().await?).clone()),
            }
        })
    }

    fn assume(&self) -> Call<'_, Credentials> {
        let RoleKey { arn, external_id, session_name } = self.key.clone();
        let request = self.caller.sts().assume_role().role_arn(arn).role_session_name(session_name);
        send!(self.caller, AssumeRole, request.set_external_id(external_id)).require(Operation::AssumeRole, |reply| {
            let key = reply.credentials?;
            let expiry = SystemTime::try_from(key.expiration).ok();
            Some(Credentials::new(key.access_key_id, key.secret_access_key, Some(key.session_token), expiry, "role"))
        })
    }
}

impl ProvideCredentials for Role {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async { self.credentials().await.map_err(CredentialsError::provider_error) })
    }
}

impl fmt::Debug for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.key.arn)
    }
}
