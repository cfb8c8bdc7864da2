//! The `actions.<name>` annotations.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Action, FixedResponse, Forward, Redirect, RedirectStatus, Stickiness, Weighted, Word};
use serde::Deserialize;

use crate::annotations::{Reader, Reading, ValueError, alb, quote, read_word};
use crate::cluster::{Ingress, Object, ServiceBackend};

/// The port name by which a backend refers to an action.
pub const USE_ANNOTATION: &str = "use-annotation";

#[derive(Clone, Debug, PartialEq)]
pub enum ForwardTarget {
    Service { name: String, port: IntOrString },
    GroupArn(String),
    GroupName(String),
}

/// Whether a backend or an action of the Ingress names this Service.
pub fn uses_service(ingress: &Ingress, service: &str) -> bool {
    service_ports(ingress).any(|(name, _)| name == service)
}

/// The Services and ports that the Ingress's backends and actions name.
pub fn service_ports(ingress: &Ingress) -> impl Iterator<Item = (String, IntOrString)> {
    ingress.backends().filter_map(|backend| backend.service.as_ref()).flat_map(|backend| {
        if let Some(port) = stated_port(backend) {
            return vec![(backend.name.to_string(), port)];
        }
        let reader = Reader::new(ingress.object_ref(), &ingress.meta.annotations);
        let Some(Action::Forward(forward)) = read(&reader, &backend.name).ok() else { return Vec::new() };
        let services = forward.groups.into_iter().filter_map(|entry| match entry.group {
            ForwardTarget::Service { name, port } => Some((name, port)),
            _ => None,
        });
        services.collect()
    })
}

/// `None` if the backend refers to an action.
pub fn stated_port(backend: &ServiceBackend) -> Option<IntOrString> {
    match backend.port.name.as_deref() {
        Some(USE_ANNOTATION) => None,
        Some(name) if !name.is_empty() => Some(IntOrString::String(name.into())),
        _ => Some(IntOrString::Int(backend.port.number.unwrap_or(0).into())),
    }
}

