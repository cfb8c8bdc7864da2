//! What the binary does before it talks to anything.

use std::process::Command;

use crate::support::*;

fn run(program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Output {
    must(Output::of(Command::new(program).args(arguments).env_clear()))
}

#[test]
fn a_bad_flag_or_command_is_named() {
    for (arguments, expected) in [
        (&["--ingress-class=alb"][..], "--cluster-name is required"),
        (&["--cluster-name=a", "--sync-period=10"], "write a duration with its unit"),
        (&["--cluster-nmae=a"], "--cluster-name"),
        (&["completion"], "completions"),
    ] {
        let output = run(BINARY, arguments);
        assert!(output.stderr.contains(expected), "{arguments:?}: {}", output.stderr);
        assert!(output.success().is_err());
    }
}

#[test]
fn only_a_likely_slip_gets_a_suggestion() {
    for (arguments, tip) in [(&["--read-only"][..], "--observe-only"), (&["plan", "--read-only"], "no command writes")]
    {
        let message = run(BINARY, arguments).stderr;
        assert!(message.contains(tip) && !message.contains("--handover-delay"), "{message}");
    }
    assert!(run(BINARY, &["plan", "--detailed-exit-code"]).stderr.contains("'--detailed-exitcode'"));
}

#[test]
fn as_a_kubectl_plugin_it_offers_the_commands_and_never_runs_the_controller() {
    let folder = tempfile::tempdir().unwrap();
    let plugin = folder.path().join("kubectl-lbc");
    std::os::unix::fs::symlink(BINARY, &plugin).unwrap();
    assert!(run(&plugin, &[]).stderr.contains("Usage: kubectl lbc"));
    assert!(run(&plugin, &["--cluster-name=a"]).stderr.contains("unexpected argument"));
    assert!(run(&plugin, &["--version"]).stdout.contains(env!("CARGO_PKG_VERSION")));
    assert!(run(&plugin, &["completions", "bash"]).stdout.contains("kubectl-lbc"));
}

#[test]
fn lint_refuses_an_empty_pipe() {
    let mut lint = Command::new(BINARY);
    let output = must(Output::of(lint.args(["lint", "--strict", "-"]).stdin(std::process::Stdio::null())));
    assert!(output.code == Some(2) && output.stdout.contains("<stdin>: it holds no objects"), "{output:?}");
}

#[test]
fn the_help_of_a_command_with_a_verdict_has_its_exit_codes() {
    for command in ["doctor", "explain"] {
        assert!(run(BINARY, &[command, "--help"]).stdout.contains("Exit codes: 0 nothing is broken"), "{command}");
    }
    assert!(run(BINARY, &["explain", "--help"]).stdout.contains("The namespace of KIND/NAME"));
}
