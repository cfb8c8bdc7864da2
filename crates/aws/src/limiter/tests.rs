//! The queue against a simulated account, on a simulated clock.

use super::*;

const TICK: Duration = Duration::from_millis(10);

struct Account {
    queue: PermitQueue,
    now: Instant,
    /// The real bucket.
    burst: f64,
    rate: f64,
    level: f64,
    refused: u32,
}

impl Account {
    fn new(throttle: &str, burst: f64, rate: f64) -> Self {
        let now = Instant::now();
        Self { queue: PermitQueue::new(&throttle.parse().unwrap(), now), now, burst, rate, level: burst, refused: 0 }
    }

    /// Sends whatever may go, last in the queue first, and gives the lanes of the calls that passed.
    fn tick(&mut self) -> Vec<Lane> {
        self.now += TICK;
        self.level = (self.level + self.rate * TICK.as_secs_f64()).min(self.burst);
        let mut passed = Vec::new();
        for (ticket, operation) in self.queue.waiting.clone().into_iter().rev() {
            let Ok(permit) = self.queue.ask(ticket, operation, self.now) else { continue };
            let throttled = self.level < 1.0;
            self.queue.settle(&permit, throttled, self.now);
            if throttled {
                self.refused += 1;
                self.queue.join(operation, ticket.0);
            } else {
                self.level -= 1.0;
                passed.push(ticket.0);
            }
        }
        passed
    }

    /// The seconds that this many calls take, one after another.
    fn run(&mut self, calls: u32, operation: Operation, lane: Lane) -> f64 {
        let began = self.now;
        for _ in 0..calls {
            self.queue.join(operation, lane);
            while self.tick().is_empty() {}
        }
        (self.now - began).as_secs_f64()
    }
}

#[test]
fn an_account_with_higher_limits_is_not_slowed() {
    let seconds = Account::new("", 1e6, 1e6).run(500, Operation::CreateRule, Lane::Changes);
    assert_eq!(seconds, (TICK * 500).as_secs_f64());
}

#[test]
fn the_published_limits_are_used_in_full_with_few_refusals() {
    let mut account = Account::new("", 40.0, 10.0);
    let seconds = account.run(240, Operation::DescribeRules, Lane::Changes);
    assert!(seconds < 21.5 && account.refused <= 3, "{seconds} s, {} refused", account.refused);
}

#[test]
fn it_backs_off_in_a_busy_account_and_recovers() {
    let mut account = Account::new("", 5.0, 3.0);
    let seconds = account.run(180, Operation::DescribeRules, Lane::Changes);
    assert!(seconds < 80.0 && account.refused < 45, "{seconds} s, {} refused", account.refused);
    account.burst = 1e6;
    account.rate = 1e6;
    account.run(400, Operation::DescribeRules, Lane::Changes);
    assert!(account.run(100, Operation::DescribeRules, Lane::Changes) < 1.1);
}

#[test]
fn targets_overtake_a_long_queue() {
    let mut account = Account::new("", 40.0, 10.0);
    account.run(60, Operation::DescribeRules, Lane::Changes);
    for lane in [Lane::Background, Lane::Changes, Lane::Changes] {
        account.queue.join(Operation::DescribeRules, lane);
    }
    account.queue.join(Operation::DeregisterTargets, Lane::Targets);
    let order: Vec<_> = (0..500).flat_map(|_| account.tick()).collect();
    assert_eq!(order, [Lane::Targets, Lane::Changes, Lane::Changes, Lane::Background]);
}

#[test]
fn background_work_leaves_a_reserve() {
    let mut account = Account::new("", 40.0, 10.0);
    account.run(200, Operation::DescribeRules, Lane::Background);
    assert!(account.level >= 19.0 && account.refused == 0, "{} left", account.level);
}

#[test]
fn a_call_that_waits_for_its_own_category_holds_nobody_up() {
    let mut account =
        Account::new("Elastic Load Balancing v2:.*=100:100,Elastic Load Balancing v2:Create=0.01:1", 1e6, 1e6);
    account.run(1, Operation::CreateRule, Lane::Changes);
    account.queue.join(Operation::CreateRule, Lane::Targets);
    assert!(account.run(10, Operation::DescribeRules, Lane::Changes) < 0.2);
    assert_eq!(account.queue.waiting.len(), 1);
}

#[test]
fn a_stated_limit_is_never_exceeded() {
    let seconds = Account::new("EC2:^Describe=2:10", 1e6, 1e6).run(30, Operation::DescribeSubnets, Lane::Targets);
    assert!((10.0..10.5).contains(&seconds), "{seconds} s");
}
