use lbc_aws_types::{BalancerSpec, BalancerState};

use super::*;
use crate::assemble::offline::Offline;
use crate::facts::{Live, LiveBalancer, Question};
use crate::model::Balancer;

const PUBLIC_ALB: Placement =
    Placement { kind: BalancerKind::Application, scheme: Scheme::InternetFacing, ip_address_type: IpAddressType::Ipv4 };

fn chosen(account: &Offline, choice: &SubnetChoice, placement: Placement) -> Result<Vec<String>, Fault> {
    account.build(Live::default(), |facts| choose(choice, placement, None, &Settings::for_tests(&[]), facts))
}

fn list(names: &[&str]) -> SubnetChoice {
    SubnetChoice::Listed(names.iter().map(ToString::to_string).collect())
}

fn live_in(ids: &[&str]) -> LoadBalancer {
    let spec = BalancerSpec {
        name: "live".into(),
        kind: PUBLIC_ALB.kind,
        scheme: PUBLIC_ALB.scheme,
        ip_address_type: PUBLIC_ALB.ip_address_type,
        subnets: plain_mappings(&ids.iter().map(ToString::to_string).collect::<Vec<_>>()),
        source_nat_prefix: None,
        customer_owned_pool: None,
        ipam_pool: None,
    };
    let (arn, dns_name, vpc_id, zones, security_groups) = Default::default();
    LoadBalancer {
        arn,
        dns_name,
        vpc_id,
        state: BalancerState::Active,
        spec,
        zones,
        security_groups,
        private_link_rules: None,
    }
}

fn questions(choice: &SubnetChoice, live: Option<&LoadBalancer>) -> Vec<Question> {
    let account = Offline::default();
    let settings = Settings::for_tests(&[]);
    let mut facts = Facts::default();
    facts
        .settle(|question| account.answer(question), |facts| choose(choice, PUBLIC_ALB, live, &settings, facts))
        .unwrap();
    facts.answered().cloned().collect()
}

#[test]
fn only_what_is_needed_is_read() {
    let live = live_in(&["subnet-x", "subnet-y"]);
    assert_eq!(questions(&SubnetChoice::Discover, None), [Question::Subnets]);
    assert_eq!(questions(&SubnetChoice::Discover, Some(&live)), []);
    assert_eq!(questions(&list(&["subnet-y", "subnet-x"]), Some(&live)), []);
}

#[test]
fn each_zone_prefers_this_clusters_subnet_and_then_the_lowest_id() {
    let mut account = Offline::default();
    let mut ours = account.subnets[0].clone();
    let mut lower = account.subnets[1].clone();
    (ours.id, lower.id) = ("subnet-z".into(), "subnet-0".into());
    ours.tags.insert("kubernetes.io/cluster/test".into(), "shared".into());
    account.subnets.extend([ours, lower]);
    assert_eq!(
        chosen(&account, &SubnetChoice::Discover, PUBLIC_ALB).unwrap(),
        ["subnet-0", "subnet-public-c", "subnet-z"]
    );
}

#[test]
fn routes_decide_where_no_subnet_has_the_role_tag() {
    let mut account = Offline::default();
    account.subnets.iter_mut().for_each(|subnet| subnet.tags.clear());
    let internal = Placement { scheme: Scheme::Internal, ..PUBLIC_ALB };
    assert_eq!(chosen(&account, &SubnetChoice::Discover, PUBLIC_ALB).unwrap()[0], "subnet-public-a");
    assert_eq!(chosen(&account, &SubnetChoice::Discover, internal).unwrap()[0], "subnet-private-a");
}

#[test]
fn a_failed_discovery_gives_a_verdict_for_each_subnet() {
    let mut account = Offline::default();
    account.subnets[0].free_addresses = 7;
    account.subnets[1].tags.insert("kubernetes.io/cluster/other".into(), "owned".into());
    account.subnets[2].ipv6.clear();
    let dualstack = Placement { ip_address_type: IpAddressType::Dualstack, ..PUBLIC_ALB };
    let fault = chosen(&account, &SubnetChoice::Discover, dualstack).unwrap_err();
    for suitability in
        ["public-a has only 7 of", "public-b is tagged for other", "public-c has no IPv6", "private-a lacks the tag"]
    {
        assert!(fault.message.contains(suitability), "{fault:?}");
    }
    assert!(fault.fix.contains("Key=kubernetes.io/role/elb,Value=1"));
}

#[test]
fn a_selector_takes_wildcards_as_ec2_does() {
    let filter = SubnetChoice::Tagged([("Name".into(), vec!["priv*-a".into(), "private-b".into()])].into());
    assert_eq!(chosen(&Offline::default(), &filter, PUBLIC_ALB).unwrap(), ["subnet-private-a", "subnet-private-b"]);
}

#[test]
fn listed_subnets_keep_their_order_and_must_fit_together() {
    let mut account = Offline::default();
    account.subnets[5].zone_id = "usw2-lax1-az1".into();
    let of = |names: &[&str]| chosen(&account, &list(names), PUBLIC_ALB).map_err(|fault| fault.message);
    assert_eq!(of(&["public-b", "subnet-public-a"]).unwrap(), ["subnet-public-b", "subnet-public-a"]);
    assert_eq!(of(&["private-c"]).unwrap(), ["subnet-private-c"]);
    assert!(of(&["public-a"]).unwrap_err().contains("two zones"));
    assert!(of(&["public-a", "private-a"]).unwrap_err().contains("both in us-west-2a"));
    assert!(of(&["public-a", "private-c"]).unwrap_err().contains("local-zone"));
    assert!(of(&["public-a", "nowhere"]).unwrap_err().contains("\"nowhere\""));
}

#[test]
fn a_live_balancer_stays_in_a_subnet_that_has_filled_up() {
    let mut account = Offline::default();
    account.subnets[2].free_addresses = 5;
    let by_tag = SubnetChoice::Tagged(SubnetTagFilter::from([(role_tag(Scheme::InternetFacing).into(), Vec::new())]));
    let all = ["subnet-public-a", "subnet-public-b", "subnet-public-c"];
    assert_eq!(chosen(&account, &by_tag, PUBLIC_ALB).unwrap(), all[..2]);

    let balancer = live_in(&all);
    let main = LiveBalancer { balancer: balancer.clone(), tags: Default::default(), listeners: Vec::new() };
    let live = Live { balancers: [(Balancer::MAIN.into(), main)].into(), ..Live::default() };
    let kept =
        account.build(live, |facts| choose(&by_tag, PUBLIC_ALB, Some(&balancer), &Settings::for_tests(&[]), facts));
    assert_eq!(kept.unwrap(), all);
}
