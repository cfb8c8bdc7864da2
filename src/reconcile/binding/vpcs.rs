//! Which addresses lie outside a target group's VPC: AWS wants a zone for those, and refuses one for the others.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use ipnet::IpNet;
use lbc_aws::{Aws, Error};
use lbc_core::binding::TargetId;

use super::pass::Pass;
use super::report::Failure;
use crate::runtime::lock;

#[derive(Default)]
pub struct Vpcs {
    ranges: Mutex<HashMap<String, Arc<[IpNet]>>>,
    reading: tokio::sync::Mutex<()>,
}

impl Vpcs {
    /// A VPC that this account cannot see, such as another account's, has none.
    pub async fn ranges(&self, aws: &Aws, id: &str) -> Result<Arc<[IpNet]>, Error> {
        let known = || lock(&self.ranges).get(id).cloned();
        if let Some(ranges) = known() {
            return Ok(ranges);
        }
        let _turn = self.reading.lock().await;
        if let Some(ranges) = known() {
            return Ok(ranges);
        }
        let ranges: Arc<[IpNet]> = aws.vpc(id).await?.map(|vpc| vpc.cidrs).unwrap_or_default().into();
        lock(&self.ranges).insert(id.into(), ranges.clone());
        Ok(ranges)
    }

    /// A refused registration may mean that a VPC has gained a range.
    pub fn forget(&self) {
        lock(&self.ranges).clear();
    }
}

impl Pass<'_> {
    pub(super) async fn outside_vpc(&self, targets: &BTreeSet<TargetId>) -> Result<BTreeSet<TargetId>, Failure> {
        if targets.iter().all(|target| target.address().is_none()) {
            return Ok(BTreeSet::new());
        }
        let stated = &self.binding.spec.vpc_id;
        let vpc = if stated.is_empty() { &self.shared.context.vpc_id } else { stated };
        let ranges = self.shared.vpcs.ranges(&self.shared.aws, vpc).await.map_err(Failure::Targets)?;
        let outside = |address| !ranges.iter().any(|range| range.contains(&address));
        Ok(targets.iter().filter(|target| target.address().is_some_and(outside)).cloned().collect())
    }
}
