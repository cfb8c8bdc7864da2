//! Child processes and folders that cannot outlive this process, however it ends.
//!
//! Destructors do not run after SIGKILL, Ctrl-C or `exit`. So each resource has a watchdog: a shell that
//! blocks on a pipe of ours, and cleans up when the kernel closes it.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

use crate::lock;

struct Watchdog(Child);

impl Watchdog {
    /// The watchdog leads a new process group, where the terminal's Ctrl-C does not reach it.
    fn start(cleanup: &str, arguments: &[&Path]) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("read -r _; {cleanup}")).arg("sandbox-watchdog").args(arguments);
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(shell.spawn().context("cannot start /bin/sh")?))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A temporary folder.
pub struct Scratch {
    path: PathBuf,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let path = tempfile::Builder::new().prefix("lbc-sandbox-").tempdir()?.keep();
        // The first attempt can race with the last writes of a process that is being killed.
        let _watchdog = Watchdog::start(r#"rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#, &[&path])?;
        Ok(Self { path, _watchdog })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A running program whose output goes to a file. Dropping it kills it, with its descendants.
pub struct Process {
    name: String,
    child: Mutex<Child>,
    log: PathBuf,
    _watchdog: Watchdog,
}

impl Process {
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let program = Path::new(command.get_program()).to_owned();
        let output = File::options().create(true).append(true).open(log)?;
        let watchdog = Watchdog::start("kill -s KILL -- -$$", &[])?;
        command.process_group(i32::try_from(watchdog.0.id())?);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, child: Mutex::new(child), log: log.to_owned(), _watchdog: watchdog })
    }

    pub fn id(&self) -> u32 {
        lock(&self.child).id()
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        lock(&self.child).try_wait().ok().flatten()
    }

    pub fn ensure_running(&self) -> Result<()> {
        match self.exit_status() {
            Some(status) => bail!("{} ended ({status}):\n{}", self.name, self.log_tail(15)),
            None => Ok(()),
        }
    }

    pub fn signal(&self, signal: Signal) {
        let mut child = lock(&self.child);
        // Once the child is reaped, its id may be someone else's.
        if matches!(child.try_wait(), Ok(None)) {
            let _ = kill_process(Pid::from_child(&child), signal);
        }
    }

    pub fn kill(&self) {
        let mut child = lock(&self.child);
        let _ = child.kill();
        let _ = child.wait();
    }

    pub fn log_path(&self) -> &Path {
        &self.log
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self, count: usize) -> String {
        let log = self.log();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// What a program printed, and how it ended.
#[derive(Debug)]
pub struct Output {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Result<Self> {
        let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) })
    }

    /// The standard output, if the program succeeded.
    pub fn success(self) -> Result<String> {
        match self.code {
            Some(0) => Ok(self.stdout),
            Some(code) => bail!("exit code {code}: {}{}", self.stdout, self.stderr.trim_end()),
            None => bail!("ended by a signal: {}{}", self.stdout, self.stderr.trim_end()),
        }
    }
}

/// A loopback port for a child to listen on. It lies below the ephemeral range, so that no outgoing
/// connection takes it before the child binds it, or while the child restarts.
pub fn free_port() -> Result<u16> {
    const FIRST: u32 = 11_000;
    const COUNT: u32 = 19_000;
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(rand::random_range(0..COUNT)));
    (0..COUNT)
        .filter_map(|_| u16::try_from(FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT).ok())
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .context("no free port on 127.0.0.1")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wait::{PATIENCE, until};

    #[test]
    fn closing_the_pipe_alone_kills_the_process() {
        let scratch = Scratch::new().unwrap();
        let mut process = Process::spawn(Command::new("sleep").arg("600"), &scratch.path().join("log")).unwrap();
        assert!(process.exit_status().is_none());
        drop(process._watchdog.0.stdin.take());
        until("the process to end", PATIENCE, || process.exit_status()).unwrap();
    }

    #[test]
    fn an_early_exit_is_reported_with_the_log() {
        let scratch = Scratch::new().unwrap();
        let script = ["-c", "echo port in use >&2; exit 3"];
        let process = Process::spawn(Command::new("sh").args(script), &scratch.path().join("log")).unwrap();
        let error = until("an exit", PATIENCE, || process.ensure_running().err()).unwrap();
        assert_eq!(error.to_string(), "sh ended (exit status: 3):\nport in use");
    }

    #[test]
    fn a_scratch_folder_is_removed() {
        let scratch = Scratch::new().unwrap();
        let path = scratch.path().to_owned();
        fs::write(path.join("file"), "text").unwrap();
        drop(scratch);
        assert!(!path.exists());
    }
}
