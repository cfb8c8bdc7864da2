//! How `doctor` and `explain` end: the form of their report, and their exit code.

use std::process::ExitCode;

use super::Finding;
use crate::cli::terminal::{Tone, print};

pub const EXIT_CODES: &str = "Exit codes: 0 nothing is broken, 1 something is broken (or has a warning, with --strict), \
    2 the cluster or the account cannot be read, what you named is not found, or the command line is wrong.";

#[derive(clap::Args)]
pub struct ReportOptions {
    /// The form of the report
    #[arg(short, long, value_enum, default_value = "text")]
    output: ReportFormat,
    /// Exit with 1 for a warning too
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ReportFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Ok,
    Warning,
    Broken,
    /// The checks could not be made.
    Unknown,
}

impl Verdict {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        match findings.into_iter().map(|finding| finding.tone).max() {
            Some(Tone::Bad) => Self::Broken,
            Some(Tone::Doubtful) => Self::Warning,
            _ => Self::Ok,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Broken => "broken",
            Self::Unknown => "unknown",
        }
    }
}

impl ReportOptions {
    pub fn is_json(&self) -> bool {
        self.output == ReportFormat::Json
    }

    /// Prints the report.
    pub fn finish(&self, report: &str, verdict: Verdict) -> Result<ExitCode, String> {
        print(report)?;
        Ok(match verdict {
            Verdict::Unknown => ExitCode::from(2),
            Verdict::Broken => ExitCode::FAILURE,
            Verdict::Warning if self.strict => ExitCode::FAILURE,
            Verdict::Warning | Verdict::Ok => ExitCode::SUCCESS,
        })
    }
}
