//! A stand-in AWS account, for builds that have no real one.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use lbc_aws_types::{Certificate, Locale, Permission, RouteTable, Scheme, Secret, Subnet, Tags, Vpc, Zone};

use super::subnets::role_tag;
use crate::facts::{Fact, Facts, Live, Question, Unavailable};

pub const REGION: &str = "us-west-2";

/// One VPC with a public and a private dual-stack subnet in each of three zones, named `public-a` to `private-c`.
/// A security group, trust store, web ACL or target group exists under any name that is not in `absent`.
#[derive(Clone, Debug)]
pub struct Offline {
    pub blocks: Vec<IpNet>,
    pub subnets: Vec<Subnet>,
    pub certificates: Vec<Certificate>,
    /// By namespace and name.
    pub secrets: BTreeMap<(String, String), BTreeMap<String, Secret>>,
    pub absent: Vec<String>,
    /// The web ACLs and certificates on what is deployed.
    pub attached: BTreeMap<Question, Vec<String>>,
    /// What security groups let in, by id; nothing, for those that are not here.
    pub inbound: BTreeMap<String, Vec<Permission>>,
    lenient: bool,
}

impl Default for Offline {
    fn default() -> Self {
        let subnets = (0..6).map(subnet).collect();
        Self {
            blocks: vec![ipv4_block(0, 16).into(), ipv6_block(0, 56).into()],
            subnets,
            certificates: Vec::new(),
            secrets: BTreeMap::new(),
            absent: Vec::new(),
            attached: BTreeMap::new(),
            inbound: BTreeMap::new(),
            lenient: false,
        }
    }
}

impl Offline {
    pub const VPC_ID: &str = "vpc-offline";

    /// An account that also has every subnet, certificate and Secret that a manifest could mean.
    pub fn lenient() -> Self {
        Self { lenient: true, ..Self::default() }
    }

    pub fn build<T>(&self, live: Live, build: impl Fn(&Facts) -> T) -> T {
        let mut facts = Facts::new(Self::VPC_ID, live);
        facts.offline = self.lenient;
        facts.settle(|question| self.answer(question), build)
    }

    pub fn answer(&self, question: &Question) -> Result<Fact, Unavailable> {
        let unless_absent = |name, id| Fact::Ids(if self.absent.contains(name) { Vec::new() } else { vec![id] });
        let elb = |resource| arn("elasticloadbalancing", &format!("{resource}/0"));
        Ok(match question {
            Question::Vpc => Fact::Vpc(Arc::new(Vpc { id: Self::VPC_ID.into(), cidrs: self.blocks.clone() })),
            Question::Subnets => Fact::Subnets(self.subnets.as_slice().into()),
            Question::Zones => Fact::Zones(self.subnets.iter().map(zone_of).collect()),
            Question::RouteTables => Fact::RouteTables(self.route_tables().into()),
            Question::Certificates => Fact::Certificates(self.certificates.as_slice().into()),
            Question::SecurityGroup(name) => unless_absent(name, format!("sg-{}", name.trim_start_matches("sg-"))),
            Question::Inbound(id) => Fact::Permissions(self.inbound.get(id).cloned().unwrap_or_default()),
            Question::AttachedWebAcl(_) | Question::AttachedClassicWebAcl(_) | Question::AttachedCertificates(_) => {
                Fact::Ids(self.attached.get(question).cloned().unwrap_or_default())
            }
            Question::TrustStore(name) => unless_absent(name, elb(format!("truststore/{name}"))),
            Question::TargetGroup(name) => unless_absent(name, elb(format!("targetgroup/{name}"))),
            Question::WebAcl(name) => unless_absent(name, arn("wafv2", &format!("regional/webacl/{name}/0"))),
            Question::ManagedCertificate(wanted) => {
                Fact::Ids(vec![super::managed_certificates::unmade_arn(&wanted.resource)])
            }
            Question::Secret { namespace, name } => {
                let made_up = || ["clientID", "clientSecret"].map(|key| (key.into(), Secret::new("unknown"))).into();
                let known = self.secrets.get(&(namespace.clone(), name.clone())).cloned();
                Fact::Secret(known.or_else(|| self.lenient.then(made_up)))
            }
        })
    }

    fn route_tables(&self) -> [RouteTable; 2] {
        let public = self.subnets.iter().map(|subnet| subnet.id.clone()).filter(|id| id.contains("public"));
        [
            RouteTable { main: true, subnet_ids: Vec::new(), reaches_internet_gateway: false },
            RouteTable { main: false, subnet_ids: public.collect(), reaches_internet_gateway: true },
        ]
    }
}

pub fn arn(service: &str, resource: &str) -> String {
    format!("arn:aws:{service}:{REGION}:000000000000:{resource}")
}

/// Stands for whichever certificate the real account has for a host.
pub fn discovered_certificate(host: &str) -> String {
    arn("acm", &format!("certificate/{host}"))
}

pub fn is_discovered_certificate(arn: &str) -> bool {
    arn.strip_prefix(&discovered_certificate("")).is_some_and(|host| !host.contains('/'))
}

fn subnet(index: u8) -> Subnet {
    let (tier, scheme) = if index < 3 { ("public", Scheme::InternetFacing) } else { ("private", Scheme::Internal) };
    let letter = char::from(b'a' + index % 3);
    Subnet {
        id: format!("subnet-{tier}-{letter}"),
        zone: format!("{REGION}{letter}"),
        zone_id: format!("usw2-az{}", index % 3 + 1),
        ipv4: Some(ipv4_block(index, 24)),
        ipv6: vec![ipv6_block(index, 64)],
        free_addresses: 251,
        outpost_arn: None,
        tags: Tags::from([("Name".into(), format!("{tier}-{letter}")), (role_tag(scheme).into(), "1".into())]),
    }
}

fn zone_of(subnet: &Subnet) -> Zone {
    let locale = if subnet.zone_id.matches('-').count() > 1 { Locale::LocalZone } else { Locale::Zone };
    Zone { id: subnet.zone_id.clone(), name: subnet.zone.clone(), locale }
}

fn ipv4_block(index: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(10, 0, index, 0), length)
}

fn ipv6_block(index: u8, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(0x2001, 0xdb8, 0, index.into(), 0, 0, 0, 0), length)
}
