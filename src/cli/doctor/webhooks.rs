//! Whether the API server can reach the webhooks, and would trust them.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::Kind;
use rustls::CertificateError;
use serde_json::Value;
use x509_parser::pem::Pem;

use super::or_good;
use crate::cli::connect::{CommandSession, each, list, text};
use crate::cli::inspect::Finding;
use crate::runtime::{self, SecretContents};
use crate::webhook::verify_certificate;

const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(14 * 24);
/// The names of the webhooks end in one of these, whatever their configuration is called.
const DOMAINS: [&str; 2] = [".elbv2.k8s.aws", ".aga.k8s.aws"];

struct WebhookCertificate {
    subject: String,
    issuer: String,
    expires: Timestamp,
}

pub async fn check(session: &CommandSession, cluster: &Cluster) -> Vec<Finding> {
    let served = served_chain(session).await;
    let mut findings = BTreeSet::new();
    let mut count = 0;
    for kind in ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"] {
        let configurations =
            match list(&session.kube, &format!("/apis/admissionregistration.k8s.io/v1/{kind}"), "").await {
                Ok(found) => found,
                Err(error) => return vec![Finding::note(format!("webhook configurations cannot be read: {error}"))],
            };
        for configuration in &configurations {
            let name = format!("{kind}/{}", text(&configuration["metadata"]["name"]));
            let is_ours = |webhook: &&Value| DOMAINS.iter().any(|domain| text(&webhook["name"]).ends_with(domain));
            for webhook in each(&configuration["webhooks"]).filter(is_ours) {
                count += 1;
                let client = &webhook["clientConfig"];
                findings.extend(unreachable(&name, &client["service"], session, cluster));
                let trust = distrust(&name, client, served.as_deref(), Timestamp::now());
                findings.extend(trust.map(|finding| renew(finding, session)));
            }
        }
    }
    match (count, session.installation()) {
        (0, None) => vec![Finding::note("no webhooks are registered; the chart brings them")],
        (0, Some(_)) => {
            let text = "no webhooks are registered, so pods get no readiness gates and Services no class";
            vec![Finding::doubtful(text).fix("install the chart again").run("helm list --all-namespaces")]
        }
        _ => {
            let checked = match served {
                Some(_) => "a current certificate that the API server trusts",
                None => "a current CA; their certificate was not checked, since its Secret cannot be read",
            };
            or_good(findings.into_iter().collect(), format!("{count} webhooks have endpoints and {checked}"))
        }
    }
}

fn unreachable(configuration: &str, service: &Value, session: &CommandSession, cluster: &Cluster) -> Option<Finding> {
    let namespace = service["namespace"].as_str()?;
    let name = service["name"].as_str()?;
    let visible = session.settings.watch_namespace.as_deref().is_none_or(|watched| watched == namespace);
    let mut slices = cluster.endpoint_slices.of_service(namespace, name);
    if !visible || slices.any(|slice| slice.endpoints.iter().any(|endpoint| endpoint.ready)) {
        return None;
    }
    let finding = Finding::broken(format!("{configuration} calls Service {namespace}/{name}, which has no ready pod"));
    Some(match session.installation() {
        Some(found) => finding.run(format!("kubectl describe deployment {} -n {}", found.name, found.namespace)),
        None => {
            finding.fix("it is left over from an earlier installation").run(format!("kubectl delete {configuration}"))
        }
    })
}

/// The name that the API server expects in the certificate.
fn host(client: &Value) -> String {
    match text(&client["url"]).parse::<http::Uri>() {
        Ok(url) => url.host().unwrap_or_default().trim_matches(['[', ']']).into(),
        Err(_) => format!("{}.{}.svc", text(&client["service"]["name"]), text(&client["service"]["namespace"])),
    }
}

