//! What is kept between the passes of a binding.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use lbc_aws::Source;
use lbc_core::binding::{Binding, Endpoints, Provenance, Registered, TargetId, TargetOrigin, checkpoint};

use super::handover::Wait;
use super::zones::ZoneNames;

/// How far AWS's reads are expected to lag behind its writes.
pub const READ_LAG: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Memory {
    uid: Box<str>,
    generation: i64,
    /// A hash of the fields that say which targets the rest is about.
    subject: u64,
    /// Empty until the target group's name has been looked up.
    pub arn: String,
    /// `None` until the target group's tags have been read.
    pub provenance: Option<Option<Box<Provenance>>>,
    /// `None` when AWS has to be asked.
    pub registered: Option<Registered>,
    /// The next pass reads the target group, whatever is known of it.
    pub reread: bool,
    /// The targets that a reading may still show as they were before, with the time of their deregistration.
    pub deregistered: BTreeMap<TargetId, Instant>,
    /// Until then, a reading may lack the last writes of an earlier process.
    pub unreliable_until: Option<Instant>,
    /// The targets that AWS would not register at the last attempt.
    pub refused: BTreeSet<TargetId>,
    /// Whether that was for lack of room.
    pub full: bool,
    /// Empty until they are needed.
    pub zone_names: ZoneNames,
    /// The sources whose rules are not known to be in order. `None` stands for all that the binding lists.
    pub unsettled: Option<BTreeSet<Source>>,
    pub wait: Option<Wait>,
    pub gates_waiting_since: Option<Instant>,
    /// Since when a deleted binding is served in place of its successor.
    pub standing_in_since: Option<Instant>,
    pub cleaned_up: bool,
    /// A hash of the warnings that were published last, and when.
    pub warned: Option<(u64, Instant)>,
}

impl Memory {
    pub fn new(binding: &Binding) -> Self {
        let age = checkpoint::written_at(binding).map(|at| Timestamp::now().duration_since(at).unsigned_abs());
        let lag_left = age.and_then(|age| READ_LAG.checked_sub(age));
        Self {
            uid: binding.meta.uid.clone(),
            generation: binding.meta.generation,
            subject: subject(binding),
            arn: binding.spec.target_group_arn.clone(),
            unreliable_until: lag_left.map(|left| Instant::now() + left),
            ..Self::default()
        }
    }

    /// For a binding whose checkpoint says that these are its targets.
    pub fn trusting(binding: &Binding, endpoints: &Endpoints) -> Self {
        Self { registered: Some(as_registered(endpoints)), unreliable_until: None, ..Self::new(binding) }
    }

    /// What still holds for the binding as it is now. What is known of a target group outlasts edits, and even the object.
    pub fn follow(self, binding: &Binding) -> Self {
        let is_same_object = self.uid == binding.meta.uid;
        // Deletion counts as a generation.
        if is_same_object && self.generation + i64::from(binding.meta.is_deleting()) >= binding.meta.generation {
            return self;
        }
        if self.subject != subject(binding) || (self.cleaned_up && !is_same_object) {
            return Self::new(binding);
        }
        Self {
            uid: binding.meta.uid.clone(),
            generation: binding.meta.generation,
            reread: true,
            unsettled: None,
            standing_in_since: None,
            warned: None,
            ..self
        }
    }
}

fn subject(binding: &Binding) -> u64 {
    let spec = &binding.spec;
    let mut hasher = DefaultHasher::new();
    [&spec.target_group_arn, &spec.target_group_name, &spec.iam_role_arn_to_assume].hash(&mut hasher);
    spec.multi_cluster_target_group.hash(&mut hasher);
    hasher.finish()
}

pub fn as_registered(endpoints: &Endpoints) -> Registered {
    let mut registered = Registered::new();
    for (target, endpoint) in &endpoints.targets {
        let pod = endpoint.pod.as_ref().map(|pod| pod.meta.name.clone());
        registered.insert(target.clone(), TargetOrigin { pod, foreign: false });
    }
    registered
}
