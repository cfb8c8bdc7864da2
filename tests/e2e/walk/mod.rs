//! Random edits and mishaps, with the guarantees checked after every AWS call. `docs/internals/sandbox.md` has the manual.

mod account;
mod fault;
mod generate;
mod lenders;
mod manifests;
mod oracle;
mod run;
mod shrink;
mod stage;
mod steps;
mod visit;
mod watch;
mod world;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, fs, thread};

use lbc_sandbox::{ControlPlane, lock};

use self::fault::Symptom;
use self::run::Failure;
use self::steps::Step;
use crate::support::{BINARY, Launch, must};

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn number(name: &str, default: usize) -> usize {
    setting(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// The walks of a list such as `1-20,37,shrunk.jsonl`, each with its name.
fn walks(list: &str) -> Vec<(String, Vec<Step>)> {
    let mut walks = Vec::new();
    for item in list.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        if let (Ok(first), Ok(last)) = (first.parse::<u64>(), last.parse()) {
            walks.extend((first..=last).map(|seed| (format!("seed-{seed}"), generate::steps(seed))));
            continue;
        }
        let text = fs::read_to_string(item).unwrap_or_else(|error| panic!("{item} is no seed, range or file: {error}"));
        let steps =
            text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{item}: {error}")));
        walks.push((format!("replay-{}", Path::new(item).file_stem().unwrap().display()), steps.collect()));
    }
    assert!(!walks.is_empty(), "{list} names no seed");
    walks
}

#[test]
fn random_edits_and_mishaps_drop_no_request_and_open_no_restriction() {
    let walks = walks(&setting("WALK_SEEDS").unwrap_or("1-12".into()));
    let binary = PathBuf::from(setting("WALK_CONTROLLER").unwrap_or(BINARY.into()));
    let launch = must(stage::launch(&binary));
    let waiting = Mutex::new(walks.iter());
    let failed = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for _ in 0..number("WALK_JOBS", 2).clamp(1, walks.len()) {
            scope.spawn(|| {
                let mut walker = Walker { binary: &binary, launch: &launch, control_plane: None };
                let next = || lock(&waiting).next();
                while let Some((name, steps)) = next() {
                    if !walker.passes(name, steps) {
                        lock(&failed).push(name);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "{} of {} walks failed: {failed:?}", failed.len(), walks.len());
}

/// Takes one walk after another on a control plane of its own, which has the Gateway API.
struct Walker<'a> {
    binary: &'a Path,
    launch: &'a Launch,
    control_plane: Option<Arc<ControlPlane>>,
}

impl Walker<'_> {
    fn passes(&mut self, name: &str, steps: &[Step]) -> bool {
        let started = Instant::now();
        let Err(failure) = self.walk(steps, true) else {
            println!("{name} passed in {:.1} s", started.elapsed().as_secs_f64());
            return true;
        };
        let symptom = failure.fault.symptom;
        let compare = symptom == Symptom::Differs || failure.steps_taken == 0;
        let attempt = |steps: &[Step]| self.walk(steps, compare).err().filter(|found| found.fault.symptom == symptom);
        let (steps, failure) = shrink::shrink(steps.to_vec(), failure, number("WALK_SHRINK", 40), attempt);
        report(name, &steps, &failure);
        false
    }

    fn walk(&mut self, steps: &[Step], compare: bool) -> Result<(), Failure> {
        let is_clean = self.control_plane.as_mut().and_then(Arc::get_mut).is_some_and(|used| used.reset().is_ok());
        self.control_plane.take_if(|_| !is_clean);
        let control_plane = self.control_plane.get_or_insert_with(|| Arc::new(must(stage::control_plane())));
        run::walk(control_plane.clone(), self.binary, self.launch, steps, compare)
    }
}

fn report(name: &str, steps: &[Step], Failure { fault, log, .. }: &Failure) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("walk");
    let steps_file = folder.join(format!("{name}.jsonl"));
    let log_file = folder.join(format!("{name}.log"));
    let steps: String = steps.iter().map(|step| serde_json::to_string(step).unwrap() + "\n").collect();
    fs::create_dir_all(&folder).unwrap();
    fs::write(&steps_file, &steps).unwrap();
    fs::write(&log_file, format!("{log}\n---- {}\n{}", fault.message, fault.account)).unwrap();
    println!(
        "{name} FAILED ({:?}): {}\n{steps}The log and the account: {}\nAgain: make walk SEEDS={}\n",
        fault.symptom,
        fault.message,
        log_file.display(),
        steps_file.display()
    );
}
