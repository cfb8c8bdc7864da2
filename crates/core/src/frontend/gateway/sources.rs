//! The addresses and prefix lists that may reach the load balancer.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbc_aws_types::Source;

use super::Scene;
use super::balancer::Frame;
use crate::assemble::Fault;
use crate::assemble::security_groups::{Sources, check_enforced};
use crate::diagnostic::Code;
use crate::model::{Configured, SecurityGroupRef};

const RANGES: &str = "sourceRanges";
pub(super) const PREFIXES: &str = "securityGroupPrefixes";

pub(super) fn restrict(ranges: &[IpNet]) -> bool {
    Sources { cidrs: ranges.into(), ..Sources::default() }.restricts()
}

pub(super) fn ranges(scene: &Scene) -> Option<Vec<IpNet>> {
    let texts = scene.restriction(|spec| spec.source_ranges.as_deref())?;
    let ranges = scene.accept(RANGES, Sources::parse_ranges(texts))?;
    let overruled = scene.config.overruled(|spec| spec.source_ranges.as_deref());
    let overruled =
        overruled.is_some_and(|own| Sources::parse_ranges(own).is_ok_and(|own| own.is_empty() || restrict(&own)));
    if overruled && !ranges.is_empty() && !restrict(&ranges) {
        let why = "the Gateway's configuration has sourceRanges, and the class's, which wins, lets everybody in";
        scene.cannot_enforce(RANGES, why, "remove one of the two, or give the class mergingMode: prefer-gateway");
    }
    Some(ranges)
}

fn prefix_lists(scene: &Scene) -> Vec<String> {
    scene.restriction(|spec| spec.security_group_prefixes.clone()).unwrap_or_default()
}

/// Beside the user's own groups the sources do nothing, which holds the Gateway if those groups let in more.
pub(super) fn check_own_groups(ports: &BTreeSet<u16>, frame: &Frame, scene: &Scene) {
    if frame.groups.attached.is_empty() || frame.source_ranges.is_none() && prefix_lists(scene).is_empty() {
        return;
    }
    let own = frame.groups.attached.iter().filter(|group| frame.groups.backend.as_ref() != Some(group));
    let ids = own.filter_map(|group| if let SecurityGroupRef::Id(id) = group { Some(id) } else { None });
    let cidrs = frame.source_ranges.clone().unwrap_or_default();
    let sources = Sources { cidrs, prefix_lists: prefix_lists(scene), path_mtu: false };
    let setting = if frame.source_ranges.is_some() { RANGES } else { PREFIXES };
    let ports = Vec::from_iter(ports.iter().copied());
    if scene.accept(setting, check_enforced(ids, &sources, &ports, scene.facts)).is_some() {
        scene.ignore(
            scene.config.balancer.field(setting),
            "the groups in securityGroups decide who gets in",
            "remove it",
        );
    }
}

/// Whom the managed security group lets in on each of these ports.
pub(super) fn by_port(
    ports: &BTreeSet<u16>,
    frame: &Frame,
    path_mtu: bool,
    configured: &mut Configured,
    scene: &Scene,
) -> BTreeMap<u16, Sources> {
    let prefix_lists = prefix_lists(scene);
    let of_port = |&port: &u16| {
        let cidrs = match &frame.source_ranges {
            Some(ranges) => ranges.clone(),
            None if prefix_lists.is_empty() => Sources::everyone(),
            None if is_inherited_open(port, &prefix_lists, scene) => {
                configured.open_beside_prefix_lists = true;
                Sources::everyone()
            }
            None => Vec::new(),
        };
        (port, Sources { cidrs, prefix_lists: prefix_lists.clone(), path_mtu })
    };
    let by_port = ports.iter().map(of_port).collect();
    if configured.open_beside_prefix_lists {
        let message = "the load balancer lets everybody in beside these lists, as it did before this controller had it";
        let fix = "write sourceRanges: [] to admit the lists alone, or sourceRanges: [0.0.0.0/0] to stay open";
        scene.report(scene.config.balancer.field(PREFIXES), Fault::new(Code::Inherited, message, fix));
    }
    by_port
}

/// Upstream lets everybody in beside the lists, and ending that at a takeover would lock clients out.
fn is_inherited_open(port: u16, prefix_lists: &[String], scene: &Scene) -> bool {
    let live = &scene.facts.live;
    let on_port = live.managed_security_group_inbound.iter().filter(|rule| rule.from_port == i32::from(port));
    let admitted: Vec<&Source> = on_port.map(|rule| &rule.source).collect();
    live.configured.as_ref().is_none_or(|configured| configured.open_beside_prefix_lists)
        && admitted.iter().any(|source| matches!(source, Source::Cidr(range) if range.prefix_len() == 0))
        && prefix_lists.iter().all(|id| admitted.contains(&&Source::PrefixList(id.clone())))
}
