//! A TLS Secret's contents, in the three parts that ACM takes.

use std::collections::BTreeMap;

use base64::Engine;
use lbc_aws_types::{CertificateBundle, Secret};
use x509_parser::pem::Pem;

pub const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Material {
    pub bundle: CertificateBundle,
    /// With `not_after`, all that ACM tells of which certificate it holds.
    pub serial: String,
    pub not_after: i64,
}

/// The error never quotes the Secret.
pub fn read(data: &BTreeMap<String, Secret>) -> Result<Material, String> {
    let certificates = blocks(data, CERTIFICATE, "CERTIFICATE")?;
    let keys = blocks(data, KEY, "PRIVATE KEY")?;
    let (Some((leaf, chain)), [key]) = (certificates.split_first(), keys.as_slice()) else {
        return Err(format!("it needs a certificate in {CERTIFICATE} and one private key in {KEY}"));
    };
    if key.label.starts_with("ENCRYPTED") {
        return Err(format!("the key in {KEY} is encrypted"));
    }
    let parsed =
        leaf.parse_x509().map_err(|_| format!("the first block of {CERTIFICATE} is not an X.509 certificate"))?;
    let chain = Some(chain.iter().map(encode).collect::<String>()).filter(|chain| !chain.is_empty());
    Ok(Material {
        bundle: CertificateBundle { leaf: encode(leaf), chain, key: Secret::new(encode(key)) },
        serial: hex::encode(parsed.raw_serial()).trim_start_matches('0').into(),
        not_after: parsed.validity().not_after.timestamp(),
    })
}

/// Comments and other kinds of block, such as `EC PARAMETERS`, are left out: ACM refuses them.
fn blocks(data: &BTreeMap<String, Secret>, key: &str, kind: &str) -> Result<Vec<Pem>, String> {
    let text = data.get(key).ok_or_else(|| format!("it has no {key}"))?.expose();
    let blocks: Result<Vec<_>, _> = Pem::iter_from_buffer(text.as_bytes()).collect();
    let mut blocks = blocks.map_err(|_| format!("{key} is not valid PEM"))?;
    blocks.retain(|block| block.label.ends_with(kind));
    Ok(blocks)
}

fn encode(block: &Pem) -> String {
    let lines = block.contents.chunks(48).map(|bytes| base64::engine::general_purpose::STANDARD.encode(bytes) + "\n");
    format!("-----BEGIN {0}-----\n{1}-----END {0}-----\n", block.label, lines.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(certificate: &str, key: &str) -> BTreeMap<String, Secret> {
        [(CERTIFICATE.into(), Secret::new(certificate)), (KEY.into(), Secret::new(key))].into()
    }

    /// A self-signed certificate, and a block that passes for a key, since keys are not parsed.
    fn issue() -> (String, String) {
        let certificate = include_str!("../../../../tests/fixtures/self-signed.crt");
        (certificate.into(), "-----BEGIN PRIVATE KEY-----\nMIIB\n-----END PRIVATE KEY-----\n".into())
    }

    #[test]
    fn the_chain_is_split_off_and_other_blocks_are_dropped() {
        let (leaf, key) = issue();
        let (authority, _) = issue();
        let parameters = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
        let both = format!("subject=shop\n{leaf}\n{authority}").replace('\n', "\r\n");
        let bundle = read(&secret(&both, &format!("{parameters}{key}"))).unwrap().bundle;
        assert_eq!(bundle, CertificateBundle { leaf, chain: Some(authority), key: Secret::new(key) });
    }

    #[test]
    fn a_malformed_secret_is_refused_without_being_quoted() {
        let (leaf, key) = issue();
        let encrypted = key.replace("PRIVATE KEY", "ENCRYPTED PRIVATE KEY");
        let garbled = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        for (certificate, key) in [("", ""), (&key, &leaf), (&leaf[..90], &key), (&leaf, &encrypted), (garbled, &key)] {
            let cause = read(&secret(certificate, key)).unwrap_err();
            assert!(cause.contains("tls.") && !cause.contains("MI"), "{cause}");
        }
        assert_eq!(read(&BTreeMap::new()).unwrap_err(), "it has no tls.crt");
    }
}
