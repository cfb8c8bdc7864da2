//! A restriction that has left the manifests stays in force, and so must pass to what replaces its load balancer or port.

use std::borrow::Cow;
use std::collections::BTreeMap;

use lbc_aws_types::{Attributes, BalancerKind};
use serde::{Deserialize, Serialize};

use super::addons::{CLASSIC_WEB_ACL, SHIELD, WEB_ACL};
use super::addresses;
use super::client_checks::Verification;
use crate::model::{Balancer, Listener};
use crate::plan::attributes::{AttributeDefaults, restricts};
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::{AttributeHolder, Memory, ObservedBalancer, Read, adoption};

/// It is stored, since a load balancer whose name is needed goes before its successor comes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Inheritance {
    web_acl: Option<String>,
    classic_web_acl: Option<String>,
    shield: bool,
    attributes: Attributes,
    mutual_tls: BTreeMap<u16, Verification>,
}

pub(crate) fn remember(round: &Round<'_>, draft: &mut Draft<'_>) {
    let Some(wanted) = round.stack.balancers.first() else { return };
    let predecessor = addresses::predecessor_of(round, wanted);
    // The record may have been lost after the successor was created, and before it had everything.
    let is_unrecorded =
        |old: &ObservedBalancer| round.is_published(old) && draft.memory.has_an_unrecorded_past(&old.balancer.arn);
    if round.pairs.balancers.contains_key(Balancer::MAIN) && !predecessor.is_some_and(is_unrecorded) {
        return;
    }
    let sibling = round.context.sibling.as_ref().and_then(|sibling| Some((sibling.balancer()?, &sibling.state.memory)));
    let inheritance = match (predecessor, sibling) {
        (Some(old), _) => {
            let mutual_tls = old.listeners.iter().filter_map(Verification::of).collect();
            Inheritance { mutual_tls, ..restrictions_of(round, draft, old, &draft.memory.clone()) }
        }
        // The assembler has seen to a sibling's ports.
        (None, Some((sibling, memory))) => restrictions_of(round, draft, sibling, memory),
        (None, None) => return,
    };
    draft.memory.inheritance = Some(inheritance).filter(|inheritance| *inheritance != Inheritance::default());
}

/// Those of the load balancer as a whole. `memory` is that of its stack.
fn restrictions_of(round: &Round<'_>, draft: &mut Draft<'_>, old: &ObservedBalancer, memory: &Memory) -> Inheritance {
    let arn = &old.balancer.arn;
    let details = &round.observed.details;
    // Then only AWS tells which restrictions it has.
    let is_unrecorded = memory.is_adopted(arn) || memory.has_an_unrecorded_past(arn);
    let may_have_a_web_acl = old.balancer.spec.kind == BalancerKind::Application && round.plan_settings.web_acls;
    let mut inheritance = Inheritance { shield: memory.was_stated(arn, SHIELD), ..Inheritance::default() };
    if (is_unrecorded && may_have_a_web_acl) || memory.was_stated(arn, WEB_ACL) {
        inheritance.web_acl = draft.known(details.web_acls.get(arn), || Read::WebAcl(arn.clone())).cloned().flatten();
    }
    if memory.was_stated(arn, CLASSIC_WEB_ACL) {
        let found = draft.known(details.classic_web_acls.get(arn), || Read::ClassicWebAcl(arn.clone()));
        inheritance.classic_web_acl = found.cloned().flatten();
    }
    let stated = memory.attribute_keys(arn);
    let attributes =
        draft.known(details.attributes.get(arn), || Read::Attributes(AttributeHolder::Balancer, arn.clone()));
    inheritance.attributes = attributes.cloned().unwrap_or_default();
    // An internal load balancer denies the internet by default, which its public successor must not.
    let defaults = AttributeDefaults::Balancer(&old.balancer.spec);
    let was_chosen =
        |key: &String, value: &str| stated.contains(key) || (is_unrecorded && defaults.default_of(key) != Some(value));
    inheritance.attributes.retain(|key, value| restricts(key, value) && was_chosen(key, value));
    inheritance
}

/// What the manifests ask for, and where they are silent, what a predecessor had.
pub(crate) fn apply<'w>(memory: &Memory, wanted: &'w Balancer, live: &ObservedBalancer) -> Cow<'w, Balancer> {
    let inherited = memory.inheritance.as_ref().filter(|_| wanted.resource == Balancer::MAIN);
    let mut verifications = inherited.map(|inherited| inherited.mutual_tls.clone()).unwrap_or_default();
    verifications.extend(live.listeners.iter().filter_map(Verification::of));
    let is_given_up = |port: &u16| !wanted.listeners.iter().any(|listener| listener.spec.port == *port);
    let verification = |new: &Listener| {
        let is_open =
            new.spec.protocol.is_secure() && new.spec.mutual_tls.is_none() && live.listener(new.spec.port).is_none();
        let of_a_closing_port = || verifications.iter().find(|(port, _)| is_given_up(port)).map(|(_, old)| old);
        let found = match wanted.spec.kind {
            BalancerKind::Network => memory.client_checks.get(&new.spec.port),
            _ => verifications.get(&new.spec.port).or_else(of_a_closing_port),
        };
        found.filter(|_| is_open).cloned()
    };

    let mut balancer = Cow::Borrowed(wanted);
    for (index, listener) in wanted.listeners.iter().enumerate() {
        if let Some(verification) = verification(listener) {
            balancer.to_mut().listeners[index].spec.mutual_tls = Some(verification.into());
        }
        // Its former owner may have host names there that no manifest has a certificate for.
        if live
            .listener(listener.spec.port)
            .is_some_and(|found| adoption::routes::serves_its_former_owner(memory, found))
        {
            balancer.to_mut().listeners[index].keeps_certificates = true;
        }
    }
    if let Some(inherited) = inherited.cloned() {
        let Balancer { addons, attributes, .. } = balancer.to_mut();
        addons.web_acl = addons.web_acl.take().or(inherited.web_acl.map(Some));
        addons.classic_web_acl = addons.classic_web_acl.take().or(inherited.classic_web_acl.map(Some));
        addons.shield = addons.shield.or(inherited.shield.then_some(true));
        *attributes = inherited.attributes.into_iter().chain(std::mem::take(attributes)).collect();
    }
    balancer
}
