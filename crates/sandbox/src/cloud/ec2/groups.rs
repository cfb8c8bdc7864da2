//! Security groups and their rules.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require};
use crate::cloud::params::{Members, all_distinct, made_of};
use crate::cloud::service::Request;
use crate::cloud::{ACCOUNT, VPC};

const INVALID: &str = "InvalidParameterValue";

#[derive(Clone)]
pub struct SecurityGroup {
    pub name: String,
    pub description: String,
    pub ingress: Vec<Permission>,
    pub egress: Vec<Permission>,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Inbound,
    Outbound,
}

#[derive(Clone, PartialEq)]
pub struct Permission {
    pub protocol: String,
    /// `None` for protocols without ports.
    pub ports: Option<(i64, i64)>,
    /// In an outbound rule, the destination.
    pub source: Source,
    pub description: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Range(IpNet),
    Group(String),
    /// The sandbox knows no list's entries, so it admits nobody.
    PrefixList(String),
}

impl Permission {
    /// What makes two rules the same one; the description does not.
    fn identity(&self) -> (&str, Option<(i64, i64)>, &Source) {
        (&self.protocol, self.ports, &self.source)
    }

    pub fn admits(&self, protocol: &str, port: u16, address: IpAddr, groups: &[&str]) -> bool {
        let from_there = match &self.source {
            Source::Range(range) => range.contains(&address),
            Source::Group(group) => groups.contains(&group.as_str()),
            Source::PrefixList(_) => false,
        };
        from_there
            && (self.protocol == "-1" || self.protocol == protocol)
            && self.ports.is_none_or(|(from, to)| (from..=to).contains(&port.into()))
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ports {
            Some((from, to)) if from == to => write!(f, "{} {from}", self.protocol),
            Some((from, to)) => write!(f, "{} {from}-{to}", self.protocol),
            None if self.protocol == "-1" => write!(f, "all"),
            None => write!(f, "protocol {}", self.protocol),
        }?;
        match &self.source {
            Source::Range(range) => write!(f, " from {range}"),
            Source::Group(id) | Source::PrefixList(id) => write!(f, " from {id}"),
        }?;
        self.description.iter().try_for_each(|description| write!(f, " ({description})"))
    }
}

impl SecurityGroup {
    /// As AWS makes it in a VPC with IPv6: nothing may come in, and everything may go out.
    pub fn new(name: &str, description: &str) -> Self {
        let to_everyone = |range: IpNet| Permission {
            protocol: "-1".into(),
            ports: None,
            source: Source::Range(range),
            description: None,
        };
        let egress = [IpNet::V4(Default::default()), IpNet::V6(Default::default())].map(to_everyone).into();
        Self { name: name.into(), description: description.into(), ingress: Vec::new(), egress }
    }

    pub fn describe(&self, id: &str) -> Value {
        json!({
            "GroupId": id, "GroupName": self.name, "Description": self.description, "VpcId": VPC, "OwnerId": ACCOUNT,
            "IpPermissions": describe_rules(&self.ingress), "IpPermissionsEgress": describe_rules(&self.egress),
        })
    }

    fn rules_mut(&mut self, direction: Direction) -> &mut Vec<Permission> {
        match direction {
            Direction::Inbound => &mut self.ingress,
            Direction::Outbound => &mut self.egress,
        }
    }
}

/// AWS merges the rules of one protocol and port range.
fn describe_rules(rules: &[Permission]) -> Value {
    let mut merged = BTreeMap::new();
    for Permission { protocol, ports, source, description } in rules {
        let permission = merged.entry((protocol, ports)).or_insert_with(|| {
                let mut permission = json!({"IpProtocol": protocol, "IpRanges": [], "Ipv6Ranges": [], "UserIdGroupPairs": [], "PrefixListIds": []});
                if let Some((from, to)) = ports {
                    (permission["FromPort"], permission["ToPort"]) = (json!(from), json!(to));
                }
                permission
            });
        let (list, mut entry) = match source {
            Source::Range(range @ IpNet::V4(_)) => ("IpRanges", json!({"CidrIp": range})),
            Source::Range(range) => ("Ipv6Ranges", json!({"CidrIpv6": range})),
            Source::Group(group) => ("UserIdGroupPairs", json!({"GroupId": group, "UserId": ACCOUNT})),
            Source::PrefixList(list) => ("PrefixListIds", json!({"PrefixListId": list})),
        };
        if let Some(description) = description {
            entry["Description"] = json!(description);
        }
        if let Some(entries) = permission[list].as_array_mut() {
            entries.push(entry);
        }
    }
    merged.into_values().collect()
}

