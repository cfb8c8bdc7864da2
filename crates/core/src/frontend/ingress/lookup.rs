//! Replaces the names in a member's settings by what AWS and the Secrets hold under them.

use lbc_aws_types::{Action, Auth, MutualTls};

use super::parse::{ForwardTarget, Login, ParsedIngress, ParsedResponse};
use crate::annotations::{Reader, Reading, alb};
use crate::assemble::{Fault, existing, grants, oidc_client};
use crate::cluster::Cluster;
use crate::diagnostic::Field;
use crate::facts::Facts;
use crate::settings::Settings;

pub fn resolve(member: &mut ParsedIngress, cluster: &Cluster, settings: &Settings, facts: &Facts) {
    let will_be_served = member.will_be_served();
    // What a held member says of the shared settings still counts.
    shared_names(member, facts);
    if will_be_served {
        super::certificates::resolve(member, settings, facts);
        let namespace = &member.ingress.meta.namespace;
        for reply in member.routes.replies_mut() {
            target_group_names(&member.reader, reply, facts);
            if let Some(login) = &mut reply.login {
                oidc_secret(&member.reader, namespace, login, facts);
            }
        }
        check_grants(member, cluster, facts);
    }
}

fn check_grants(member: &ParsedIngress, cluster: &Cluster, facts: &Facts) {
    let rules = member.routes.rules.iter().map(|route| (&route.reply, &route.conditions[..]));
    for (reply, conditions) in rules.chain(member.routes.default.iter().map(|reply| (reply, &[][..]))) {
        let Action::Forward(forward) = &reply.answer else { continue };
        for entry in &forward.groups {
            if let ForwardTarget::GroupArn(arn) = &entry.group
                && let Some(fault) =
                    grants::check_target_group(member.object(), arn, Some(conditions), cluster, &facts.live)
            {
                member.reader.add(fault.on(member.object(), reply.field.clone()));
            }
        }
    }
}

/// All that counts of a member which has no routes on this load balancer.
pub fn shared_names(ParsedIngress { reader, balancer, listeners, .. }: &mut ParsedIngress, facts: &Facts) {
    replace(reader, alb::WAFV2_ACL_NAME.field(), &mut balancer.web_acl_by_name, |acl| {
        if let Some(name) = acl {
            *name = existing("regional WAFv2 web ACL", name, facts.web_acl_arn(name))?;
        }
        Ok(())
    });
    replace(reader, alb::MUTUAL_AUTHENTICATION.field(), &mut listeners.mutual_tls, |by_port| {
        for setting in by_port.values_mut() {
            if let MutualTls::Verify { trust_store_arn: store, .. } = setting
                && !store.starts_with("arn:")
            {
                *store = existing("trust store", store, facts.trust_store_arn(store))?;
            }
        }
        Ok(())
    });
}

/// A value whose names cannot be looked up becomes unreadable.
fn replace<T>(
    reader: &Reader,
    field: Field,
    reading: &mut Reading<T>,
    look_up: impl FnOnce(&mut T) -> Result<(), Fault>,
) {
    if let Reading::Stated(value) = reading
        && let Err(fault) = look_up(value)
    {
        reader.add(fault.on(reader.object(), field));
        *reading = Reading::Unreadable;
    }
}

fn target_group_names(reader: &Reader, reply: &mut ParsedResponse, facts: &Facts) {
    let Action::Forward(forward) = &mut reply.answer else { return };
    for entry in &mut forward.groups {
        if let ForwardTarget::GroupName(name) = &entry.group {
            match existing("target group", name, facts.target_group_arn(name)) {
                Ok(arn) => entry.group = ForwardTarget::GroupArn(arn),
                Err(fault) => reader.add(fault.on(reader.object(), reply.field.clone())),
            }
        }
    }
}

fn oidc_secret(reader: &Reader, namespace: &str, login: &mut Login, facts: &Facts) {
    let (Auth::Oidc(oidc), Some(name)) = (&mut login.auth, &login.secret_name) else { return };
    match oidc_client(namespace, name, facts) {
        Ok((id, secret)) => (oidc.client_id, oidc.client_secret) = (id, Some(secret)),
        Err(fault) => reader.add(fault.on(reader.object(), login.field.clone())),
    }
}
