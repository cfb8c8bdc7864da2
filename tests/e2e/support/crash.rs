//! A crash at a chosen call, or at every write.

use std::cell::Cell;
use std::time::Duration;

use super::cloud::Verdict;
use super::*;

pub const HANG: Verdict = Verdict::Delay(Duration::from_secs(3600));

#[derive(Clone, Copy, PartialEq)]
pub enum Crash {
    BeforeEachWrite,
    /// The write has its effect, and its reply never arrives.
    AfterEachWrite,
}

/// Each process gets one write. Its calls then hang, until the test kills it and starts the next.
pub struct Crashes<'a> {
    env: &'a Env,
    life: Arc<Mutex<Life>>,
    count: Cell<usize>,
}

#[derive(Default)]
struct Life {
    has_written: bool,
    is_over: bool,
}

impl Crashes<'_> {
    /// Replaces the process if it has had its write. Returns whether it had.
    pub fn tend(&self) -> bool {
        let is_over = lock(&self.life).is_over;
        if is_over {
            self.env.stop_controller();
            *lock(&self.life) = Life::default();
            self.count.set(self.count.get() + 1);
            self.env.restart_controller();
        }
        is_over
    }

    /// Waits for a condition, and replaces processes meanwhile.
    #[track_caller]
    pub fn wait(&self, what: &str, is_reached: impl Fn() -> bool) {
        self.env.wait(what, || !self.tend() && is_reached());
    }

    #[track_caller]
    pub fn assert_one_for_each_write(&self) {
        let written = self.env.cloud.calls().iter().filter(|call| call.is_write() && call.error.is_none()).count();
        let crashes = self.count.get();
        assert!(written > 1 && crashes + 1 >= written, "{crashes} crashes for {written} writes");
    }
}

impl Env {
    /// Kills the controller when `cause` has led to this operation, before the reply, and starts it again.
    #[track_caller]
    pub fn crash_after(&self, operation: &'static str, cause: impl FnOnce()) {
        let before = self.successes(operation);
        let hook = self.cloud.after_call(move |_, call| match call.operation == operation {
            true => HANG,
            false => Verdict::Proceed,
        });
        cause();
        self.wait(operation, || self.successes(operation) > before);
        self.stop_controller();
        self.cloud.remove_hook(hook);
        self.restart_controller();
    }

    pub fn crash_at_each_write(&self, crash: Crash) -> Crashes<'_> {
        let life = Arc::new(Mutex::new(Life { has_written: crash == Crash::BeforeEachWrite, is_over: false }));
        let [before, after] = [life.clone(), life.clone()];
        self.cloud.before_call(move |_, call| {
            let mut life = lock(&before);
            life.is_over |= call.is_write() && life.has_written;
            if life.is_over { HANG } else { Verdict::Proceed }
        });
        self.cloud.after_call(move |_, call| {
            let mut life = lock(&after);
            life.has_written |= call.is_write() && call.error.is_none();
            life.is_over |= life.has_written && crash == Crash::AfterEachWrite;
            if life.is_over { HANG } else { Verdict::Proceed }
        });
        Crashes { env: self, life, count: Cell::new(0) }
    }

    /// How many logged calls of this operation AWS has carried out.
    pub fn successes(&self, operation: &str) -> usize {
        self.cloud.calls().iter().filter(|call| call.operation == operation && call.error.is_none()).count()
    }
}
