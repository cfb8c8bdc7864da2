//! Joins the table of flags to clap, with the habits of Go's pflag.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::flags::FLAGS;
use super::syntax::{BOOL, GATES};
use super::{Flag, Gate, Settings, SettingsError};

impl Settings {
    /// Reads a list of flags, such as the `args` of the controller's container. It does not [`validate`](Self::validate).
    pub fn parse(flags: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<Self, SettingsError> {
        let command = Self::augment_args(Command::new("controller").no_binary_name(true));
        let command = command.arg(Arg::new("stray").action(ArgAction::Append));
        let first_line = |error: clap::Error| {
            let text = error.to_string();
            SettingsError(text.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned())
        };
        command.try_get_matches_from(flags).and_then(|matches| Self::from_arg_matches(&matches)).map_err(first_line)
    }

    /// Notes words that belong to no flag, for [`warnings`](Self::warnings).
    pub fn with_stray_words(self, stray: Vec<String>) -> Self {
        Self { stray, ..self }
    }

    /// `base`, changed by the flags that were given for `self`.
    pub fn over(&self, mut base: Self) -> Result<Self, SettingsError> {
        self.given.iter().try_for_each(|(index, text)| base.apply(*index, text))?;
        Ok(base)
    }

    /// Whether the flag of this name, without its dashes, was given.
    pub fn states(&self, name: &str) -> bool {
        self.given.iter().any(|(index, _)| FLAGS[*index].name() == name)
    }

    fn apply(&mut self, index: usize, text: &str) -> Result<(), SettingsError> {
        let flag = &FLAGS[index];
        (flag.set)(self, text).map_err(|fix| SettingsError(format!("--{} cannot be {text:?}: {fix}", flag.name())))?;
        self.given.push((index, text.to_owned()));
        Ok(())
    }
}

impl Flag {
    fn arg(&self) -> Arg {
        let mut help = self.help.trim_start().to_owned();
        if !self.default.is_empty() {
            help += &format!(" [default: {}]", self.default);
        }
        let arg = Arg::new(self.name()).long(self.name()).value_name(self.placeholder).action(ArgAction::Append);
        let arg = arg.help_heading(self.section).help(&help);
        match self.placeholder {
            // `--flag` or `--flag=false`: a boolean never takes the next word.
            kind if kind == BOOL.placeholder => arg.num_args(0..=1).require_equals(true).default_missing_value("true"),
            kind if kind == GATES.placeholder => arg.long_help(format!("{help}\n{}", gate_list())),
            _ => arg.allow_hyphen_values(true),
        }
    }
}

fn gate_list() -> String {
    Gate::ALL.iter().map(|gate| format!("\n{}={}: {}", gate.name(), gate.on_by_default(), gate.help())).collect()
}

impl Args for Settings {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(Flag::arg))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut settings = Self::default();
        settings.update_from_arg_matches(matches)?;
        Ok(settings)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for (index, flag) in FLAGS.iter().enumerate() {
            for text in matches.get_many::<String>(&flag.name()).into_iter().flatten() {
                self.apply(index, text).map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, error))?;
            }
        }
        Ok(())
    }
}
