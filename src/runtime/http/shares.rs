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

pub struct Shares(Arc<Mutex<Ledger>>);

struct Ledger {
    capacity: usize,
    owned_resources: BTreeMap<u64, Holding>,
    /// Counts claims and uses, and so gives both ids and an order in time.
    clock: u64,
}

struct Holding {
    peer: IpAddr,
    amount: usize,
    last_used: u64,
    revoked: Arc<Notify>,
}

/// Given back when it is dropped.
pub struct Share {
    ledger: Arc<Mutex<Ledger>>,
    id: u64,
    revoked: Arc<Notify>,
}

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Ledger { capacity, owned_resources: BTreeMap::new(), clock: 0 })))
    }

    pub fn claim(&self, peer: IpAddr, amount: usize) -> Share {
        let mut ledger = lock(&self.0);
        let id = ledger.tick();
        let revoked = Arc::new(Notify::new());
        ledger.owned_resources.insert(id, Holding { peer, amount, last_used: id, revoked: revoked.clone() });
        ledger.make_room();
        Share { ledger: self.0.clone(), id, revoked }
    }
}

impl Share {
    /// Returns whether the share is still held.
    pub fn grow(&self, amount: usize) -> bool {
        let mut ledger = lock(&self.ledger);
        ledger.owned_resources.entry(self.id).and_modify(|holding| holding.amount += amount);
        ledger.make_room();
        ledger.owned_resources.contains_key(&self.id)
    }

    pub fn mark_used(&self) {
        let mut ledger = lock(&self.ledger);
        let now = ledger.tick();
        ledger.owned_resources.entry(self.id).and_modify(|holding| holding.last_used = now);
    }

    /// Returns once the share has gone to others. Its holder must then let go of what it stood for.
    pub async fn revoked(&self) {
        self.revoked.notified().await;
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        lock(&self.ledger).owned_resources.remove(&self.id);
    }
}

impl Ledger {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn make_room(&mut self) {
        while self.owned_resources.values().map(|holding| holding.amount).sum::<usize>() > self.capacity
            && let Some(loser) = self.next_to_lose().and_then(|id| self.owned_resources.remove(&id))
        {
            loser.revoked.notify_one();
        }
    }

    fn next_to_lose(&self) -> Option<u64> {
        let mut by_peer = HashMap::<IpAddr, usize>::new();
        self.owned_resources.values().for_each(|holding| *by_peer.entry(holding.peer).or_default() += holding.amount);
        let rank = |holding: &Holding| (by_peer[&holding.peer], holding.amount, Reverse(holding.last_used));
        self.owned_resources.iter().max_by_key(|(_, holding)| rank(holding)).map(|(id, _)| *id)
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
