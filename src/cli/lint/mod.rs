//! `lint`: the controller's own checks, on files alone.

mod checks;
mod output;
#[cfg(test)]
mod robustness;
#[cfg(test)]
mod tests;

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
pub struct Lint {
    /// Files, folders, or `-` for standard input, which is also the default when it is not a terminal
    #[arg(value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,
    #[arg(short, long, value_enum, default_value = "text")]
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
    /// Annotations for GitHub Actions
    Github,
}

/// A diagnostic, at its place in a file.
struct LintFinding {
    file: Rc<File>,
    span: Range<usize>,
    code: Code,
    /// Such as `Ingress shop/web`.
    object: String,
    message: String,
    fix: String,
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
        let input = manifests::read(&self.paths);
        let report = checks::run(&input, &self.settings, &self.quotas.get());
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
