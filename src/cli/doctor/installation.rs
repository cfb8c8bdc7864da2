//! The controller's Deployment, its CRDs and its classes.

use lbc_core::binding::some_of;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::Kind;
use lbc_core::frontend::ingress::{AUTO_MODE_CONTROLLER, CONTROLLER};
use lbc_core::settings::{Gate, Settings};

use crate::cli::connect::{CommandSession, Installation, each, text};
use crate::cli::inspect::Finding;
use crate::runtime;

pub fn controllers(session: &CommandSession, cluster: &Cluster) -> Vec<Finding> {
    let settings = &session.settings;
    let mut findings = match &session.installations {
        Err(error) => vec![Finding::note(format!("Deployments cannot be read: {error}"))],
        Ok(found) if found.is_empty() => vec![Finding::note("no controller is installed in this cluster")],
        Ok(found) => {
            let running = found.iter().filter(|one| one.replicas() > 0);
            let rivals = running.skip(1).map(|other| rival(other, settings));
            found.first().map(health).into_iter().chain(rivals).collect()
        }
    };
    findings.extend(settings.warnings().into_iter().map(Finding::doubtful));
    let on_auto_mode =
        cluster.nodes.iter().any(|node| node.meta.labels.get("eks.amazonaws.com/compute-type") == Some("auto"));
    if on_auto_mode && settings.gates.on(Gate::AutoModeAPI) {
        let finding = Finding::broken(
            "the cluster has Auto Mode nodes, so AWS's own controller serves the Auto Mode classes too",
        );
        findings.push(edit(finding.fix("switch the AutoModeAPI gate off"), session.installation()));
    }
    findings
}

fn edit(finding: Finding, installation: Option<&Installation>) -> Finding {
    match installation {
        Some(Installation { namespace, name, .. }) => {
            finding.run(format!("kubectl edit deployment {name} -n {namespace}"))
        }
        None => finding,
    }
}

fn health(installation: &Installation) -> Finding {
    let Installation { namespace, name, image, manifest, .. } = installation;
    let ready = manifest["status"]["readyReplicas"].as_u64().unwrap_or(0);
    let wanted = installation.replicas();
    let text = format!("{installation} ({image}) has {ready} of {wanted} replicas ready");
    let describe = format!("kubectl describe deployment {name} -n {namespace}");
    match ready {
        0 if wanted == 0 => {
            Finding::broken(text).run(format!("kubectl scale deployment {name} -n {namespace} --replicas=2"))
        }
        0 => Finding::broken(text).run(describe),
        _ if ready < wanted => Finding::doubtful(text).run(describe),
        _ => Finding::good(text),
    }
}

/// Classes do not keep two controllers apart: each serves every binding that it sees.
fn rival(other: &Installation, settings: &Settings) -> Finding {
    let theirs = Settings::parse(&other.flags).ok().and_then(|settings| settings.watch_namespace);
    if theirs.is_some() && settings.watch_namespace.is_some() && theirs != settings.watch_namespace {
        return Finding::note(format!("{other} is a second controller, for another namespace"));
    }
    let text = format!("{other} is a second controller for the same objects; the two can undo each other's work");
    Finding::broken(text).run(format!("kubectl scale deployment {} -n {} --replicas=0", other.name, other.namespace))
}

pub async fn custom_resources(session: &CommandSession) -> Vec<Finding> {
    let kinds = [
        (Kind::TargetGroupBinding, None, "crds/"),
        (Kind::IngressClassParams, None, "crds/"),
        (Kind::GlobalAccelerator, Some(Gate::GlobalAcceleratorController), "crds/"),
        (Kind::TargetControlConfig, Some(Gate::ALBTargetControlAgent), "crds/"),
        (Kind::AutoModeTargetGroupBinding, Some(Gate::AutoModeAPI), "crds/auto-mode/"),
        (Kind::AutoModeIngressClassParams, Some(Gate::AutoModeAPI), "crds/auto-mode/"),
    ];
    let mut findings = Vec::new();
    for (kind, _, folder) in
        kinds.into_iter().filter(|(_, gate, _)| gate.is_none_or(|gate| session.settings.gates.on(gate)))
    {
        let (version, _, plural) = kind.api();
        let name = kind.resource();
        findings.push(match runtime::get_path(&session.kube, &format!("/apis/{version}")).await {
            Ok(found) if each(&found["resources"]).any(|one| text(&one["name"]) == plural) => {
                Finding::good(format!("{name} is served"))
            }
            Err(error) if !error.is_not_found() => {
                Finding::doubtful(format!("cannot tell whether {name} is served: {error}"))
            }
            _ if session.installation().is_none() => {
                Finding::note(format!("{name} is not installed; the chart brings it"))
            }
            _ => Finding::broken(format!("{name} is not installed"))
                .run(format!("kubectl create -f {folder}{name}.yaml")),
        });
    }
    findings
}

pub fn classes(session: &CommandSession, cluster: &Cluster) -> Vec<Finding> {
    let auto_mode = session.settings.gates.on(Gate::AutoModeAPI);
    let is_ours = |controller: &str| controller == CONTROLLER || (auto_mode && controller == AUTO_MODE_CONTROLLER);
    let mut findings = Vec::new();
    for class in cluster.ingress_classes.iter().filter(|class| is_ours(&class.spec.controller)) {
        let name = &class.meta.name;
        let exists = |params: &str| {
            cluster.class_params.named(params).is_some() || cluster.auto_mode_class_params.named(params).is_some()
        };
        findings.push(match class.spec.parameters.as_ref().filter(|params| !exists(&params.name)) {
            Some(params) => Finding::broken(format!(
                "IngressClass {name} refers to IngressClassParams {:?}, which do not exist",
                params.name
            ))
            .fix("create them, or remove spec.parameters")
            .run(format!("kubectl edit ingressclass {name}")),
            None => Finding::good(format!("IngressClass {name} is this controller's")),
        });
    }
    if findings.is_empty() {
        let text = format!("no IngressClass has the controller {CONTROLLER}");
        let manifest = format!(
            r#"{{"apiVersion":"networking.k8s.io/v1","kind":"IngressClass","metadata":{{"name":"alb"}},"spec":{{"controller":"{CONTROLLER}"}}}}"#
        );
        findings.push(match session.installation() {
            Some(_) => Finding::doubtful(text).run(format!("echo '{manifest}' | kubectl create -f -")),
            None => Finding::note(format!("{text}; the chart brings one")),
        });
    }
    let defaults: Vec<_> =
        cluster.ingress_classes.iter().filter(|class| class.is_default()).map(|class| &class.meta.name).collect();
    if let [_, .., last] = defaults[..] {
        let text = format!("several IngressClasses are the default: {}", some_of(&defaults));
        let command = format!("kubectl annotate ingressclass {last} ingressclass.kubernetes.io/is-default-class-");
        findings.push(Finding::doubtful(text).run(command));
    }
    findings
}
