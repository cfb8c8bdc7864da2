//! How much of each quota is in use. Where the account's own limit cannot be read, AWS's default stands in for it.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use lbc_aws::{BalancerKind, Quota};
use lbc_core::limits;
use lbc_core::plan::{Observed, ObservedBalancer};

use crate::cli::inspect::{AccountSnapshot, Finding, Inspector, ServedCertificates};
use crate::reconcile::PREVIEWS_AT_ONCE;
use crate::reconcile::stack::StackPreview;

const RAISE: &str = "ask for a higher quota in Service Quotas";
const SPREAD: &str = "annotate its Ingresses with aws-lbc/pack or aws-lbc/max-load-balancers";

/// One quota, under its name in `DescribeAccountLimits` where it has one.
struct QuotaUse {
    name: &'static str,
    default: usize,
    fix: String,
    /// Each place that has the quota, with what it uses.
    places: Vec<(usize, String)>,
}

pub async fn quotas(
    inspector: &Inspector<'_>,
    account: &AccountSnapshot,
    previews: &[StackPreview],
    served: &ServedCertificates,
) -> Vec<Finding> {
    let mut findings = Vec::from_iter(inspector.limits.as_ref().err().map(|error| {
        let action = error.operation.action();
        Finding::note(format!("these are AWS's default limits, since {action} fails with {}", error.code))
    }));
    let balancers = previews.iter().flat_map(|one| one.observed.balancers.iter().map(|live| (live, &one.observed)));
    let counted =
        futures::stream::iter(balancers).map(|(live, observed)| Counts::read(inspector, live, observed, served));
    let counted: Vec<Counts> = counted.buffered(PREVIEWS_AT_ONCE).collect().await;
    let mut uses = of_the_region(account);
    uses.extend(of_load_balancers(&counted));
    uses.push(of_security_groups(account, previews));
    for quota in uses {
        let limit = inspector.limits.as_ref().ok().and_then(|limits| usize::try_from(*limits.get(quota.name)?).ok());
        findings.extend(quota.judge(limit));
    }
    findings
}

/// What one load balancer has. What could not be read is `None`.
struct Counts<'a> {
    live: &'a ObservedBalancer,
    rules: usize,
    target_groups: usize,
    certificates: Option<usize>,
    targets: Option<usize>,
}

impl<'a> Counts<'a> {
    async fn read(
        inspector: &Inspector<'_>,
        live: &'a ObservedBalancer,
        observed: &Observed,
        served: &ServedCertificates,
    ) -> Self {
        let secure = live.listeners.iter().map(|one| &one.listener).filter(|one| one.spec.protocol.is_secure());
        let certificates = secure.map(|listener| served.beside_the_default(listener).map(<[_]>::len)).sum();
        let mut targets = Some(0);
        let groups: BTreeSet<&String> = live.actions().flat_map(|actions| actions.target_groups()).collect();
        for arn in groups {
            let health = inspector.target_health(&inspector.aws, arn).await.ok();
            targets = targets.zip(health).map(|(sum, health)| sum + health.targets.len() + health.draining);
        }
        let rules = observed.use_of(Quota::Rules, live);
        Self { live, rules, target_groups: observed.use_of(Quota::TargetGroups, live), certificates, targets }
    }
}

fn of_the_region(account: &AccountSnapshot) -> Vec<QuotaUse> {
    let balancers = |kind| account.balancers.iter().filter(|balancer| balancer.spec.kind == kind).count();
    let in_region = |name, default, used, fix: &str| QuotaUse {
        name,
        default,
        fix: format!("{fix}, or {RAISE}"),
        places: vec![(used, "the region".into())],
    };
    vec![
        in_region("application-load-balancers", 50, balancers(BalancerKind::Application), "put Ingresses into groups"),
        in_region(
            "network-load-balancers",
            50,
            balancers(BalancerKind::Network),
            "let Services share one with aws-lbc/group",
        ),
        in_region("target-groups", 3000, account.target_groups.len(), "annotate Ingresses with aws-lbc/pack"),
    ]
}

