use lbc_aws_types::Secret;

use super::Fault;
use crate::diagnostic::Code;
use crate::facts::Facts;

/// The client id and secret that a Secret holds for an identity provider.
pub fn oidc_client(namespace: &str, name: &str, facts: &Facts) -> Result<(String, Secret), Fault> {
    let fix = "give the Secret the keys clientID and clientSecret";
    let Some(data) = facts.secret(namespace, name)? else {
        let message = format!("there is no Secret {name:?} in the namespace {namespace}");
        return Err(Fault::new(Code::MissingObject, message, "create it, with the keys clientID and clientSecret"));
    };
    let lacks = |key: &str| Fault::invalid(format!("the Secret {name:?} has no key {key}"), fix);
    let id = data.get("clientID").or_else(|| data.get("clientId")).ok_or_else(|| lacks("clientID"))?;
    let secret = data.get("clientSecret").ok_or_else(|| lacks("clientSecret"))?;
    // `echo | base64` leaves a newline behind; a secret may really end in a space.
    Ok((id.expose().trim_end().into(), Secret::new(secret.expose().trim_end_matches(char::is_control))))
}
