//! What holds for a whole class, and what the command had to assume.

use lbc_aws::Scheme;
use lbc_core::annotations::quote;
use lbc_core::cluster::Ingress;
use lbc_core::settings::Gate;

use crate::cli::migrate::nginx::conversion::{Conversion, Task};
use crate::cli::migrate::nginx::convert::Fate;

fn some_of(names: impl IntoIterator<Item = String>) -> Option<String> {
    const MOST: usize = 5;
    let names = Vec::from_iter(names);
    let more = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
    (!names.is_empty()).then(|| format!("{}{more}", names[..names.len().min(MOST)].join(", ")))
}

pub fn on_others(others: &[&Ingress], has_no_class: bool) -> Vec<String> {
    let names = some_of(others.iter().map(|one| format!("{}/{}", one.meta.namespace, one.meta.name)));
    let skipped = names.map(|names| format!("No ingress-nginx serves these Ingresses, so they are skipped: {names}."));
    skipped.into_iter().chain(has_no_class.then(|| "There is no Ingress of ingress-nginx to migrate.".into())).collect()
}

pub fn on_class(task: &Task, conversion: &Conversion, scheme: Option<Scheme>, idle_timeout: u32) -> Vec<String> {
    let installation = &task.class.installation;
    let mut notes = Vec::new();
    let mut note = |applies: bool, text: &str| {
        notes.extend(applies.then(|| format!("Class {}: {text}", quote(&task.class.name))));
    };
    note(
        !installation.has_config,
        "nginx's ConfigMap is not in the input, so its defaults are assumed. It can restrict access to every host: add it, or use --from-cluster.",
    );
    note(
        !installation.services.iter().any(|service| service["spec"]["type"] == "LoadBalancer"),
        "the input has no Service of type LoadBalancer for nginx, so whatever restricts access in front of nginx is not carried over.",
    );
    note(scheme.is_none(), "the scheme cannot be read from a Service of nginx, so the manifests need --scheme.");
    if let Some(names) = some_of(conversion.balancers.assumed.iter().cloned()) {
        note(true, &format!("these Services were not found, so their types and ports are unchecked: {names}."));
    }
    if let Some(keys) = some_of(conversion.audit.idle_keys.iter().map(|key| quote(key))) {
        note(true, &format!("ingress-nginx has no such annotations, so they are ignored here too: {keys}."));
    }
    let served = || {
        conversion.sites.iter().filter(|site| conversion.fates[&site.host] != Fate::LeftOut && !site.http.is_empty())
    };
    let plain = served().filter(|site| site.certificate.is_none() && site.name == site.host && site.name.contains('.'));
    if let Some(names) = some_of(plain.map(|site| site.name.clone())) {
        note(
            true,
            &format!(
                "these hosts have no spec.tls, so the ALB serves them over HTTP only; --certificate-arn adds HTTPS: {names}."
            ),
        );
    }
    let has_tls = conversion.outputs.iter().any(|output| !output.manifest["spec"]["tls"].is_null());
    note(
        has_tls && !task.forecast.settings.gates.on(Gate::ImportCertificates),
        "the certificates have to be in ACM. To use the TLS Secrets, give the controller and this command --feature-gates=ImportCertificates=true.",
    );
    let mut keys = task.class.ingresses.iter().flat_map(|one| one.meta.annotations.iter()).map(|(key, _)| key);
    note(
        keys.any(|key| key.starts_with("cert-manager.io/") || key == "kubernetes.io/tls-acme"),
        "cert-manager renews the certificates for the old Ingresses only, and its HTTP-01 solver fails once DNS has moved. Change that first.",
    );
    let count = conversion.balancers.stacks.len();
    note(count > 1, &format!("AWS's quotas call for {count} ALBs, so each host needs a DNS record of its own."));
    let mut timeouts = conversion.audit.nginx.sources.iter().map(|source| source.directives.read_timeout);
    note(
        count > 0 && timeouts.any(|seconds| seconds < idle_timeout),
        &format!("an ALB has one idle timeout, so every host gets {idle_timeout} seconds."),
    );
    let is_proxied = conversion.fates.values().any(|fate| *fate == Fate::Proxied);
    note(
        is_proxied && !installation.config.sees_clients_behind_alb(),
        "for the proxied hosts, nginx tells backends and authentication services the ALB's private address as the client's. None of them may trust that address.",
    );
    note(
        is_proxied && installation.config.sees_clients_behind_alb(),
        "proxy-real-ip-cidr has to cover all subnets of the ALB, or nginx takes the ALB's private address for the client's.",
    );
    note(
        installation.config.address_header.is_some() && !task.entrance.sets_forwarded_for,
        "nginx trusts forwarding headers, and an ALB does not. A CDN in front has to connect by HTTPS, or it is redirected without end.",
    );
    let streams =
        ["tcp-services-configmap", "udp-services-configmap"].iter().any(|flag| installation.flag(flag).is_some());
    note(streams, "nginx's TCP and UDP services are not converted. Give each a Service with an NLB.");
    note(
        installation.flag("default-backend-service").is_some(),
        "a request that no rule takes gets the ALB's 404, and not the page of --default-backend-service.",
    );
    notes
}
