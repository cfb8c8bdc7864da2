//! Plays a deployment to its end without writing: writes succeed, new targets turn healthy, and waits pass.

use std::time::SystemTime;

use lbc_aws_types::{BalancerKind, BalancerState, ListenerSpec, LoadBalancer, Tags, Target, TargetHealth, TargetState};

use super::{Detail, Observed, Outcome, Read, Reply, StackContext, Write};
use crate::model::{HIGHEST_PRIORITY, LOAN_TAG, Stack};

/// What stands for an id that AWS has yet to choose.
const UNKNOWN: &str = "(known after creation)";

pub struct DryRun {
    pub now: SystemTime,
    created: usize,
    has_waited: bool,
}

impl DryRun {
    pub fn new(now: SystemTime) -> Self {
        Self { now, created: 0, has_waited: false }
    }

    /// Whether the ARN is that of something that exists only in a dry run.
    pub fn made_up(arn: &str) -> bool {
        arn.starts_with(UNKNOWN)
    }

    pub fn reply(&mut self, write: &Write) -> Reply {
        self.created += 1;
        let arn = |kind: &str, name: &str| format!("{UNKNOWN}{kind}/{name}/new-{}", self.created);
        match write {
            Write::CreateBalancer { spec, security_groups, .. } => Reply::Balancer(Box::new(LoadBalancer {
                arn: arn("loadbalancer", &spec.name),
                dns_name: format!("{} {UNKNOWN}", spec.name.to_lowercase()),
                vpc_id: String::new(),
                state: BalancerState::Active,
                spec: spec.clone(),
                zones: Vec::new(),
                security_groups: security_groups.clone(),
                private_link_rules: None,
            })),
            Write::CreateSecurityGroup { name, .. } => Reply::Created(format!("{name} {UNKNOWN}")),
            Write::CreateTargetGroup { spec, .. } => Reply::Created(arn("targetgroup", &spec.name)),
            Write::CreateListener { .. } | Write::CreateRule { .. } | Write::Protect { .. } => {
                Reply::Created(arn("", ""))
            }
            _ => Reply::Done,
        }
    }

    /// An account that has nothing but the load balancer which the stack borrows, with all that the stack needs of it.
    pub fn lend(&mut self, stack: &Stack, cluster: &str, observed: &mut Observed) {
        let Some(wanted) = stack.balancers.first().filter(|_| stack.id.is_borrowed()) else { return };
        let is_alb = wanted.spec.kind == BalancerKind::Application;
        let share = if is_alb { format!("1-{HIGHEST_PRIORITY}") } else { format!("1-{}", u16::MAX) };
        let tags = [(format!("{LOAN_TAG}{cluster}"), share)].into();
        let mut make = |write: Write, observed: &mut Observed| observed.record(write.clone(), self.reply(&write));
        make(Write::CreateBalancer { spec: wanted.spec.clone(), security_groups: Vec::new(), tags }, observed);
        let Some(live) = observed.balancers.last_mut() else { return };
        live.is_borrowed = true;
        let balancer = live.balancer.arn.clone();
        for ListenerSpec { port, protocol, .. } in
            wanted.listeners.iter().filter(|_| is_alb).map(|one| one.spec.clone())
        {
            let spec = ListenerSpec::answering_404(port, protocol);
            make(Write::CreateListener { balancer: balancer.clone(), spec, tags: Tags::new() }, observed);
        }
    }

    /// The answer to a read of something that exists only in the dry run; `None` if AWS has to be asked.
    pub fn answer(read: &Read, observed: &Observed) -> Option<Detail> {
        match read {
            Read::Health(arn) if Self::made_up(arn) => {
                let attached = observed.balancers.iter().any(|live| live.uses(arn));
                let state = if attached { TargetState::Healthy } else { TargetState::Unused };
                let target = Target { id: UNKNOWN.into(), port: 1, zone: None, quic_server_id: None };
                Some(Detail::Health(arn.clone(), vec![TargetHealth { target, state, reason: None, description: None }]))
            }
            // A dry run starts from tags that have just been read.
            Read::Owners(_) => Some(Self::nothing(read)),
            Read::Rules(arn)
            | Read::Listeners(arn)
            | Read::Attributes(_, arn)
            | Read::WebAcl(arn)
            | Read::ClassicWebAcl(arn)
                if Self::made_up(arn) =>
            {
                Some(Self::nothing(read))
            }
            Read::State(arn) => Some(Detail::State(arn.clone(), Some(BalancerState::Active))),
            _ => None,
        }
    }

    /// What AWS has said of real targets, as it will be by now: one wait is enough for it to check them.
    pub fn in_time(&self, mut detail: Detail, observed: &Observed) -> Detail {
        if let Detail::Health(arn, targets) = &mut detail
            && self.has_waited
            && observed.balancers.iter().any(|live| live.uses(arn))
        {
            let unchecked =
                targets.iter_mut().filter(|one| matches!(one.state, TargetState::Initial | TargetState::Unused));
            unchecked.for_each(|one| one.state = TargetState::Healthy);
        }
        detail
    }

    /// The answer of an empty account.
    pub fn nothing(read: &Read) -> Detail {
        match read.clone() {
            Read::Tags(_) => Detail::Tags(Default::default()),
            Read::Owners(_) => Detail::Owners(Default::default()),
            Read::Attributes(_, arn) => Detail::Attributes(arn, Default::default()),
            Read::Rules(arn) => Detail::Rules(arn, Vec::new()),
            Read::Listeners(arn) => Detail::Listeners(arn, Vec::new()),
            Read::CertificateNames(arn) => Detail::CertificateNames(arn, Vec::new()),
            Read::Certificates(arn) => Detail::Certificates(arn, Vec::new()),
            Read::WebAcl(arn) => Detail::WebAcl(arn, None),
            Read::ClassicWebAcl(arn) => Detail::ClassicWebAcl(arn, None),
            Read::ShieldSubscription => Detail::ShieldSubscription(true),
            Read::Protection(arn) => Detail::Protection(arn, None),
            Read::Capacity(arn) => Detail::Capacity(arn, None),
            Read::Targets(arn) => Detail::Targets(arn, Vec::new()),
            Read::Health(arn) => Detail::Health(arn, Vec::new()),
            Read::State(arn) => Detail::State(arn, None),
            Read::Issued(arn) => Detail::Issued(arn, true),
            Read::SubnetZones(_) => Detail::SubnetZones(Default::default()),
        }
    }

    /// Lets happen what the last run waits for. Returns whether there is more to do.
    pub fn pass_time(&mut self, outcome: &Outcome, observed: &mut Observed, context: &mut StackContext) -> bool {
        observed.bindings.retain(|binding| !binding.deleting);
        observed.bindings.iter_mut().for_each(|binding| binding.settled = true);
        context.arriving.retain(|member| !outcome.served.contains(member));
        if !outcome.served.is_empty() {
            context.published = outcome.addresses.iter().map(|address| address.dns_name.clone()).collect();
        }
        self.has_waited |= outcome.wait.is_some();
        self.now += outcome.wait.unwrap_or_default();
        outcome.wait.is_some()
    }
}
