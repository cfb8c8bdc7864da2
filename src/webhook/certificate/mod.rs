//! The webhooks' serving certificate: read from files, or issued by the controller itself.

mod files;
mod issue;
mod shared;

use std::path::Path;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use lbc_core::settings::Settings;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::runtime::{Context, METRICS, lock};

/// Keeps the certificate current in the background. `None` if none is configured.
pub fn start(context: &Arc<Context>) -> Option<Arc<Serving>> {
    let settings = &context.settings;
    let serving = Arc::new(Serving::default());
    let (certificate, key) = settings.webhook_cert_paths();
    if let Some(secret) = &settings.webhook_cert_secret {
        shared::start(context, secret, &serving);
    } else if settings.webhook_cert_dir.is_some() || certificate.exists() {
        tokio::spawn(files::follow(certificate, key, serving.clone()));
    } else {
        tracing::warn!(missing = %certificate.display(), "no webhooks are served: set --webhook-cert-secret or --webhook-cert-dir");
        return None;
    }
    Some(serving)
}

pub fn acceptor(settings: &Settings, serving: Arc<Serving>) -> Result<TlsAcceptor, String> {
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let builder = match &settings.kube_ca_pem_filepath {
        Some(path) => builder.with_client_cert_verifier(client_verifier(path)?),
        None => builder.with_no_client_auth(),
    };
    Ok(Arc::new(builder.with_cert_resolver(serving)).into())
}

fn client_verifier(path: &Path) -> Result<Arc<dyn rustls::server::danger::ClientCertVerifier>, String> {
    let failed =
        |error: &dyn std::fmt::Display| format!("--kube-ca-pem-filepath: cannot use {}: {error}", path.display());
    let roots = authorities(&std::fs::read(path).map_err(|error| failed(&error))?);
    WebPkiClientVerifier::builder_with_provider(roots, provider()).build().map_err(|error| failed(&error))
}

/// Whether a client that trusts `bundle` accepts `chain` for `name` at that time. Both are PEM.
pub fn verify(chain: &[u8], bundle: &[u8], name: &str, time: Timestamp) -> Result<(), rustls::Error> {
    let verifier = WebPkiServerVerifier::builder_with_provider(authorities(bundle), provider()).build();
    let verifier = verifier.map_err(|_| CertificateError::UnknownIssuer)?;
    let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).flatten().collect();
    let (leaf, intermediates) = chain.split_first().ok_or(CertificateError::BadEncoding)?;
    let name = ServerName::try_from(name).map_err(|_| rustls::Error::UnsupportedNameType)?;
    let time = UnixTime::since_unix_epoch(time.as_duration().unsigned_abs());
    verifier.verify_server_cert(leaf, intermediates, &name, &[], time).map(drop)
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

fn authorities(pem: &[u8]) -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
    Arc::new(roots)
}

/// A certificate chain and its key, as PEM.
#[derive(Clone, Default, PartialEq)]
struct CertifiedPem {
    chain: Vec<u8>,
    key: Vec<u8>,
}

impl CertifiedPem {
    fn load(&self) -> Result<CertifiedKey, String> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.chain).collect();
        let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or("the certificate is not in PEM form")?;
        let key = PrivateKeyDer::from_pem_slice(&self.key).map_err(|_| "the key is not in PEM form")?;
        CertifiedKey::from_der(chain, key, &provider())
            .map_err(|error| format!("the key does not suit the certificate: {error}"))
    }
}

/// The certificate that new connections get.
#[derive(Debug, Default)]
pub struct Serving(Mutex<Option<Arc<CertifiedKey>>>);

impl Serving {
    pub fn is_loaded(&self) -> bool {
        lock(&self.0).is_some()
    }

    /// After a failure, the last certificate stays.
    fn set(&self, pair: Result<&CertifiedPem, &String>) -> Result<(), String> {
        METRICS.certificate_reads.with_label_values::<&str>(&[]).inc();
        let loaded = pair.map_err(String::clone).and_then(CertifiedPem::load);
        let loaded = loaded.inspect_err(|_| METRICS.certificate_errors.with_label_values::<&str>(&[]).inc())?;
        *lock(&self.0) = Some(Arc::new(loaded));
        tracing::info!("loaded the webhooks' certificate");
        Ok(())
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        lock(&self.0).clone()
    }
}
