//! What is the stack's own on a load balancer that it borrows, or that it lends a share of.
//!
//! The planner works on the stack's own rules and listeners alone. The others are set apart, where it can count them and
//! keep out of their way, and cannot change them.

use std::collections::BTreeMap;

use lbc_aws_types::{BalancerKind, Listener, Rule, Tags};

use crate::model::{Loans, NumberSet, StackId};
use crate::plan::{Memory, Observed, ObservedBalancer, ObservedListener};

impl ObservedBalancer {
    /// Whether its listeners are somebody else's, and only rules and certificates on them can be the stack's.
    pub fn has_foreign_listeners(&self) -> bool {
        self.is_borrowed && self.balancer.spec.kind == BalancerKind::Application
    }

    /// Whether others have rules or listeners on it, which would go with it.
    pub(crate) fn carries_others(&self) -> bool {
        !self.foreign_listeners.is_empty() || self.listeners.iter().any(|live| !live.foreign_rules.is_empty())
    }

    pub(crate) fn has_own_routes(&self) -> bool {
        self.listeners.iter().any(|live| !self.has_foreign_listeners() || !live.rules.is_empty())
    }
}

impl ObservedListener {
    /// In the order in which they are tried.
    pub fn all_rules(&self) -> Vec<&Rule> {
        let mut rules: Vec<&Rule> = self.rules.iter().chain(&self.foreign_rules).collect();
        rules.sort_by_key(|rule| rule.priority);
        rules
    }
}

impl Observed {
    pub fn loans(&self, live: &ObservedBalancer) -> Loans {
        let tags = self.tags.get(&live.balancer.arn);
        Loans::of(live.balancer.spec.kind, tags.map_or(&Tags::new(), |tags| tags))
    }

    /// Whether anybody else may write to it.
    pub fn is_shared(&self, live: &ObservedBalancer) -> bool {
        live.is_borrowed || live.carries_others() || !self.loans(live).is_empty()
    }

    /// Sorts the rules and listeners into the stack's own and the foreign ones, by all that is known of them by now.
    pub fn set_apart(&mut self, id: &StackId, cluster: &str, memory: &Memory) {
        let lent: Vec<NumberSet> = self.balancers.iter().map(|live| self.loans(live).lent(None)).collect();
        for (live, lent) in self.balancers.iter_mut().zip(lent) {
            let is_borrowed = live.is_borrowed;
            // `number` is a rule's priority, or a listener's port.
            let is_own = |arn: &String, number: u32| {
                let tags = self.tags.get(arn);
                let is_tagged = || tags.is_some_and(|tags| StackId::from_tags(tags, cluster).as_ref() == Some(id));
                if tags.is_some_and(|tags| StackId::is_of_a_borrower(tags)) {
                    return is_tagged();
                }
                !(is_borrowed || lent.contains(number)) || memory.owners(arn).is_some() || is_tagged()
            };
            if live.balancer.spec.kind == BalancerKind::Application {
                for listener in &mut live.listeners {
                    sort(&mut listener.rules, &mut listener.foreign_rules, |rule| is_own(&rule.arn, rule.priority));
                    listener.rules.sort_by_key(|rule| rule.priority);
                }
            } else {
                let is_own = |one: &ObservedListener| is_own(&one.listener.arn, one.listener.spec.port.into());
                sort(&mut live.listeners, &mut live.foreign_listeners, is_own);
            }
        }
    }

    /// Takes a later read of the load balancers' tags, if their loans have changed. Returns whether they have.
    pub(crate) fn learn_loans(&mut self, tags: &BTreeMap<String, Tags>) -> bool {
        let changed = |live: &ObservedBalancer| {
            let (arn, now) = tags.get_key_value(&live.balancer.arn)?;
            (Loans::of(live.balancer.spec.kind, now) != self.loans(live)).then(|| (arn.clone(), now.clone().into()))
        };
        let changes: Vec<_> = self.balancers.iter().filter_map(changed).collect();
        let has_changes = !changes.is_empty();
        self.tags.extend(changes);
        has_changes
    }

    /// Takes the foreign rules from a later read. The replies to the stack's writes tell more of its own.
    pub(super) fn learn_rules(&mut self, listener_arn: &str, mut rules: Vec<Rule>) {
        let mut listeners = self.balancers.iter_mut().flat_map(|live| &mut live.listeners);
        let Some(live) = listeners.find(|live| live.listener.arn == listener_arn) else { return };
        rules.retain(|rule| {
            !self.details.deleted.contains(&rule.arn) && live.rules.iter().all(|own| own.arn != rule.arn)
        });
        live.foreign_rules = rules;
    }

    /// The same for the listeners of an NLB.
    pub(super) fn learn_listeners(&mut self, balancer_arn: &str, mut listeners: Vec<Listener>) {
        let Some(live) = self.balancers.iter_mut().find(|live| live.balancer.arn == balancer_arn) else { return };
        let is_own = |one: &Listener| live.listeners.iter().any(|own| own.listener.arn == one.arn);
        listeners.retain(|one| !self.details.deleted.contains(&one.arn) && !is_own(one));
        live.foreign_listeners = listeners.into_iter().map(ObservedListener::new).collect();
    }
}

fn sort<T>(own: &mut Vec<T>, foreign: &mut Vec<T>, is_own: impl Fn(&T) -> bool) {
    let returning: Vec<T> = foreign.extract_if(.., |one| is_own(one)).collect();
    foreign.extend(own.extract_if(.., |one| !is_own(one)));
    own.extend(returning);
}
