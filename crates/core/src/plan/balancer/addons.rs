//! WAF, Shield and reserved capacity. A setting that no manifest has stated costs no call.

use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::{Addons, SharedSetting};
use crate::plan::attributes::StickySetting;
use crate::plan::describe::list;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::step::Stage;
use crate::plan::{ObservedBalancer, Read, Step, Write, attributes, balancer};

/// Only protections of these names are ever deleted; the first is the one that we give.
const PROTECTION_NAMES: [&str; 2] =
    ["managed by aws-load-balancer-controller", "managed by aws-alb-ingress-controller"];

/// How messages and the memory name them.
pub(crate) const WEB_ACL: &str = "the web ACL";
pub(crate) const CLASSIC_WEB_ACL: &str = "the WAF Classic web ACL";
pub(crate) const SHIELD: &str = "Shield Advanced";
const CAPACITY: &str = "the reserved capacity";

pub(crate) struct Addon {
    pub name: &'static str,
    pub setting: SharedSetting,
}

impl Read {
    /// The add-on that it is about. If such a read fails, all else goes ahead.
    pub(crate) fn addon(&self) -> Option<Addon> {
        let (name, setting) = match self {
            Self::WebAcl(_) => (WEB_ACL, SharedSetting::WebAcl),
            Self::ClassicWebAcl(_) => (CLASSIC_WEB_ACL, SharedSetting::WebAcl),
            Self::Protection(_) | Self::ShieldSubscription => (SHIELD, SharedSetting::Shield),
            Self::Capacity(_) => (CAPACITY, SharedSetting::Capacity),
            _ => return None,
        };
        Some(Addon { name, setting })
    }
}

/// Returns whether every web ACL that was asked for is in place. No new port opens before that.
pub(crate) fn plan_web_acls(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Addons,
    live: &ObservedBalancer,
) -> bool {
    let arn = &live.balancer.arn;
    let details = &round.observed.details;
    let authors = &round.stack.authors;
    let subject = format!("load balancer {}", live.balancer.spec.name);
    let step = |write, setting, cause: String| Step::new(write, &subject, cause).of(&authors.of([setting]));
    type ReadAcl = fn(String) -> Read;
    type SetAcl = fn(String, Option<String>) -> Write;
    let sticky = |name, code, fix| StickySetting { arn, subject: &subject, name, code, fix };
    let acls: [(_, _, _, ReadAcl, SetAcl); 2] = [
        (WEB_ACL, &wanted.web_acl, &details.web_acls, Read::WebAcl, |arn, acl| Write::SetWebAcl { arn, acl }),
        (CLASSIC_WEB_ACL, &wanted.classic_web_acl, &details.classic_web_acls, Read::ClassicWebAcl, |arn, acl| {
            Write::SetClassicWebAcl { arn, acl }
        }),
    ];
    let mut guarded = true;
    for (name, acl, associations, read, write) in acls {
        // After a takeover no listener is on record, and the web ACL is taken to be in place.
        let is_new = !draft.memory.was_stated(arn, name)
            && live.listeners.iter().any(|one| draft.memory.owners(&one.listener.arn).is_some());
        let setting = sticky(name, Code::RestrictionKept, "state it again, or state none in its place to remove it");
        attributes::watch(round, draft, setting, acl.as_ref().map(Option::is_some), |draft| {
            draft.known(associations.get(arn), || read(arn.clone())).map(Option::is_some)
        });
        let Some(acl) = acl else { continue };
        let found = draft.known(associations.get(arn), || read(arn.clone()));
        guarded &= acl.is_none() || found == Some(acl);
        let awaited = format!("{name}, not attached yet");
        let is_awaited =
            acl.is_some() && found.map_or(is_new || draft.memory.was_stated(arn, &awaited), |found| found != acl);
        draft.memory.set_stated(arn, &awaited, is_awaited);
        let mut has_failed = round.failures.reads.contains(&read(arn.clone()));
        if let Some(found) = found.filter(|found| *found != acl) {
            let cause = format!("web ACL: {} -> {}", list(found), list(acl));
            let step = step(write(arn.clone(), acl.clone()), SharedSetting::WebAcl, cause);
            has_failed = !draft.step(if acl.is_some() { round.guarding(step, [SharedSetting::WebAcl]) } else { step });
        }
        if is_awaited && has_failed && !live.listeners.is_empty() {
            hold_the_unprotected(round, draft, name);
        }
    }
    guarded
}

