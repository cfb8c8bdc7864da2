//! What a run makes of a refusal: who is told, who is held, and what the next round does otherwise.

use std::time::Duration;

use lbc_aws_types::{ErrorKind, Quota, Reason, ResourceKind};

use super::Run;
use crate::diagnostic::{Code, Diagnostic, Field, NO_FIX, ObjectRef};
use crate::model::SharedSetting;
use crate::plan::draft::{audience, poll_interval};
use crate::plan::listener::retry::{OfferedRoute, RefusedRoute};
use crate::plan::retire::BLOCKED_TOO_LONG;
use crate::plan::state::exposure::fixed_addresses;
use crate::plan::state::memory::{elapsed, member_key};
use crate::plan::step::OnRefusal;
use crate::plan::{ChangeKind, Failure, Need, ObservedBalancer, Staleness, Step, Write};

/// How long AWS's word on an invalid rule is believed.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(300);
/// WAF learns of a new load balancer or web ACL within minutes.
const PATIENCE_WITH_WAF: Duration = Duration::from_secs(300);
/// Longer than AWS's reads take to show what another writer has done.
const PATIENCE_WITH_OTHER_WRITERS: Duration = Duration::from_secs(30);

impl Run<'_> {
    pub(super) fn fail(&mut self, step: Step, failure: Failure) {
        if self.await_creation(&step.write, &failure)
            || self.await_readiness(&step, &failure)
            || self.yield_to_another_writer(&failure)
        {
            return;
        }
        let is_final = matches!(failure.kind, ErrorKind::Invalid | ErrorKind::Quota | ErrorKind::Denied);
        // A target group that does not exist, or that another load balancer has, is as good as a refusal.
        let is_lasting =
            is_final || (matches!(failure.kind, ErrorKind::NotFound | ErrorKind::InUse) && !is_behind(&failure));
        let is_for_an_addon = step.write.is_for_an_addon();
        if failure.kind == ErrorKind::InUse && step.change != ChangeKind::Create && step.change != ChangeKind::Modify {
            return self.wait_for_release(step, &failure);
        }
        // Going ahead without the attachment has been tried, and had to be taken back.
        let lacks_room_again = failure.reason == Reason::TargetQuota
            && step.owners.iter().any(|owner| self.state.memory.refused_members().contains(&member_key(owner)));
        match (&step.on_refusal, &step.write) {
            (OnRefusal::AttachOtherwise(groups), _) if is_final && !lacks_room_again => {
                let refusals = &mut self.state.progress.attach_refusals;
                return groups.iter().for_each(|arn| *refusals.entry(arn.clone()).or_default() += 1);
            }
            (OnRefusal::Reconsider, _) if failure.kind == ErrorKind::Quota => {
                self.failures.security_group_full = true;
                return;
            }
            (OnRefusal::Split, _) if is_final => return self.failures.writes.push(step.write),
            (OnRefusal::EndProbe(quota), write) if is_lasting => {
                if !self.learn_quota(write, &failure) {
                    self.state.progress.quotas.forget(*quota);
                }
                return;
            }
            (OnRefusal::Undo(undo), _) => self.queue.push_back((**undo).clone()),
            (_, write) if failure.kind == ErrorKind::Quota && self.learn_quota(write, &failure) => return,
            (OnRefusal::SendApart, _) if is_lasting => {
                return self.failures.suspects.extend(step.owners.iter().map(member_key));
            }
            (OnRefusal::TakeBack(route), _) if is_lasting => self.remember_refusal(&step, route, &failure),
            _ => {}
        }
        let culprits = self.culprits(&step, &failure);
        let mut needs = needs(&step.write, &failure);
        // The load balancer that has the name or address makes way only for one that has passed its trial.
        if matches!(step.write, Write::CreateBalancer { .. })
            && !self.context.arriving.is_empty()
            && !self.last.publication.trial_has_passed
        {
            needs.clear();
        }
        // A target group is of no use to a load balancer that is still being provisioned.
        let is_active = self.state.observed.balancers.iter().all(|live| live.balancer.state.serves());
        needs.retain(|need| is_active || !matches!(need, Need::TargetGroup(_)));
        for member in audience(&self.stack, self.context, &culprits).filter(|_| !needs.is_empty()) {
            self.outcome.needs.entry(member.clone()).or_default().extend(needs.iter().cloned());
        }
        self.report(&failure, &step.subject, &culprits);
        if is_for_an_addon {
            self.state.observed.forget_addon(&step.write);
        } else {
            self.doubt_the_view(&failure);
            self.doubt_the_write(&step, &failure);
        }
        if step.change == ChangeKind::Create && culprits != step.owners {
            let others: Vec<ObjectRef> = step.owners.iter().filter(|one| !culprits.contains(one)).cloned().collect();
            self.tell_of_wait(&others, &step.subject, &culprits, &failure);
        }
        self.outcome.incomplete |= matches!(step.write, Write::DeleteRule { .. } | Write::DeleteListener { .. })
            || (self.stack.id.is_borrowed() && matches!(step.write, Write::RemoveCertificate { .. }));
        let held = match step.on_refusal {
            // The call may have had its effect, so the next round looks before anybody is held.
            _ if is_for_an_addon && is_passing(&failure) => Vec::new(),
            OnRefusal::Hold | OnRefusal::TakeBack(_) | OnRefusal::AttachOtherwise(_) => culprits,
            OnRefusal::HoldAll => self.stack.members.clone(),
            _ => Vec::new(),
        };
        self.hold(held.into_iter().collect(), is_lasting);
        self.failures.writes.push(step.write);
    }

    fn remember_refusal(&mut self, step: &Step, route: &OfferedRoute, failure: &Failure) {
        for owner in &step.owners {
            // All that depends on something else has just been accepted, so the route is refused for what it is.
            let is_for_itself = !step.is_rehearsal
                && self.failures.passed_probes.contains(owner)
                && self.state.memory.was_refused(owner, route);
            let retry_at = match failure.kind {
                ErrorKind::Invalid if is_for_itself => None,
                ErrorKind::Invalid => Some(self.now + REFUSAL_LIFETIME),
                _ => Some(self.now),
            };
            let refused = RefusedRoute { route: route.clone(), failure: failure.clone(), retry_at };
            self.state.progress.refused_routes.insert(owner.clone(), refused);
            self.state.memory.set_refused(owner, route);
        }
    }

    pub(super) fn note_acceptance(&mut self, step: &Step) {
        let [owner] = &step.owners[..] else { return };
        if step.is_rehearsal {
            self.failures.passed_probes.insert(owner.clone());
        } else if matches!(&step.on_refusal, OnRefusal::TakeBack(route) if self.state.memory.was_refused(owner, route))
        {
            self.state.progress.refused_routes.remove(owner);
            self.state.memory.retain_refusals(|member| *member != member_key(owner));
        }
    }

    /// Returns whether the next round can do better for knowing.
    fn learn_quota(&mut self, write: &Write, failure: &Failure) -> bool {
        let (quota, listener) = match (write, failure.reason) {
            (Write::CreateRule { listener, .. }, Reason::RuleQuota) => (Quota::Rules, listener),
            (Write::AddCertificate { listener, .. }, Reason::CertificateQuota) => (Quota::Certificates, listener),
            _ => {
                self.failures.listeners_full |= matches!(write, Write::CreateListener { .. });
                return false;
            }
        };
        let observed = &self.state.observed;
        let has_it = |live: &&ObservedBalancer| live.listeners.iter().any(|one| one.listener.arn == *listener);
        if let Some(full) = observed.balancers.iter().find(has_it) {
            self.state.progress.quotas.confirm(quota, full, observed, self.now);
        }
        self.failures.full.insert(quota)
    }

    /// The others do without a refused certificate, but not without a refused TLS setting.
    fn tell_of_wait(&mut self, others: &[ObjectRef], subject: &str, culprits: &[ObjectRef], failure: &Failure) {
        if let Some(culprit) = culprits.first().filter(|_| !others.is_empty() && failure.reason != Reason::Certificate)
        {
            let message = format!("{subject} waits, because AWS refuses a setting that {culprit} states for it");
            self.tell(Code::Waiting, others, message, &format!("correct {culprit}; its events say how"));
        }
    }

    /// A listener is shared, but a certificate or TLS setting that AWS refuses on it has owners of its own.
    fn culprits(&self, step: &Step, failure: &Failure) -> Vec<ObjectRef> {
        let (Write::CreateListener { spec, .. } | Write::ModifyListener { spec, .. }) = &step.write else {
            return step.owners.clone();
        };
        let listeners = self.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let certificates = listeners.flat_map(|listener| &listener.certificates);
        let refused = certificates
            .filter(|one| failure.reason == Reason::Certificate && spec.default_certificate.as_ref() == Some(&one.arn));
        let named = match failure.reason {
            Reason::TlsPolicy => Some(SharedSetting::TlsPolicy(spec.port)),
            Reason::TrustStore => Some(SharedSetting::MutualTls(spec.port)),
            _ => None,
        };
        let mut owners = self.stack.authors.of(named);
        owners.extend(refused.map(|certificate| certificate.owner.clone()));
        if owners.is_empty() { step.owners.clone() } else { owners }
    }

    fn wait_for_release(&mut self, step: Step, failure: &Failure) {
        let waited = self.waited_for(format!("delete {}", step.subject));
        if waited > BLOCKED_TOO_LONG {
            let message = format!("{} cannot be deleted yet: {}", step.subject, failure.message);
            self.tell(Code::DeletionBlocked, &[], message, &failure.fix);
        }
        self.look_again_in(poll_interval(waited * 2));
        self.failures.writes.push(step.write);
    }

    /// Leaves the step for a later run, if AWS is known to need some time before it takes it. Returns whether it did.
    fn await_readiness(&mut self, step: &Step, failure: &Failure) -> bool {
        let patience = match step.on_refusal {
            _ if failure.reason == Reason::UnknownToWaf => PATIENCE_WITH_WAF,
            OnRefusal::WaitFor(patience) if matches!(failure.kind, ErrorKind::Invalid | ErrorKind::InUse) => patience,
            _ => return false,
        };
        let waited = self.waited_for(format!("change {}: {}", step.subject, step.cause));
        if waited >= patience {
            return false;
        }
        let message = format!("{} waits until AWS is ready for it ({})", step.subject, step.cause);
        self.tell(Code::HandingOver, &step.owners, message, NO_FIX);
        self.look_again_in(poll_interval(waited * 2));
        self.failures.writes.push(step.write.clone());
        true
    }

    /// On a shared load balancer, a priority that was just taken or a listener that has just gone is no fault. Ends the
    /// run to look again, and returns whether it did.
    fn yield_to_another_writer(&mut self, failure: &Failure) -> bool {
        let observed = &self.state.observed;
        if !is_behind(failure) || !observed.balancers.iter().any(|live| observed.is_shared(live)) {
            return false;
        }
        let waited = self.waited_for("another writer".into());
        if waited >= PATIENCE_WITH_OTHER_WRITERS {
            return false;
        }
        self.doubt_the_view(failure);
        self.look_again_in(poll_interval(waited));
        self.ends_quietly = true;
        true
    }

    fn waited_for(&mut self, timer: String) -> Duration {
        let since = *self.state.progress.since.entry(timer.clone()).or_insert(self.now);
        self.blocked.insert(timer);
        elapsed(since, self.now)
    }

    pub(super) fn look_again_in(&mut self, delay: Duration) {
        self.outcome.wait = Some(self.outcome.wait.map_or(delay, |sooner| sooner.min(delay)));
    }

    pub(super) fn report(&mut self, failure: &Failure, subject: &str, owners: &[ObjectRef]) {
        let told = audience(&self.stack, self.context, owners);
        self.outcome.diagnostics.extend(told.map(|object| failure.on(object, subject)));
        self.outcome.failed = true;
    }

    /// Notes what to read again after a failed call, and ends the run if it cannot go on without that.
    pub(super) fn doubt_the_view(&mut self, failure: &Failure) {
        let doubt = match failure.kind {
            _ if failure.code == Code::KubernetesRefused => Staleness::None,
            ErrorKind::Throttled => Staleness::None,
            ErrorKind::NotFound
                if matches!(failure.reason, Reason::Certificate | Reason::TlsPolicy | Reason::TrustStore) =>
            {
                Staleness::Contents
            }
            ErrorKind::Invalid if failure.reason == Reason::Validation => Staleness::Contents,
            // IAM answers Denied for a tagged resource that is gone, and ELB calls a missing security group invalid.
            _ => Staleness::Resources,
        };
        self.outcome.staleness = self.outcome.staleness.max(doubt);
        self.outcome.view_is_wrong |= is_behind(failure);
        if is_behind(failure) || is_passing(failure) {
            self.abort();
        }
    }

    /// Only a search of the account finds a resource whose creation got no answer, or that has the name already.
    fn doubt_the_write(&mut self, step: &Step, failure: &Failure) {
        use Write::{CreateBalancer, CreateSecurityGroup, CreateTargetGroup};
        let is_unanswered = failure.kind == ErrorKind::Transient;
        self.outcome.uncertain |= is_unanswered;
        if !matches!(step.write, CreateBalancer { .. } | CreateTargetGroup { .. } | CreateSecurityGroup { .. }) {
            return;
        }
        let is_duplicate = failure.kind == ErrorKind::Duplicate && failure.code != Code::NameTaken;
        if is_unanswered || (is_duplicate && self.state.progress.duplicates.insert(step.subject.clone())) {
            self.outcome.staleness = self.outcome.staleness.max(Staleness::Existence);
            self.outcome.view_is_wrong |= is_duplicate;
        }
    }

    pub(super) fn tell(&mut self, code: Code, owners: &[ObjectRef], message: String, fix: &str) {
        let told = audience(&self.stack, self.context, owners);
        self.outcome.diagnostics.extend(told.map(|object| Diagnostic::new(code, object, Field::Object, &message, fix)));
    }
}

