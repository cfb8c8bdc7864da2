//! The tags by which a load balancer's owner lends clusters a share of it: rule priorities of an ALB, or ports of an NLB.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lbc_aws_types::{BalancerKind, Tags};

use super::NumberSet;

/// Followed by the name of the borrowing cluster.
pub const LOAN_TAG: &str = "aws-lbc/cluster/";
pub const HIGHEST_PRIORITY: u32 = 50_000;
/// The size of the bands that messages propose.
const USUAL_BAND: u32 = 1_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Loans {
    kind: BalancerKind,
    /// The tags' values.
    by_cluster: BTreeMap<String, String>,
}

/// Why a cluster may not use a load balancer.
#[derive(Clone, Debug, PartialEq)]
pub enum NoConsent {
    NoTag,
    /// With the tag's value.
    Malformed(String),
    /// With the other cluster's name and share.
    Overlap(String, NumberSet),
}

impl Loans {
    pub fn of(kind: BalancerKind, tags: &Tags) -> Self {
        let loan = |(key, value): (&String, &String)| Some((key.strip_prefix(LOAN_TAG)?.to_owned(), value.clone()));
        Self { kind, by_cluster: tags.iter().filter_map(loan).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.by_cluster.is_empty()
    }

    pub fn share_of(&self, cluster: &str) -> Result<NumberSet, NoConsent> {
        let text = self.by_cluster.get(cluster).ok_or(NoConsent::NoTag)?;
        let share = self.parse(text).ok_or_else(|| NoConsent::Malformed(text.clone()))?;
        match self.shares().find(|(other, theirs)| *other != cluster && theirs.overlaps(&share)) {
            Some((other, theirs)) => Err(NoConsent::Overlap(other.clone(), theirs)),
            None => Ok(share),
        }
    }

    /// All that is lent to other clusters than this one, or to any for `None`.
    pub fn lent(&self, except: Option<&str>) -> NumberSet {
        let shares = self.shares().filter(|(cluster, _)| Some(cluster.as_str()) != except);
        shares.flat_map(|(_, share)| Vec::from_iter(share.ranges())).collect()
    }

    /// A band of priorities that no other cluster has.
    pub fn free_band(&self, cluster: &str) -> NumberSet {
        let lent = self.lent(Some(cluster));
        let band = |place: u32| NumberSet::from(place * USUAL_BAND..=(place + 1) * USUAL_BAND - 1);
        (1..HIGHEST_PRIORITY / USUAL_BAND).map(band).find(|band| !band.overlaps(&lent)).unwrap_or_else(|| band(1))
    }

    fn shares(&self) -> impl Iterator<Item = (&String, NumberSet)> {
        self.by_cluster.iter().filter_map(|(cluster, text)| Some((cluster, self.parse(text)?)))
    }

    fn parse(&self, text: &str) -> Option<NumberSet> {
        let is_alb = self.kind == BalancerKind::Application;
        let highest = if is_alb { HIGHEST_PRIORITY } else { u16::MAX.into() };
        let range = |word: &str| -> Option<RangeInclusive<u32>> {
            let (start, end) = word.split_once('-').unwrap_or((word, word));
            let range = start.parse().ok()?..=end.parse().ok()?;
            (*range.start() >= 1 && !range.is_empty() && *range.end() <= highest).then_some(range)
        };
        let ranges: Vec<_> = text.split_whitespace().map(range).collect::<Option<_>>()?;
        // Between the parts of a band, another cluster's rules would come between this one's.
        let is_well_formed = if is_alb { ranges.len() == 1 } else { !ranges.is_empty() };
        is_well_formed.then(|| ranges.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(kind: BalancerKind, values: &[(&str, &str)]) -> Result<String, NoConsent> {
        let tags = values.iter().map(|(cluster, value)| (format!("{LOAN_TAG}{cluster}"), (*value).into())).collect();
        Loans::of(kind, &tags).share_of("blue").map(|share| share.to_string())
    }

    #[test]
    fn an_alb_lends_one_band_and_an_nlb_any_ports() {
        assert_eq!(share(BalancerKind::Application, &[("blue", " 1000-1999 ")]).unwrap(), "1000-1999");
        assert_eq!(share(BalancerKind::Network, &[("blue", "65535  80 6000-6010")]).unwrap(), "80 6000-6010 65535");
        for text in ["", "true", "0-9", "9-1", "1-50001", "1-9 20-29", "1-", "-1", "1-2-3", "1-99999999999"] {
            assert_eq!(share(BalancerKind::Application, &[("blue", text)]), Err(NoConsent::Malformed(text.into())));
        }
    }

    #[test]
    fn a_share_counts_only_if_no_other_cluster_has_part_of_it() {
        let beside = |green| share(BalancerKind::Application, &[("blue", "1000-1999"), ("green", green)]);
        assert_eq!(beside("1999-2999"), Err(NoConsent::Overlap("green".into(), (1999..=2999).into())));
        assert!(beside("2000-2999").is_ok() && beside("malformed").is_ok());
        assert_eq!(share(BalancerKind::Application, &[("green", "1-9")]), Err(NoConsent::NoTag));
    }
}