impl Account {
    pub fn security_group(&self, id: &str) -> Result<&SecurityGroup> {
        self.security_groups
            .get(id)
            .ok_or_else(|| refusal!("InvalidGroup.NotFound", "The security group '{id}' does not exist"))
    }

    /// Whether these groups let traffic out to an address, or else to an interface's own. No groups restrict nothing.
    pub fn lets_out(
        &self,
        groups: &[&str],
        protocol: &str,
        port: u16,
        address: Option<IpAddr>,
        interface: Option<&Value>,
    ) -> bool {
        let Some(address) = address.or_else(|| interface?.text("PrivateIpAddress").parse().ok()) else { return true };
        let peers = interface.map(|interface| interface.each("Groups", "GroupId")).unwrap_or_default();
        let mut rules = groups.iter().filter_map(|id| self.security_groups.get(*id)).flat_map(|group| &group.egress);
        groups.is_empty() || rules.any(|rule| rule.admits(protocol, port, address, &peers))
    }
}

fn is_valid_text(text: &str) -> bool {
    text.len() <= 255 && made_of(text, " ._-:/()#,@[]+=&;{}!$*")
}

pub fn create(account: &mut Account, request: &Request) -> Result {
    let name = request.need("GroupName")?;
    // The member is `Description`, and goes by `GroupDescription` on the wire.
    let description = request.need("GroupDescription").or_else(|_| request.need("Description"))?;
    require!(is_valid_text(name) && !name.starts_with("sg-"), INVALID, "Invalid security group name '{name}'");
    require!(is_valid_text(description), INVALID, "Invalid security group description");
    require!(request.has("VpcId"), "VPCIdNotSpecified", "No default VPC for this user");
    require!(
        request.text("VpcId") == VPC,
        "InvalidVpcID.NotFound",
        "The vpc ID '{}' does not exist",
        request.text("VpcId")
    );
    let taken = account.security_groups.values().any(|group| group.name.eq_ignore_ascii_case(name));
    require!(!taken, "InvalidGroup.Duplicate", "The security group '{name}' already exists for VPC '{VPC}'");
    let tags = super::tags_at_creation(request)?;
    let id = format!("sg-0{}", account.new_id());
    account.tags.insert(id.clone(), tags);
    account.security_groups.insert(id.clone(), SecurityGroup::new(name, description));
    Ok(json!({"GroupId": id, "Tags": account.tag_list(&id)}))
}

pub fn delete(account: &mut Account, request: &Request) -> Result {
    let id = request.need("GroupId")?;
    require!(
        account.security_group(id)?.name != "default",
        "CannotDelete",
        "The default security group cannot be deleted"
    );
    let as_source = Source::Group(id.into());
    let in_use = account.lingers(id, request.conditions.release)
        || account.load_balancers.values().any(|balancer| balancer.security_groups().contains(&id))
        || account.interfaces.values().any(|interface| interface.each("Groups", "GroupId").contains(&id))
        || account.security_groups.iter().any(|(other, group)| {
            other != id && group.ingress.iter().chain(&group.egress).any(|rule| rule.source == as_source)
        });
    require!(!in_use, "DependencyViolation", "resource {id} has a dependent object");
    account.security_groups.remove(id);
    account.forget(id);
    super::done()
}

