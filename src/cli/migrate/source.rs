//! The Ingresses' stacks, built without AWS and so that every name stays as it was written.

use std::collections::BTreeMap;
use std::path::PathBuf;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws::Secret;
use lbc_core::annotations::{alb, quote};
use lbc_core::assemble::offline::Offline;
use lbc_core::cluster::{Cluster, Object};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::facts::{Fact, Facts, Live, Question};
use lbc_core::frontend::ingress;
use lbc_core::model::{Membership, Stack};
use lbc_core::settings::Settings;
use serde_json::{Value, json};

use super::migration::Note;
use crate::cli::manifests;

/// Starts the id of a subnet that no manifest named.
pub const DISCOVERED: &str = "(discovered)";

/// What the files hold. Unlike `lint`, this goes on only if all of it can be read.
pub fn read(paths: &[PathBuf], namespace: &str, settings: &Settings) -> Result<(Cluster, Vec<Note>), String> {
    let input = manifests::read(paths);
    let mut errors: Vec<String> = input.unreadable.iter().map(ToString::to_string).collect();
    let mut cluster = Cluster::default();
    let mut ingresses = BTreeMap::new();
    let mut seen = BTreeMap::new();
    for manifest in &input.manifests {
        let needed = |kind: &Kind| {
            use Kind::*;
            matches!(
                kind,
                Ingress | IngressClass | IngressClassParams | AutoModeIngressClassParams | Service | Namespace
            )
        };
        let Some(kind) = manifest.kind().filter(needed) else { continue };
        let object = manifest.object(kind, namespace);
        let mut fail = |cause: String| errors.push(format!("{}: {object}: {cause}", manifest.file.name));
        let (value, faults) = manifest.to_value(&object);
        let Some(value) = value else {
            faults.iter().for_each(|fault| fail(fault.to_string()));
            continue;
        };
        if seen.insert(object.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
            fail("it is defined twice, and differently; give only the version that is deployed".into());
        }
        match cluster.insert(value.clone()) {
            Err(error) => fail(error.to_string()),
            Ok(_) if kind == Kind::Ingress => drop(ingresses.insert(object, value)),
            Ok(_) => {}
        }
    }
    if !errors.is_empty() {
        return Err(errors.join("\n"));
    }
    let notes = ingresses.into_iter().filter_map(|(object, value)| assume_class(&mut cluster, object, value, settings));
    let notes = notes.collect();
    Ok((cluster, notes))
}

/// A class is usually installed apart from its Ingresses.
fn assume_class(cluster: &mut Cluster, object: ObjectRef, mut manifest: Value, settings: &Settings) -> Option<Note> {
    let one = cluster.ingresses.get(&object.namespace, &object.name)?;
    let is_known = match &one.spec.ingress_class_name {
        _ if one.meta.annotations.contains_key(alb::INGRESS_CLASS.name()) => true,
        Some(name) => cluster.ingress_classes.named(name).is_some(),
        None => cluster.ingress_classes.iter().any(|class| class.is_default()),
    };
    if is_known || !ingress::looks_meant_for_us(one, settings) {
        return None;
    }
    let class = if settings.ingress_class.is_empty() { "alb" } else { &settings.ingress_class };
    manifest["metadata"]["annotations"][alb::INGRESS_CLASS.name()] = class.into();
    cluster.insert(manifest).ok()?;
    Some(Note::on(&object, "its IngressClass is not in the input; add it if it has IngressClassParams"))
}

/// Makes up the backend Services that are absent, whose routes would otherwise be frozen as answers of 503.
pub fn assume_services(cluster: &mut Cluster, memberships: &[Membership]) -> Vec<Note> {
    let (mut notes, mut absent) = (Vec::new(), BTreeMap::<_, Vec<Value>>::new());
    for object in memberships.iter().flat_map(|membership| &membership.members).map(|member| &member.object) {
        let Some(one) = cluster.ingresses.get(&object.namespace, &object.name) else { continue };
        for (name, port) in ingress::service_ports(one) {
            if cluster.services.get(&object.namespace, &name).is_some() {
                continue;
            }
            let text =
                format!("Service {} is not in the input, so its annotations and port names are unknown", quote(&name));
            notes.push(Note::on(&one.object_ref(), text));
            let ports = absent.entry((object.namespace.clone(), name)).or_default();
            if let IntOrString::Int(number @ 1..=65535) = port {
                ports.push(json!({"port": number}));
            }
        }
    }
    for ((namespace, name), ports) in absent {
        let spec = json!({"type": "NodePort", "selector": {"app": name}, "ports": ports});
        let metadata = json!({"namespace": namespace, "name": name});
        // One that cannot be made up stays absent, and has its note.
        let _ = cluster.insert(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}));
    }
    notes
}

/// In the stack, a security group, trust store, web ACL or target group goes by its name, and an OIDC client by the
/// name of its Secret.
pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings) -> Stack {
    let mut account = Offline::lenient();
    account.subnets.iter_mut().for_each(|subnet| subnet.id.insert_str(0, DISCOVERED));
    let answer = |question: &Question| match question {
        Question::SecurityGroup(name)
        | Question::TrustStore(name)
        | Question::WebAcl(name)
        | Question::TargetGroup(name) => Ok(Fact::Ids(vec![name.clone()])),
        Question::Secret { name, .. } => {
            Ok(Fact::Secret(Some(["clientID", "clientSecret"].map(|key| (key.into(), Secret::new(name))).into())))
        }
        other => account.answer(other),
    };
    let mut facts = Facts::new(Offline::VPC_ID, Live::default());
    facts.offline = true;
    facts.settle(answer, |facts| ingress::build(membership, cluster, settings, facts))
}
