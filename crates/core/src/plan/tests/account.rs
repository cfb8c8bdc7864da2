//! An account that does as it is told, unless a test makes it refuse.

use super::*;

pub(super) struct Account {
    pub state: StackState,
    pub plan_settings: PlanSettings,
    pub context: StackContext,
    pub dry_run: DryRun,
    pub refuse: Refuse,
    /// The reads that get no answer.
    pub is_out_of_reach: fn(&Read) -> bool,
    /// The states of a backend's targets once AWS checks them. Any other backend has one healthy target.
    pub health: BTreeMap<&'static str, Vec<TargetState>>,
    /// The tags that AWS has where the planner has none, or others.
    pub tags: BTreeMap<String, Tags>,
    /// Of the manifests. `None` makes every change of the stack an edit.
    pub revision: Option<String>,
    /// How long a deployment may go on. `None` demands that it ends.
    pub time_limit: Option<Duration>,
    /// What every listener answers when asked for its certificates.
    pub listed_certificates: Vec<String>,
    /// Of the last deployment: each write, with what existed after it.
    pub history: Vec<(Write, Observed)>,
    pub diagnostics: BTreeSet<Diagnostic>,
    pub doubt: Staleness,
    /// What the last run was refused that another stack may have.
    pub needs: BTreeSet<Need>,
    /// Of the last deployment: how often it planned, and the writes that were refused.
    pub rounds: usize,
    pub refused: Vec<Write>,
    /// How long each write takes.
    pub latency: Duration,
    /// Of the last deployment: the writes before which a newer edit would have ended the run.
    pub yield_points: Vec<Write>,
    /// More writes than this in one deployment fail the test.
    pub most_writes: usize,
}

impl Account {
    pub fn new() -> Self {
        Self {
            state: StackState::default(),
            plan_settings: PlanSettings {
                cluster: "test".into(),
                tag_listeners_and_rules: true,
                web_acls: true,
                handover_delay: Duration::from_secs(120),
                dns_delay: Duration::from_secs(3600),
                ..PlanSettings::default()
            },
            context: StackContext { departing: vec![member("leaving")], ..StackContext::default() },
            dry_run: DryRun::new(SystemTime::now()),
            refuse: Box::new(|_, _| None),
            is_out_of_reach: |_| false,
            health: BTreeMap::new(),
            tags: BTreeMap::new(),
            revision: None,
            time_limit: None,
            listed_certificates: Vec::new(),
            history: Vec::new(),
            diagnostics: BTreeSet::new(),
            doubt: Staleness::None,
            needs: BTreeSet::new(),
            rounds: 0,
            refused: Vec::new(),
            latency: Duration::ZERO,
            yield_points: Vec::new(),
            most_writes: 150,
        }
    }

    pub fn with(stack: &Stack) -> Self {
        let mut account = Self::new();
        account.deploy(stack);
        account
    }

    pub fn deploy(&mut self, stack: &Stack) {
        self.deploy_with_crash(stack, usize::MAX);
    }

