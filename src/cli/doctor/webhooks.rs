//! Whether the API server can reach the webhooks, and would trust them.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use x509_parser::pem::Pem;

use super::or_good;
use crate::cli::connect::{Session, each, list, text};
use crate::cli::inspect::Finding;
use crate::cluster::Cluster;

const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(14 * 24);
/// The names of the webhooks end in this, whatever their configuration is called.
const DOMAIN: &str = ".elbv2.k8s.aws";

struct Certificate {
    subject: String,
    issuer: String,
    expires: Timestamp,
}

pub async fn check(session: &Session, cluster: &Cluster) -> Vec<Finding> {
    let served = served_certificate(session).await;
    let (mut findings, mut count) = (BTreeSet::new(), 0);
    for kind in ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"] {
        let configurations =
            match list(&session.kube, &format!("/apis/admissionregistration.k8s.io/v1/{kind}"), "").await {
                Ok(found) => found,
                Err(error) => return vec![Finding::note(format!("webhook configurations cannot be read: {error}"))],
            };
        for configuration in &configurations {
            let name = format!("{kind}/{}", text(&configuration["metadata"]["name"]));
            for webhook in each(&configuration["webhooks"]).filter(|webhook| text(&webhook["name"]).ends_with(DOMAIN)) {
                count += 1;
                let client = &webhook["clientConfig"];
                findings.extend(unreachable(&name, &client["service"], session, cluster));
                let trust = distrust(&name, text(&client["caBundle"]), served.as_ref(), Timestamp::now());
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
            or_good(findings.into_iter().collect(), format!("{count} webhooks have endpoints and current certificates"))
        }
    }
}

fn unreachable(configuration: &str, service: &Value, session: &Session, cluster: &Cluster) -> Option<Finding> {
    let (namespace, name) = (service["namespace"].as_str()?, service["name"].as_str()?);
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

fn distrust(configuration: &str, bundle: &str, served: Option<&Certificate>, now: Timestamp) -> Option<Finding> {
    let mut authorities = certificates(&BASE64_STANDARD.decode(bundle).unwrap_or_default());
    if authorities.is_empty() {
        return Some(Finding::broken(format!("{configuration} has no certificate in its caBundle")));
    }
    authorities.retain(|authority| served.is_none_or(|served| served.issuer == authority.subject));
    let Some(authority) = authorities.iter().map(|authority| authority.expires).max() else {
        return Some(Finding::broken(format!(
            "the caBundle of {configuration} lacks the issuer of the controller's certificate"
        )));
    };
    let expires = served.map_or(authority, |served| served.expires.min(authority));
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

fn renew(finding: Finding, session: &Session) -> Finding {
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

/// The chain in the controller's Secret, by its last issuer and its first expiry, where the caller may read that.
async fn served_certificate(session: &Session) -> Option<Certificate> {
    let installation = session.installation()?;
    let mut volumes = each(&installation.manifest["spec"]["template"]["spec"]["volumes"]);
    let mounted =
        volumes.find(|volume| volume["name"] == "cert").and_then(|volume| volume["secret"]["secretName"].as_str());
    let name = session.settings.webhook_cert_secret.as_deref().or(mounted)?;
    let secret = session.secret(installation.namespace.clone(), name.into()).await.ok()??;
    let chain = certificates(secret.data.get("tls.crt")?);
    let expires = chain.iter().map(|link| link.expires).min()?;
    Some(Certificate { expires, ..chain.into_iter().next_back()? })
}

fn certificates(pem: &[u8]) -> Vec<Certificate> {
    let read = |block: Pem| {
        let parsed = block.parse_x509().ok()?;
        let expires = Timestamp::from_second(parsed.validity().not_after.timestamp()).ok()?;
        Some(Certificate { subject: parsed.subject().to_string(), issuer: parsed.issuer().to_string(), expires })
    };
    Pem::iter_from_buffer(pem).map_while(Result::ok).filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::terminal::Tone;

    #[test]
    fn a_bundle_must_hold_the_issuer_and_outlast_two_weeks() {
        let mut params = rcgen::CertificateParams::default();
        params.not_after = rcgen::date_time_ymd(2030, 1, 20);
        let pem = params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();
        let (bundle, mut served) = (BASE64_STANDARD.encode(&pem), certificates(pem.as_bytes()).pop().unwrap());
        let tone = |bundle: &str, served: &Certificate, day: &str| {
            distrust("hooks", bundle, Some(served), format!("2030-01-{day}T00:00:00Z").parse().unwrap())
                .map(|found| found.tone)
        };
        assert_eq!(
            ["01", "10", "21"].map(|day| tone(&bundle, &served, day)),
            [None, Some(Tone::Doubtful), Some(Tone::Bad)]
        );
        assert_eq!(tone("", &served, "01"), Some(Tone::Bad));
        served.issuer = "CN=another".into();
        assert_eq!(tone(&bundle, &served, "01"), Some(Tone::Bad));
    }
}
