//! Issues a certificate with a CA of its own, whose key is thrown away at once.

use std::time::Duration;

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

use super::{CertifiedPem, verify};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// As long as upstream's chart makes them: after a rollback it keeps this certificate, and never renews it.
const LIFETIME: Duration = DAY.saturating_mul(3650);
const RENEW_BEFORE: Duration = DAY.saturating_mul(90);
/// The CAs that stay trusted beside a new one, for replicas that still serve an earlier certificate.
const EARLIER_AUTHORITIES: usize = 2;

/// What the Secret holds.
#[derive(Clone, Default, PartialEq)]
pub struct Credentials {
    pub pair: CertifiedPem,
    /// The CA bundle, newest first.
    pub bundle: Vec<u8>,
}

impl Credentials {
    /// The certificate also names loopback, for a port-forward or an API server on the same host.
    pub fn issue(name: &str, earlier_bundle: &[u8], now: Timestamp) -> Result<Self, rcgen::Error> {
        let since_1970 = now.as_duration().unsigned_abs();
        let params = |names: &[String], subject: String| {
            let mut params = CertificateParams::new(names)?;
            params.distinguished_name.push(DnType::CommonName, subject);
            // A day early, for an API server whose clock is behind.
            params.not_before = rcgen::date_time_ymd(1970, 1, 1) + since_1970.saturating_sub(DAY);
            params.not_after = params.not_before + LIFETIME;
            Ok::<_, rcgen::Error>(params)
        };
        let mut authority = params(&[], format!("{} CA {:08x}", env!("CARGO_PKG_NAME"), fastrand::u32(..)))?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let mut leaf = params(&[name, "localhost", "127.0.0.1"].map(String::from), env!("CARGO_PKG_NAME").into())?;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let pair =
            CertifiedPem { chain: leaf.signed_by(&key, &authority)?.pem().into(), key: key.serialize_pem().into() };
        Ok(Self { pair, bundle: [authority.pem(), first_certificates(earlier_bundle)].concat().into() })
    }

    /// Whether a client with the bundle accepts the certificate for `name`, now and until it is time to renew.
    pub fn serve(&self, name: &str, now: Timestamp) -> bool {
        self.pair.load().is_ok() && verify(&self.pair.chain, &self.bundle, name, now + RENEW_BEFORE).is_ok()
    }
}

fn first_certificates(bundle: &[u8]) -> String {
    const END: &str = "-----END CERTIFICATE-----";
    let text = String::from_utf8_lossy(bundle);
    let blocks = text.split_inclusive(END).filter(|block| block.ends_with(END));
    blocks.take(EARLIER_AUTHORITIES).map(|block| format!("{}\n", block.trim())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "webhook.kube-system.svc";

    #[test]
    fn a_certificate_serves_its_names_until_renewal_is_due() {
        let now = Timestamp::now();
        let issued = Credentials::issue(NAME, &[], now).unwrap();
        assert!(issued.serve(NAME, now) && issued.serve(NAME, now + DAY * 3500));
        assert!(!issued.serve(NAME, now + DAY * 3570));
        assert!(!issued.serve("webhook.other.svc", now));
    }

    #[test]
    fn a_new_bundle_trusts_the_two_certificates_before_it() {
        let now = Timestamp::now();
        let mut issued = vec![Credentials::default()];
        for _ in 0..4 {
            issued.push(Credentials::issue(NAME, &issued.last().unwrap().bundle, now).unwrap());
        }
        let trusted = |earlier: &Credentials| {
            Credentials { bundle: issued[4].bundle.clone(), ..earlier.clone() }.serve(NAME, now)
        };
        assert_eq!(issued.iter().map(trusted).collect::<Vec<_>>(), [false, false, true, true, true]);
    }

    #[test]
    fn a_key_of_another_certificate_is_noticed() {
        let now = Timestamp::now();
        let [mut one, other] = [(); 2].map(|()| Credentials::issue(NAME, &[], now).unwrap());
        one.pair.key = other.pair.key;
        assert!(!one.serve(NAME, now));
    }
}
