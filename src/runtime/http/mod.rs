//! The small HTTP/1.1 server under the probes, the metrics and the webhooks.

mod shares;

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use http::{HeaderValue, Request, Response, StatusCode, header};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

pub use shares::{Share, Shares};

/// How long a client may take over its handshake, over its first request's headers, and over a body.
pub const STALL: Duration = Duration::from_secs(5);
/// Longer than Go's clients keep an idle connection, so that it is never us who close one as a request sets out.
const IDLE: Duration = Duration::from_secs(100);
const HEADER_BYTES: usize = 16 * 1024;

/// Takes a request and the address that it came from.
pub type Handler = Arc<dyn Fn(Request<Incoming>, IpAddr) -> BoxFuture<'static, Response<String>> + Send + Sync>;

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

/// A connection beyond `connections` closes another, as [`Shares`] chooses.
pub async fn serve(listener: TcpListener, connections: usize, tls: Option<TlsAcceptor>, handler: Handler) {
    let places = Shares::new(connections);
    loop {
        let (socket, peer) = match listener.accept().await {
            Ok((socket, address)) => (socket, address.ip()),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let place = places.claim(peer, 1);
        let tls = tls.clone();
        let handler = handler.clone();
        tokio::spawn(async move {
            let conversation = async {
                if let Some(stream) = open(socket, tls).await {
                    converse(stream, peer, &place, handler).await;
                }
            };
            tokio::select! {
                () = conversation => {}
                () = place.revoked() => tracing::debug!(%peer, "closed a connection to make room for another"),
            }
        });
        // In a burst, each connection gets a turn before later ones can displace it.
        tokio::task::yield_now().await;
    }
}

async fn open(socket: TcpStream, tls: Option<TlsAcceptor>) -> Option<Box<dyn Stream>> {
    let _ = socket.set_nodelay(true);
    let Some(tls) = tls else { return Some(Box::new(socket)) };
    match timeout(STALL, tls.accept(socket)).await.ok()? {
        Ok(stream) => Some(Box::new(stream)),
        Err(error) => {
            if error.kind() == io::ErrorKind::InvalidData {
                tracing::warn!(%error, "TLS handshake failed");
            }
            None
        }
    }
}

async fn converse(stream: Box<dyn Stream>, peer: IpAddr, place: &Share, handler: Handler) {
    let asked = tokio::sync::Notify::new();
    let service = hyper::service::service_fn(|request| {
        asked.notify_one();
        place.mark_used();
        let reply = handler(request, peer);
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
