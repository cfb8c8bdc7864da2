//! A member while its stack is assembled.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::Deref;

use lbc_aws_types::Protocol;

use crate::annotations::Reading;
use crate::assemble::contribution::{Contribution, DefaultRequest, MemberStanding, PortUse, RuleRequest, Statement};
use crate::assemble::{Fault, security_groups};
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::facts::Facts;

/// A contribution, with the standing and the diagnostics that the member has by now.
pub(super) struct Participant<'a> {
    contribution: Contribution<'a>,
    standing: Cell<MemberStanding>,
    diagnostics: RefCell<Vec<Diagnostic>>,
    own_groups: Statement<OwnSecurityGroups>,
}

/// Two lists are equal if they name the same security groups, by id or by name.
#[derive(Clone, Debug, Default)]
pub(super) struct OwnSecurityGroups {
    pub written: Vec<String>,
    pub ids: BTreeSet<String>,
}

impl PartialEq for OwnSecurityGroups {
    fn eq(&self, other: &Self) -> bool {
        self.ids == other.ids
    }
}

impl<'a> Deref for Participant<'a> {
    type Target = Contribution<'a>;

    fn deref(&self) -> &Self::Target {
        &self.contribution
    }
}

impl<'a> Participant<'a> {
    pub fn new(mut contribution: Contribution<'a>) -> Self {
        Self {
            standing: Cell::new(contribution.standing),
            diagnostics: RefCell::new(std::mem::take(&mut contribution.diagnostics)),
            own_groups: Statement::default(),
            contribution,
        }
    }

    /// A list with a name that cannot be looked up becomes unreadable.
    pub fn look_up_security_groups(&mut self, facts: &Facts) {
        let live = facts.live.main().map(|live| &live.balancer);
        let statement = &self.contribution.balancer.security_groups;
        let look_up = |written: &Vec<String>| match security_groups::resolve(written, live, facts) {
            Ok(ids) => Reading::Stated(OwnSecurityGroups { written: written.clone(), ids: BTreeSet::from_iter(ids) }),
            Err(fault) => {
                self.blame(&statement.at.field, fault);
                Reading::Unreadable
            }
        };
        self.own_groups = statement.with(statement.value.as_ref().and_then(look_up));
    }

    pub fn own_groups(&self) -> &Statement<OwnSecurityGroups> {
        &self.own_groups
    }

    pub fn is_active(&self) -> bool {
        self.standing.get() == MemberStanding::Active
    }

    pub fn is_suspended(&self) -> bool {
        self.standing.get() == MemberStanding::Suspended
    }

    /// Whether it is going to have rules, or may have live ones.
    pub fn is_served(&self) -> bool {
        self.is_active() || self.history.was_deployed
    }

    pub fn hold(&self) {
        if self.is_active() {
            self.standing.set(MemberStanding::Held);
        }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.borrow().iter().any(Diagnostic::is_error)
    }

    /// Whether it is going to be held after this attempt.
    pub fn is_newly_faulty(&self) -> bool {
        self.is_active() && self.has_errors()
    }

    pub fn add(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    pub fn blame(&self, field: &Field, fault: Fault) {
        self.add(fault.on(&self.object, field.clone()));
    }

    pub fn report(&self, code: Code, field: &Field, message: impl Into<String>, fix: impl Into<String>) {
        self.blame(field, Fault::new(code, message, fix));
    }

    /// The value of one of its statements, now that the setting is needed and its faults count.
    pub fn consult<'s, T>(&self, statement: &'s Statement<T>) -> Reading<&'s T> {
        self.diagnostics.borrow_mut().extend_from_slice(&statement.faults);
        statement.value.as_ref()
    }

    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.take()
    }

    pub fn protocol(&self, port: u16) -> Option<Protocol> {
        self.port(port).map(|request| request.protocol)
    }

    /// Those on which it needs a listener.
    pub fn served_ports(&self) -> impl Iterator<Item = (u16, Protocol)> {
        let requests = self.ports.iter().flatten().filter(|(_, request)| request.usage == PortUse::Serves);
        requests.map(|(port, request)| (*port, request.protocol))
    }

    pub fn secure_ports(&self) -> impl Iterator<Item = u16> {
        self.port_numbers().filter(|port| self.protocol(*port).is_some_and(Protocol::is_secure))
    }

    pub fn rules_on(&self, port: u16) -> impl Iterator<Item = &RuleRequest> {
        self.rules.iter().filter(move |rule| rule.port.is_none_or(|only| only == port))
    }

    pub fn default_on(&self, port: u16) -> Option<&DefaultRequest> {
        self.defaults.iter().find(|default| default.port.is_none_or(|only| only == port))
    }

    /// Whether it has default actions for the port, and they can be read.
    pub fn answers_by_default(&self, port: u16) -> bool {
        self.default_on(port).is_some_and(|default| default.response.is_some())
    }
}
