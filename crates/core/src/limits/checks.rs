//! The limits on each part of an ALB's rule.

use lbc_aws_types::{Action, Auth, Condition, Oidc, Patterns, Transform, TransformKind, Word};

use super::*;

pub fn check_patterns(patterns: &Patterns) -> Result<(), Excess> {
    CONDITION_VALUE.check_lengths(patterns.values.iter().chain(&patterns.regexes))
}

/// `conditions` are all those of one rule.
pub fn check_conditions(conditions: &[Condition]) -> Result<(), Excess> {
    check_all_but_the_count(conditions)?;
    VALUES_PER_RULE.check_count(value_count(conditions))
}

/// The same for a rule that may become several.
pub fn check_conditions_to_split(conditions: &[Condition]) -> Result<(), Excess> {
    check_all_but_the_count(conditions)?;
    split(conditions).map(drop)
}

fn check_all_but_the_count(conditions: &[Condition]) -> Result<(), Excess> {
    conditions.iter().try_for_each(check_condition)?;
    let methods = conditions.iter().filter(|condition| matches!(condition, Condition::Method(_)));
    METHOD_CONDITIONS.check_count(methods.count())?;
    let sources = conditions.iter().filter(|condition| matches!(condition, Condition::SourceIp(_)));
    SOURCE_CONDITIONS.check_count(sources.count())
}

pub fn value_count(conditions: &[Condition]) -> usize {
    let count = |condition: &Condition| match condition {
        Condition::Host(patterns) | Condition::Path(patterns) | Condition::Header { patterns, .. } => {
            patterns.values.len() + patterns.regexes.len()
        }
        Condition::Method(values) | Condition::SourceIp(values) => values.len(),
        Condition::Query(pairs) => pairs.len(),
        Condition::Unknown(_) => 0,
    };
    conditions.iter().map(count).sum()
}

fn check_condition(condition: &Condition) -> Result<(), Excess> {
    match condition {
        Condition::Host(patterns) | Condition::Path(patterns) => check_patterns(patterns),
        Condition::Header { name, patterns } => HEADER_NAME.check_length(name).and(check_patterns(patterns)),
        Condition::Method(methods) => METHOD.check_lengths(methods),
        Condition::Query(pairs) => {
            CONDITION_VALUE.check_lengths(pairs.iter().flat_map(|pair| pair.key.iter().chain([&pair.value])))
        }
        Condition::SourceIp(_) | Condition::Unknown(_) => Ok(()),
    }
}

/// `transforms` are all those of one rule.
pub fn check_transforms(transforms: &[Transform]) -> Result<(), Excess> {
    for kind in TransformKind::ALL {
        REWRITES_OF_A_KIND.check_count(transforms.iter().filter(|transform| transform.kind == *kind).count())?;
    }
    let rewrites = transforms.iter().flat_map(|transform| &transform.rewrites);
    REWRITE.check_lengths(rewrites.flat_map(|rewrite| [&rewrite.regex, &rewrite.replace]))
}

pub fn check_action<G>(action: &Action<G>) -> Result<(), Excess> {
    match action {
        Action::Forward(forward) => GROUPS_PER_ACTION.check_count(forward.groups.len()),
        Action::Redirect(redirect) => REDIRECT_PART.check_lengths([&redirect.host, &redirect.path, &redirect.query]),
        Action::Fixed(response) => RESPONSE_BODY.check_lengths(&response.body),
        Action::Unknown(_) => Ok(()),
    }
}

pub fn check_auth(auth: &Auth) -> Result<(), Excess> {
    match auth {
        Auth::Cognito { session, .. } | Auth::Oidc(Oidc { session, .. }) => {
            LOGIN_PARAMETERS.check_count(session.extra_params.len())
        }
        Auth::Jwt { jwks_endpoint, issuer, claims } => {
            JWT_URL.check_lengths([jwks_endpoint, issuer])?;
            JWT_CLAIMS.check_count(claims.len())?;
            claims.iter().try_for_each(|claim| CLAIM_VALUES.check_count(claim.values.len()))?;
            CLAIM_VALUE.check_lengths(claims.iter().flat_map(|claim| &claim.values))
        }
    }
}
