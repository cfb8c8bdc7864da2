//! Listeners on loopback. Each is bound when its address is first asked for, and answers by `Cloud::probe`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, ensure};
use http::{Request, Response, Version};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio_rustls::LazyConfigAcceptor;

use super::probe::split_port;
use super::{Answer, Probe};
use crate::cloud::acm::{Certificate, Origin};
use crate::cloud::elb::{Listener, forwarded_groups};
use crate::cloud::state::View;
use crate::cloud::{Cloud, WeakCloud};

impl Cloud {
    /// The loopback address, for TCP and UDP, that stands for a listener of a load balancer.
    pub fn address_of(&self, dns_name: &str, port: u16) -> anyhow::Result<SocketAddr> {
        let mut state = self.state();
        let listens =
            state.view(Default::default()).named(dns_name).is_some_and(|balancer| balancer.listener_on(port).is_some());
        ensure!(listens, "no load balancer listens on {dns_name}:{port}");
        let key = (dns_name.to_lowercase(), port);
        if let Some(address) = state.sockets.get(&key) {
            return Ok(*address);
        }
        // The port that TCP is given may be taken for UDP.
        let (tcp, udp) = (0..20).find_map(|_| bind().ok()).context("cannot listen on loopback")?;
        let address = tcp.local_addr()?;
        let door = Door { cloud: self.downgrade(), dns_name: dns_name.into(), port };
        self.spawn(door.clone().serve_tcp(tcp));
        self.spawn(door.serve_udp(udp));
        state.sockets.insert(key, address);
        Ok(address)
    }
}

fn bind() -> io::Result<(std::net::TcpListener, std::net::UdpSocket)> {
    let tcp = std::net::TcpListener::bind("127.0.0.1:0")?;
    let udp = std::net::UdpSocket::bind(tcp.local_addr()?)?;
    tcp.set_nonblocking(true)?;
    udp.set_nonblocking(true)?;
    Ok((tcp, udp))
}

/// One port of one load balancer, whichever listener has it at the moment.
#[derive(Clone)]
struct Door {
    cloud: WeakCloud,
    dns_name: String,
    port: u16,
}

impl Door {
    async fn serve_udp(self, socket: std::net::UdpSocket) -> io::Result<()> {
        let socket = UdpSocket::from_std(socket)?;
        let probe = Probe::get(&format!("udp://:{}", self.port));
        loop {
            let Ok((_, client)) = socket.recv_from(&mut [0; 1]).await else { continue };
            if let Answer::Pod(echo) = self.cloud.upgrade()?.probe(&self.dns_name, &probe) {
                socket.send_to(&serde_json::to_vec(&echo)?, client).await.ok();
            }
        }
    }

    async fn serve_tcp(self, socket: std::net::TcpListener) -> io::Result<()> {
        let socket = TcpListener::from_std(socket)?;
        loop {
            if let Ok((stream, _)) = socket.accept().await {
                tokio::spawn(self.clone().connect(stream));
            }
        }
    }

    async fn connect(self, stream: TcpStream) -> anyhow::Result<()> {
        stream.set_nodelay(true)?;
        if self.with_tls_listener(|_, _| ()).is_err() {
            return self.speak_http(stream, "http").await;
        }
        let handshake = LazyConfigAcceptor::new(Default::default(), stream).await?;
        let server_name = handshake.client_hello().server_name().unwrap_or_default().to_owned();
        let certificate = self.with_tls_listener(|view, listener| choose_certificate(view, listener, &server_name))?;
        let stream = handshake.into_stream(tls_config(certificate.context("the certificate is gone")?)?).await?;
        self.speak_http(stream, "https").await
    }

    /// Looks at the listener that ends TLS for this port: its own, or that of an ALB behind it.
    fn with_tls_listener<T>(&self, look: impl FnOnce(&View, &Listener) -> T) -> anyhow::Result<T> {
        let cloud = self.cloud.upgrade()?;
        let state = cloud.state();
        let view = state.view(state.conditions.propagation);
        let own =
            view.named(&self.dns_name).and_then(|balancer| balancer.listener_on(self.port)).context("no listener")?;
        let groups =
            own.actions().flat_map(forwarded_groups).filter_map(|(arn, _)| view.account.target_groups.get(arn));
        let targets = groups.filter(|group| group.target_type() == "alb").flat_map(|group| group.targets.keys());
        let behind = targets.filter_map(|(arn, port)| view.account.load_balancers.get(arn)?.listener_on(*port));
        let listener = [own].into_iter().chain(behind).find(|listener| listener.is_secure()).context("no TLS")?;
        Ok(look(&view, listener))
    }

    async fn speak_http(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        scheme: &'static str,
    ) -> anyhow::Result<()> {
        let service = service_fn(move |request| std::future::ready(self.respond(&request, scheme)));
        let served = auto::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await;
        served.map_err(anyhow::Error::from_boxed)
    }

    /// An `Err` closes the connection without a reply.
    fn respond(&self, request: &Request<Incoming>, scheme: &str) -> io::Result<Response<String>> {
        let mut probe = Probe::get(&format!("{scheme}://:{}", self.port)).method(request.method().as_str());
        probe.target = request.uri().path_and_query().map_or("/", |target| target.as_str()).into();
        probe.host = request.uri().host().unwrap_or_default().into();
        probe.http2 = request.version() == Version::HTTP_2;
        for (name, value) in request.headers() {
            let value = String::from_utf8_lossy(value.as_bytes());
            match name.as_str() {
                "host" => {
                    let (host, port) = split_port(&value);
                    (probe.host, probe.host_port) = (host.into(), port);
                }
                name => probe = probe.header(name, &value),
            }
        }
        let answer = self.cloud.upgrade()?.probe(&self.dns_name, &probe);
        let response = Response::builder().status(answer.status().ok_or(io::ErrorKind::ConnectionAborted)?);
        let response = match answer {
            Answer::Pod(echo) => {
                response.header("content-type", "application/json").body(serde_json::to_string(&echo)? + "\n")
            }
            Answer::Redirect { location, .. } => response.header("location", location).body(String::new()),
            Answer::Fixed { content_type, body, .. } => response.header("content-type", content_type).body(body),
            other => response.header("content-type", "text/plain").body(format!("{other}\n")),
        };
        response.map_err(io::Error::other)
    }
}

fn choose_certificate(view: &View, listener: &Listener, server_name: &str) -> Option<Certificate> {
    let default = || view.account.certificates.get(listener.default_certificate()?);
    view.certificate_for(listener, server_name).or_else(default).cloned()
}

/// A certificate that was not imported has no key here, so a self-signed one with its names stands in.
fn tls_config(certificate: Certificate) -> anyhow::Result<Arc<rustls::ServerConfig>> {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let key = match certificate.origin {
        Origin::Imported(key) => key,
        _ => {
            let made = rcgen::generate_simple_self_signed(certificate.names)?;
            let key = rustls::pki_types::PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
            Arc::new(CertifiedKey::from_der(vec![made.cert.der().clone()], key.into(), &provider)?)
        }
    };
    let builder = rustls::ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    let mut config = builder.with_no_client_auth().with_cert_resolver(Arc::new(SingleCertAndKey::from(key)));
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config))
}
