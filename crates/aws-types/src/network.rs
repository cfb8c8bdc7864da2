use std::fmt;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::{Locale, Tags};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vpc {
    pub id: String,
    /// The associated blocks of both families.
    pub cidrs: Vec<IpNet>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subnet {
    pub id: String,
    pub zone: String,
    pub zone_id: String,
    pub ipv4: Option<Ipv4Net>,
    pub ipv6: Vec<Ipv6Net>,
    pub free_addresses: i32,
    pub outpost_arn: Option<String>,
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone {
    pub id: String,
    pub name: String,
    pub locale: Locale,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RouteTable {
    /// The main table serves every subnet that no other table lists.
    pub main: bool,
    pub subnet_ids: Vec<String>,
    pub reaches_internet_gateway: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecurityGroup {
    pub id: String,
    pub name: String,
    pub tags: Tags,
    pub inbound: Vec<InboundRule>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InboundRule {
    pub permission: Permission,
    /// No part of a rule's identity.
    pub description: String,
}

/// One protocol, one port range, one source: the identity of an inbound rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Permission {
    /// In lower case: `tcp`, `udp`, `icmp`, `icmpv6`, a protocol number, or `-1` for all.
    pub protocol: String,
    /// For ICMP, the type; `-1` where the protocol has no ports.
    pub from_port: i32,
    /// For ICMP, the code.
    pub to_port: i32,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// Without host bits, as AWS stores it: see [`Source::cidr`].
    Cidr(IpNet),
    Group(String),
    PrefixList(String),
}

impl Permission {
    /// Whether it lets TCP or UDP in on this port.
    pub fn opens(&self, port: u16) -> bool {
        match &*self.protocol {
            "tcp" | "udp" => (self.from_port..=self.to_port).contains(&port.into()),
            protocol => protocol == "-1",
        }
    }
}

impl Source {
    pub fn cidr(network: IpNet) -> Self {
        Self::Cidr(network.trunc())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cidr(network) => network.fmt(f),
            Self::Group(id) | Self::PrefixList(id) => f.write_str(id),
        }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.protocol, self.from_port)?;
        if self.to_port != self.from_port {
            write!(f, "-{}", self.to_port)?;
        }
        write!(f, " from {}", self.source)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetworkInterface {
    pub id: String,
    pub instance_id: Option<String>,
    pub device_index: Option<i32>,
    pub subnet_id: String,
    pub zone: String,
    pub addresses: Vec<std::net::IpAddr>,
    /// Delegated prefixes of both families.
    pub prefixes: Vec<IpNet>,
    pub security_groups: Vec<String>,
}
