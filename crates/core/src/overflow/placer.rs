//! A newcomer goes on the first load balancer with room for it. Whoever has a place keeps it, unless it must move.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::census::{Census, Cohort};
use super::fitting::{Fitting, Moment, ShardStates};
use crate::cluster::{Cluster, Placement};
use crate::diagnostic::ObjectRef;
use crate::facts::Facts;
use crate::limits;
use crate::model::adoption::ADOPTED_TAG;
use crate::settings::Settings;

pub struct Placer<'a> {
    pub census: &'a Census<'a>,
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    pub facts: &'a Facts,
    /// Of the census's [`Census::shards_to_read`].
    pub states: &'a ShardStates,
    /// The members whose shards have failed to apply their manifests, although there was room. They keep what they have.
    pub refused: &'a BTreeSet<ObjectRef>,
}

/// The members that a shard's own pass has just held for lack of room.
pub struct Shortage {
    pub shard: u8,
    pub members: BTreeSet<ObjectRef>,
}

/// The shard of each member, by its place in the census.
type Homes = Vec<Option<u8>>;

/// A cohort that is looking for a shard.
struct Seeker<'a> {
    cohort: &'a Cohort,
    /// The one that it has to leave.
    unwanted: Option<u8>,
    /// A shard that has room for it if the account's quota is above the default.
    worth_a_probe: Option<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Intake {
    /// Another member that does not fit keeps no seeker out.
    First,
    /// It uses the room that is left, and only if every member still fits.
    Further,
}

impl<'a> Seeker<'a> {
    fn new(cohort: &'a Cohort) -> Self {
        Self { cohort, unwanted: None, worth_a_probe: None }
    }
}