pub fn read(reader: &Reader, name: &str) -> Reading<Action<ForwardTarget>> {
    reader.refine(alb::ACTIONS, name, reader.json(alb::ACTIONS, name), AlbActionJson::into_answer)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AlbActionJson {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "targetGroupARN")]
    target_group_arn: Option<String>,
    target_group_name: Option<String>,
    fixed_response_config: Option<AlbFixedResponseJson>,
    redirect_config: Option<AlbRedirectJson>,
    forward_config: Option<AlbForwardJson>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AlbFixedResponseJson {
    status_code: String,
    content_type: Option<String>,
    message_body: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AlbRedirectJson {
    status_code: String,
    protocol: Option<String>,
    host: Option<String>,
    port: Option<String>,
    path: Option<String>,
    query: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AlbForwardJson {
    target_groups: Vec<TargetEntry>,
    target_group_stickiness_config: Option<AlbStickinessJson>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TargetEntry {
    #[serde(rename = "targetGroupARN")]
    target_group_arn: Option<String>,
    target_group_name: Option<String>,
    service_name: Option<String>,
    service_port: Option<IntOrString>,
    weight: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AlbStickinessJson {
    enabled: bool,
    duration_seconds: Option<i32>,
}

/// The part of an entry that its `type` or `field` calls for.
pub fn required<T>(config: Option<T>, kind: &str, name: &str) -> Result<T, ValueError> {
    config.ok_or_else(|| ValueError::new(format!("{kind} has no {name}"), format!("add {name}")))
}

impl AlbActionJson {
    fn into_answer(self) -> Result<Action<ForwardTarget>, ValueError> {
        let shorthand =
            self.target_group_arn.map(ForwardTarget::GroupArn).or(self.target_group_name.map(ForwardTarget::GroupName));
        match (self.kind.trim().to_ascii_lowercase().as_str(), shorthand) {
            ("fixed-response", _) => {
                required(self.fixed_response_config, "the action", "fixedResponseConfig")?.into_answer()
            }
            ("redirect", _) => required(self.redirect_config, "the action", "redirectConfig")?.into_answer(),
            ("forward", None) => required(self.forward_config, "the action", "forwardConfig")?.into_answer(),
            ("forward", Some(target)) if self.forward_config.is_none() => Ok(Action::forward_to(target)),
            ("forward", Some(_)) => {
                Err(ValueError::new("the action has both a target group and a forwardConfig", "keep one of them"))
            }
            _ => Err(ValueError::new(
                format!("{} is not a type of action", quote(&self.kind)),
                "write forward, redirect or fixed-response",
            )),
        }
    }
}

impl AlbFixedResponseJson {
    fn into_answer(self) -> Result<Action<ForwardTarget>, ValueError> {
        let status = self.status_code.trim().to_owned();
        if status.len() != 3 || !matches!(status.parse(), Ok(200..300 | 400..600)) {
            let message = format!("AWS takes no fixed response with the statusCode {}", quote(&status));
            return Err(ValueError::new(message, r#"write a 2xx, 4xx or 5xx code, such as "503""#));
        }
        Ok(Action::Fixed(FixedResponse { status, content_type: self.content_type, body: self.message_body }))
    }
}

impl AlbRedirectJson {
    fn into_answer(self) -> Result<Action<ForwardTarget>, ValueError> {
        let same = Redirect::unchanged(read_word(&self.status_code, RedirectStatus::ALL)?);
        let protocol = self.protocol.filter(|protocol| *protocol != same.protocol);
        Ok(Action::Redirect(Box::new(Redirect {
            protocol: protocol.map_or(same.protocol, |protocol| protocol.trim().to_ascii_uppercase()),
            host: self.host.unwrap_or(same.host),
            port: self.port.unwrap_or(same.port),
            path: self.path.unwrap_or(same.path),
            query: self.query.unwrap_or(same.query),
            status: same.status,
        })))
    }
}

impl AlbForwardJson {
    fn into_answer(self) -> Result<Action<ForwardTarget>, ValueError> {
        let groups = self.target_groups.into_iter().map(TargetEntry::into_weighted).collect::<Result<Vec<_>, _>>()?;
        if groups.is_empty() {
            return Err(ValueError::new("forwardConfig has no targetGroups", "list at least one"));
        }
        if groups.len() > 1 && groups.iter().any(|entry| entry.weight.is_none()) {
            return Err(ValueError::new(
                "one of several target groups has no weight",
                "give each a weight from 0 to 999",
            ));
        }
        let sticky =
            |config: AlbStickinessJson| Stickiness { enabled: config.enabled, seconds: config.duration_seconds };
        Ok(Action::Forward(Forward { groups, stickiness: self.target_group_stickiness_config.map(sticky) }))
    }
}

impl TargetEntry {
    fn into_weighted(self) -> Result<Weighted<ForwardTarget>, ValueError> {
        if let Some(weight) = self.weight.filter(|weight| !(0..=999).contains(weight)) {
            return Err(ValueError::new(
                format!("the weight {weight} is out of range"),
                "write a weight from 0 to 999",
            ));
        }
        let existing =
            self.target_group_arn.map(ForwardTarget::GroupArn).or(self.target_group_name.map(ForwardTarget::GroupName));
        let group = match (existing, self.service_name) {
            (Some(target), None) => target,
            (None, Some(name)) => {
                let port = match required(self.service_port, &format!("the entry for {}", quote(&name)), "servicePort")?
                {
                    IntOrString::String(text) => text.parse().map_or(IntOrString::String(text), IntOrString::Int),
                    number => number,
                };
                ForwardTarget::Service { name, port }
            }
            _ => {
                let fix = "give it either serviceName and servicePort, or targetGroupARN, or targetGroupName";
                return Err(ValueError::new("an entry of targetGroups does not name exactly one target", fix));
            }
        };
        Ok(Weighted { group, weight: self.weight })
    }
}
