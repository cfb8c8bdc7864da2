use super::sdk::{self, ActionTypeEnum as Type, builders::ActionBuilder};
use super::{spelled, word, word_or};
use crate::client::call::non_empty;
use crate::{
    Action, Actions, Auth, AuthSession, Error, FixedResponse, Forward, JwtClaim, Oidc, Operation, Redirect, Stickiness,
    Weighted,
};

/// Cognito and OIDC have the same session fields, in types that share no trait.
macro_rules! with_session {
    ($config:expr, $session:expr) => {
        $config
            .on_unauthenticated_request(spelled($session.on_unauthenticated))
            .scope($session.scope)
            .session_cookie_name($session.cookie)
            .session_timeout($session.timeout_seconds)
            .set_authentication_request_extra_params(non_empty($session.extra_params).map(FromIterator::from_iter))
            .build()
    };
}

macro_rules! session_of {
    ($config:expr) => {{
        let default = AuthSession::default();
        AuthSession {
            on_unauthenticated: word_or($config.on_unauthenticated_request, default.on_unauthenticated)?,
            scope: $config.scope.unwrap_or(default.scope),
            cookie: $config.session_cookie_name.unwrap_or(default.cookie),
            timeout_seconds: $config.session_timeout.unwrap_or(default.timeout_seconds),
            extra_params: $config.authentication_request_extra_params.into_iter().flatten().collect(),
        }
    }};
}

pub(super) fn write(operation: Operation, actions: &Actions) -> Result<Vec<sdk::Action>, Error> {
    let Actions { auth, answer } = actions.clone();
    let answer = match answer {
        Action::Forward(forward) => action(Type::Forward).forward_config(write_forward(forward)),
        Action::Redirect(redirect) => action(Type::Redirect).redirect_config(write_redirect(*redirect)),
        Action::Fixed(FixedResponse { status, content_type, body }) => {
            let config = sdk::FixedResponseActionConfig::builder().status_code(status).set_content_type(content_type);
            action(Type::FixedResponse).fixed_response_config(config.set_message_body(body).build())
        }
        Action::Unknown(kind) => {
            return Err(Error::new(operation, "UnknownAction", format!("this version cannot write {kind:?}")));
        }
    };
    let actions = auth.map(|auth| write_auth(*auth)).into_iter().chain([answer]);
    Ok(actions.zip(1..).map(|(action, order)| action.order(order).build()).collect())
}

fn action(kind: Type) -> ActionBuilder {
    sdk::Action::builder().r#type(kind)
}

fn write_forward(forward: Forward) -> sdk::ForwardActionConfig {
    let tuple = |entry: Weighted| {
        sdk::TargetGroupTuple::builder().target_group_arn(entry.group).set_weight(entry.weight).build()
    };
    let stickiness = |Stickiness { enabled, seconds }| {
        sdk::TargetGroupStickinessConfig::builder().enabled(enabled).set_duration_seconds(seconds).build()
    };
    sdk::ForwardActionConfig::builder()
        .set_target_groups(non_empty(forward.groups.into_iter().map(tuple)))
        .set_target_group_stickiness_config(forward.stickiness.map(stickiness))
        .build()
}

fn write_redirect(redirect: Redirect) -> sdk::RedirectActionConfig {
    let Redirect { protocol, host, port, path, query, status } = redirect;
    let config = sdk::RedirectActionConfig::builder().status_code(spelled(status));
    config.protocol(protocol).host(host).port(port).path(path).query(query).build()
}

fn write_auth(auth: Auth) -> ActionBuilder {
    match auth {
        Auth::Cognito { user_pool_arn, client_id, domain, session } => {
            let config = sdk::AuthenticateCognitoActionConfig::builder().user_pool_arn(user_pool_arn);
            let config = config.user_pool_client_id(client_id).user_pool_domain(domain);
            action(Type::AuthenticateCognito).authenticate_cognito_config(with_session!(config, session))
        }
        Auth::Oidc(oidc) => {
            let config = (sdk::AuthenticateOidcActionConfig::builder().issuer(oidc.issuer))
                .authorization_endpoint(oidc.authorization_endpoint)
                .token_endpoint(oidc.token_endpoint)
                .user_info_endpoint(oidc.user_info_endpoint)
                .client_id(oidc.client_id)
                .set_use_existing_client_secret(oidc.client_secret.is_none().then_some(true))
                .set_client_secret(oidc.client_secret.map(|secret| secret.expose().into()));
            action(Type::AuthenticateOidc).authenticate_oidc_config(with_session!(config, oidc.session))
        }
        Auth::Jwt { jwks_endpoint, issuer, claims } => {
            let claim = |JwtClaim { name, format, values }| {
                let claim = sdk::JwtValidationActionAdditionalClaim::builder().name(name).format(spelled(format));
                claim.set_values(Some(values)).build()
            };
            let config = sdk::JwtValidationActionConfig::builder().jwks_endpoint(jwks_endpoint).issuer(issuer);
            let config = config.set_additional_claims(non_empty(claims.into_iter().map(claim)));
            action(Type::JwtValidation).jwt_validation_config(config.build())
        }
    }
}

