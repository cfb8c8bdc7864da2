//! The throwaway certificates and tokens of one control plane.

use std::fs;
use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;

pub struct Credentials {
    /// The CA's certificate in base64, as kubeconfigs and webhook configurations take it.
    pub ca_bundle: String,
    pub admin_token: String,
}

impl Credentials {
    /// `tls.crt` and `tls.key` are valid for 127.0.0.1, and serve the API server and webhooks alike.
    pub fn write(dir: &Path) -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "sandbox CA");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let server = CertificateParams::new(["127.0.0.1", "localhost"].map(String::from))?;
        let signer = KeyPair::generate()?;
        let admin_token = hex::encode(rand::random::<[u8; 16]>());
        for (name, content) in [
            ("ca.crt", authority.pem()),
            ("tls.crt", server.signed_by(&key, &authority)?.pem()),
            ("tls.key", key.serialize_pem()),
            ("service-accounts.key", signer.serialize_pem()),
            ("service-accounts.pub", signer.public_key_pem()),
            ("tokens.csv", format!("{admin_token},admin,admin,system:masters\n")),
        ] {
            fs::write(dir.join(name), content)?;
        }
        Ok(Self { ca_bundle: BASE64_STANDARD.encode(authority.pem()), admin_token })
    }

    pub fn kubeconfig(&self, port: u16, token: &str, namespace: &str) -> String {
        let cluster =
            json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority-data": self.ca_bundle});
        let context = json!({"cluster": "sandbox", "user": "sandbox", "namespace": namespace});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": context}],
            "current-context": "sandbox",
        });
        format!("{config:#}")
    }
}
