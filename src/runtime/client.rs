//! The connection to the API server.

use std::path::Path;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use http::{HeaderValue, Request, Response};
use kube::client::ClientBuilder;
use kube::config::{KubeConfigOptions, Kubeconfig};
use lbc_aws::Proxies;
use tower::{BoxError, Service};

use super::{ApiError, METRICS, get_path};

/// How long the API server may take over a request, or over a page of a list.
pub(super) const DEADLINE: Duration = Duration::from_secs(30);
const FIRST_ANSWER: Duration = Duration::from_secs(15);

/// Connects through `kubeconfig`, else `KUBECONFIG` or `~/.kube/config`, else the pod's service account,
/// and checks that the API server answers. The error is a whole message for the user.
pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<kube::Client, String> {
    let mut config = configuration(kubeconfig, context).await.map_err(|error| {
        format!("no usable Kubernetes configuration: {error}. Outside a cluster, give --kubeconfig or set KUBECONFIG")
    })?;
    // The API server names the field manager after the part before the slash.
    let agent = HeaderValue::from_static(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));
    config.headers.push((http::header::USER_AGENT, agent));
    config.connect_timeout = Some(Duration::from_secs(10));
    choose_proxy(&mut config, &Proxies::from_environment())?;
    let host = config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
    let unreachable = |error: ApiError| {
        format!("cannot reach the Kubernetes API server at {host}: {error}. Check the address, network and credentials")
    };
    let instrument = tower::layer::layer_fn(|inner| Instrumented { inner, host: host.clone() });
    let builder = ClientBuilder::try_from(config).map_err(|error| unreachable(error.into()))?;
    let client = builder.with_layer(&instrument).build();
    let answer = tokio::time::timeout(FIRST_ANSWER, get_path(&client, "/api")).await;
    answer.map_err(ApiError::other).flatten().map_err(unreachable)?;
    Ok(client)
}

async fn configuration(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<kube::Config, ApiError> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    match (kubeconfig, context) {
        (Some(path), _) => {
            let file = Kubeconfig::read_from(path).map_err(ApiError::other)?;
            kube::Config::from_custom_kubeconfig(file, &options).await.map_err(ApiError::other)
        }
        (None, Some(_)) => kube::Config::from_kubeconfig(&options).await.map_err(ApiError::other),
        (None, None) => kube::Config::infer().await.map_err(ApiError::other),
    }
}

/// kube reads `NO_PROXY` more narrowly than kubectl does: to it a domain has no subdomains, and loopback is not exempt.
fn choose_proxy(config: &mut kube::Config, proxies: &Proxies) -> Result<(), String> {
    if config.proxy_url.as_ref().is_some_and(|proxy| proxies.is_for_https(proxy)) {
        config.proxy_url = proxies.of(&config.cluster_url).and_then(|proxy| proxy.parse().ok());
    }
    match config.proxy_url.as_ref().map(http::Uri::scheme_str) {
        None | Some(Some("http" | "https" | "socks5" | "socks5h")) => Ok(()),
        // kube's own error would quote the URL with its password.
        _ => Err("the kubeconfig's proxy-url, or HTTPS_PROXY, must start with http://, https:// or socks5://".into()),
    }
}

/// kube has no read timeout, and retries a request up to 15 times.
pub(super) fn with_deadline<T>(
    call: impl Future<Output = kube::Result<T>>,
) -> impl Future<Output = Result<T, ApiError>> {
    // Boxed, or each caller's future would grow by the size of kube's.
    let call = Box::pin(call);
    async { Ok(tokio::time::timeout(DEADLINE, call).await.map_err(ApiError::other)??) }
}

/// The method of kube's `Api` that made a request, such as `list`.
pub(super) fn kube_method<B>(request: &Request<B>) -> Option<&'static str> {
    request.extensions().get().copied()
}

/// Counts requests, and bounds the wait for a reply's headers, which the client itself does not.
struct Instrumented<S> {
    inner: S,
    host: String,
}

impl<S, In, Out> Service<Request<In>> for Instrumented<S>
where
    S: Service<Request<In>, Response = Response<Out>, Error = BoxError, Future: Send + 'static>,
{
    type Response = Response<Out>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Response<Out>, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<In>) -> Self::Future {
        // A long reply grows its connection's buffer to 400 KiB for good, so a connection ends with its watch.
        // The pages of a list share one: a new one for each would cost a handshake and a delayed ACK of 40 ms.
        if kube_method(&request) == Some("watch") {
            request.headers_mut().insert(http::header::CONNECTION, HeaderValue::from_static("close"));
        }
        let method = request.method().clone();
        let host = self.host.clone();
        let reply = tokio::time::timeout(DEADLINE, self.inner.call(request));
        Box::pin(async move {
            let reply = reply.await.map_err(BoxError::from).flatten();
            let status = reply.as_ref().ok().map(Response::status);
            let code = status.as_ref().map_or("<error>", http::StatusCode::as_str);
            METRICS.rest_requests.with_label_values(&[code, method.as_str(), &host]).inc();
            reply
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    #[test]
    fn no_proxy_means_what_it_does_to_kubectl() {
        let chosen = |proxy: &str, no_proxy| {
            let mut config = kube::Config::new("https://api.eks.example.com".parse().unwrap());
            config.proxy_url = proxy.parse().ok();
            let proxies = Proxies::new(None, Some("proxy.test:3128".into()), no_proxy);
            choose_proxy(&mut config, &proxies).map(|()| config.proxy_url.map(|proxy| proxy.to_string()))
        };
        assert_eq!(chosen("proxy.test:3128", "example.com"), Ok(None));
        assert_eq!(chosen("proxy.test:3128", "example.org"), Ok(Some("http://proxy.test:3128/".into())));
        assert_eq!(chosen("http://own.test/", "example.com"), Ok(Some("http://own.test/".into())));
        assert!(chosen("ftp://me:hunter2@own.test", "").is_err_and(|error| !error.contains("hunter2")));
    }

    #[tokio::test]
    async fn only_a_watch_ends_its_connection() {
        let inner = tower::service_fn(async |request: Request<()>| {
            Ok::<_, BoxError>(Response::new(request.headers().contains_key(http::header::CONNECTION)))
        });
        let mut client = Instrumented { inner, host: "test".into() };
        for (method, closes) in [("list", false), ("patch", false), ("watch", true)] {
            let request = Request::builder().extension(method).body(()).unwrap();
            assert_eq!(client.call(request).await.unwrap().into_body(), closes, "{method}");
        }
    }

    #[tokio::test]
    async fn the_proxy_of_a_kubeconfig_is_used() {
        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy_address = proxy.local_addr().unwrap();
        let server_address = server.local_addr().unwrap();
        let cluster = json!({
            "server": format!("https://{server_address}"),
            "proxy-url": format!("http://{proxy_address}"),
            "insecure-skip-tls-verify": true,
        });
        let kubeconfig = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, kubeconfig.to_string()).unwrap();
        let first_line = async { BufReader::new(proxy.accept().await.unwrap().0).lines().next_line().await };
        tokio::select! {
            result = connect(Some(file.path()), None) => panic!("the proxy was not asked: {:?}", result.err()),
            line = first_line => assert_eq!(line.unwrap().unwrap(), format!("CONNECT {server_address} HTTP/1.1")),
        }
    }
}
