//! Which security groups a load balancer gets, and what its managed one lets in.

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use lbc_aws_types::{IpAddressType, LoadBalancer, Permission, Source};

use super::Fault;
use crate::annotations::{nlb, quote};
use crate::cluster::Service;
use crate::diagnostic::Code;
use crate::facts::{Facts, Unavailable};
use crate::limits;
use crate::model::SecurityGroupRef;
use crate::settings::Settings;

/// The default is an NLB without security groups.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecurityGroups {
    pub attached: Vec<SecurityGroupRef>,
    /// The sources of the rules on the targets' side; none where the user keeps those rules.
    pub backend: Vec<SecurityGroupRef>,
}

impl SecurityGroups {
    pub fn has_managed(&self) -> bool {
        self.attached.contains(&SecurityGroupRef::Managed)
    }
}

/// `user` holds ids or `Name` tags. Without any, the stack gets a group of its own.
pub fn choose(
    user: &[String],
    manage_backend_rules: bool,
    live: Option<&LoadBalancer>,
    settings: &Settings,
    facts: &Facts,
) -> Result<SecurityGroups, Fault> {
    let shared = settings.enable_backend_security_group.then(|| match &settings.backend_security_group {
        Some(id) => SecurityGroupRef::Id(id.clone()),
        None => SecurityGroupRef::Shared,
    });
    if user.is_empty() {
        let attached = [SecurityGroupRef::Managed].into_iter().chain(shared.clone()).collect();
        return Ok(SecurityGroups { attached, backend: vec![shared.unwrap_or(SecurityGroupRef::Managed)] });
    }
    if manage_backend_rules && shared.is_none() {
        return Err(Fault::invalid(
            "managing the targets' rules behind your own security groups needs the shared backend group, which is off",
            "start the controller with --enable-backend-security-group, or stop managing the backend rules",
        ));
    }
    let backend = shared.filter(|_| manage_backend_rules);
    let mut attached: Vec<_> = resolve(user, live, facts)?.into_iter().map(SecurityGroupRef::Id).collect();
    attached.extend(backend.clone().filter(|group| !attached.contains(group)));
    Ok(SecurityGroups { attached, backend: Vec::from_iter(backend) })
}

/// The ids of the groups with these ids or `Name` tags.
pub fn resolve(ids_or_names: &[String], live: Option<&LoadBalancer>, facts: &Facts) -> Result<Vec<String>, Fault> {
    limits::SECURITY_GROUPS.check_count(ids_or_names.len())?;
    let find = |wanted: &String| {
        // A group that is attached exists.
        if live.is_some_and(|balancer| balancer.security_groups.contains(wanted)) {
            return Ok(vec![wanted.clone()]);
        }
        match facts.security_groups(wanted)? {
            [] => Err(Fault::new(
                Code::MissingResource,
                format!("{} has no security group with the id or Name tag {wanted:?}", facts.vpc_id),
                "give the group's id, or the value of its Name tag (which is not its group name)",
            )),
            found => Ok(found.to_vec()),
        }
    };
    // All are asked for before any error returns, so that one round of reads answers them.
    let found: Vec<_> = ids_or_names.iter().map(find).collect();
    let mut ids = Vec::new();
    for id in found.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

/// Whether the user's own groups keep out whom `sources` does, on these ports.
pub fn check_enforced<'a>(
    group_ids: impl IntoIterator<Item = &'a String>,
    sources: &Sources,
    ports: &[u16],
    facts: &Facts,
) -> Result<(), Fault> {
    let group_ids = group_ids.into_iter().filter(|_| sources.restricts());
    let Some((id, source)) = find_wider_source(group_ids, sources, ports, facts)? else { return Ok(()) };
    Err(Fault::new(
        Code::Unenforceable,
        format!("your own security groups decide who gets in, and {id} also lets in {source}"),
        "narrow that group's rules, or remove one of the two settings",
    ))
}

