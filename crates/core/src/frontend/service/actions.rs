//! The `actions` annotation: one listener's traffic, shared with other backends by weight.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Action, Forward, Protocol, Stickiness, Weighted};
use serde::Deserialize;

use super::targets::ServiceTargetGroups;
use super::{ServiceInput, listeners};
use crate::annotations::{Reader, nlb, quote};
use crate::assemble::{Backend, Fault};
use crate::cluster::{Object, Service};
use crate::diagnostic::{Code, Field};
use crate::model::TargetGroupRef;
use crate::settings::Gate;

const MAX_WEIGHT: i32 = 999;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NlbActionJson {
    #[serde(rename = "type")]
    kind: String,
    forward_config: Option<NlbForwardJson>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NlbForwardJson {
    base_service_weight: Option<i32>,
    target_groups: Vec<ExtraBackend>,
    target_group_stickiness_config: Option<NlbStickinessJson>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExtraBackend {
    target_group_arn: Option<String>,
    service_name: Option<String>,
    service_port: Option<IntOrString>,
    decrypt: bool,
    weight: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NlbStickinessJson {
    enabled: bool,
}

/// Whether one of the Service's actions forwards to this other Service of its namespace.
pub fn uses_service(service: &Service, name: &str) -> bool {
    let reader = Reader::new(service.object_ref(), &service.meta.annotations);
    let configs = reader
        .suffixes(nlb::ACTIONS)
        .filter_map(|suffix| reader.json::<NlbActionJson>(nlb::ACTIONS, suffix).ok()?.forward_config);
    configs.flat_map(|config| config.target_groups).any(|extra| extra.service_name.as_deref() == Some(name))
}

/// `own` is the group of the Service's own port, unless that could not be built.
pub(super) fn answer<'a>(
    own: Option<TargetGroupRef>,
    protocol: Protocol,
    port: u16,
    input: &ServiceInput<'a>,
    groups: &mut ServiceTargetGroups<'a, '_>,
) -> Option<Action<TargetGroupRef>> {
    let suffix = listeners::suffix(protocol, port);
    let Some(action) = input.reader.json::<NlbActionJson>(nlb::ACTIONS, &suffix).ok() else {
        return own.map(Action::forward_to);
    };
    let field = nlb::ACTIONS.field_for(&suffix);
    let config = input.accept(field.clone(), action.checked(input))?;
    let extras = config.target_groups.iter().map(|extra| {
        Some(Weighted { group: extra.group(protocol, field.clone(), input, groups)?, weight: extra.weight })
    });
    let weighted: Vec<_> =
        [own.map(|group| Weighted { group, weight: config.base_service_weight })].into_iter().chain(extras).collect();
    let stickiness =
        config.target_group_stickiness_config.map(|one| Stickiness { enabled: one.enabled, seconds: None });
    Some(Action::Forward(Forward { groups: weighted.into_iter().collect::<Option<_>>()?, stickiness }))
}

impl NlbActionJson {
    fn checked(self, input: &ServiceInput) -> Result<NlbForwardJson, Fault> {
        if !self.kind.trim().eq_ignore_ascii_case("forward") {
            return Err(Fault::invalid(
                format!("an NLB has no action of type {}", quote(&self.kind)),
                r#"write "type": "forward""#,
            ));
        }
        let missing =
            || Fault::invalid("the action has no forwardConfig", "add one, with baseServiceWeight and targetGroups");
        let config = self.forward_config.ok_or_else(missing)?;
        let extras = &config.target_groups;
        let mut weights = extras.iter().filter_map(|extra| extra.weight).chain(config.base_service_weight);
        if let Some(weight) = weights.find(|weight| !(0..=MAX_WEIGHT).contains(weight)) {
            return Err(Fault::invalid(
                format!("the weight {weight} is out of range"),
                format!("write 0 to {MAX_WEIGHT}"),
            ));
        }
        if extras.len() > 1 && extras.iter().any(|extra| extra.weight.is_none()) {
            return Err(Fault::invalid("one of several targetGroups has no weight", "give each a weight"));
        }
        if !extras.is_empty() && !input.settings.gates.on(Gate::WeightedTargetGroups) {
            let message = "several target groups need the feature gate WeightedTargetGroups, which is off";
            return Err(Fault::invalid(message, "switch the gate on, or remove the annotation"));
        }
        Ok(config)
    }
}

impl ExtraBackend {
    fn group<'a>(
        &self,
        listener: Protocol,
        field: Field,
        input: &ServiceInput<'a>,
        groups: &mut ServiceTargetGroups<'a, '_>,
    ) -> Option<TargetGroupRef> {
        let backend = match (&self.target_group_arn, &self.service_name, &self.service_port) {
            (Some(arn), None, _) => return Some(TargetGroupRef::Arn(arn.clone())),
            (None, Some(name), Some(port)) => find(name, port, input),
            _ => Err(Fault::invalid(
                "an entry of targetGroups does not name exactly one backend",
                "give it either targetGroupARN, or serviceName and servicePort",
            )),
        };
        let protocol = if listener == Protocol::Tls && self.decrypt { Protocol::Tcp } else { listener };
        groups.add(input.accept(field.clone(), backend)?, Some(&input.service.meta), protocol, field)
    }
}

fn find<'a>(name: &str, port: &IntOrString, input: &ServiceInput<'a>) -> Result<Backend<'a>, Fault> {
    let namespace = &input.service.meta.namespace;
    let Some(service) = input.cluster.services.get(namespace, name) else {
        let message = format!("there is no Service {} in the namespace {namespace}", quote(name));
        return Err(Fault::new(Code::MissingObject, message, "create it, or take it out of the action"));
    };
    Backend::find(service, port)
}
