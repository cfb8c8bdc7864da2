//! Which addresses lie outside a target group's VPC: AWS wants a zone for those, and refuses one for the others.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use ipnet::IpNet;
use lbc_aws::{Aws, Error};
use lbc_core::binding::{Binding, TargetId};

use crate::runtime::lock;

pub struct VpcRanges {
    aws: Aws,
    /// The cluster's.
    vpc_id: String,
    ranges: Mutex<HashMap<String, Arc<[IpNet]>>>,
    reading: tokio::sync::Mutex<()>,
}

impl VpcRanges {
    pub fn new(aws: &Aws, vpc_id: &str) -> Self {
        Self { aws: aws.clone(), vpc_id: vpc_id.into(), ranges: Mutex::default(), reading: Default::default() }
    }

    /// Those of `targets` that are addresses outside the VPC of the binding's target group.
    pub async fn outside(&self, binding: &Binding, targets: &BTreeSet<TargetId>) -> Result<BTreeSet<TargetId>, Error> {
        if targets.iter().all(|target| target.address().is_none()) {
            return Ok(BTreeSet::new());
        }
        let stated = &binding.spec.vpc_id;
        let ranges = self.of(if stated.is_empty() { &self.vpc_id } else { stated }).await?;
        let is_outside = |address| !ranges.iter().any(|range| range.contains(&address));
        Ok(targets.iter().filter(|target| target.address().is_some_and(is_outside)).cloned().collect())
    }

    /// A VPC that this account cannot see, such as another account's, has none.
    pub async fn of(&self, id: &str) -> Result<Arc<[IpNet]>, Error> {
        let known = || lock(&self.ranges).get(id).cloned();
        if let Some(ranges) = known() {
            return Ok(ranges);
        }
        let _turn = self.reading.lock().await;
        if let Some(ranges) = known() {
            return Ok(ranges);
        }
        let ranges: Arc<[IpNet]> = self.aws.vpc(id).await?.map(|vpc| vpc.cidrs).unwrap_or_default().into();
        lock(&self.ranges).insert(id.into(), ranges.clone());
        Ok(ranges)
    }

    /// A refused registration may mean that a VPC has gained a range.
    pub fn forget(&self) {
        lock(&self.ranges).clear();
    }
}
