//! The small HTTP/1.1 server under the probes, the metrics and the webhooks.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use http::{HeaderValue, Request, Response, StatusCode, header};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

/// How long a client may take over its handshake, over its first request's headers, and over a body.
pub const STALL: Duration = Duration::from_secs(5);
/// Longer than Go's clients keep an idle connection, so that it is never us who close one as a request sets out.
const IDLE: Duration = Duration::from_secs(100);
const CONNECTIONS: usize = 512;
const HEADER_BYTES: usize = 64 * 1024;

pub type Handler = Arc<dyn Fn(Request<Incoming>) -> BoxFuture<'static, Response<String>> + Send + Sync>;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Listens on `address`. "All addresses" falls back to IPv4 on a host without IPv6.
pub async fn listen(address: SocketAddr, flag: &str) -> Result<TcpListener, String> {
    let listener = match TcpListener::bind(address).await {
        Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && error.kind() != io::ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        listener => listener,
    };
    listener.map_err(|error| format!("cannot listen on {address}: {error}. Choose another with {flag}"))
}

pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, handler: Handler) {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = socket.set_nodelay(true);
        let (tls, handler) = (tls.clone(), handler.clone());
        tokio::spawn(async move {
            match tls {
                None => converse(Box::new(socket), handler).await,
                Some(tls) => match timeout(STALL, tls.accept(socket)).await {
                    Ok(Ok(stream)) => converse(Box::new(stream), handler).await,
                    Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                        tracing::warn!(%error, "TLS handshake failed");
                    }
                    _ => {}
                },
            }
            drop(place);
        });
    }
}

async fn converse(stream: Box<dyn Stream>, handler: Handler) {
    let asked = tokio::sync::Notify::new();
    let service = hyper::service::service_fn(|request| {
        asked.notify_one();
        let reply = handler(request);
        async move { Ok::<_, Infallible>(reply.await) }
    });
    let mut server = hyper::server::conn::http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(HEADER_BYTES);
    tokio::select! {
        _ = server.serve_connection(TokioIo::new(stream), service) => {}
        Err(_) = timeout(STALL, asked.notified()) => {}
    }
}

pub fn reply(status: StatusCode, content_type: &'static str, body: impl Into<String>) -> Response<String> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn text(status: StatusCode, body: impl Into<String>) -> Response<String> {
    reply(status, "text/plain; charset=utf-8", body)
}