fn of_load_balancers(counted: &[Counts]) -> Vec<QuotaUse> {
    use BalancerKind::{Application, Network};
    let per = |kind, name, default, fix: &str, count: fn(&Counts) -> Option<usize>| {
        let of_kind = counted.iter().filter(|one| one.live.balancer.spec.kind == kind);
        let places = of_kind.filter_map(|one| Some((count(one)?, one.live.balancer.spec.name.clone()))).collect();
        QuotaUse { name, default, fix: fix.into(), places }
    };
    let listeners = |one: &Counts| Some(one.live.listeners.len() + one.live.foreign_listeners.len());
    let shared = |quota: Quota, fix, count| per(Application, quota.name_on_an_alb(), quota.default_limit(), fix, count);
    let spread_or_raise = &format!("{SPREAD}, or {RAISE}");
    let more_balancers = &format!("annotate its Ingresses with aws-lbc/max-load-balancers, or {RAISE}");
    vec![
        shared(Quota::Rules, spread_or_raise, |one| Some(one.rules)),
        shared(Quota::TargetGroups, SPREAD, |one| Some(one.target_groups)),
        shared(Quota::Certificates, more_balancers, |one| one.certificates),
        per(Application, "listeners-per-application-load-balancer", 50, RAISE, listeners),
        per(Application, "targets-per-application-load-balancer", 1000, RAISE, |one| one.targets),
        per(Network, "certificates-per-network-load-balancer", 25, RAISE, |one| one.certificates),
        per(
            Network,
            "listeners-per-network-load-balancer",
            limits::NLB_LISTENERS.most,
            "put new Services into another group",
            listeners,
        ),
        per(Network, "targets-per-network-load-balancer", 3000, RAISE, |one| one.targets),
    ]
}

/// Of the load balancers and the nodes. The limit counts for IPv4 and for IPv6 by themselves.
fn of_security_groups(account: &AccountSnapshot, previews: &[StackPreview]) -> QuotaUse {
    let managed = previews.iter().flat_map(|preview| &preview.observed.security_groups);
    let groups: BTreeMap<_, _> = account.groups.values().chain(managed).map(|group| (&group.id, group)).collect();
    let places = groups.into_iter().map(|(id, group)| {
        let sources = || group.inbound.iter().map(|rule| &rule.permission.source);
        let of_one_family = |is_v6: bool| {
            sources()
                .filter(|source| !matches!(source, lbc_aws::Source::Cidr(cidr) if cidr.addr().is_ipv6() != is_v6))
                .count()
        };
        (of_one_family(false).max(of_one_family(true)), id.clone())
    });
    QuotaUse { name: "inbound-rules-per-security-group", default: 60, fix: RAISE.into(), places: places.collect() }
}

impl QuotaUse {
    /// The fullest place, and every other that has used four fifths.
    fn judge(mut self, limit: Option<usize>) -> Vec<Finding> {
        self.places.sort_by_key(|(used, _)| std::cmp::Reverse(*used));
        let Self { name, default, fix, places } = self;
        if limit.is_none() && places.first().is_some_and(|(used, _)| *used > default) {
            let (used, place) = &places[0];
            return vec![Finding::note(format!("{name}: {used} in {place}, under a quota that has been raised"))];
        }
        let limit = limit.unwrap_or(default);
        let is_tight = |used: usize| used * 5 >= limit * 4;
        let shown = places.iter().enumerate().filter(|(rank, (used, _))| *rank == 0 || is_tight(*used));
        let finding = |(_, (used, place)): (usize, &(usize, String))| {
            let text = format!("{name}: {used} of {limit} in {place}");
            if is_tight(*used) { Finding::doubtful(text).code("near-quota").fix(&fix) } else { Finding::good(text) }
        };
        shown.map(finding).collect()
    }
}
