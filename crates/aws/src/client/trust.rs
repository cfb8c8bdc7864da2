//! The certificate authorities that AWS's endpoints are checked against.

use aws_smithy_http_client::tls::TrustStore;
use aws_types::os_shim_internal::{Env, Fs};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// As in the Go SDK, a bundle takes the place of the system's authorities. The error is a whole message for the user.
pub async fn store() -> Result<TrustStore, String> {
    let Some((setting, path)) = bundle().await else { return Ok(TrustStore::default()) };
    let unusable = |cause: &str| {
        format!("{setting} names {path:?}, which {cause}. Name a file of CA certificates in PEM, or remove the setting")
    };
    let bytes = std::fs::read(&path).map_err(|error| unusable(&format!("cannot be read: {error}")))?;
    let text = String::from_utf8_lossy(&bytes);
    // Go passes over a certificate that does not parse. The SDK would panic.
    let usable = Vec::from_iter(text.split_inclusive("-----END CERTIFICATE-----").filter(|block| is_usable(block)));
    if usable.is_empty() {
        return Err(unusable("holds no certificate"));
    }
    Ok(usable.into_iter().fold(TrustStore::empty(), TrustStore::with_pem_certificate))
}

/// The setting that names a bundle, and its path.
async fn bundle() -> Option<(&'static str, String)> {
    if let Some(path) = std::env::var("AWS_CA_BUNDLE").ok().filter(|path| !path.is_empty()) {
        return Some(("AWS_CA_BUNDLE", path));
    }
    // The credential chain reports a profile that does not parse.
    let profiles = aws_config::profile::load(&Fs::real(), &Env::real(), &Default::default(), None).await.ok()?;
    let path = profiles.get("ca_bundle").filter(|path| !path.is_empty())?;
    Some(("the AWS profile's ca_bundle", path.into()))
}

fn is_usable(block: &str) -> bool {
    CertificateDer::from_pem_slice(block.as_bytes()).is_ok_and(|parsed| RootCertStore::empty().add(parsed).is_ok())
}
