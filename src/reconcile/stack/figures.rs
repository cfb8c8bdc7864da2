//! What the metrics say of the load balancers: their use of quotas, and when their certificates expire.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use lbc_aws::{BalancerKind, Lane, Quota};
use lbc_core::cluster::Cluster;
use lbc_core::model::StackId;
use lbc_core::plan::ObservedBalancer;

use crate::deploy::StackCache;
use crate::runtime::{BalancerFigures, Cache, Context, METRICS, QuotaUse, StackFigures};

/// How long a certificate that is new on a listener may go without a series.
const NEW_CERTIFICATES: Duration = Duration::from_secs(60);

/// From what the stack's passes have read anyway.
pub fn of_stack(id: &StackId, cache: &StackCache, cluster: &Cluster) -> StackFigures {
    let observed = &cache.state.observed;
    // Such a group fills each of its load balancers on purpose.
    let overflows = id.shard().is_some_and(|(group, _)| cluster.placements.contains_key(group));
    let figures = |live: &ObservedBalancer| {
        let mut certificates = BTreeSet::new();
        for listener in live.listeners.iter().map(|one| &one.listener).filter(|one| one.spec.protocol.is_secure()) {
            certificates.extend(listener.spec.default_certificate.iter().cloned());
            certificates.extend(observed.details.certificates.get(&listener.arn).into_iter().flatten().cloned());
        }
        let is_alb = live.balancer.spec.kind == BalancerKind::Application;
        let applies = |quota: &Quota| if *quota == Quota::Certificates { !certificates.is_empty() } else { is_alb };
        let quota_use = |quota| QuotaUse {
            quota,
            used: observed.use_of(quota, live),
            limit: cache.state.believed_limit(quota).filter(|_| !overflows),
        };
        let quotas = Quota::ALL.into_iter().filter(applies).map(quota_use).collect();
        BalancerFigures { name: live.balancer.spec.name.clone(), quotas, certificates: Vec::from_iter(certificates) }
    };
    StackFigures { read: cache.last_read(), balancers: observed.balancers.iter().map(figures).collect() }
}

/// One list serves all load balancers, once per sync period and soon after one gains a certificate. Never returns.
pub async fn follow_expiries(context: &Context) {
    let aws = context.aws.lane(Lane::Background);
    let period = context.settings.sync_period.max(Duration::from_secs(1));
    let (mut asked_for, mut asked_at) = (BTreeSet::new(), Instant::now());
    loop {
        tokio::time::sleep(period.min(NEW_CERTIFICATES)).await;
        let mut served = METRICS.served_certificates();
        served.retain(|arn| arn.contains(":acm:"));
        if served.is_empty() {
            METRICS.set_read(Cache::Certificates, None);
        } else if !served.is_subset(&asked_for) || asked_at.elapsed() >= period {
            asked_at = Instant::now();
            match aws.certificate_expiries().await {
                Ok(expiries) => {
                    METRICS.set_expiries(expiries.into_iter().filter(|(arn, _)| served.contains(arn)).collect());
                    METRICS.set_read(Cache::Certificates, Some(asked_at));
                }
                Err(error) => tracing::warn!(%error, "cannot read when the certificates expire"),
            }
        }
        asked_for = served;
    }
}