/// A group and a source that it lets in on these ports, beyond `sources`. Rules that name another security group are
/// between the user's own resources, and do not count.
pub fn find_wider_source<'a>(
    group_ids: impl IntoIterator<Item = &'a String>,
    sources: &Sources,
    ports: &[u16],
    facts: &Facts,
) -> Result<Option<(&'a String, Source)>, Unavailable> {
    let opens_a_port = |rule: &&Permission| rule.protocol == "-1" || ports.iter().any(|port| rule.opens(*port));
    let ranges = IpNet::aggregate(&sources.cidrs);
    let is_wider = |rule: &&Permission| match &rule.source {
        Source::Cidr(cidr) => !ranges.iter().any(|range| range.contains(cidr)),
        Source::PrefixList(id) => !sources.prefix_lists.contains(id),
        Source::Group(_) => false,
    };
    for id in group_ids {
        if let Some(rule) = facts.inbound(id)?.iter().filter(opens_a_port).find(is_wider) {
            return Ok(Some((id, rule.source.clone())));
        }
    }
    Ok(None)
}

/// Who may reach a listener.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources {
    pub cidrs: Vec<IpNet>,
    pub prefix_lists: Vec<String>,
    /// Also let in the ICMP message that says a packet was too big.
    pub path_mtu: bool,
}

impl Sources {
    pub fn everyone() -> Vec<IpNet> {
        vec![Ipv4Net::default().into(), Ipv6Net::default().into()]
    }

    /// Upstream reads ranges only where it uses them, and elsewhere accepts any text. So a fault is not reported here.
    pub fn stated_by(service: &Service) -> Self {
        let prefix_lists = nlb::SECURITY_GROUP_PREFIX_LISTS.peek(&service.meta.annotations).or_default();
        Self { cidrs: Self::ranges_of(service).unwrap_or_default(), prefix_lists, path_mtu: false }
    }

    /// `None` if the Service states none. Ranges that cannot be read give an empty list.
    pub fn ranges_of(service: &Service) -> Option<Vec<IpNet>> {
        match &*service.spec.load_balancer_source_ranges {
            [] => {
                let annotation = nlb::SOURCE_RANGES.peek(&service.meta.annotations);
                (!annotation.is_absent()).then(|| annotation.or_default())
            }
            ranges => Some(Self::parse_ranges(ranges).unwrap_or_default()),
        }
    }

    /// Whether it is stated, and keeps somebody out.
    pub fn restricts(&self) -> bool {
        let is_stated = !self.cidrs.is_empty() || !self.prefix_lists.is_empty();
        is_stated && !IpNet::aggregate(&self.cidrs).contains(&Ipv4Net::default().into())
    }

    pub fn parse_ranges(texts: &[impl std::ops::Deref<Target = str>]) -> Result<Vec<IpNet>, Fault> {
        let fault =
            |text| Fault::invalid(format!("{} is not a CIDR block", quote(text)), "write blocks such as 10.0.0.0/16");
        texts.iter().map(|text| text.trim().parse().map_err(|_| fault(text))).collect()
    }

    pub fn permissions(&self, addresses: IpAddressType, protocol: &str, port: u16) -> Vec<Permission> {
        let permission = |protocol: &str, (from_port, to_port), source| Permission {
            protocol: protocol.into(),
            from_port,
            to_port,
            source,
        };
        let ports = (port.into(), port.into());
        let mut permissions = Vec::new();
        for &cidr in &self.cidrs {
            let (icmp, too_big) = match cidr {
                IpNet::V4(_) => ("icmp", (3, 4)),
                IpNet::V6(_) if addresses == IpAddressType::Ipv4 => continue,
                IpNet::V6(_) => ("icmpv6", (2, 0)),
            };
            permissions.push(permission(protocol, ports, Source::cidr(cidr)));
            permissions.extend(self.path_mtu.then(|| permission(icmp, too_big, Source::cidr(cidr))));
        }
        permissions
            .extend(self.prefix_lists.iter().map(|id| permission(protocol, ports, Source::PrefixList(id.clone()))));
        permissions
    }
}
