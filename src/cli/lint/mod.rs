//! `lint`: the controller's own checks, on files alone.

mod checks;
mod output;
mod patches;
#[cfg(test)]
mod robustness;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_folders;
mod views;

use std::io::IsTerminal;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use lbc_core::diagnostic::{Code, Severity};
use lbc_core::settings::Settings;

use super::manifests::{self, File};
use super::quotas::StatedQuotas;
use super::terminal;

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 no errors, 1 errors, 2 unreadable input.")]
pub struct Lint {
    /// Files, folders, or `-` for standard input, which is also the default when it is not a terminal
    #[arg(value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,
    /// Leave out the warnings with this code, such as `doubtful-value`. It can be repeated
    #[arg(long, value_name = "CODE", value_parser = warning_code)]
    ignore: Vec<Code>,
    /// The format of the findings; `github` is annotations for GitHub Actions
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value = "text")]
    output: LintFormat,
    #[command(flatten)]
    quotas: StatedQuotas,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LintFormat {
    Text,
    Json,
    Sarif,
    Github,
}

/// A diagnostic, at its place in a file.
struct LintFinding {
    file: Rc<File>,
    span: Range<usize>,
    code: Code,
    /// Such as `Ingress shop/web`. `None` in a file that does not parse.
    object: Option<String>,
    message: String,
    fix: String,
}

fn warning_code(name: &str) -> Result<Code, String> {
    let mut warnings = Code::ALL.iter().copied().filter(|code| code.severity() == Severity::Warning);
    warnings
        .find(|code| code.name() == name)
        .ok_or_else(|| "write the code of a warning, such as doubtful-value".into())
}

const UNREADABLE: u8 = 2;

impl Lint {
    pub fn run(mut self) -> ExitCode {
        if self.paths.is_empty() {
            if std::io::stdin().is_terminal() {
                eprintln!("error: name a file or a folder, or pipe manifests in");
                return ExitCode::from(UNREADABLE);
            }
            self.paths.push("-".into());
        }
        let input = manifests::read_among_other_files(&self.paths);
        let mut report = checks::run(&input, &self.settings, &self.quotas.get());
        report.findings.retain(|finding| !self.ignore.contains(&finding.code));
        let printed = terminal::print(&match self.output {
            LintFormat::Text => output::text(&report, &input, terminal::has_colour()),
            LintFormat::Json => output::json(&report, &input),
            LintFormat::Sarif => output::sarif(&report, &input),
            LintFormat::Github => output::github(&report, &input),
        });
        if let Err(error) = printed {
            eprintln!("error: {error}");
            return ExitCode::from(UNREADABLE);
        }
        let threshold = if self.strict { Severity::Warning } else { Severity::Error };
        let fails = report.findings.iter().any(|finding| finding.code.severity() >= threshold);
        ExitCode::from(if input.unreadable.is_empty() { fails.into() } else { UNREADABLE })
    }
}
