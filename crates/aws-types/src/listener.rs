use super::{Action, Actions, AlpnPolicy, Condition, Protocol, TransformKind};

/// `G` names a target group: by ARN, unless the group has yet to be created.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ListenerSpec<G = String> {
    pub port: u16,
    pub protocol: Protocol,
    pub default_actions: Actions<G>,
    pub default_certificate: Option<String>,
    pub ssl_policy: Option<String>,
    /// `None` is not sent, which leaves the live value alone.
    pub alpn: Option<AlpnPolicy>,
    /// `None` is not sent, which leaves the live value alone.
    pub mutual_tls: Option<MutualTls>,
}

impl<G> ListenerSpec<G> {
    /// One without any TLS settings.
    pub fn answering_404(port: u16, protocol: Protocol) -> Self {
        let default_actions = Action::plain_text(404, None).into();
        Self {
            port,
            protocol,
            default_actions,
            default_certificate: None,
            ssl_policy: None,
            alpn: None,
            mutual_tls: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MutualTls {
    Off,
    Passthrough,
    Verify {
        trust_store_arn: String,
        ignore_expiry: bool,
        advertise_ca_names: bool,
        /// Of an NLB. If there are any, a client's certificate must match one.
        identity_filters: Vec<IdentityFilter>,
    },
    /// A mode that this version cannot read. Only ever read from AWS, and never sent.
    Unknown(String),
}

/// In AWS's own words, since it is only ever copied from one listener to another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IdentityFilter {
    pub field: String,
    pub action: String,
    pub match_type: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    pub arn: String,
    pub spec: ListenerSpec,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RuleSpec<G = String> {
    pub conditions: Vec<Condition>,
    pub transforms: Vec<Transform>,
    pub actions: Actions<G>,
}

/// A rule with a priority; a listener's default rule is never one of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub arn: String,
    pub priority: u32,
    pub spec: RuleSpec,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transform {
    pub kind: TransformKind,
    pub rewrites: Vec<Rewrite>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rewrite {
    pub regex: String,
    pub replace: String,
}
