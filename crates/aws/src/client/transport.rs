//! The HTTP client of all calls and credential providers. The SDK's own knows neither CA bundles nor Go's `NO_PROXY`.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;

use super::deadline::SendDeadline;
use super::proxy::Proxies;
use super::trust;

/// The error is a whole message for the user.
pub async fn http_client(deadline: SendDeadline) -> Result<SharedHttpClient, String> {
    let tls = TlsContext::builder().with_trust_store(trust::store().await?).build();
    let tls = tls.map_err(|error| format!("cannot set up TLS: {error}"))?;
    let transport =
        Arc::new(Transport { tls, proxies: Proxies::from_environment(), deadline, pools: Mutex::default() });
    Ok(http_client_fn(move |settings, _| {
        SharedHttpConnector::new(Sender { transport: transport.clone(), settings: settings.clone() })
    }))
}

struct Transport {
    tls: TlsContext,
    proxies: Proxies,
    deadline: SendDeadline,
    pools: Mutex<HashMap<PoolKey, SharedHttpConnector>>,
}

/// What requests must have in common to share connections.
#[derive(PartialEq, Eq, Hash)]
struct PoolKey {
    proxy: Option<String>,
    connect_timeout: Option<Duration>,
    read_timeout: Option<Duration>,
}

/// The transport with one caller's timeouts.
struct Sender {
    transport: Arc<Transport>,
    settings: HttpConnectorSettings,
}

impl Sender {
    fn pool(&self, url: &str) -> Result<SharedHttpConnector, ConnectorError> {
        let Self { transport, settings } = self;
        let proxy = url.parse().ok().and_then(|url| transport.proxies.of(&url));
        let key = PoolKey {
            proxy: proxy.map(Into::into),
            connect_timeout: settings.connect_timeout(),
            read_timeout: settings.read_timeout(),
        };
        let mut pools = transport.pools.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = pools.get(&key) {
            return Ok(pool.clone());
        }
        let unusable = "HTTPS_PROXY or HTTP_PROXY is not the URL of an http:// or https:// proxy";
        let proxy = proxy.map_or(Ok(ProxyConfig::disabled()), ProxyConfig::all);
        let connector = Connector::builder()
            .connector_settings(settings.clone())
            .proxy_config(proxy.map_err(|_| ConnectorError::user(unusable.into()))?)
            .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
            .tls_context(transport.tls.clone())
            .build();
        Ok(pools.entry(key).or_insert(SharedHttpConnector::new(connector)).clone())
    }
}

impl HttpConnector for Sender {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        self.transport.deadline.apply_to(&mut request);
        match self.pool(request.uri()) {
            Ok(pool) => pool.call(request),
            Err(error) => HttpConnectorFuture::ready(Err(error)),
        }
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}
