//! The value of `aws-lbc/health-check`.

use lbc_aws_types::Word;

/// Where a health check gets what no annotation or configuration states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckSource {
    Probe,
    Default,
}

impl Word for CheckSource {
    const ALL: &'static [Self] = &[Self::Probe, Self::Default];

    fn as_str(self) -> &'static str {
        match self {
            Self::Probe => "probe",
            Self::Default => "default",
        }
    }
}
