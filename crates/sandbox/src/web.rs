//! A blocking HTTP client for servers on loopback: one connection a request, no redirects, no proxies.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, Request};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::block_on;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
    /// The server's certificate in DER, after a request over TLS.
    pub certificate: Option<Vec<u8>>,
}

impl Reply {
    /// The stand-in pod that answered.
    pub fn pod(&self) -> Option<String> {
        Some(serde_json::from_str::<Value>(&self.body).ok()?["pod"].as_str()?.to_owned())
    }

    /// The body, if the status is 200.
    pub fn success(self) -> Result<String> {
        ensure!(self.status == 200, "HTTP {}: {}", self.status, self.body.trim_end());
        Ok(self.body)
    }
}

pub fn get(server: SocketAddr, path: &str) -> Result<Reply> {
    send(server, None, Request::get(path).header("host", server.to_string()).body(String::new())?)
}

pub fn post(server: SocketAddr, path: &str, body: &str) -> Result<Reply> {
    send(server, None, Request::post(path).header("host", server.to_string()).body(body.to_owned())?)
}

/// With a `tls_name`, speaks TLS and accepts any certificate.
pub fn send(server: SocketAddr, tls_name: Option<&str>, request: Request<String>) -> Result<Reply> {
    ensure!(server.ip().is_loopback(), "{server} is not on loopback");
    let attempt = async {
        let stream = TcpStream::connect(server).await?;
        let Some(name) = tls_name else { return exchange(stream, request).await };
        let config = ClientConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate))
            .with_no_client_auth();
        let stream = TlsConnector::from(Arc::new(config)).connect(name.to_owned().try_into()?, stream).await?;
        let certificate = stream.get_ref().1.peer_certificates().and_then(|chain| Some(chain.first()?.to_vec()));
        Ok(Reply { certificate, ..exchange(stream, request).await? })
    };
    block_on(async { tokio::time::timeout(Duration::from_secs(60), attempt).await }).context("no answer")?
}

async fn exchange<S>(stream: S, request: Request<String>) -> Result<Reply>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned();
    Ok(Reply { status: head.status.as_u16(), headers: head.headers, body, certificate: None })
}

/// The local ACM's certificates are self-signed.
#[derive(Debug)]
struct AnyCertificate;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        default_provider().signature_verification_algorithms.supported_schemes()
    }
}
