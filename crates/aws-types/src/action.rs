use std::collections::BTreeMap;
use std::fmt;

use super::{ClaimFormat, RedirectStatus, Unauthenticated};

/// What happens to a request: at most one check of who sent it, then exactly one answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Actions<G = String> {
    pub auth: Option<Box<Auth>>,
    pub answer: Action<G>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action<G = String> {
    Forward(Forward<G>),
    Redirect(Box<Redirect>),
    Fixed(FixedResponse),
    /// An action type that this version cannot read. Only ever read from AWS, and refused if sent.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Forward<G = String> {
    pub groups: Vec<Weighted<G>>,
    /// `None` is not sent, and not compared.
    pub stickiness: Option<Stickiness>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Weighted<G = String> {
    pub group: G,
    pub weight: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stickiness {
    pub enabled: bool,
    pub seconds: Option<i32>,
}

/// A part that does not change holds its placeholder, as AWS reports it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Redirect {
    pub protocol: String,
    pub host: String,
    pub port: String,
    pub path: String,
    pub query: String,
    pub status: RedirectStatus,
}

impl Redirect {
    /// A redirect that changes nothing yet.
    pub fn unchanged(status: RedirectStatus) -> Self {
        Self {
            protocol: "#{protocol}".into(),
            host: "#{host}".into(),
            port: "#{port}".into(),
            path: "/#{path}".into(),
            query: "#{query}".into(),
            status,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FixedResponse {
    pub status: String,
    pub content_type: Option<String>,
    pub body: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Auth {
    Cognito { user_pool_arn: String, client_id: String, domain: String, session: AuthSession },
    Oidc(Oidc),
    Jwt { jwks_endpoint: String, issuer: String, claims: Vec<JwtClaim> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Oidc {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub user_info_endpoint: String,
    pub client_id: String,
    /// AWS never returns it. Sending `None` keeps the one that AWS has.
    pub client_secret: Option<Secret>,
    pub session: AuthSession,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AuthSession {
    pub on_unauthenticated: Unauthenticated,
    pub scope: String,
    pub cookie: String,
    pub timeout_seconds: i64,
    pub extra_params: BTreeMap<String, String>,
}

impl Default for AuthSession {
    fn default() -> Self {
        Self {
            on_unauthenticated: Unauthenticated::Authenticate,
            scope: "openid".into(),
            cookie: "AWSELBAuthSessionCookie".into(),
            timeout_seconds: 604_800,
            extra_params: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JwtClaim {
    pub name: String,
    pub format: ClaimFormat,
    pub values: Vec<String>,
}

/// Text that cannot be printed by accident.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(secret)")
    }
}

impl<G> From<Action<G>> for Actions<G> {
    fn from(answer: Action<G>) -> Self {
        Self { auth: None, answer }
    }
}

impl<G> Action<G> {
    pub fn forward_to(group: G) -> Self {
        Self::Forward(Forward { groups: vec![Weighted { group, weight: None }], stickiness: None })
    }

    pub fn plain_text(status: u16, body: Option<&str>) -> Self {
        let content_type = Some("text/plain".into());
        let body = body.map(Into::into);
        Self::Fixed(FixedResponse { status: status.to_string(), content_type, body })
    }
}

impl<G> Actions<G> {
    /// Every target group named, whatever its weight.
    pub fn target_groups(&self) -> impl Iterator<Item = &G> {
        self.weighted().iter().map(|entry| &entry.group)
    }

    /// The target groups that get a share of the requests.
    pub fn serving_target_groups(&self) -> impl Iterator<Item = &G> {
        self.weighted().iter().filter(|entry| entry.weight != Some(0)).map(|entry| &entry.group)
    }

    pub fn weighted(&self) -> &[Weighted<G>] {
        match &self.answer {
            Action::Forward(forward) => &forward.groups,
            _ => &[],
        }
    }

    pub fn client_secret(&self) -> Option<&Secret> {
        match self.auth.as_deref() {
            Some(Auth::Oidc(oidc)) => oidc.client_secret.as_ref(),
            _ => None,
        }
    }

    /// The same actions with their target groups named another way; `None` if one has no such name.
    pub fn rename_target_groups<H>(&self, mut rename: impl FnMut(&G) -> Option<H>) -> Option<Actions<H>> {
        let answer = match &self.answer {
            Action::Forward(forward) => {
                let renamed =
                    |entry: &Weighted<G>| Some(Weighted { group: rename(&entry.group)?, weight: entry.weight });
                let groups = forward.groups.iter().map(renamed).collect::<Option<_>>()?;
                Action::Forward(Forward { groups, stickiness: forward.stickiness })
            }
            Action::Redirect(redirect) => Action::Redirect(redirect.clone()),
            Action::Fixed(fixed) => Action::Fixed(fixed.clone()),
            Action::Unknown(kind) => Action::Unknown(kind.clone()),
        };
        Some(Actions { auth: self.auth.clone(), answer })
    }
}
