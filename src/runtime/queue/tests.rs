use proptest::prelude::*;

use super::*;

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn started<K: Clone + Eq + Hash>(schedule: &mut Schedule<K>, workers: usize, now: Instant) -> Vec<K> {
    std::iter::from_fn(|| schedule.start(workers, now)).map(|(key, _)| key).collect()
}

#[test]
fn changes_go_first_and_background_work_leaves_a_worker_free() {
    let mut schedule = Schedule::new(QueueDelays::default());
    let now = Instant::now();
    for key in ["a", "b", "c", "d", "e"] {
        schedule.add(key, Priority::Background, now);
    }
    schedule.add("e", Priority::Change, now);
    schedule.add("e", Priority::Background, now);
    assert_eq!(started(&mut schedule, 3, now), ["e", "a", "b"]);
    schedule.finish("e", Requeue::Done, now);
    assert_eq!((started(&mut schedule, 3, now), schedule.next_due(3)), (vec![], None));
    schedule.add("f", Priority::Change, now);
    assert_eq!(started(&mut schedule, 3, now), ["f"]);
}

#[test]
fn a_stream_of_changes_cannot_postpone_a_run_for_ever() {
    let mut schedule = Schedule::new(QueueDelays { debounce: ms(20), ..QueueDelays::default() });
    let start = Instant::now();
    let ran_at = (0..1000).step_by(10).find(|&time| {
        schedule.add("a", Priority::Change, start + ms(time));
        schedule.start(1, start + ms(time)).is_some()
    });
    assert_eq!(ran_at, Some(100));
}

#[test]
fn backoff_doubles_up_to_a_minute_and_success_resets_it() {
    let mut schedule = Schedule::new(QueueDelays { max_backoff: Duration::MAX, ..QueueDelays::default() });
    let mut now = Instant::now();
    schedule.add("a", Priority::Change, now);
    let mut delay_after = |requeue| {
        assert_eq!(started(&mut schedule, 1, now), ["a"]);
        schedule.finish("a", requeue, now);
        let delay = schedule.next_due(1).unwrap() - now;
        now += delay;
        delay
    };
    let delays: Vec<_> = (0..50).map(|_| delay_after(Requeue::Failed)).collect();
    assert!(delays[..8].is_sorted() && delays[0] < ms(251));
    assert!(delays[9..].iter().all(|delay| (ms(47_000)..ms(60_001)).contains(delay)));
    assert_eq!(delay_after(Requeue::After(ms(7))), ms(7));
    assert!(delay_after(Requeue::Failed) < ms(251));
}

proptest! {
    #[test]
    fn no_key_runs_twice_at_once_and_no_request_is_lost(steps in prop::collection::vec((0..6_u8, 0..4_u8), 0..80)) {
        let mut schedule = Schedule::new(QueueDelays { debounce: ms(20), ..QueueDelays::default() });
        let mut now = Instant::now();
        let mut running = Vec::new();
        let mut owed = std::collections::HashSet::new();
        let drain = (0..200).map(|n| (if n % 2 == 0 { 5 } else { 3 }, 0));
        for (step, key) in steps.into_iter().chain(drain) {
            match step {
                0 => _ = schedule.add(key, Priority::Change, now),
                1 => _ = schedule.add(key, Priority::Background, now),
                2 => schedule.add_after(key, ms(50), now),
                3 | 4 => {
                    let Some(key) = running.pop() else { continue };
                    schedule.finish(key, if step == 3 { Requeue::Done } else { Requeue::Failed }, now);
                    owed.extend((step == 4).then_some(key));
                }
                _ => now = schedule.next_due(2).unwrap_or(now).max(now),
            }
            owed.extend((step < 3).then_some(key));
            for key in started(&mut schedule, 2, now) {
                prop_assert!(!running.contains(&key) && running.len() < 2);
                running.push(key);
                owed.remove(&key);
            }
        }
        prop_assert!(owed.is_empty() && running.is_empty() && schedule.next_due(2).is_none());
    }
}

#[tokio::test]
async fn a_run_that_panics_is_retried_and_shutdown_waits_for_the_last_run() {
    let queue = Queue::new("test", QueueDelays::default());
    let shutdown = Shutdown::default();
    let log = Arc::new(Mutex::new(Vec::new()));
    queue.add("a");
    let work = |_| {
        let log = log.clone();
        let shutdown = shutdown.clone();
        async move {
            lock(&log).push("started");
            assert!(lock(&log).len() > 1, "the first run panics");
            shutdown.request();
            tokio::task::yield_now().await;
            lock(&log).push("ended");
            Requeue::Done
        }
    };
    queue.run(1, &shutdown, work).await;
    assert_eq!(*lock(&log), ["started", "started", "ended"]);
    assert_eq!(queue.0.metrics.panics.get(), 1.0);
}
