//! The account that every sandbox starts with: what an EKS cluster's owner has before installing a controller.

use serde_json::{Value, json};

use super::account::Account;
use super::acm::Certificate;
use super::ec2::groups::{Permission, SecurityGroup, Source};
use super::ec2::network::subnet;
use super::tags::Tags;

pub const CLUSTER: &str = "sandbox";
pub const REGION: &str = "eu-central-1";
pub const ACCOUNT: &str = "123456789012";
pub const ZONES: [&str; 3] = ["eu-central-1a", "eu-central-1b", "eu-central-1c"];

pub const VPC: &str = "vpc-05a4db0c000000001";
pub(super) const VPC_CIDR: &str = "10.0.0.0/16";
pub(super) const VPC_IPV6_CIDR: &str = "2001:db8:1::/56";
/// 10.0.0.0/20, 10.0.16.0/20 and 10.0.32.0/20. 10.0.48.0/20 is free.
pub const PUBLIC_SUBNETS: [&str; 3] =
    ["subnet-0000000000000010a", "subnet-0000000000000010b", "subnet-0000000000000010c"];
/// 10.0.64.0/18, 10.0.128.0/18 and 10.0.192.0/18.
pub const PRIVATE_SUBNETS: [&str; 3] =
    ["subnet-0000000000000020a", "subnet-0000000000000020b", "subnet-0000000000000020c"];
/// On every node of [`CLUSTER`], and tagged for it.
pub const NODE_SECURITY_GROUP: &str = "sg-00000000000000002";
pub(super) const DEFAULT_SECURITY_GROUP: &str = "sg-00000000000000001";

/// For `*.example.com` and `example.com`.
pub const WILDCARD_CERTIFICATE: &str =
    "arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001";
/// For `shop.example.org`.
pub const SHOP_CERTIFICATE: &str =
    "arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000002";
/// For `api.example.net`, with an elliptic-curve key.
pub const API_CERTIFICATE: &str =
    "arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000003";
pub(super) const CERTIFICATES: [&str; 3] = [WILDCARD_CERTIFICATE, SHOP_CERTIFICATE, API_CERTIFICATE];

pub const TRUST_STORE: &str =
    "arn:aws:elasticloadbalancing:eu-central-1:123456789012:truststore/clients/0000000000000001";
pub const WEB_ACL: &str =
    "arn:aws:wafv2:eu-central-1:123456789012:regional/webacl/sandbox/00000000-0000-4000-8000-00000000000a";
pub const CLASSIC_WEB_ACL: &str = "00000000-0000-4000-8000-00000000000b";
/// The public zone `example.com`.
pub const HOSTED_ZONE: &str = "Z0000000000000SANDBOX";

pub(super) fn account() -> Account {
    let mut account = Account::default();
    account.tags.insert(VPC.into(), tags(&[("Name", CLUSTER)]));
    for (index, zone) in ZONES.into_iter().enumerate() {
        let public = (PUBLIC_SUBNETS[index], "public", "elb", format!("10.0.{}.0/20", index * 16), 10);
        let private =
            (PRIVATE_SUBNETS[index], "private", "internal-elb", format!("10.0.{}.0/18", (index + 1) * 64), 20);
        for (id, name, role, cidr, block) in [public, private] {
            let ipv6 = format!("2001:db8:1:{}::/64", block + index);
            account.subnets.insert(id.into(), subnet(id, index, &cidr, Some(&ipv6)));
            let (name, role) = (format!("{name}-{zone}"), format!("kubernetes.io/role/{role}"));
            account.tags.insert(id.into(), tags(&[("Name", &name), (&role, "1")]));
        }
    }
    // The private subnets use the main table, which does not list them.
    let public = PUBLIC_SUBNETS.map(|subnet| json!({"Main": false, "SubnetId": subnet}));
    route_table(
        &mut account,
        "rtb-00000000000000001",
        json!([{"Main": true}]),
        ("NatGatewayId", "nat-00000000000000001"),
    );
    route_table(&mut account, "rtb-00000000000000002", json!(public), ("GatewayId", "igw-00000000000000001"));

    account.security_groups.insert(DEFAULT_SECURITY_GROUP.into(), closed_group(DEFAULT_SECURITY_GROUP, "default"));
    add_cluster(&mut account, CLUSTER);

    for (arn, names, algorithm) in [
        (WILDCARD_CERTIFICATE, &["*.example.com", "example.com"][..], "RSA_2048"),
        (SHOP_CERTIFICATE, &["shop.example.org"], "RSA_2048"),
        (API_CERTIFICATE, &["api.example.net"], "EC_prime256v1"),
    ] {
        account.certificates.insert(arn.into(), Certificate::issued(names, algorithm));
    }
    account
}

/// Tags the subnets for a cluster, and gives its nodes a security group.
pub(super) fn add_cluster(account: &mut Account, cluster: &str) {
    let (id, name) = match cluster {
        CLUSTER => (NODE_SECURITY_GROUP.to_owned(), "nodes".to_owned()),
        _ => (format!("sg-0{}", account.new_id()), format!("{cluster}-nodes")),
    };
    let cluster_tag = format!("kubernetes.io/cluster/{cluster}");
    for subnet in PUBLIC_SUBNETS.into_iter().chain(PRIVATE_SUBNETS) {
        account.tags.entry(subnet.into()).or_default().insert(cluster_tag.clone(), "shared".into());
    }
    account.security_groups.insert(id.clone(), closed_group(&id, &name));
    account.tags.insert(id.clone(), tags(&[("Name", &name), (&cluster_tag, "owned")]));
    account.node_groups.insert(cluster.into(), id);
}

fn tags(pairs: &[(&str, &str)]) -> Tags {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn closed_group(id: &str, name: &str) -> SecurityGroup {
    SecurityGroup { ingress: vec![from_members(id)], ..SecurityGroup::new(name, name) }
}

/// The one inbound rule that the seeded groups have: their members may talk to each other.
pub(super) fn from_members(group: &str) -> Permission {
    Permission { protocol: "-1".into(), ports: None, source: Source::Group(group.into()), description: None }
}

fn route_table(account: &mut Account, id: &str, associations: Value, (kind, gateway): (&str, &str)) {
    let routes = json!([
        {"DestinationCidrBlock": VPC_CIDR, "GatewayId": "local", "State": "active"},
        {"DestinationCidrBlock": "0.0.0.0/0", kind: gateway, "State": "active"},
    ]);
    let table = json!({"RouteTableId": id, "VpcId": VPC, "Associations": associations, "Routes": routes});
    account.route_tables.insert(id.into(), table);
}
