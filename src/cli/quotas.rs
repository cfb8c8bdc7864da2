//! `--quota`: the quotas of one ALB in an account that has had them raised.

use lbc_aws::Quota;
use lbc_core::plan::AccountQuotas;

#[derive(clap::Args)]
pub struct StatedQuotas {
    /// A quota of one ALB that AWS has raised: `rules=200` or `certificates=50`. It can be repeated
    #[arg(long = "quota", value_name = "NAME=NUMBER", value_parser = parse)]
    quotas: Vec<(Quota, usize)>,
}

impl StatedQuotas {
    pub fn get(&self) -> AccountQuotas {
        self.quotas.iter().copied().collect()
    }
}

fn parse(text: &str) -> Result<(Quota, usize), String> {
    let parsed = text.split_once('=').and_then(|(name, number)| {
        let quota = Quota::ALL.into_iter().find(|quota| quota.can_be_raised() && quota.counts() == name)?;
        Some((quota, number.parse().ok()?))
    });
    parsed.ok_or_else(|| "write rules=NUMBER or certificates=NUMBER".into())
}