/// One action that cannot be read makes the whole unknown, so that it is never written back without that action.
pub(super) fn read(mut actions: Vec<sdk::Action>) -> Actions {
    actions.sort_by_key(|action| action.order);
    let kinds: Vec<_> = actions.iter().filter_map(|action| action.r#type.clone()).collect();
    let unknown = || Action::Unknown(kinds.iter().map(Type::as_str).collect::<Vec<_>>().join(", ")).into();
    read_known(actions).unwrap_or_else(unknown)
}

fn read_known(mut actions: Vec<sdk::Action>) -> Option<Actions> {
    let answer = read_answer(actions.pop()?)?;
    let auth = match actions.pop() {
        Some(action) => Some(Box::new(read_auth(action)?)),
        None => None,
    };
    actions.is_empty().then_some(Actions { auth, answer })
}

fn read_answer(action: sdk::Action) -> Option<Action> {
    Some(match action.r#type? {
        Type::Forward => match action.forward_config.and_then(read_forward) {
            Some(forward) => Action::Forward(forward),
            None => Action::forward_to(action.target_group_arn?),
        },
        Type::Redirect => {
            let config = action.redirect_config?;
            let unchanged = Redirect::unchanged(word(config.status_code)?);
            Action::Redirect(Box::new(Redirect {
                protocol: config.protocol.unwrap_or(unchanged.protocol),
                host: config.host.unwrap_or(unchanged.host),
                port: config.port.unwrap_or(unchanged.port),
                path: config.path.unwrap_or(unchanged.path),
                query: config.query.unwrap_or(unchanged.query),
                status: unchanged.status,
            }))
        }
        Type::FixedResponse => {
            let config = action.fixed_response_config?;
            let content_type = config.content_type;
            let body = config.message_body;
            Action::Fixed(FixedResponse { status: config.status_code?, content_type, body })
        }
        _ => return None,
    })
}

fn read_forward(config: sdk::ForwardActionConfig) -> Option<Forward> {
    let weighted =
        |tuple: sdk::TargetGroupTuple| Some(Weighted { group: tuple.target_group_arn?, weight: tuple.weight });
    let stickiness = |config: sdk::TargetGroupStickinessConfig| Stickiness {
        enabled: config.enabled == Some(true),
        seconds: config.duration_seconds,
    };
    Some(Forward {
        groups: non_empty(config.target_groups?.into_iter().filter_map(weighted))?,
        stickiness: config.target_group_stickiness_config.map(stickiness),
    })
}

fn read_auth(action: sdk::Action) -> Option<Auth> {
    Some(match action.r#type? {
        Type::AuthenticateCognito => {
            let config = action.authenticate_cognito_config?;
            Auth::Cognito {
                user_pool_arn: config.user_pool_arn?,
                client_id: config.user_pool_client_id?,
                domain: config.user_pool_domain?,
                session: session_of!(config),
            }
        }
        Type::AuthenticateOidc => {
            let config = action.authenticate_oidc_config?;
            Auth::Oidc(Oidc {
                issuer: config.issuer?,
                authorization_endpoint: config.authorization_endpoint?,
                token_endpoint: config.token_endpoint?,
                user_info_endpoint: config.user_info_endpoint?,
                client_id: config.client_id?,
                client_secret: None,
                session: session_of!(config),
            })
        }
        Type::JwtValidation => {
            let config = action.jwt_validation_config?;
            let claim = |claim: sdk::JwtValidationActionAdditionalClaim| {
                Some(JwtClaim { name: claim.name?, format: word(claim.format)?, values: claim.values? })
            };
            let claims = config.additional_claims.into_iter().flatten().map(claim).collect::<Option<_>>()?;
            Auth::Jwt { jwks_endpoint: config.jwks_endpoint?, issuer: config.issuer?, claims }
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_with_an_unknown_check_is_never_written_back_without_it() {
        let forward = action(Type::Forward).target_group_arn("arn").order(2).build();
        let actions = read(vec![forward, action("authenticate-passkey".into()).order(1).build()]);
        assert_eq!(actions.answer, Action::Unknown("authenticate-passkey, forward".into()));
        assert!(write(Operation::ModifyRule, &actions).is_err());
    }
}
