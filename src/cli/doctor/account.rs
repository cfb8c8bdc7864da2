//! The AWS account: who calls, what they may read, the subnets, the nodes' security groups and the quotas.

use std::collections::{BTreeMap, BTreeSet};

use futures::{FutureExt, TryFutureExt};
use lbc_aws::{BalancerKind, IpAddressType, Scheme, Subnet};
use lbc_core::assemble::subnets::{Placement, Suitability, role_tag, suitabilities};
use lbc_core::binding::{InterfaceLookup, SecurityGroupPreference, TargetHost, some_of};
use lbc_core::facts::{Facts, Live, Unavailable};
use lbc_core::settings::Gate;

use super::or_good;
use crate::cli::inspect::{AccountSnapshot, Finding, Inspector};
use crate::cli::terminal;

pub async fn credentials(inspector: &Inspector<'_>) -> Vec<Finding> {
    let aws = &inspector.aws;
    let cluster = &inspector.session.settings.cluster_name;
    let caller = match aws.identity().await {
        Ok(identity) => Finding::good(format!("these checks run as {}", identity.arn)),
        Err(error) => Finding::doubtful(format!("cannot tell whose credentials these are: {error}"))
            .run("aws sts get-caller-identity"),
    };
    vec![caller, Finding::good(format!("cluster {cluster} is in {} in {}", inspector.vpc_id, aws.region()))]
}

/// Writes cannot be tried. Those that the controller is denied show in the status of the objects.
pub async fn permissions(inspector: &Inspector<'_>) -> Vec<Finding> {
    let aws = &inspector.aws;
    let vpc = &inspector.vpc_id;
    let instances: Vec<String> =
        inspector.cluster.nodes.iter().filter_map(|node| node.instance_id()).take(1).map(Into::into).collect();
    let probes = [
        aws.load_balancers().map_ok(drop).boxed(),
        aws.target_groups().map_ok(drop).boxed(),
        aws.subnets(vpc).map_ok(drop).boxed(),
        aws.zones().map_ok(drop).boxed(),
        aws.route_tables(vpc).map_ok(drop).boxed(),
        aws.security_groups(vpc).map_ok(drop).boxed(),
        aws.interfaces_of_instances(&instances).map_ok(drop).boxed(),
        aws.certificates(false).map_ok(drop).boxed(),
    ];
    let refused = futures::future::join_all(probes).await.into_iter().filter_map(Result::err).map(|error| {
        let policy = error.operation.policies().first().map_or("iam_policy.json", |policy| policy.file());
        let command =
            format!("aws iam put-role-policy --role-name ROLE --policy-name lbc --policy-document file://{policy}");
        Finding::broken(format!("{} fails: {error}", error.operation.action())).fix(error.fix()).run(command)
    });
    let mut findings =
        or_good(refused.collect(), "these credentials may list load balancers, networks and certificates");
    findings.push(Finding::note("what the controller's own role is denied is listed under Objects and Targets"));
    findings
}

pub async fn subnets(inspector: &Inspector<'_>) -> Vec<Finding> {
    let judge = |facts: &Facts| judge_subnets(inspector, facts);
    let (findings, _) = inspector.deployer.facts.build(Live::default(), None, judge).await;
    findings.unwrap_or_else(|Unavailable { cause, fix, .. }| vec![Finding::broken(cause).fix(fix)])
}

fn judge_subnets(inspector: &Inspector<'_>, facts: &Facts) -> Result<Vec<Finding>, Unavailable> {
    let settings = &inspector.session.settings;
    let needed = if settings.gates.on(Gate::ALBSingleSubnet) { 1 } else { 2 };
    let judge = |scheme| {
        let placement = Placement { kind: BalancerKind::Application, scheme, ip_address_type: IpAddressType::Ipv4 };
        suitabilities(None, placement, settings, facts)
    };
    let public = judge(Scheme::InternetFacing)?;
    let private = judge(Scheme::Internal)?;
    let usable = |suitabilities: &[(&Subnet, Suitability)]| {
        suitabilities.iter().filter(|(_, verdict)| *verdict == Suitability::Chosen).count()
    };
    // Many clusters have load balancers of one scheme only.
    let hopeless = usable(&public) < needed && usable(&private) < needed;
    let mut findings = Vec::new();
    for (scheme, suitabilities) in [(Scheme::InternetFacing, &public), (Scheme::Internal, &private)] {
        let text =
            format!("{scheme} load balancers find subnets in {}", terminal::count(usable(suitabilities), "zone"));
        if usable(suitabilities) >= needed {
            findings.push(Finding::good(text));
            continue;
        }
        let text = format!("{text}, and an ALB needs {needed}");
        let tag = role_tag(scheme);
        let finding = if hopeless { Finding::broken(text) } else { Finding::doubtful(text) };
        let kind = if scheme == Scheme::Internal { "private" } else { "public" };
        let fix = format!("tag a {kind} subnet of each zone with {tag}, or name the subnets on each object");
        findings
            .push(finding.fix(fix).run(format!("aws ec2 create-tags --tags Key={tag},Value=1 --resources SUBNET...")));
    }
    for ((subnet, outer), (_, inner)) in public.iter().zip(&private) {
        findings.push(Finding::note(format!(
            "{} ({}): internet-facing: {outer}; internal: {inner}",
            subnet.id, subnet.zone
        )));
    }
    Ok(findings)
}

pub fn nodes(inspector: &Inspector<'_>, account: &AccountSnapshot) -> Vec<Finding> {
    let preference = SecurityGroupPreference::new(&inspector.session.settings);
    let mut doubts = BTreeMap::<_, Vec<_>>::new();
    let mut missing = Vec::new();
    let mut count = 0;
    for node in inspector.cluster.nodes.iter() {
        let Some(instance) = node.instance_id() else { continue };
        count += 1;
        match account.interfaces.locate(&TargetHost::Instance(instance.into())) {
            InterfaceLookup::Found(interface) => {
                let choice = preference.choose(&interface.security_groups, &account.groups);
                if !choice.rivals.is_empty() {
                    doubts.entry(choice).or_default().push(&node.meta.name);
                }
            }
            _ => missing.push(&node.meta.name),
        }
    }
    let mut findings = Vec::new();
    let tag = &preference.cluster_tag;
    for (choice, nodes) in doubts {
        let (text, fix) = preference.explain(&choice, &format!("node {}", some_of(nodes)));
        let Some(chosen) = &choice.group else {
            let describe = format!("aws ec2 describe-security-groups --group-ids {}", choice.rivals.join(" "));
            findings.push(Finding::broken(text).fix(fix).run(describe));
            continue;
        };
        let others: BTreeSet<_> = choice.rivals.iter().filter(|id| *id != chosen).map(String::as_str).collect();
        findings.push(Finding::doubtful(text).fix(fix).run(if choice.tagged {
            format!("aws ec2 delete-tags --tags Key={tag} --resources {}", Vec::from_iter(others).join(" "))
        } else {
            format!("aws ec2 create-tags --tags Key={tag},Value=shared --resources {chosen}")
        }));
    }
    if let Some(first) = missing.first() {
        let text = format!("EC2 does not know the instances of these nodes: {}", some_of(&missing));
        findings.push(
            Finding::doubtful(text)
                .fix("delete a node whose instance is gone")
                .run(format!("kubectl describe node {first}")),
        );
    }
    or_good(findings, format!("it is clear which security group gets the rules, on {}", terminal::count(count, "node")))
}
