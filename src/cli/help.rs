//! What `--help` and a mistyped option show. The controller's flags would bury all else in both.

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Args, Command};
use lbc_core::annotations::nearest;
use lbc_core::settings::Settings;

const CONNECTION: &str = "Cluster and AWS";

/// The options that lead a command to a cluster and an account, with what each means there.
const CONNECTION_OPTIONS: [(&str, &str); 4] = [
    ("context", "The kubeconfig context to use [default: the current one]"),
    ("kubeconfig", "The kubeconfig file to use [default: $KUBECONFIG, then ~/.kube/config]"),
    ("cluster-name", "The cluster's name in AWS tags [default: that in the controller's Deployment]"),
    ("aws-region", "The AWS region [default: that of the controller's Deployment, of the nodes, or of your profile]"),
];

/// What people try when they want nothing to be written.
const READ_ONLY_WISHES: [&str; 4] = ["--read-only", "--readonly", "--dry-run", "--no-write"];

/// A command that has nothing but the controller's flags.
fn flags() -> Command {
    Settings::augment_args(Command::new("flags").disable_help_flag(true))
}

/// Every flag with its meaning.
pub fn described_flags() -> StyledStr {
    flags().help_template("{all-args}").render_long_help()
}

/// Lists the controller's flags by name only.
pub fn for_the_controller(command: Command) -> Command {
    let flags = flags();
    let flags: Vec<&Arg> = flags.get_arguments().collect();
    let section = |flags: &[&Arg]| {
        let names: Vec<_> = flags.iter().map(|flag| format!("--{}", flag.get_id())).collect();
        format!("\n  {}: {}", flags[0].get_help_heading().unwrap_or_default(), names.join(" "))
    };
    let sections: String = flags.chunk_by(|a, b| a.get_help_heading() == b.get_help_heading()).map(section).collect();
    let name = command.get_name().to_owned();
    command
        .mut_args(|arg| match arg.get_id().as_str() {
            "cluster-name" => arg.help_heading(None),
            _ if flags.iter().any(|flag| flag.get_id() == arg.get_id()) => arg.hide(true).long_help(None),
            _ => arg,
        })
        .override_usage(format!("{name} --cluster-name <TEXT> [FLAGS]\n       {name} <COMMAND>"))
        .after_help(format!("The controller's flags, which `{name} flags` describes:{sections}"))
}

/// Shows each command's own options, then those of its connection, and none of the controller's other flags.
pub fn for_the_commands(command: Command) -> Command {
    let flags = flags();
    let is_a_flag = |arg: &Arg| flags.get_arguments().any(|flag| flag.get_id() == arg.get_id());
    let program = command.get_bin_name().unwrap_or(command.get_name()).to_owned();
    command.mut_subcommands(|command| {
        let has = |id: &str| command.get_arguments().any(|arg| arg.get_id() == id);
        let (connects, takes_flags) = (has("context"), has("cluster-name"));
        let command = command.mut_args(|arg| match CONNECTION_OPTIONS.iter().find(|(id, _)| arg.get_id() == id) {
            Some((_, help)) if connects => arg.help(help).help_heading(CONNECTION),
            _ if is_a_flag(&arg) => arg.hide(true).long_help(None),
            _ => arg,
        });
        let own = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
        match takes_flags {
            true => command
                .after_help(format!("{own}It also takes the controller's flags, which `{program} flags` describes.")),
            false => command,
        }
    })
}

/// Among so many flags clap finds a "similar" one for anything, so this keeps only a likely slip.
pub fn weed_out_suggestion(error: &mut clap::Error, is_a_command: bool) {
    let text = |kind| match error.get(kind) {
        Some(ContextValue::String(text)) => Some(text.clone()),
        _ => None,
    };
    let Some(typed) = text(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument) else {
        return;
    };
    let is_likely = |similar: &String| {
        nearest(&typed, [similar.as_str()]).is_some() || similar.contains(typed.trim_start_matches('-'))
    };
    if text(ContextKind::SuggestedArg).is_some_and(|similar| !is_likely(&similar)) {
        error.remove(ContextKind::SuggestedArg);
        // It repeats the suggestion.
        error.remove(ContextKind::Usage);
    }
    if READ_ONLY_WISHES.contains(&typed.as_str()) {
        let tip = match is_a_command {
            true => "no command writes to AWS or to the cluster",
            false => {
                "with '--observe-only' the controller writes nothing, and the command 'plan' shows what it would write"
            }
        };
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
}

#[cfg(test)]
mod tests {
    use super::super::{controller, tools};
    use super::*;

    /// The options that a help text shows, in its order.
    fn shown(help: &str) -> Vec<&str> {
        let rows = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        rows.filter_map(|line| line.split_whitespace().find_map(|word| word.strip_prefix("--"))).collect()
    }

    #[test]
    fn every_command_explains_its_own_options_first() {
        let flags = flags();
        let is_shared = |name: &&str| *name == "context" || flags.get_arguments().any(|flag| flag.get_id() == name);
        for command in tools(false).get_subcommands_mut() {
            let name = command.get_name().to_owned();
            assert!(command.get_about().is_some(), "{name} does not say what it does");
            for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
                let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
                assert!(!help.is_empty(), "{name} does not explain {}", arg.get_id());
                assert!(arg.is_required_set() || !help.contains("Required"), "{name} works without {}", arg.get_id());
            }
            let help = command.render_long_help().to_string();
            let shared: Vec<_> = shown(&help).into_iter().skip_while(|name| !is_shared(name)).collect();
            assert!(shared.iter().all(is_shared) && shared.len() <= CONNECTION_OPTIONS.len(), "{help}");
        }
    }

    #[test]
    fn a_command_without_a_cluster_shows_no_way_to_one() {
        let help = tools(false).find_subcommand_mut("lint").unwrap().render_long_help().to_string();
        assert!(CONNECTION_OPTIONS.iter().all(|(name, _)| !help.contains(name)), "{help}");
    }

    #[test]
    fn the_controllers_help_is_short_and_names_every_flag() {
        let (help, described) = (controller().render_long_help().to_string(), described_flags().to_string());
        assert!(help.lines().count() <= 70, "{help}");
        for flag in flags().get_arguments().map(|flag| format!("--{}", flag.get_id())) {
            assert!(help.split_whitespace().any(|word| word == flag) && described.contains(&flag), "{flag}");
        }
    }
}