impl Placer<'_> {
    pub fn place(&self, shortage: Option<&Shortage>) -> Placement {
        let census = self.census;
        let cohorts = census.cohorts();
        let mut homes: Homes = (0..census.members.len()).map(|place| self.present_home(place)).collect();
        let allowed = self.allowed_shards(&homes);

        let mut seekers = Vec::new();
        for cohort in &cohorts {
            let Some(main) = self.main_shard(cohort, &homes) else {
                seekers.push(Seeker::new(cohort));
                continue;
            };
            cohort.iter().for_each(|place| homes[*place] = homes[*place].or(Some(main)));
            let is_split = cohort.iter().any(|place| homes[*place] != Some(main));
            // Only its finalizer makes a shard remove a member's rules, so that has to be back before the member moves.
            let is_rejoining = cohort.iter().any(|place| !census.lost_shards[*place].is_empty());
            if is_rejoining || !self.can_move(cohort) || (allowed.contains(&main) && !is_split) {
                continue;
            }
            let mut seeker = vec![Seeker::new(cohort)];
            if allowed.contains(&main) {
                self.admit(main, &mut seeker, &mut homes);
            }
            seekers.append(&mut seeker);
        }
        let mut making_room = Vec::new();
        if let Some(shortage @ Shortage { shard, .. }) = shortage {
            let is_seeking = |cohort: &Cohort| seekers.iter().any(|seeker| seeker.cohort == cohort);
            let (mut leaving, displaced) = self.must_leave(shortage, &cohorts, &homes);
            making_room = displaced;
            leaving.extend(&making_room);
            leaving.retain(|cohort| !is_seeking(cohort));
            seekers.extend(leaving.into_iter().map(|cohort| Seeker { unwanted: Some(*shard), ..Seeker::new(cohort) }));
        }

        for &shard in &allowed {
            let is_new = !homes.contains(&Some(shard)) && !self.has_a_balancer(shard);
            if is_new {
                // Each load balancer is billed. The pass of the full one asks AWS first, and has them placed again.
                for seeker in seekers.extract_if(.., |seeker| seeker.worth_a_probe.is_some()) {
                    seeker.cohort.iter().for_each(|place| homes[*place] = seeker.worth_a_probe);
                }
            }
            // Whoever does not fit on one empty load balancer does not fit on the next.
            if !self.admit(shard, &mut seekers, &mut homes) && is_new {
                break;
            }
        }

        // Unless all of them can go, the room that the others leave is of no use.
        if seekers.iter().any(|seeker| making_room.contains(&seeker.cohort)) {
            making_room.into_iter().flatten().for_each(|place| homes[*place] = shortage.map(|one| one.shard));
        }

        let mut placement = Placement::default();
        for (one, home) in census.members.iter().zip(homes) {
            // The pass of that shard tells it why it is not served.
            let shard = home.or(allowed.first().copied()).unwrap_or(1);
            placement.put(&one.ingress.meta, shard);
            placement.surplus.extend(Some(shard).filter(|shard| !allowed.contains(shard)));
        }
        placement
    }

    /// A member that has lost its finalizer, as by `kubectl replace` or a restore, is where its address or its rules are.
    fn present_home(&self, place: usize) -> Option<u8> {
        let census = self.census;
        let by_address = || {
            let is_named = |dns_name: &str| census.addresses(place).any(|name| name.eq_ignore_ascii_case(dns_name));
            let mut states = self.states.iter();
            states.find(|(_, state)| state.observed.balancers.iter().any(|live| is_named(&live.balancer.dns_name)))
        };
        let by_rules = || {
            let names = &census.hosts[place].names;
            self.states.iter().find(|(_, state)| state.observed.has_a_rule_for(names))
        };
        census.members[place].shard.or_else(|| Some(*by_address().or_else(by_rules)?.0))
    }

    /// As many as the limit allows: first those with members, then those that are left over, and then new ones.
    fn allowed_shards(&self, homes: &Homes) -> Vec<u8> {
        let Census { limit, limit_is_in_doubt, is_limited_to_one, .. } = *self.census;
        let used: BTreeSet<u8> = homes.iter().flatten().copied().collect();
        // The first is the one that upstream knows.
        if is_limited_to_one {
            return vec![1];
        }
        let mut unused: Vec<u8> = (1..=limits::SHARDS).filter(|shard| !used.contains(shard)).collect();
        unused.sort_by_key(|shard| !self.has_a_balancer(*shard));
        // A new load balancer would lack what an adopted one keeps without any manifest stating it.
        if self.states.values().any(|state| state.observed.tags.values().any(|tags| tags.contains_key(ADOPTED_TAG))) {
            unused.retain(|shard| self.has_a_balancer(*shard));
        }
        let most = if limit_is_in_doubt { limit.max(used.len()) } else { limit };
        used.into_iter().chain(unused).take(most).collect()
    }

    fn has_a_balancer(&self, shard: u8) -> bool {
        self.states.get(&shard).is_some_and(|state| !state.observed.balancers.is_empty())
    }

    /// Where most of a cohort's clients go. Of two such shards, that of the oldest member.
    fn main_shard(&self, cohort: &Cohort, homes: &Homes) -> Option<u8> {
        let mut by_shard = BTreeMap::<u8, Vec<usize>>::new();
        for &place in cohort {
            homes[place].into_iter().for_each(|shard| by_shard.entry(shard).or_default().push(place));
        }
        let weight = |places: &[usize]| {
            let served = places.iter().filter(|place| self.census.has_an_address(**place)).count();
            (served, Reverse(places.iter().map(|place| self.census.members[*place].ingress.meta.created).min()))
        };
        by_shard.into_iter().rev().max_by_key(|(_, places)| weight(places)).map(|(shard, _)| shard)
    }

    fn can_move(&self, cohort: &Cohort) -> bool {
        cohort.iter().all(|place| !self.census.members[*place].member.suspended)
    }

    /// Gives the shard the seekers that fit. Returns whether there were any.
    fn admit(&self, shard: u8, seekers: &mut Vec<Seeker>, homes: &mut Homes) -> bool {
        let has_admitted = self.admit_some(shard, seekers, homes, Intake::First);
        while has_admitted && self.admit_some(shard, seekers, homes, Intake::Further) {}
        has_admitted
    }

    /// Whoever is turned away may still need room here, as a wildcard does for the hosts below it. So the others are
    /// tried again without them.
    fn admit_some(&self, shard: u8, seekers: &mut Vec<Seeker>, homes: &mut Homes, intake: Intake) -> bool {
        let census = self.census;
        let present = residents(shard, homes);
        let trying = seekers.iter().filter(|seeker| seeker.unwanted != Some(shard));
        let mut candidates: Vec<&Cohort> = trying.map(|seeker| seeker.cohort).collect();
        let mut unsure = BTreeSet::new();
        while !candidates.is_empty() {
            let trying: BTreeSet<usize> = candidates.iter().copied().flatten().copied().collect();
            // Rules without a host will be here wherever their members go.
            let newcomers = trying.difference(&present).filter(|place| !census.hosts[**place].takes_any);
            let mut fitting = self.fit(shard, &(&present | &trying), &newcomers.copied().collect(), Moment::Now);
            unsure.append(&mut fitting.unsure);
            let fit: Vec<&Cohort> =
                candidates.iter().copied().filter(|cohort| self.can_settle(cohort, &fitting, &present)).collect();
            let all_fit = fit.len() == candidates.len();
            if fitting.misfits.is_empty() || (all_fit && intake == Intake::First) {
                candidates = fit;
                break;
            }
            // Members are judged one by one, so parts of many cohorts can take all the room.
            match fit.is_empty() || all_fit {
                true => self.halve(&mut candidates),
                false => candidates = fit,
            }
        }
        seekers.retain(|seeker| !candidates.contains(&seeker.cohort));
        candidates.iter().copied().flatten().for_each(|place| homes[*place] = Some(shard));
        for seeker in seekers.iter_mut().filter(|seeker| seeker.cohort.iter().all(|place| homes[*place].is_none())) {
            if census.objects(seeker.cohort).any(|member| unsure.contains(member)) {
                seeker.worth_a_probe = Some(shard);
            }
        }
        !candidates.is_empty()
    }

    /// Drops the later half, and again until that frees room.
    fn halve(&self, candidates: &mut Vec<&Cohort>) {
        while !candidates.is_empty() {
            let dropped = candidates.split_off(candidates.len() / 2);
            if dropped.into_iter().flatten().any(|place| self.census.frees_room_by_leaving(*place)) {
                return;
            }
        }
    }

    fn can_settle(&self, cohort: &Cohort, fitting: &Fitting, present: &BTreeSet<usize>) -> bool {
        let census = self.census;
        let Fitting { misfits, held, waiting, .. } = fitting;
        let is_held = |place: &usize| held.contains(census.object(*place));
        let is_broken = |place: &usize| is_held(place) && !waiting.contains(census.object(*place));
        let comes_with_clients = |place: &usize| census.has_an_address(*place) && !present.contains(place);
        // A held member would not follow its host, and nobody is to move for a host that a broken manifest names.
        let may_move = !cohort.iter().any(comes_with_clients) || !cohort.iter().any(is_held);
        may_move && !cohort.iter().all(is_broken) && !census.objects(cohort).any(|member| misfits.contains(member))
    }

    /// The cohorts that have outgrown a shard, and those that have to make room there for rules without a host.
    fn must_leave<'c>(
        &self,
        shortage: &Shortage,
        cohorts: &'c [Cohort],
        homes: &Homes,
    ) -> (Vec<&'c Cohort>, Vec<&'c Cohort>) {
        let census = self.census;
        let shard = shortage.shard;
        let present = residents(shard, homes);
        let misfits_without = |leaving: &[&Cohort]| {
            let staying = &present - &leaving.iter().copied().flatten().copied().collect();
            self.fit(shard, &staying, &BTreeSet::new(), Moment::AfterMoves).misfits
        };
        let frees_room = |cohort: &&Cohort| {
            cohort.iter().any(|place| present.contains(place) && census.frees_room_by_leaving(*place))
        };
        let movable = cohorts.iter().filter(frees_room).filter(|cohort| self.can_move(cohort));
        let misfits = misfits_without(&[]);
        // Their new rules would fit, but not beside the old ones, which have to serve until then.
        let cramped = &shortage.members - &self.fit(shard, &present, &BTreeSet::new(), Moment::Now).misfits;
        let has_outgrown = |place: &usize| {
            let member = census.object(*place);
            misfits.contains(member) || (present.contains(place) && cramped.contains(member))
        };
        let (mut leaving, mut others): (Vec<&Cohort>, Vec<&Cohort>) =
            movable.partition(|cohort| cohort.iter().any(has_outgrown));

        let stuck = if leaving.is_empty() { misfits } else { misfits_without(&leaving) };
        let needs_room_here = |place: usize| !present.contains(&place) || census.hosts[place].takes_any;
        let stuck: Vec<_> = (0..homes.len())
            .filter(|place| needs_room_here(*place) && stuck.contains(census.object(*place)))
            .map(|place| census.object(place))
            .collect();
        if stuck.is_empty() {
            return (leaving, Vec::new());
        }
        // Moving does not help whoever would lack room as a remote member too.
        leaving.retain(|cohort| !census.objects(cohort).any(|member| stuck.contains(&member)));
        // Those without clients go first, and then the youngest.
        others.sort_by_key(|cohort| {
            let created = cohort.iter().map(|place| census.members[*place].ingress.meta.created).min();
            (cohort.iter().any(|place| census.has_an_address(*place)), Reverse(created))
        });
        let counts: Vec<usize> = (1..=others.len()).collect();
        let too_few = counts.partition_point(|count| {
            let misfits = misfits_without(&[&leaving[..], &others[..*count]].concat());
            stuck.iter().any(|member| misfits.contains(member))
        });
        (leaving, others.get(..=too_few).unwrap_or_default().to_vec())
    }
}

fn residents(shard: u8, homes: &Homes) -> BTreeSet<usize> {
    (0..homes.len()).filter(|place| homes[*place] == Some(shard)).collect()
}
