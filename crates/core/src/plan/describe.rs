//! Rules and values in words, for plans, events and logs.

use std::fmt::Display;

use lbc_aws_types::{Action, Actions, Auth, Condition, Patterns, Weighted};

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// The name in a target group's ARN.
pub fn group_name(arn: &str) -> &str {
    arn.split('/').nth(1).unwrap_or(arn)
}

pub fn describe_conditions(conditions: &[Condition]) -> String {
    let patterns = |patterns: &Patterns| {
        let regexes = patterns.regexes.iter().map(|regex| format!("~{regex}"));
        patterns.values.iter().cloned().chain(regexes).collect::<Vec<_>>().join(" or ")
    };
    let one = |condition: &Condition| match condition {
        Condition::Host(hosts) => format!("host {}", patterns(hosts)),
        Condition::Path(paths) => format!("path {}", patterns(paths)),
        // Header and query values are often shared secrets.
        Condition::Header { name, .. } => format!("header {name}"),
        Condition::Query(pairs) => {
            format!("query {}", list(pairs.iter().map(|pair| pair.key.as_deref().unwrap_or("*"))))
        }
        Condition::Method(methods) => format!("method {}", methods.join(" or ")),
        Condition::SourceIp(networks) => format!("source {}", networks.join(" or ")),
        Condition::Unknown(field) => field.clone(),
    };
    list(conditions.iter().map(one))
}

pub fn describe_actions(actions: &Actions) -> String {
    let auth = match actions.auth.as_deref() {
        None => "",
        Some(Auth::Cognito { .. }) => "authenticate with Cognito, then ",
        Some(Auth::Oidc(_)) => "authenticate with OIDC, then ",
        Some(Auth::Jwt { .. }) => "validate a JWT, then ",
    };
    match &actions.answer {
        Action::Forward(forward) => {
            let share = |Weighted { group, weight }: &Weighted| match weight.filter(|_| forward.groups.len() > 1) {
                Some(weight) => format!("{} (weight {weight})", group_name(group)),
                None => group_name(group).into(),
            };
            format!("{auth}forward to {}", list(forward.groups.iter().map(share)))
        }
        Action::Redirect(to) => format!("{auth}redirect to {}://{}:{}{}", to.protocol, to.host, to.port, to.path),
        Action::Fixed(fixed) => format!("{auth}answer {}", fixed.status),
        Action::Unknown(kind) => format!("{auth}{kind}"),
    }
}

/// Collects `field: old -> new` for the fields that differ.
#[derive(Default)]
pub(super) struct Differences(Vec<String>);

impl Differences {
    pub(super) fn compare<T: PartialEq + Display>(&mut self, field: &str, live: Option<T>, wanted: Option<T>) {
        if live != wanted {
            self.0.push(format!("{field}: {} -> {}", list(live), list(wanted)));
        }
    }

    /// Like `compare`, where wanting nothing leaves the live value alone.
    pub(super) fn compare_stated<T: PartialEq + Display>(&mut self, field: &str, live: Option<T>, wanted: Option<T>) {
        if wanted.is_some() {
            self.compare(field, live, wanted);
        }
    }

    pub(super) fn cause(self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.join("; "))
    }
}
