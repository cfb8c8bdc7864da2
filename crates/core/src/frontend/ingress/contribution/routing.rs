//! The ports, certificates, rules and target groups that an Ingress asks for. None has a rank: the order of the
//! members decides.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Actions, Protocol, ProtocolVersion};

use super::{field, stated_at};
use crate::annotations::alb;
use crate::api::port_text;
use crate::assemble::contribution::{
    CertificateRequest, DefaultRequest, PortRequest, PortUse, Response, RuleRequest, ServiceTargets, Statement,
    TargetGroupRequest,
};
use crate::assemble::{names, tags};
use crate::cluster::Meta;
use crate::diagnostic::Field;
use crate::frontend::ingress::parse::{ForwardTarget, IngressTargetGroup, ParsedIngress, ParsedPath, ParsedResponse};
use crate::model::{StackId, TargetGroupRef};
use crate::settings::Settings;

pub(super) fn ports(member: &ParsedIngress) -> Option<BTreeMap<u16, PortRequest>> {
    let request = |(&number, &protocol): (&u16, &Protocol)| {
        let key = format!("{}{protocol}-{number}", alb::LISTENER_ATTRIBUTES.name());
        let attributes =
            Statement::in_field(member.listeners.attributes.get(&number).cloned(), field(member.ingress, &key));
        (number, PortRequest { attributes, ..PortRequest::new(protocol, PortUse::Serves) })
    };
    Some(member.listeners.ports.as_ref()?.iter().map(request).collect())
}

pub(super) fn certificates(member: &ParsedIngress) -> Vec<CertificateRequest> {
    let listeners = &member.listeners;
    let request = |arn: &String| CertificateRequest {
        rank: 0,
        port: None,
        arn: arn.clone(),
        yields: listeners.discovered.contains(arn),
    };
    listeners.certificates.iter().map(request).collect()
}

pub(super) fn rules(member: &ParsedIngress, settings: &Settings) -> Vec<RuleRequest> {
    let tags = tags::with_defaults(member.balancer.tags.clone(), settings);
    let request = |route: &ParsedPath| {
        Some(RuleRequest {
            rank: 0,
            port: None,
            field: route.field.clone(),
            conditions: route.conditions.clone(),
            transforms: route.transforms.clone(),
            response: response(&member.ingress.meta, &route.reply)?,
            tags: tags.clone(),
        })
    };
    member.routes.rules.iter().filter_map(request).collect()
}

pub(super) fn default(member: &ParsedIngress) -> Option<DefaultRequest> {
    let backend = member.ingress.spec.default_backend.as_ref()?;
    Some(DefaultRequest {
        port: None,
        field: Field::Path("spec.defaultBackend".into()),
        service: backend.service.as_ref().map(|service| service.name.to_string()),
        response: member.routes.default.as_ref().and_then(|reply| response(&member.ingress.meta, reply)),
    })
}

fn response(ingress: &Meta, reply: &ParsedResponse) -> Option<Response> {
    let auth = reply.login.as_ref().map(|login| Box::new(login.auth.clone()));
    let actions = Actions { auth, answer: reply.answer.clone() }.rename_target_groups(|target| {
        Some(match target {
            ForwardTarget::Service { name, port } => TargetGroupRef::Own(resource(ingress, name, port)),
            // A name is left only in a member that is held, whose rules are not built.
            ForwardTarget::GroupArn(arn) | ForwardTarget::GroupName(arn) => TargetGroupRef::Arn(arn.clone()),
        })
    })?;
    Some(Response { actions, login_field: reply.login_field.clone() })
}

/// Upstream's value of a target group's resource tag.
fn resource(ingress: &Meta, service: &str, port: &IntOrString) -> String {
    format!("{}/{}-{service}:{}", ingress.namespace, ingress.name, port_text(port))
}

pub(super) fn target_groups<'a>(
    member: ParsedIngress<'a>,
    id: &StackId,
    settings: &Settings,
) -> BTreeMap<String, TargetGroupRequest<'a>> {
    let ingress = member.ingress;
    let request = |IngressTargetGroup {
                       backend,
                       port,
                       field,
                       mut spec,
                       attributes,
                       tags,
                       node_labels,
                       multi_cluster,
                       probe,
                   }: IngressTargetGroup<'a>| {
        let service = &backend.service.meta;
        let resource = resource(&ingress.meta, &service.name, &port);
        spec.name = names::ingress_target_group(&settings.cluster_name, id, &ingress.meta, service, &port, &spec);
        let needs_https = spec.protocol_version.is_some_and(|version| version != ProtocolVersion::Http1);
        let https_only = needs_https.then(|| stated_at(ingress, alb::BACKEND_PROTOCOL_VERSION));
        let node_labels = Some(node_labels).filter(|labels| !labels.is_empty());
        let node_selector =
            node_labels.map(|labels| LabelSelector { match_labels: Some(labels), match_expressions: None });
        let targets = ServiceTargets { port, node_selector, multi_cluster, probe, ..ServiceTargets::new(backend) };
        (
            resource,
            TargetGroupRequest { field, attributes, https_only, ..TargetGroupRequest::new(spec, targets.into(), tags) },
        )
    };
    member.routes.target_groups.into_values().map(request).collect()
}
