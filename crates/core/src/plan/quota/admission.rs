//! Who fits. All members are judged in one pass, before anything is made for them.

use std::collections::BTreeMap;

use lbc_aws_types::{BalancerKind, Quota};

use super::usage::{Item, Items, MemberUsage, Usage};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::model::Balancer;
use crate::plan::balancer::addresses::predecessor_of;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::{Memory, ObservedBalancer};

/// Why a member does not fit.
#[derive(Clone, Debug)]
pub(crate) struct Misfit {
    pub quota: Quota,
    limit: usize,
    /// What the load balancer would have with this member.
    total: usize,
    /// The certificates that it lacks, each with its port.
    pub new_certificates: Vec<(u16, String)>,
}

impl Misfit {
    pub fn on(&self, member: &ObjectRef) -> Diagnostic {
        let Self { quota, limit, total, .. } = self;
        let things = quota.counts();
        let message = format!("with this object the load balancer would have {total} {things}, and AWS allows {limit}");
        let fix = match member.kind {
            Kind::Ingress => {
                format!("{}; aws-lbc/pack and aws-lbc/max-load-balancers make room in a group", quota.fix())
            }
            _ => quota.fix().into(),
        };
        Diagnostic::new(Code::OverQuota, member, Field::Object, message, fix)
    }
}

/// How many members use each item, and how many items count towards each quota.
#[derive(Default)]
struct Ledger<'a> {
    users: BTreeMap<Item<'a>, usize>,
    totals: BTreeMap<Quota, usize>,
}

impl<'a> Ledger<'a> {
    fn add(&mut self, items: &Items<'a>) {
        for item in items {
            let users = self.users.entry(*item).or_default();
            *users += 1;
            *self.totals.entry(item.quota()).or_default() += usize::from(*users == 1);
        }
    }

    fn remove(&mut self, items: &Items<'a>) {
        for item in items {
            let users = self.users.entry(*item).or_default();
            *users -= 1;
            *self.totals.entry(item.quota()).or_default() -= usize::from(*users == 0);
        }
    }

    fn total(&self, quota: Quota) -> usize {
        self.totals.get(&quota).copied().unwrap_or(0)
    }

    /// Gives a member what it wants in place of what it has, unless that takes a total up and past its limit.
    fn admit(&mut self, member: &MemberUsage<'a>, limit_of: impl Fn(Quota) -> Option<usize>) -> Result<(), Misfit> {
        let before = Quota::ALL.map(|quota| (quota, self.total(quota)));
        self.remove(&member.has);
        self.add(&member.wants);
        for (quota, earlier) in before {
            let total = self.total(quota);
            if let Some(limit) = limit_of(quota).filter(|limit| total > earlier.max(*limit)) {
                self.remove(&member.wants);
                self.add(&member.has);
                return Err(Misfit { quota, limit, total, new_certificates: new_certificates(member) });
            }
        }
        Ok(())
    }
}

fn new_certificates(member: &MemberUsage<'_>) -> Vec<(u16, String)> {
    let lacking = member.wants.difference(&member.has);
    lacking
        .filter_map(|item| if let Item::Certificate(port, arn) = item { Some((*port, (*arn).into())) } else { None })
        .collect()
}

/// The ALB whose quotas the members share, with the live one that tells what each of them has.
pub(super) fn shared_balancer<'a>(round: &Round<'a>) -> Option<(&'a Balancer, Option<&'a ObservedBalancer>)> {
    let wanted = round.stack.balancers.iter().find(|wanted| wanted.spec.kind == BalancerKind::Application)?;
    let paired = round.pairs.balancers.get(wanted.resource.as_str()).copied();
    let published = paired.filter(|live| round.is_published(live));
    Some((wanted, published.or_else(|| predecessor_of(round, wanted)).or(paired)))
}

/// The members that are not held yet and do not fit. Those that make room come first. Of the others, the owner
/// and those that have something come before newcomers, and those that grow less before those that grow more.
pub(crate) fn find_excess(round: &Round<'_>, memory: &Memory) -> BTreeMap<ObjectRef, Misfit> {
    let Some((wanted, live)) = shared_balancer(round) else { return BTreeMap::new() };
    let usage = Usage::of(round, memory, wanted, live);
    let mut ledger = Ledger::default();
    ledger.add(&usage.staying);
    usage.members.values().for_each(|member| ledger.add(&member.has));

    let ownership = &round.stack.ownership;
    let members = round.stack.members.iter();
    let mut candidates: Vec<_> = members.filter_map(|one| Some((one, usage.members.get(&member_key(one))?))).collect();
    candidates.sort_by_key(|(member, usage)| {
        let growth = usage.wants.len().cast_signed() - usage.has.len().cast_signed();
        (growth > 0, !ownership.is_owner(member), usage.has.is_empty(), round.context.arriving.contains(member), growth)
    });
    let quotas = &round.progress.quotas;
    // Waiting for a probe would put the replacement off, and the new routes on the old load balancer, which may be public.
    let is_being_replaced = live.is_some_and(|live| round.pairs.outgoing.iter().any(|old| std::ptr::eq(*old, live)));
    let mut excess = BTreeMap::new();
    for (member, usage) in candidates {
        let limit_of = |quota| match quota {
            // All routes depend on the owner and its certificates, so only AWS itself turns them away.
            Quota::Certificates if ownership.is_owner(member) => None,
            _ if ownership.is_owner(member) || is_being_replaced => quotas.confirmed(quota),
            _ => quotas.believed(quota),
        };
        if let Err(reason) = ledger.admit(usage, limit_of) {
            excess.insert(member.clone(), reason);
        }
    }
    excess
}
