use std::collections::BTreeMap;

use lbc_aws_types::{ClaimFormat, Unauthenticated};
use serde_json::{Value, json};

use super::LocalReference;
#[cfg(test)]
use crate::api::declare::kind;
use crate::api::declare::{keywords, record};
use crate::api::schema;

#[cfg(test)]
kind! {
    /// ALB actions and conditions for the route rules that name this object in an ExtensionRef filter.
    pub struct ListenerRuleConfiguration
    in "gateway.k8s.aws" / "v1" / "listenerruleconfigurations", NamespaceResourceScope {
        spec: ListenerRuleConfigurationSpec,
        status: ListenerRuleConfigurationStatus,
    }
}

const CONTENT_TYPES: [&str; 5] = ["text/plain", "text/css", "text/html", "application/javascript", "application/json"];

/// The rules that tie each configuration field to the value of `tag` that it belongs to.
fn given_exactly_with(tag: &str, fields: &[(&str, &str)]) -> Value {
    let rule = |(field, value): &(&str, &str)| {
        json!({
            "rule": format!("has(self.{field}) == (self.{tag} == '{value}')"),
            "message": format!("give {field} with {tag} {value}, and with no other {tag}"),
        })
    };
    fields.iter().map(rule).collect()
}

record! {
    /// What is added to the listener rules.
    #[derive(Default)]
    pub struct ListenerRuleConfigurationSpec {
        /// At most one action that authenticates, and at most one that forwards, redirects or responds.
        #[schemars(length(min = 1, max = 2), extend("x-kubernetes-validations" = [{
            "rule": "size(self) < 2 || self.exists_one(a, a.type in ['forward', 'redirect', 'fixed-response'])",
            "message": "of two actions, one must authenticate and the other must forward, redirect or respond",
        }]))]
        actions?: Vec<RuleAction>,
        /// Conditions beside the route's own matches.
        #[schemars(length(min = 1))]
        conditions?: Vec<RuleCondition>,
        /// Tags for the listener rules.
        tags?: Option<BTreeMap<String, String>>,
    }

    #[schemars(extend("x-kubernetes-validations" = given_exactly_with("field", &[("sourceIPConfig", "source-ip")])))]
    pub struct RuleCondition {
        /// The type of condition.
        field: RuleConditionField,
        #[serde(rename = "sourceIPConfig")]
        source_ip_config?: Option<SourceIpConfig>,
        /// The positions, from 0, of the route rule's matches that get the condition. All if absent.
        match_indexes?: Option<Vec<i64>>,
    }

    pub struct SourceIpConfig {
        /// Address ranges, one of which must hold the client.
        #[schemars(length(min = 1))]
        values: Vec<String>,
    }

    #[schemars(extend("x-kubernetes-validations" = given_exactly_with("type", &[
        ("forwardConfig", "forward"),
        ("redirectConfig", "redirect"),
        ("fixedResponseConfig", "fixed-response"),
        ("authenticateCognitoConfig", "authenticate-cognito"),
        ("authenticateOIDCConfig", "authenticate-oidc"),
        ("jwtValidationConfig", "jwt-validation"),
    ])))]
    pub struct RuleAction {
        /// The type of action.
        #[serde(rename = "type")]
        kind: RuleActionType,
        forward_config?: Option<ForwardConfig>,
        redirect_config?: Option<RedirectConfig>,
        fixed_response_config?: Option<FixedResponseConfig>,
        authenticate_cognito_config?: Option<CognitoConfig>,
        #[serde(rename = "authenticateOIDCConfig")]
        authenticate_oidc_config?: Option<OidcConfig>,
        jwt_validation_config?: Option<JwtValidationConfig>,
    }

    /// Options for forwarding to the route's backends.
    #[derive(Default)]
    pub struct ForwardConfig {
        #[schemars(extend("default" = {}))]
        target_group_stickiness_config?: Option<StickinessConfig>,
    }

    /// Keeps a client with one of the weighted backends.
    #[derive(Default)]
    pub struct StickinessConfig {
        /// How many seconds a client stays with its backend.
        #[schemars(range(min = 1, max = 604800), extend("default" = 3600))]
        duration_seconds?: Option<i32>,
        #[schemars(extend("default" = false))]
        enabled?: Option<bool>,
    }

    /// Options for the route's RequestRedirect filter.
    pub struct RedirectConfig {
        /// The new query string, without the question mark.
        #[schemars(extend("default" = "#{query}"))]
        query?: Option<String>,
    }

    /// A response that the load balancer sends by itself.
    pub struct FixedResponseConfig {
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "self / 100 in [2, 4, 5]",
            "message": "write a 2xx, 4xx or 5xx status",
        }]))]
        status_code: i32,
        #[schemars(extend("enum" = CONTENT_TYPES, "default" = "text/plain"))]
        content_type?: Option<String>,
        message_body?: Option<String>,
    }

    /// Sign-in through a Cognito user pool.
    pub struct CognitoConfig {
        user_pool_arn: String,
        user_pool_client_id: String,
        /// The pool's domain prefix, or its own full domain.
        user_pool_domain: String,
        #[serde(flatten)]
        session: SessionConfig,
    }

    /// Sign-in through an OpenID Connect provider.
    pub struct OidcConfig {
        authorization_endpoint: String,
        /// A Secret with the keys clientID and clientSecret.
        secret: LocalReference,
        issuer: String,
        token_endpoint: String,
        user_info_endpoint: String,
        /// When the rule is changed, keep the client secret that AWS already has.
        use_existing_client_secret?: Option<bool>,
        #[serde(flatten)]
        session: SessionConfig,
    }

    #[derive(Default)]
    pub struct SessionConfig {
        /// The claims to ask the provider for.
        #[schemars(extend("default" = "openid"))]
        scope?: Option<String>,
        /// Query parameters added to the request to the provider.
        #[schemars(extend("maxProperties" = 10))]
        authentication_request_extra_params?: Option<BTreeMap<String, String>>,
        /// What a request without a session gets.
        #[schemars(schema_with = "schema::words::<Unauthenticated>", extend("default" = "authenticate"))]
        on_unauthenticated_request?: Option<Unauthenticated>,
        #[schemars(extend("default" = "AWSELBAuthSessionCookie"))]
        session_cookie_name?: Option<String>,
        /// The session's lifetime in seconds.
        #[schemars(range(min = 1, max = 604800), extend("default" = 604800))]
        session_timeout?: Option<i64>,
    }

    /// Lets through only requests with a valid JSON Web Token.
    pub struct JwtValidationConfig {
        /// Who must have issued the token.
        #[schemars(length(max = 256))]
        issuer: String,
        /// URL of the issuer's public keys.
        #[schemars(length(max = 256))]
        jwks_endpoint: String,
        /// Further claims that the token must have.
        additional_claims?: Vec<JwtClaim>,
    }

    pub struct JwtClaim {
        #[schemars(schema_with = "schema::words::<ClaimFormat>")]
        format: ClaimFormat,
        #[schemars(length(min = 1))]
        name: String,
        #[schemars(length(min = 1, max = 10), inner(length(max = 256)))]
        values: Vec<String>,
    }

    /// Whether the configuration can be used.
    #[derive(Default)]
    pub struct ListenerRuleConfigurationStatus {
        /// The generation that was last checked.
        observed_generation?: Option<i64>,
        accepted?: Option<bool>,
        /// Why the configuration cannot be used.
        message?: Option<String>,
    }
}

keywords! {
    pub enum RuleConditionField {
        SourceIp = "source-ip",
    }

    pub enum RuleActionType {
        Forward = "forward",
        FixedResponse = "fixed-response",
        Redirect = "redirect",
        AuthenticateCognito = "authenticate-cognito",
        AuthenticateOidc = "authenticate-oidc",
        JwtValidation = "jwt-validation",
    }
}
