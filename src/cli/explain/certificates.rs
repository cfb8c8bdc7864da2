//! Which of a listener's certificates concern the objects or the URL, and whether they will do.

use jiff::Timestamp;
use lbc_aws::{Listener, LoadBalancer};
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde_json::json;

use super::route::RouteTree;
use super::tree::Branch;
use crate::cli::inspect::{Finding, ServedCertificate, certificate_mismatch};
use crate::cli::terminal::{Tone, count};
use crate::reconcile::stack::StackPreview;

impl RouteTree<'_> {
    pub(super) fn certificates(
        &mut self,
        preview: &StackPreview,
        balancer: &LoadBalancer,
        listener: &Listener,
    ) -> Vec<Branch> {
        let served = self.certificates.of(listener);
        let mut shown = served.clone();
        match self.url {
            Some(url) => {
                let host = &url.request.host;
                shown.retain(|certificate| certificate.covers(host) != Some(false));
                if shown.is_empty() && !served.is_empty() && self.certificates.beside_the_default(listener).is_some() {
                    self.findings.push(uncovered(host, balancer, listener, &served));
                    shown = served[..1].to_vec();
                }
            }
            None => {
                let asked = asked_for(preview, listener, self.objects);
                shown.retain(|certificate| asked.is_empty() || asked.contains(&certificate.arn));
            }
        }
        let now = Timestamp::now();
        let mut branches = Vec::new();
        for certificate in &shown {
            let finding = certificate.judge(now);
            branches.push(branch(certificate, finding.as_ref().map_or(Tone::Plain, |finding| finding.tone), now));
            self.findings.extend(finding);
        }
        if self.url.is_none() && shown.len() < served.len() {
            branches.push(Branch::note(format!("{} of others", count(served.len() - shown.len(), "certificate"))));
        }
        branches
    }
}

/// The ARNs that these Ingresses ask for. Any other object's listener is all its own.
fn asked_for<'a>(preview: &'a StackPreview, listener: &Listener, objects: &[ObjectRef]) -> Vec<&'a str> {
    let wanted = preview.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
    let certificates = wanted.filter(|one| one.spec.port == listener.spec.port).flat_map(|one| &one.certificates);
    let own = certificates.filter(|one| one.owner.kind == Kind::Ingress && objects.contains(&one.owner));
    own.map(|one| one.arn.as_str()).collect()
}

fn uncovered(host: &str, balancer: &LoadBalancer, listener: &Listener, served: &[ServedCertificate]) -> Finding {
    if balancer.dns_name.eq_ignore_ascii_case(host) {
        return Finding::note("no certificate can name the load balancer's own DNS name, so clients distrust it there");
    }
    certificate_mismatch(Finding::broken, host, listener, served)
}

fn branch(certificate: &ServedCertificate, tone: Tone, now: Timestamp) -> Branch {
    let role = if certificate.is_default { "default " } else { "" };
    let expiry = certificate.expiry(now).unwrap_or_else(|| "whose names and expiry are unknown".into());
    let facts = json!({
        "arn": certificate.arn,
        "default": certificate.is_default,
        "names": certificate.names(),
        "expires": certificate.expires().map(|time| time.to_string()),
    });
    Branch::new("certificate", format!("{role}{}, {expiry}", certificate.title()), facts).in_tone(tone)
}