/// These say that the view is behind, and then no further step can be trusted.
fn is_behind(failure: &Failure) -> bool {
    matches!(failure.reason, Reason::StaleView | Reason::Missing(ResourceKind::Listener | ResourceKind::Rule))
}

/// AWS has not judged the call.
fn is_passing(failure: &Failure) -> bool {
    matches!(failure.kind, ErrorKind::Throttled | ErrorKind::Transient)
}

/// What a refused write asked for that another load balancer may have.
fn needs(write: &Write, failure: &Failure) -> Vec<Need> {
    let is_taken = failure.code == Code::NameTaken;
    let actions = match write {
        Write::CreateBalancer { spec, .. } if is_taken => return vec![Need::BalancerName(spec.name.clone())],
        Write::CreateTargetGroup { spec, .. } if is_taken => return vec![Need::TargetGroupName(spec.name.clone())],
        Write::CreateBalancer { spec, .. } if failure.kind == ErrorKind::InUse => {
            return fixed_addresses(spec).map(Need::Address).collect();
        }
        _ if failure.reason != Reason::TargetGroupTaken => return Vec::new(),
        Write::CreateRule { spec, .. } | Write::ModifyRule { spec, .. } => &spec.actions,
        Write::CreateListener { spec, .. } | Write::ModifyListener { spec, .. } => &spec.default_actions,
        _ => return Vec::new(),
    };
    actions.target_groups().cloned().map(Need::TargetGroup).collect()
}
