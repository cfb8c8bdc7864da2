//! The objects that are reconciled most often.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(180);
const SHOWN: usize = 3;

pub static TALKERS: Mutex<Talkers> = Mutex::new(Talkers::new());

pub struct Talkers {
    window_start: Option<Instant>,
    counts: BTreeMap<&'static str, BTreeMap<(String, String), u32>>,
    /// Controller, namespace and name, from the last full window.
    top: Vec<([String; 3], u32)>,
}

impl Talkers {
    const fn new() -> Self {
        Self { window_start: None, counts: BTreeMap::new(), top: Vec::new() }
    }

    pub fn count(&mut self, controller: &'static str, namespace: &str, name: &str, now: Instant) {
        self.turn(now);
        *self.counts.entry(controller).or_default().entry((namespace.into(), name.into())).or_default() += 1;
    }

    pub fn top(&mut self, now: Instant) -> Vec<([String; 3], u32)> {
        self.turn(now);
        self.top.clone()
    }

    fn turn(&mut self, now: Instant) {
        if now < *self.window_start.get_or_insert(now) + WINDOW {
            return;
        }
        self.window_start = Some(now);
        self.top.clear();
        for (controller, counts) in std::mem::take(&mut self.counts) {
            let mut counts = Vec::from_iter(counts);
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            let busiest = counts.into_iter().take(SHOWN);
            self.top.extend(busiest.map(|((namespace, name), count)| ([controller.into(), namespace, name], count)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_busiest_of_a_window_are_shown_for_one_window() {
        let mut talkers = Talkers::new();
        let now = Instant::now();
        for name in "a b b c c c d d d d".split(' ') {
            talkers.count("ingress", "shop", name, now);
        }
        let top: Vec<_> =
            talkers.top(now + WINDOW).iter().map(|([_, _, name], count)| format!("{name}={count}")).collect();
        assert_eq!(top, ["d=4", "c=3", "b=2"]);
        assert!(talkers.top(now + WINDOW * 2).is_empty());
    }
}
