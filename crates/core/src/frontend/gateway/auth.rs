//! How a ListenerRuleConfiguration checks who sent a request.

use lbc_aws_types::{Auth, AuthSession, JwtClaim, Oidc};

use super::{GatewayContext, unenforceable};
use crate::api::gateway::{RuleActionType, SessionConfig};
use crate::assemble::{Fault, oidc_client};
use crate::cluster::ListenerRuleConfiguration;

pub(super) fn secret_name(config: &ListenerRuleConfiguration) -> Option<&str> {
    config.spec.actions.iter().find_map(|action| Some(action.authenticate_oidc_config.as_ref()?.secret.name.as_str()))
}

pub(super) fn read(config: &ListenerRuleConfiguration, context: &GatewayContext) -> Result<Option<Auth>, Fault> {
    // The CRD refuses these too, but a file has not been through the API server.
    let answers = [RuleActionType::Forward, RuleActionType::FixedResponse, RuleActionType::Redirect];
    let checks = config.spec.actions.iter().filter(|action| !answers.contains(&action.kind)).count();
    if checks > 1 {
        return Err(unenforceable("a rule takes one action that authenticates", "remove the others"));
    }
    for action in &config.spec.actions {
        if let Some(cognito) = &action.authenticate_cognito_config {
            return Ok(Some(Auth::Cognito {
                user_pool_arn: cognito.user_pool_arn.clone(),
                client_id: cognito.user_pool_client_id.clone(),
                domain: cognito.user_pool_domain.clone(),
                session: session(&cognito.session),
            }));
        }
        if let Some(oidc) = &action.authenticate_oidc_config {
            let (client_id, secret) = oidc_client(&config.meta.namespace, &oidc.secret.name, context.facts)?;
            return Ok(Some(Auth::Oidc(Oidc {
                issuer: oidc.issuer.clone(),
                authorization_endpoint: oidc.authorization_endpoint.clone(),
                token_endpoint: oidc.token_endpoint.clone(),
                user_info_endpoint: oidc.user_info_endpoint.clone(),
                client_id,
                client_secret: Some(secret),
                session: session(&oidc.session),
            })));
        }
        if let Some(jwt) = &action.jwt_validation_config {
            let claims = jwt.additional_claims.iter().cloned();
            let claims =
                claims.map(|claim| JwtClaim { name: claim.name, format: claim.format, values: claim.values }).collect();
            return Ok(Some(Auth::Jwt {
                jwks_endpoint: jwt.jwks_endpoint.clone(),
                issuer: jwt.issuer.clone(),
                claims,
            }));
        }
    }
    if checks > 0 {
        return Err(unenforceable("the action that authenticates has no settings", "add those of its type"));
    }
    Ok(None)
}

fn session(stated: &SessionConfig) -> AuthSession {
    let stated = stated.clone();
    let usual = AuthSession::default();
    AuthSession {
        on_unauthenticated: stated.on_unauthenticated_request.unwrap_or(usual.on_unauthenticated),
        scope: stated.scope.unwrap_or(usual.scope),
        cookie: stated.session_cookie_name.unwrap_or(usual.cookie),
        timeout_seconds: stated.session_timeout.unwrap_or(usual.timeout_seconds),
        extra_params: stated.authentication_request_extra_params.unwrap_or_default(),
    }
}
