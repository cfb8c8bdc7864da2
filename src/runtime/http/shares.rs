//! Divides something scarce, such as connections or memory, among clients that nobody has authenticated.
//!
//! Nobody waits for a share, since those who hold one may never give it back. When there is too little, the peer that
//! holds the most loses its largest share, and of equal ones that which it has left unused for longest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::runtime::lock;

pub struct Shares(Arc<Mutex<Allocations>>);

struct Allocations {
    capacity: usize,
    by_id: BTreeMap<u64, Allocation>,
    /// Counts claims and uses, and so gives both ids and an order in time.
    clock: u64,
}

struct Allocation {
    peer: IpAddr,
    amount: usize,
    last_used: u64,
    revoked: Arc<Notify>,
}

/// Given back when it is dropped.
pub struct Share {
    allocations: Arc<Mutex<Allocations>>,
    id: u64,
    revoked: Arc<Notify>,
}

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Allocations { capacity, by_id: BTreeMap::new(), clock: 0 })))
    }

    pub fn claim(&self, peer: IpAddr, amount: usize) -> Share {
        let mut allocations = lock(&self.0);
        let id = allocations.tick();
        let revoked = Arc::new(Notify::new());
        allocations.by_id.insert(id, Allocation { peer, amount, last_used: id, revoked: revoked.clone() });
        allocations.make_room();
        Share { allocations: self.0.clone(), id, revoked }
    }
}

impl Share {
    /// Returns whether the share is still held.
    pub fn grow(&self, amount: usize) -> bool {
        let mut allocations = lock(&self.allocations);
        allocations.by_id.entry(self.id).and_modify(|allocation| allocation.amount += amount);
        allocations.make_room();
        allocations.by_id.contains_key(&self.id)
    }

    pub fn mark_used(&self) {
        let mut allocations = lock(&self.allocations);
        let now = allocations.tick();
        allocations.by_id.entry(self.id).and_modify(|allocation| allocation.last_used = now);
    }

    /// Returns once the share has gone to others. Its holder must then let go of what it stood for.
    pub async fn revoked(&self) {
        self.revoked.notified().await;
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        lock(&self.allocations).by_id.remove(&self.id);
    }
}

impl Allocations {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn make_room(&mut self) {
        while self.by_id.values().map(|allocation| allocation.amount).sum::<usize>() > self.capacity
            && let Some(loser) = self.next_to_lose().and_then(|id| self.by_id.remove(&id))
        {
            loser.revoked.notify_one();
        }
    }

    fn next_to_lose(&self) -> Option<u64> {
        let mut by_peer = HashMap::<IpAddr, usize>::new();
        self.by_id.values().for_each(|allocation| *by_peer.entry(allocation.peer).or_default() += allocation.amount);
        let rank =
            |allocation: &Allocation| (by_peer[&allocation.peer], allocation.amount, Reverse(allocation.last_used));
        self.by_id.iter().max_by_key(|(_, allocation)| rank(allocation)).map(|(id, _)| *id)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn peer(number: u8) -> IpAddr {
        [127, 0, 0, number].into()
    }

    fn is_revoked(share: &Share) -> bool {
        share.revoked().now_or_never().is_some()
    }

    #[test]
    fn a_flood_displaces_only_its_own_peers_idle_shares() {
        let shares = Shares::new(4);
        let bystander = shares.claim(peer(1), 1);
        let busy = shares.claim(peer(2), 1);
        let claim = |_| {
            busy.mark_used();
            shares.claim(peer(2), 1)
        };
        let flood = [(); 4].map(claim);
        assert!(!is_revoked(&bystander) && !is_revoked(&busy));
        assert_eq!(flood.each_ref().map(is_revoked), [true, true, false, false]);
    }

    #[test]
    fn the_largest_share_gives_way_and_a_dropped_one_is_free_again() {
        let shares = Shares::new(100);
        let [small, large, new] = [5, 90, 0].map(|amount| shares.claim(peer(1), amount));
        assert!(new.grow(10) && is_revoked(&large) && !large.grow(1));
        drop(new);
        assert!(small.grow(95));
        assert!(!small.grow(1));
    }
}
