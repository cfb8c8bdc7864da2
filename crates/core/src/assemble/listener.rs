use lbc_aws_types::{Action, Attributes, ListenerSpec, Protocol, Tags};

use crate::diagnostic::ObjectRef;
use crate::model::Listener;

/// A listener that answers 404, and has no rules, certificates or TLS settings yet.
pub fn bare_listener(port: u16, protocol: Protocol, owners: Vec<ObjectRef>, tags: Tags) -> Listener {
    Listener {
        resource: port.to_string(),
        owners,
        spec: ListenerSpec {
            port,
            protocol,
            default_actions: Action::plain_text(404, None).into(),
            default_certificate: None,
            ssl_policy: None,
            alpn: None,
            mutual_tls: None,
        },
        default_owner: None,
        certificates: Vec::new(),
        keeps_certificates: false,
        attributes: Attributes::new(),
        tags,
        rules: Vec::new(),
    }
}
