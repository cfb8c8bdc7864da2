//! Notices when new pods come without the readiness gate that their namespace asks for.
//!
//! A gate only holds back a pod that is starting, so a pod that was there before its binding has no use for one. A later
//! pod without a gate shows that the webhook is not at work, and so that the next rollout will not wait for AWS.

use jiff::{SignedDuration, Timestamp};

use super::{Binding, Endpoint, Endpoints, gates};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, Kind};
use crate::settings::Settings;
use crate::text::StringMap;

/// Creation times are in whole seconds, and the webhook learns of a binding through a watch.
const WEBHOOK_LAG: SignedDuration = SignedDuration::from_secs(2);

#[derive(Default)]
pub struct MissedGates {
    /// The selector of the pods that get the gate, if any do.
    selector: Option<StringMap>,
    /// Only later pods tell anything new. `None` before the first look.
    since: Option<Timestamp>,
    is_reported: bool,
}

impl MissedGates {
    /// Warns once, and not again until a later pod has had its gate.
    pub fn check(
        &mut self,
        binding: &Binding,
        endpoints: &Endpoints,
        cluster: &Cluster,
        settings: &Settings,
        now: Timestamp,
    ) -> Option<Diagnostic> {
        let selector = gated_selector(binding, cluster).filter(|_| settings.enable_pod_readiness_gate_inject);
        let since = match self.since {
            None => binding.meta.created.unwrap_or(now) + WEBHOOK_LAG,
            Some(_) if selector != self.selector.as_ref() => now + WEBHOOK_LAG,
            Some(since) => since,
        };
        (self.selector, self.since) = (selector.cloned(), Some(since));
        selector?;

        let gate = gates::condition_type(&binding.meta.name);
        let pods = endpoints.targets.values().filter_map(Endpoint::pod).filter(|pod| pod.meta.created > Some(since));
        let newest = pods.max_by_key(|pod| (pod.meta.created, pod.readiness_gate(&gate).is_some()))?;
        let is_missed = newest.readiness_gate(&gate).is_none();
        self.since = newest.meta.created;
        let was_reported = std::mem::replace(&mut self.is_reported, is_missed);
        (is_missed && !was_reported).then(|| {
            let message = format!(
                "pod {} was created without the readiness gate that its namespace asks for, so a rollout may stop old \
                 pods before the load balancer uses the new ones",
                newest.meta.name
            );
            let fix = "before the next rollout, run kubectl lbc doctor to check the webhook for pods";
            binding.fault(Code::MissedReadinessGate, "", message, fix)
        })
    }
}

fn gated_selector<'a>(binding: &Binding, cluster: &'a Cluster) -> Option<&'a StringMap> {
    let namespace = cluster.namespaces.named(&binding.meta.namespace)?;
    let is_injected = namespace.meta.labels.get(gates::INJECT_LABEL) == Some("enabled");
    let selector = &cluster.services.get(&binding.meta.namespace, &binding.spec.service_ref.name)?.spec.selector;
    (is_injected && binding.object.kind == Kind::TargetGroupBinding && !selector.is_empty()).then_some(selector)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binding::BindingKey;

    struct World {
        cluster: Cluster,
        missed: MissedGates,
    }

    fn at(minute: u8) -> String {
        format!("2026-01-01T00:{minute:02}:00Z")
    }

    impl World {
        /// Its binding was created in minute 10.
        fn new(label: &str) -> Self {
            let cluster = Cluster::from_yaml(&format!(
                "{{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding,
                  metadata: {{name: web, creationTimestamp: '{}'}},
                  spec: {{targetType: ip, serviceRef: {{name: web, port: 80}}}}}}",
                at(10)
            ));
            let mut world = Self { cluster, missed: MissedGates::default() };
            world.configure(label, "blue");
            world
        }

        fn configure(&mut self, label: &str, app: &str) {
            let key = gates::INJECT_LABEL;
            self.cluster.apply_yaml(&format!(
                "{{apiVersion: v1, kind: Namespace, metadata: {{name: default, labels: {{{key}: {label}}}}}}}\n---\n\
                 {{apiVersion: v1, kind: Service, metadata: {{name: web}},
                   spec: {{selector: {{app: {app}}}, ports: [{{port: 80}}]}}}}"
            ));
        }

        /// Whether a pass warns that comes just after a pod of that minute has become the only target.
        fn warns_of(&mut self, minute: u8, has_gate: bool) -> bool {
            let gate = if has_gate { gates::condition_type("web") } else { "example.com/other".into() };
            self.cluster.apply_yaml(&format!(
                "{{apiVersion: v1, kind: Pod, metadata: {{name: p, creationTimestamp: '{}'}},
                  spec: {{readinessGates: [{{conditionType: {gate}}}]}}, status: {{podIP: 10.0.0.1}}}}\n---\n\
                 {{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, ports: [{{port: 80}}],
                   metadata: {{name: web, labels: {{kubernetes.io/service-name: web}}}},
                   endpoints: [{{addresses: [10.0.0.1], targetRef: {{kind: Pod, name: p}}}}]}}",
                at(minute)
            ));
            let (cluster, settings) = (&self.cluster, &Settings::for_tests(&[]));
            let binding = Binding::find(cluster, &BindingKey::all(cluster).next().unwrap()).unwrap();
            let endpoints = Endpoints::resolve(&binding, cluster, settings).unwrap();
            assert_eq!(endpoints.targets.len(), 1);
            self.missed.check(&binding, &endpoints, cluster, settings, at(minute + 1).parse().unwrap()).is_some()
        }
    }

    #[test]
    fn only_the_first_of_the_new_pods_without_a_gate_is_reported() {
        let mut world = World::new("enabled");
        let pods = [(5, false), (10, false), (11, true), (12, false), (13, false), (11, true), (14, false)];
        let warnings = pods.map(|(minute, has_gate)| world.warns_of(minute, has_gate));
        assert_eq!(warnings, [false, false, false, true, false, false, false]);
        assert_eq!([world.warns_of(15, true), world.warns_of(16, false)], [false, true]);
    }

    #[test]
    fn pods_from_before_the_label_or_the_selector_are_not_reported() {
        let mut world = World::new("disabled");
        assert!(!world.warns_of(20, false));
        world.configure("enabled", "blue");
        assert!(!world.warns_of(21, false));
        world.configure("enabled", "green");
        assert!(!world.warns_of(25, false));
        assert!(world.warns_of(30, false));
    }
}
