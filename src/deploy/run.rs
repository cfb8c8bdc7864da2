//! The one loop that drives the planner's [`Run`], with calls that are made or only recorded.

use std::collections::BTreeSet;
use std::time::SystemTime;

use futures::future::{BoxFuture, join_all};
use lbc_core::diagnostic::ObjectRef;
use lbc_core::model::Stack;
use lbc_core::plan::{
    Detail, Failure, Memory, Observed, Outcome, PlanSettings, Read, Reply, Run, StackContext, StackState, Step, Task,
};

pub struct RunRequest<'a> {
    pub stack: &'a Stack,
    pub context: &'a StackContext,
    /// Builds the stack again, against this state and with these members held.
    pub rebuild: &'a (dyn Fn(&StackState, BTreeSet<ObjectRef>) -> BoxFuture<'a, Stack> + Sync),
    /// Whether the manifests have changed since the stack was built.
    pub is_outdated: &'a (dyn Fn() -> bool + Sync),
}

/// Carries out the tasks of a run, and decides nothing.
pub trait Executor: Send + Sync {
    fn now(&self) -> SystemTime;

    /// Whether to stop before the next task.
    fn is_interrupted(&self) -> bool;

    fn read<'a>(&'a self, read: &'a Read, observed: &'a Observed) -> BoxFuture<'a, Result<Detail, Failure>>;

    /// `memory` is what has to be on record before the write is made.
    fn write<'a>(&'a mut self, step: &'a Step, memory: &'a Memory) -> BoxFuture<'a, Result<Reply, Failure>>;
}

pub async fn drive(
    request: RunRequest<'_>,
    state: &mut StackState,
    settings: &PlanSettings,
    executor: &mut dyn Executor,
) -> Outcome {
    let mut run = Run::new(request.stack.clone(), state, settings, request.context, executor.now());
    while let Some(task) = run.next_task(executor.now()) {
        match task {
            _ if executor.is_interrupted() => run.interrupt(),
            Task::Read(reads) => {
                let details = join_all(reads.iter().map(|read| executor.read(read, &run.state().observed))).await;
                for (read, detail) in reads.into_iter().zip(details) {
                    run.read(read, detail);
                }
            }
            Task::Rebuild(refused) => {
                let stack = (request.rebuild)(run.state(), refused).await;
                run.rebuilt(stack);
            }
            Task::Write(step) if run.may_yield_before(&step) && (request.is_outdated)() => run.yield_to_newer_edit(),
            Task::Write(step) => {
                let reply = executor.write(&step, &run.state().memory).await;
                run.wrote(*step, reply);
            }
        }
    }
    run.finish()
}