    /// After `crash_at` writes, the process loses what it had not stored, and starts again.
    pub fn deploy_with_crash(&mut self, stack: &Stack, crash_at: usize) {
        (self.history, self.diagnostics, self.rounds, self.refused, self.yield_points) = Default::default();
        let of_the_stack = || format!("test:{:?}", (&stack.balancers, &stack.security_group, &stack.target_groups));
        self.context.revision = self.revision.clone().unwrap_or_else(of_the_stack);
        let deadline = self.time_limit.map(|limit| self.dry_run.now + limit);
        for _ in 0..2_000 {
            let stored = self.state.memory.clone();
            let mut state = std::mem::take(&mut self.state);
            let mut run = Run::new(stack.clone(), &mut state, &self.plan_settings, &self.context, self.dry_run.now);
            let mut crashed = false;
            while let Some(task) = run.next_task(self.dry_run.now).filter(|_| !crashed) {
                match task {
                    Task::Read(reads) => reads.into_iter().for_each(|read| {
                        let result = match (self.is_out_of_reach)(&read) {
                            true => Err(refusal(ErrorKind::Transient, "ServiceUnavailable")),
                            false => Ok(self.answer(&read, run.observed())),
                        };
                        run.read(read, result);
                    }),
                    Task::Rebuild(_) => {}
                    Task::Write(step) => {
                        let write = step.write.clone();
                        self.yield_points.extend(run.may_yield_before(&step).then(|| write.clone()));
                        self.dry_run.now += self.latency;
                        let reply =
                            (self.refuse)(&write, run.observed()).map_or_else(|| Ok(self.dry_run.reply(&write)), Err);
                        let done = reply.is_ok();
                        run.wrote(*step, reply);
                        self.refused.extend((!done).then(|| write.clone()));
                        self.history.extend(done.then(|| (write, run.observed().clone())));
                        assert!(
                            self.history.len() < self.most_writes,
                            "it keeps writing, last {:?}",
                            self.history[self.history.len() - 1].0
                        );
                        crashed = done && self.history.len() == crash_at;
                    }
                }
            }
            if crashed {
                self.state = StackState { memory: stored, progress: Progress::default(), ..state };
                continue;
            }
            self.rounds += run.rounds();
            let mut outcome = run.finish();
            self.state = state;
            self.doubt = outcome.staleness;
            self.needs = outcome.needs.values().flatten().cloned().collect();
            assert!(!outcome.incomplete || outcome.staleness == Staleness::Ownership, "the run did not end by itself");
            self.diagnostics.append(&mut outcome.diagnostics);
            let goes_on = self.dry_run.pass_time(&outcome, &mut self.state.observed, &mut self.context);
            if !stack.frontend_only.is_empty() && !outcome.served.is_empty() {
                self.context.published.remove(&outcome.addresses[0].dns_name);
            }
            if let Some(deadline) = deadline.filter(|deadline| self.dry_run.now >= *deadline) {
                self.dry_run.now = deadline;
                return;
            }
            if !goes_on {
                return;
            }
        }
        panic!("the deployment never ends: {:?}", self.diagnostics);
    }

    pub fn deploy_for(&mut self, stack: &Stack, seconds: u64) {
        self.time_limit = Some(Duration::from_secs(seconds));
        self.deploy(stack);
        self.time_limit = None;
    }

    /// The memory goes through the form in which it is stored.
    pub fn restart(&mut self) {
        self.state.memory = serde_json::from_str(&serde_json::to_string(&self.state.memory).unwrap()).unwrap();
        self.state.progress = Progress::default();
    }

    fn answer(&self, read: &Read, observed: &Observed) -> Detail {
        let usual = DryRun::answer(read, observed).unwrap_or_else(|| DryRun::nothing(read));
        let tags_of = |ids: &[String]| {
            self.tags.iter().filter(|(id, _)| ids.contains(id)).map(|(id, tags)| (id.clone(), tags.clone())).collect()
        };
        match (read, usual) {
            (Read::Certificates(arn), _) => Detail::Certificates(arn.clone(), self.listed_certificates.clone()),
            (Read::Rules(arn), _) => {
                let listeners = observed.listeners().filter(|live| live.listener.arn == *arn);
                Detail::Rules(arn.clone(), listeners.flat_map(|live| live.all_rules()).cloned().collect())
            }
            (Read::Issued(arn), _) => Detail::Issued(arn.clone(), !arn.ends_with("bad")),
            (Read::Tags(ids), _) => Detail::Tags(tags_of(ids)),
            (Read::Owners(ids), _) => Detail::Owners(tags_of(ids)),
            (_, Detail::Health(arn, _)) if observed.details.targets.get(&arn).is_some_and(Vec::is_empty) => {
                Detail::Health(arn, Vec::new())
            }
            (_, Detail::Health(arn, usual)) => {
                let states = self.health.iter().find(|(backend, _)| arn.contains(&format!("-{backend}-")));
                let is_checked = usual[0].state == TargetState::Healthy;
                let target = |state: &TargetState| TargetHealth {
                    state: if is_checked { *state } else { usual[0].state },
                    ..usual[0].clone()
                };
                Detail::Health(arn, states.map_or(usual.clone(), |(_, states)| states.iter().map(target).collect()))
            }
            (_, usual) => usual,
        }
    }

    pub fn backend(&self, path: &str) -> Option<String> {
        backend(&self.state.observed, path)
    }

    /// The kinds of the last deployment's writes.
    pub fn writes(&self) -> Vec<String> {
        self.history
            .iter()
            .map(|(write, _)| format!("{write:?}").chars().take_while(char::is_ascii_alphabetic).collect())
            .collect()
    }

    pub fn told(&self, code: Code) -> Vec<&str> {
        self.diagnostics.iter().filter(|one| one.code == code).map(|one| &*one.object.name).collect()
    }

    pub fn rules(&mut self) -> &mut Vec<Rule> {
        &mut self.state.observed.balancers[0].listeners[0].rules
    }
}