/// Their new routes would be served on an open port, without the web ACL that they ask for.
fn hold_the_unprotected(round: &Round<'_>, draft: &mut Draft<'_>, name: &str) {
    let stack = round.stack;
    let members = match stack.ownership.owner {
        Some(_) => stack.members.clone(),
        None => stack.authors.of([SharedSetting::WebAcl]),
    };
    for member in members.iter().filter(|member| !stack.is_held(member)) {
        let message = format!("its routes stay as they are until {name} is attached");
        let fix = "if this lasts, check that the controller can reach WAF";
        draft.hold(Diagnostic::new(Code::AwsRefused, member, Field::Object, message, fix));
    }
}

/// These come after the listeners and rules, which thus do not even wait for a read that times out.
pub(crate) fn plan_shield_and_capacity(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Addons,
    live: &ObservedBalancer,
) {
    if draft.has_reads() || draft.has_steps_before(Stage::Adjust) {
        return;
    }
    let arn = &live.balancer.arn;
    let details = &round.observed.details;
    let subject = format!("load balancer {}", live.balancer.spec.name);
    let step = |write, setting, cause: String| Step::new(write, &subject, cause).of(&round.stack.authors.of([setting]));
    let sticky = |name, code, fix| StickySetting { arn, subject: &subject, name, code, fix };

    let setting = sticky(SHIELD, Code::RestrictionKept, "state it again, or state false to turn it off");
    attributes::watch(round, draft, setting, wanted.shield, |draft| {
        draft.known(details.protections.get(arn), || Read::Protection(arn.clone())).map(Option::is_some)
    });
    let protection =
        wanted.shield.and_then(|_| draft.known(details.protections.get(arn), || Read::Protection(arn.clone())));
    match wanted.shield.zip(protection) {
        Some((true, None)) => match draft.known(details.shield_subscribed, || Read::ShieldSubscription) {
            Some(true) => {
                let write = Write::Protect { arn: arn.clone(), name: PROTECTION_NAMES[0].into() };
                draft.step(step(write, SharedSetting::Shield, "turn Shield Advanced on".into()));
            }
            Some(false) => {
                let message = "the account has no Shield Advanced subscription, so the load balancer is not protected";
                let authors = round.stack.authors.of([SharedSetting::Shield]);
                draft.note(Code::NotApplied, &authors, message.into(), "subscribe, or stop asking for the protection");
            }
            None => {}
        },
        Some((false, Some(found))) if PROTECTION_NAMES.contains(&found.name.as_str()) => {
            let write = Write::Unprotect { arn: arn.clone(), protection_id: found.id.clone() };
            draft.step(step(write, SharedSetting::Shield, "turn Shield Advanced off".into()));
        }
        _ => {}
    }

    let setting = sticky(CAPACITY, Code::AttributeKept, "state 0 units to end the reservation");
    attributes::watch(round, draft, setting, wanted.capacity.map(|units| units > 0), |draft| {
        let reserved = draft.known(details.capacities.get(arn), || Read::Capacity(arn.clone()));
        reserved.map(|units| units.is_some_and(|units| units > 0))
    });
    if let Some(units) = wanted.capacity.map(|units| Some(units).filter(|units| *units > 0))
        && let Some(found) = draft.known(details.capacities.get(arn), || Read::Capacity(arn.clone()))
        && found.filter(|units| *units > 0) != units
        && balancer::is_active(round, draft, live)
    {
        let cause = format!("reserved capacity: {} -> {}", list(found), list(units));
        draft.step(step(Write::Reserve { arn: arn.clone(), units }, SharedSetting::Capacity, cause));
    }
}
