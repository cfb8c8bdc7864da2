//! How a route checks who sent a request.

use std::collections::BTreeMap;

use lbc_aws_types::{Auth, AuthSession, ClaimFormat, JwtClaim, Oidc, Word};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::action::required;
use crate::annotations::alb::{self, AuthType};
use crate::annotations::{Json, Key, Reader, ValueError, read_word};
use crate::cluster::{Object, Service};
use crate::diagnostic::{Code, Field};

#[derive(Clone, Debug)]
pub struct Login {
    /// OIDC's client id and secret are missing until `secret_name` has been read.
    pub auth: Auth,
    pub secret_name: Option<String>,
    pub field: Field,
}

/// Where the route asks for a login, if it does. `reader` has its sole Service, if there is one, over the Ingress.
pub fn demand(reader: &Reader) -> Option<Field> {
    match reader.get(alb::AUTH_TYPE).or(AuthType::None) {
        AuthType::None => reader.base().raw(alb::JWT_VALIDATION).map(|_| alb::JWT_VALIDATION.field()),
        _ => Some(reader.field(alb::AUTH_TYPE, "")),
    }
}

/// A rule with several targets has one login, which only the Ingress can state.
pub fn check_weighted(reader: &Reader, services: &[&Service]) {
    let asks =
        |service: &&&Service| alb::AUTH_TYPE.peek(&service.meta.annotations).or(AuthType::None) != AuthType::None;
    for service in services.iter().filter(asks).filter(|_| demand(reader).is_none()) {
        let field = Field::AnnotationOf(Box::new(service.object_ref()), alb::AUTH_TYPE.name().into());
        let message = "a rule with several targets takes its login from the Ingress alone, so everybody would get in";
        reader.report_at(Code::Unenforceable, field, message, "state the login on the Ingress");
    }
}

pub fn read(reader: &Reader) -> Option<Login> {
    let field = demand(reader)?;
    let has_jwt = reader.base().raw(alb::JWT_VALIDATION).is_some();
    match (reader.get(alb::AUTH_TYPE).or(AuthType::None), has_jwt) {
        (AuthType::None, _) => Some(Login { auth: jwt(&reader.base())?, secret_name: None, field }),
        (_, true) => {
            let message = "a rule cannot have both jwt-validation and auth-type";
            reader.report_at(Code::InvalidValue, field, message, "remove one of them");
            None
        }
        (AuthType::Cognito, false) => {
            let Cognito { user_pool_arn, client_id, domain, extra_params } = provider(reader, alb::AUTH_IDP_COGNITO)?;
            let auth = Auth::Cognito { user_pool_arn, client_id, domain, session: session(reader, extra_params) };
            Some(Login { auth, secret_name: None, field })
        }
        (AuthType::Oidc, false) => {
            let provider: OidcProvider = provider(reader, alb::AUTH_IDP_OIDC)?;
            let auth = Auth::Oidc(Oidc {
                issuer: provider.issuer,
                authorization_endpoint: provider.authorization_endpoint,
                token_endpoint: provider.token_endpoint,
                user_info_endpoint: provider.user_info_endpoint,
                client_id: String::new(),
                client_secret: None,
                session: session(reader, provider.authentication_request_extra_params),
            });
            Some(Login { auth, secret_name: Some(provider.secret_name), field: reader.field(alb::AUTH_IDP_OIDC, "") })
        }
    }
}

/// The annotation that holds the settings of this kind of login.
pub fn settings_field(auth: &Auth, reader: &Reader) -> Field {
    match auth {
        Auth::Cognito { .. } => reader.field(alb::AUTH_IDP_COGNITO, ""),
        Auth::Oidc(_) => reader.field(alb::AUTH_IDP_OIDC, ""),
        Auth::Jwt { .. } => alb::JWT_VALIDATION.field(),
    }
}

#[derive(Deserialize)]
struct Cognito {
    #[serde(rename = "userPoolARN")]
    user_pool_arn: String,
    #[serde(rename = "userPoolClientID")]
    client_id: String,
    #[serde(rename = "userPoolDomain")]
    domain: String,
    #[serde(default, rename = "authenticationRequestExtraParams")]
    extra_params: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OidcProvider {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    user_info_endpoint: String,
    secret_name: String,
    #[serde(default)]
    authentication_request_extra_params: BTreeMap<String, String>,
}

fn provider<T: DeserializeOwned>(reader: &Reader, key: Key<Json>) -> Option<T> {
    let provider = reader.json(key, "");
    if provider.is_absent() {
        let message = format!("this type needs the annotation {}", key.short_name());
        reader.report(Code::InvalidValue, alb::AUTH_TYPE, message, "add it, or set the type to none");
    }
    provider.ok()
}

fn session(reader: &Reader, extra_params: BTreeMap<String, String>) -> AuthSession {
    let default = AuthSession::default();
    AuthSession {
        on_unauthenticated: reader.get(alb::AUTH_ON_UNAUTHENTICATED_REQUEST).or(default.on_unauthenticated),
        scope: reader.get(alb::AUTH_SCOPE).or(default.scope),
        cookie: reader.get(alb::AUTH_SESSION_COOKIE).or(default.cookie),
        timeout_seconds: reader.get(alb::AUTH_SESSION_TIMEOUT).or(default.timeout_seconds),
        extra_params,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Jwt {
    jwks_endpoint: String,
    issuer: String,
    #[serde(default)]
    additional_claims: Vec<ClaimEntry>,
}

#[derive(Deserialize)]
struct ClaimEntry {
    format: String,
    name: String,
    values: Vec<String>,
}

fn jwt(reader: &Reader) -> Option<Auth> {
    let filled = |text: String, name| required(Some(text).filter(|text| !text.is_empty()), "the value", name);
    let claim = |ClaimEntry { format, name, values }| {
        let values = required(Some(values).filter(|values| !values.is_empty()), "a claim", "values")?;
        Ok(JwtClaim { name: filled(name, "name for a claim")?, format: read_word(&format, ClaimFormat::ALL)?, values })
    };
    let convert = |Jwt { jwks_endpoint, issuer, additional_claims }| {
        let claims = additional_claims.into_iter().map(claim).collect::<Result<_, ValueError>>()?;
        Ok(Auth::Jwt {
            jwks_endpoint: filled(jwks_endpoint, "jwksEndpoint")?,
            issuer: filled(issuer, "issuer")?,
            claims,
        })
    };
    reader.refine(alb::JWT_VALIDATION, "", reader.exact_json(alb::JWT_VALIDATION), convert).ok()
}