pub fn authorize(account: &mut Account, request: &Request, direction: Direction) -> Result {
    let id = request.need("GroupId")?;
    let mut group = account.security_group(id)?.clone();
    let rules = group.rules_mut(direction);
    let added = permissions(request)?;
    require!(
        all_distinct(added.iter().map(Permission::identity)),
        INVALID,
        "The same permission must not appear multiple times"
    );
    for permission in added {
        if let Source::Group(source) = &permission.source {
            account.security_group(source)?;
        }
        let is_new = rules.iter().all(|rule| rule.identity() != permission.identity());
        require!(is_new, "InvalidPermission.Duplicate", "the specified rule \"{permission}\" already exists");
        rules.push(permission);
    }
    // The quota is per address family, and a rule that names no range counts for both.
    let count = |ipv4| {
        rules
            .iter()
            .filter(|rule| !matches!(rule.source, Source::Range(range) if range.addr().is_ipv4() != ipv4))
            .count()
    };
    let fits = count(true).max(count(false)) <= request.conditions.quotas.security_group_rules;
    require!(
        fits,
        "RulesPerSecurityGroupLimitExceeded",
        "The maximum number of rules per security group has been reached."
    );
    account.security_groups.insert(id.into(), group);
    super::done()
}

pub fn revoke(account: &mut Account, request: &Request, direction: Direction) -> Result {
    let id = request.need("GroupId")?;
    let mut group = account.security_group(id)?.clone();
    let rules = group.rules_mut(direction);
    for permission in permissions(request)? {
        let before = rules.len();
        rules.retain(|rule| rule.identity() != permission.identity());
        require!(
            rules.len() < before,
            "InvalidPermission.NotFound",
            "The specified rule does not exist in this security group."
        );
    }
    account.security_groups.insert(id.into(), group);
    super::done()
}

/// The request's rules in canonical form, one for each source.
fn permissions(request: &Request) -> Result<Vec<Permission>> {
    let mut flat = Vec::new();
    for permission in request.list("IpPermissions") {
        let (protocol, ports) = protocol_and_ports(permission)?;
        for (list, member) in [
            ("IpRanges", "CidrIp"),
            ("Ipv6Ranges", "CidrIpv6"),
            ("UserIdGroupPairs", "GroupId"),
            ("PrefixListIds", "PrefixListId"),
        ] {
            for entry in permission.list(list) {
                let description = entry.given("Description");
                require!(description.is_none_or(is_valid_text), INVALID, "Invalid rule description");
                let source = source(member, entry.need(member)?)?;
                flat.push(Permission {
                    protocol: protocol.clone(),
                    ports,
                    source,
                    description: description.map(Into::into),
                });
            }
        }
    }
    require!(
        !flat.is_empty(),
        "MissingParameter",
        "The request must contain the parameter ipPermissions, with a source"
    );
    Ok(flat)
}

fn protocol_and_ports(permission: &Value) -> Result<(String, Option<(i64, i64)>)> {
    let protocol = permission.need("IpProtocol")?.to_lowercase();
    let (protocol, allowed) = match protocol.as_str() {
        "6" | "tcp" => ("tcp", 0..=65_535),
        "17" | "udp" => ("udp", 0..=65_535),
        "1" | "icmp" => ("icmp", -1..=255),
        "58" | "icmpv6" => ("icmpv6", -1..=255),
        other => {
            require!(other == "-1" || other.parse::<u8>().is_ok(), INVALID, "Invalid value '{other}' for IP protocol.");
            return Ok((protocol, None));
        }
    };
    let ports = permission.int("FromPort").zip(permission.int("ToPort"));
    // For ICMP the two numbers are a type and a code, not a range.
    let valid =
        |(from, to)| allowed.contains(&from) && allowed.contains(&to) && (from <= to || protocol.starts_with("icmp"));
    require!(
        ports.is_some_and(valid),
        INVALID,
        "Invalid value for portRange. Must specify both from and to ports with {protocol}."
    );
    Ok((protocol.into(), ports))
}

fn source(member: &str, text: &str) -> Result<Source> {
    match member {
        "GroupId" => Ok(Source::Group(text.into())),
        "PrefixListId" if text.starts_with("pl-") => Ok(Source::PrefixList(text.into())),
        "PrefixListId" => Err(refusal!("InvalidPrefixListId.Malformed", "The prefix list ID '{text}' is malformed")),
        _ => {
            let range = text.parse::<IpNet>().ok().filter(|range| range.addr().is_ipv4() == (member == "CidrIp"));
            range
                .map(|range| Source::Range(range.trunc()))
                .ok_or_else(|| refusal!(INVALID, "CIDR block {text} is malformed"))
        }
    }
}
