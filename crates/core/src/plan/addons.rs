//! WAF, Shield and reserved capacity. A setting that no manifest has stated costs no call.

use super::attributes::Lasting;
use super::describe::list;
use super::planner::Planner;
use super::{ObservedBalancer, Read, Step, Write};
use crate::diagnostic::Code;
use crate::model::{Addons, SharedSetting};

/// Only protections of these names are ever deleted; the first is the one that we give.
const PROTECTION_NAMES: [&str; 2] =
    ["managed by aws-load-balancer-controller", "managed by aws-alb-ingress-controller"];

/// How messages and the memory name them.
pub(super) const WEB_ACL: &str = "the web ACL";
pub(super) const CLASSIC_WEB_ACL: &str = "the WAF Classic web ACL";
pub(super) const SHIELD: &str = "Shield Advanced";

impl Planner<'_> {
    /// Returns whether every web ACL that was asked for is in place. No new port opens before that.
    pub(super) fn addons(&mut self, wanted: &Addons, live: &ObservedBalancer) -> bool {
        let arn = &live.balancer.arn;
        let details = &self.observed.details;
        let authors = &self.stack.authors;
        let subject = format!("load balancer {}", live.balancer.spec.name);
        let step = |write, setting, cause: String| Step::new(write, &subject, cause).of(&authors.of([setting]));
        type ReadAcl = fn(String) -> Read;
        type SetAcl = fn(String, Option<String>) -> Write;
        let lasting = |name, code, fix| Lasting { arn, subject: &subject, name, code, fix };
        let acls: [(_, _, _, ReadAcl, SetAcl); 2] = [
            (WEB_ACL, &wanted.web_acl, &details.web_acls, Read::WebAcl, |arn, acl| Write::SetWebAcl { arn, acl }),
            (CLASSIC_WEB_ACL, &wanted.classic_web_acl, &details.classic_web_acls, Read::ClassicWebAcl, |arn, acl| {
                Write::SetClassicWebAcl { arn, acl }
            }),
        ];
        let mut guarded = true;
        for (name, acl, associations, read, write) in acls {
            let setting =
                lasting(name, Code::RestrictionKept, "state it again, or state none in its place to remove it");
            self.watch(setting, acl.as_ref().map(Option::is_some), |planner| {
                planner.known(associations.get(arn), || read(arn.clone())).map(Option::is_some)
            });
            let Some(acl) = acl else { continue };
            let found = self.known(associations.get(arn), || read(arn.clone()));
            guarded &= acl.is_none() || found == Some(acl);
            if let Some(found) = found.filter(|found| *found != acl) {
                let cause = format!("web ACL: {} -> {}", list(found), list(acl));
                let step = step(write(arn.clone(), acl.clone()), SharedSetting::WebAcl, cause);
                self.step(if acl.is_some() { self.guarding(step, [SharedSetting::WebAcl]) } else { step });
            }
        }

        let setting = lasting(SHIELD, Code::RestrictionKept, "state it again, or state false to turn it off");
        self.watch(setting, wanted.shield, |planner| {
            planner.known(details.protections.get(arn), || Read::Protection(arn.clone())).map(Option::is_some)
        });
        let protection =
            wanted.shield.and_then(|_| self.known(details.protections.get(arn), || Read::Protection(arn.clone())));
        match wanted.shield.zip(protection) {
            Some((true, None)) => match self.known(details.shield_subscribed, || Read::ShieldSubscription) {
                Some(true) => {
                    let write = Write::Protect { arn: arn.clone(), name: PROTECTION_NAMES[0].into() };
                    self.step(step(write, SharedSetting::Shield, "turn Shield Advanced on".into()));
                }
                Some(false) => {
                    let message =
                        "the account has no Shield Advanced subscription, so the load balancer is not protected";
                    self.note(Code::NotApplied, &[], message.into(), "subscribe, or stop asking for the protection");
                }
                None => {}
            },
            Some((false, Some(found))) if PROTECTION_NAMES.contains(&found.name.as_str()) => {
                let write = Write::Unprotect { arn: arn.clone(), protection_id: found.id.clone() };
                self.step(step(write, SharedSetting::Shield, "turn Shield Advanced off".into()));
            }
            _ => {}
        }

        let setting = lasting("the reserved capacity", Code::AttributeKept, "state 0 units to end the reservation");
        self.watch(setting, wanted.capacity.map(|units| units > 0), |planner| {
            let reserved = planner.known(details.capacities.get(arn), || Read::Capacity(arn.clone()));
            reserved.map(|units| units.is_some_and(|units| units > 0))
        });
        if let Some(units) = wanted.capacity.map(|units| Some(units).filter(|units| *units > 0))
            && let Some(found) = self.known(details.capacities.get(arn), || Read::Capacity(arn.clone()))
            && found.filter(|units| *units > 0) != units
            && self.is_active(live)
        {
            let cause = format!("reserved capacity: {} -> {}", list(found), list(units));
            self.step(step(Write::Reserve { arn: arn.clone(), units }, SharedSetting::Capacity, cause));
        }
        guarded
    }
}