fn distrust(configuration: &str, client: &Value, served: Option<&[u8]>, now: Timestamp) -> Option<Finding> {
    let bundle = BASE64_STANDARD.decode(text(&client["caBundle"])).unwrap_or_default();
    let host = host(client);
    let mut authorities = certificates(&bundle);
    let chain = certificates(served.unwrap_or_default());
    if authorities.is_empty() {
        return Some(Finding::broken(format!("{configuration} has no certificate in its caBundle")));
    }
    // Expiry is judged below. Other faults are passed over, since the API server is less strict than rustls.
    if let Some(Err(rustls::Error::InvalidCertificate(fault))) =
        served.map(|served| verify_certificate(served, &bundle, &host, now))
    {
        match fault {
            CertificateError::UnknownIssuer | CertificateError::BadSignature => {
                let text = format!("the caBundle of {configuration} lacks the issuer of the controller's certificate");
                return Some(Finding::broken(text));
            }
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
                let text = format!("{configuration} calls {host}, which the controller's certificate does not name");
                return Some(Finding::broken(text));
            }
            _ => {}
        }
    }
    authorities.retain(|authority| chain.is_empty() || chain.iter().any(|link| link.issuer == authority.subject));
    let authority = authorities.iter().map(|authority| authority.expires).max();
    let expires = chain.iter().map(|link| link.expires).chain(authority).min()?;
    match expires.duration_since(now) {
        left if left.is_negative() => {
            Some(Finding::broken(format!("the certificate of {configuration} expired at {expires}")))
        }
        left if left < EXPIRES_SOON => {
            Some(Finding::doubtful(format!("the certificate of {configuration} expires at {expires}")))
        }
        _ => None,
    }
}

fn renew(finding: Finding, session: &CommandSession) -> Finding {
    match session.installation() {
        Some(found) if session.settings.webhook_cert_secret.is_some() => finding
            .fix("the controller issues it, and its log says why it has not")
            .run(format!("kubectl logs deployment/{} -n {}", found.name, found.namespace)),
        _ => finding
            .fix("renew the certificate and the caBundle with whatever issued them: cert-manager, or the chart")
            .run(format!(
                "kubectl get secrets -n {} --field-selector type=kubernetes.io/tls",
                session.controller_namespace()
            )),
    }
}

/// The chain in the controller's Secret, where the caller may read that.
async fn served_chain(session: &CommandSession) -> Option<Vec<u8>> {
    let installation = session.installation()?;
    let mut volumes = each(&installation.manifest["spec"]["template"]["spec"]["volumes"]);
    let mounted =
        volumes.find(|volume| volume["name"] == "cert").and_then(|volume| volume["secret"]["secretName"].as_str());
    let name = session.settings.webhook_cert_secret.as_deref().or(mounted)?;
    let secret = runtime::get::<SecretContents>(&session.kube, Kind::Secret, &installation.namespace.clone(), name)
        .await
        .ok()??;
    secret.data.get("tls.crt").filter(|chain| !chain.is_empty()).cloned()
}

fn certificates(pem: &[u8]) -> Vec<WebhookCertificate> {
    let read = |block: Pem| {
        let parsed = block.parse_x509().ok()?;
        let expires = Timestamp::from_second(parsed.validity().not_after.timestamp()).ok()?;
        Some(WebhookCertificate { subject: parsed.subject().to_string(), issuer: parsed.issuer().to_string(), expires })
    };
    Pem::iter_from_buffer(pem).map_while(Result::ok).filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_certificate_must_be_signed_from_the_bundle_name_the_service_and_outlast_two_weeks() {
        // Upstream's chart makes a new CA of the same name at each render.
        let [authority, namesake] = [(); 2].map(|()| {
            let mut params = CertificateParams::default();
            params.distinguished_name.push(DnType::CommonName, "authority");
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
        });
        let mut params = CertificateParams::new(["hooks.kube-system.svc".into()]).unwrap();
        params.not_after = rcgen::date_time_ymd(2030, 1, 20);
        let served = params.signed_by(&KeyPair::generate().unwrap(), &authority).unwrap().pem();
        for (bundle, service, day, expected) in [
            (authority.pem(), "hooks", "01", None),
            (namesake.pem() + &authority.pem(), "hooks", "01", None),
            (authority.pem(), "hooks", "10", Some("expires at")),
            (authority.pem(), "hooks", "21", Some("expired at")),
            (authority.pem(), "other", "01", Some("calls other.kube-system.svc")),
            (namesake.pem(), "hooks", "01", Some("lacks the issuer")),
            (String::new(), "hooks", "01", Some("no certificate")),
        ] {
            let service = json!({"name": service, "namespace": "kube-system"});
            let client = json!({"caBundle": BASE64_STANDARD.encode(bundle), "service": service});
            let now = format!("2030-01-{day}T00:00:00Z").parse().unwrap();
            match (distrust("hooks", &client, Some(served.as_bytes()), now), expected) {
                (Some(found), Some(words)) => assert!(found.text.contains(words), "{found:?}"),
                (found, expected) => assert!(found.is_none() && expected.is_none(), "{found:?}, not {expected:?}"),
            }
        }
    }
}
