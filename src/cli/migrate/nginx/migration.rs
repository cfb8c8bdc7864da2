//! All classes: their manifests, and the report.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws::Scheme;
use lbc_core::annotations::{alb, own, quote};
use lbc_core::limits;
use lbc_core::overflow::Forecast;
use lbc_core::settings::Settings;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::audit::Audit;
use super::conversion::{Conversion, Task};
use super::convert::{GROUP_LABEL, GroupSettings};
use super::input::{self, Class, Entrance, Objects, identity};
use super::options::{Format, NginxOptions};
use super::proxy::Proxy;
use super::report::{self, Report};

/// The default and the highest idle timeout of an ALB, in seconds.
const IDLE_TIMEOUTS: (u32, u32) = (60, 4000);

const CERTIFICATES_PER_ALB: usize = 25;

#[derive(Default)]
pub struct NginxMigration {
    pub manifests: Vec<Value>,
    pub report: Report,
}

impl NginxMigration {
    pub fn of(objects: &Objects, options: &NginxOptions, settings: &Settings) -> Result<Self, String> {
        let (classes, others) = input::classes(objects)?;
        let mut named = options.schemes.iter().filter_map(|(class, _)| class.as_ref());
        if let Some(unknown) = named.find(|name| !classes.iter().any(|class| class.name == **name)) {
            return Err(format!("--scheme: no Ingress of nginx has the class {}", quote(unknown)));
        }
        let strangers = objects.ingresses.iter().filter(|one| !one.meta.labels.contains_key(GROUP_LABEL));
        let mut taken: BTreeSet<_> =
            strangers.map(|one| (one.meta.namespace.to_string(), one.meta.name.to_string())).collect();
        let mut unused_proxies: BTreeSet<_> = (0..options.proxies.len()).collect();
        let mut migration = Self::default();
        for class in &classes {
            let is_only_class = classes.len() == 1;
            let stated_scheme = options.scheme(class, is_only_class)?;
            let scheme = known_scheme(class, stated_scheme, options.format())?;
            let entrance = &Entrance::of(class, scheme)?;
            let proxy = Proxy::of(class, &options.proxies, objects, is_only_class)?;
            let proxy = proxy.as_ref().map(|(place, proxy)| {
                unused_proxies.remove(place);
                proxy
            });
            let audit =
                Audit::of(class, objects, options.direct_clients || entrance.sets_forwarded_for, &options.ignored);
            let idle_timeout = idle_timeout(&audit);
            let group = &group(class, entrance, scheme, idle_timeout, options);
            let forecast = Forecast { settings, quotas: &options.quotas.get() };
            let default_arns = options.certificate_arn.as_deref();
            let task = Task { class, objects, entrance, group, proxy, default_arns, forecast, taken: &taken };
            let conversion = task.run(audit)?;
            let limit = balancer_limit(&conversion);
            migration.manifests.extend(conversion.outputs.iter().map(|output| with_limit(&output.manifest, limit)));
            migration.report.add(&task, conversion, stated_scheme, idle_timeout, options.list_requests);
            taken.extend(migration.manifests.iter().map(identity).map(|(_, namespace, name)| (namespace, name)));
        }
        if let Some(place) = unused_proxies.first().filter(|_| !classes.is_empty()) {
            let service = &options.proxies[*place];
            return Err(format!(
                "--keep-proxy: {service} is not known to lead to the nginx of a class; name one Service for each nginx, and have nginx's Deployments in the input"
            ));
        }
        let is_absent = |key: &&String| !objects.ingresses.iter().any(|one| one.meta.annotations.contains_key(key));
        let absent = options.ignored.iter().filter(is_absent);
        migration.report.notes.extend(absent.map(|key| format!("--ignore-annotation: no Ingress has {}.", quote(key))));
        migration.report.notes.extend(report::on_others(&others, classes.is_empty()));
        Ok(migration)
    }

    pub fn to_yaml(&self) -> Result<String, String> {
        let documents = self.manifests.iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>();
        Ok(documents.map_err(|error| format!("cannot write YAML: {error}"))?.join("---\n"))
    }
}

/// A report alone can do without one.
fn known_scheme(class: &Class, scheme: Option<Scheme>, format: Format) -> Result<Scheme, String> {
    scheme.or((format != Format::Yaml).then_some(Scheme::Internal)).ok_or_else(|| {
        let class = quote(&class.name);
        format!("no Service of nginx tells whether the class {class} is on the internet; pass --scheme internal or --scheme internet-facing")
    })
}

/// An ALB has one for all hosts.
fn idle_timeout(audit: &Audit) -> u32 {
    let timeouts = audit.nginx.sources.iter().map(|source| source.directives.timeout);
    timeouts.max().unwrap_or(0).clamp(IDLE_TIMEOUTS.0, IDLE_TIMEOUTS.1)
}

fn group(
    class: &Class,
    entrance: &Entrance,
    scheme: Scheme,
    idle_timeout: u32,
    options: &NginxOptions,
) -> GroupSettings {
    let mut annotations = BTreeMap::from([
        (alb::SCHEME.name(), scheme.to_string()),
        (own::MAX_LOAD_BALANCERS.name(), limits::SHARDS.to_string()),
    ]);
    if idle_timeout != IDLE_TIMEOUTS.0 {
        annotations
            .insert(alb::LOAD_BALANCER_ATTRIBUTES.name(), format!("idle_timeout.timeout_seconds={idle_timeout}"));
    }
    annotations.extend(entrance.restrictions.clone());
    GroupSettings {
        name: group_name(&class.name),
        class: options.alb_class.clone().unwrap_or("alb".into()),
        annotations: annotations.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        // nginx sends the header only where it ends TLS itself.
        hsts: class.installation.config.hsts.clone().filter(|_| !entrance.hides_tls),
        ssl_policy: entrance.ssl_policy.clone(),
    }
}

fn group_name(class: &str) -> String {
    let is_plain = class.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-'));
    match is_plain && (1..=50).contains(&class.len()) && !class.ends_with('-') {
        true => format!("from-{class}"),
        false => format!("from-{}", hex::encode(&Sha256::digest(class)[..5])),
    }
}

/// The controller makes no ALB that is not needed. It places Ingresses as they arrive, which may take one more than the
/// forecast. That also counts no certificate from ACM, where each host may turn out to have its own.
fn balancer_limit(conversion: &Conversion) -> usize {
    let certified = conversion.sites.iter().filter(|site| site.certificate.is_some()).count();
    (conversion.balancers.stacks.len() + 1 + certified / CERTIFICATES_PER_ALB).min(limits::SHARDS.into())
}

fn with_limit(manifest: &Value, limit: usize) -> Value {
    let mut manifest = manifest.clone();
    manifest["metadata"]["annotations"][own::MAX_LOAD_BALANCERS.name()] = limit.to_string().into();
    manifest
}
