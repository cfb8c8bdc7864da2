//! What an installation of a newer upstream has, and this release lacks.

use lbc_core::diagnostic::Kind;
use serde_json::Value;

use super::Finding;
use crate::cli::connect::{CommandSession, Installation, each};
use crate::runtime;

/// The last release of upstream that this controller has been compared with in full.
const KNOWN_RELEASE: [u32; 3] = [3, 5, 0];

macro_rules! crd {
    ($name:literal) => {
        include_str!(concat!("../../../charts/aws-load-balancer-controller/crds/", $name, ".k8s.aws.yaml"))
    };
}

const CRDS: [(Kind, &str); 7] = [
    (Kind::TargetGroupBinding, crd!("targetgroupbindings.elbv2")),
    (Kind::IngressClassParams, crd!("ingressclassparams.elbv2")),
    (Kind::TargetControlConfig, crd!("albtargetcontrolconfigs.elbv2")),
    (Kind::GlobalAccelerator, crd!("globalaccelerators.aga")),
    (Kind::LoadBalancerConfiguration, crd!("loadbalancerconfigurations.gateway")),
    (Kind::TargetGroupConfiguration, crd!("targetgroupconfigurations.gateway")),
    (Kind::ListenerRuleConfiguration, crd!("listenerruleconfigurations.gateway")),
];

pub async fn check(session: &CommandSession) -> Vec<Finding> {
    let mut findings = Vec::from_iter(session.installation().into_iter().flat_map(check_deployment));
    for (kind, ours) in CRDS {
        let name = kind.resource();
        match runtime::get_crd(&session.kube, kind).await {
            Ok(installed) => findings.extend(check_crd(&name, &installed, ours)),
            Err(error) if error.is_not_found() => {}
            Err(error) => {
                findings.push(Finding::note(format!("cannot tell whether the installed CRDs are newer: {error}")));
                break;
            }
        }
    }
    findings
}

fn check_deployment(installation: &Installation) -> Vec<Finding> {
    let mut findings = Vec::new();
    if release_of(&installation.image).is_some_and(|release| release > KNOWN_RELEASE) {
        let known = KNOWN_RELEASE.map(|part| part.to_string()).join(".");
        let text =
            format!("{installation} runs {}, and this release knows upstream up to v{known}", installation.image);
        let fix = "compare upstream's release notes with \"Newer releases of upstream\" in docs/reference/compatibility.md, and keep its CRDs";
        findings.push(Finding::doubtful(text).fix(fix));
    }
    if !installation.unknown_flags.is_empty() {
        let text = format!("{installation} sets what this release lacks: {}", installation.unknown_flags.join(", "));
        findings.push(Finding::doubtful(text).fix("remove them before the swap, since it does not start with them"));
    }
    findings
}

/// Of a tag such as `v3.7.0` or `v3.7.0-eksbuild.1`.
fn release_of(image: &str) -> Option<[u32; 3]> {
    let (_, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
    let mut parts = tag.trim_start_matches('v').split(['.', '-', '_']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}

fn check_crd(name: &str, installed: &Value, ours: &str) -> Option<Finding> {
    let ours: Value = serde_saphyr::from_str(ours).expect("a test generates the CRDs");
    let lacking = unknown_fields(stored_schema(installed)?, stored_schema(&ours)?, "");
    let text = format!("the CRD {name} has fields that this release ignores: {}", lacking.join(", "));
    let fix = "do not apply crds/ over it, which would erase their values, and check that no object relies on them";
    (!lacking.is_empty()).then(|| Finding::doubtful(text).fix(fix))
}

fn stored_schema(crd: &Value) -> Option<&Value> {
    let stored = each(&crd["spec"]["versions"]).find(|version| version["storage"] == true)?;
    Some(&stored["schema"]["openAPIV3Schema"])
}

fn unknown_fields(theirs: &Value, ours: &Value, path: &str) -> Vec<String> {
    if theirs["items"].is_object() {
        return unknown_fields(&theirs["items"], &ours["items"], &format!("{path}[]"));
    }
    let mut found = Vec::new();
    for (name, schema) in theirs["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        match ours["properties"].get(name) {
            Some(known) => found.extend(unknown_fields(schema, known, &path)),
            None => found.push(path),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_release_is_read_from_the_tag_alone() {
        assert_eq!(release_of("registry:5000/eks/controller:v3.10.2-eksbuild.1@sha256:00"), Some([3, 10, 2]));
        for image in ["registry:5000/controller", "controller:latest", "controller@sha256:1.2.3"] {
            assert_eq!(release_of(image), None);
        }
    }

    #[test]
    fn only_the_fields_that_ours_lack_are_named() {
        for (kind, ours) in CRDS {
            let mut installed: Value = serde_saphyr::from_str(ours).unwrap();
            assert_eq!(installed["metadata"]["name"], kind.resource());
            assert_eq!(check_crd("name", &installed, ours), None);
            let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
            let Some(listener) = installed.pointer_mut(&format!("{spec}/listenerConfigurations/items/properties"))
            else {
                assert_ne!(kind, Kind::LoadBalancerConfiguration);
                continue;
            };
            listener["later"] = json!({"properties": {"inner": {}}});
            let text = check_crd("name", &installed, ours).unwrap().text;
            assert!(text.ends_with("ignores: spec.listenerConfigurations[].later"), "{text}");
        }
    }
}
