//! Security groups and their inbound rules.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::{any_of, in_vpc, read_tags, sdk, tag_filters, write_tags};
use crate::client::call::{CallExt, one_by_one, unless_gone};
use crate::{Aws, Call, ErrorKind, InboundRule, Operation, Permission, SecurityGroup, Source, TagFilters, Tags};

impl Aws {
    pub fn security_groups(&self, vpc_id: &str) -> Call<'_, Vec<SecurityGroup>> {
        self.find_groups(vec![in_vpc(vpc_id)])
    }

    /// In any VPC. Those that do not exist are left out.
    pub fn security_groups_by_id(&self, ids: &[String]) -> Call<'_, Vec<SecurityGroup>> {
        any_of("group-id", ids, |ids| self.find_groups(vec![ids]))
    }

    /// By their `Name` tag.
    pub fn security_groups_named(&self, vpc_id: &str, names: &[String]) -> Call<'_, Vec<SecurityGroup>> {
        any_of("tag:Name", names, |names| self.find_groups(vec![in_vpc(vpc_id), names]))
    }

    pub fn security_groups_tagged(&self, vpc_id: &str, tags: &TagFilters) -> Call<'_, Vec<SecurityGroup>> {
        self.find_groups(tag_filters(tags).chain([in_vpc(vpc_id)]).collect())
    }

    fn find_groups(&self, filters: Vec<sdk::Filter>) -> Call<'_, Vec<SecurityGroup>> {
        let request = self.ec2().describe_security_groups().set_filters(Some(filters)).max_results(500);
        pages!(self, DescribeSecurityGroups, request, next_token => set_next_token, security_groups, read)
    }

    pub fn create_security_group(
        &self,
        vpc_id: &str,
        name: &str,
        description: &str,
        tags: &Tags,
    ) -> Call<'_, SecurityGroup> {
        let specification = |tags| {
            let of_group = sdk::TagSpecification::builder().resource_type(sdk::ResourceType::SecurityGroup);
            vec![of_group.set_tags(Some(tags)).build()]
        };
        let request = (self.ec2().create_security_group().vpc_id(vpc_id).group_name(name).description(description))
            .set_tag_specifications(write_tags(tags).map(specification));
        let name = name.into();
        let tags = tags.clone();
        send!(self, CreateSecurityGroup, request).require(Operation::CreateSecurityGroup, |reply| {
            Some(SecurityGroup { id: reply.group_id?, name, tags, inbound: Vec::new() })
        })
    }

    pub fn delete_security_group(&self, id: &str) -> Call<'_, ()> {
        let delete = send!(self, DeleteSecurityGroup, self.ec2().delete_security_group().group_id(id));
        unless_gone(delete.done_or_gone(), self.security_groups_by_id(&[id.into()]).read(|found| !found.is_empty()))
    }

    /// Rules that the group has already are no error.
    pub fn authorize(&self, group_id: &str, rules: &[InboundRule]) -> Call<'_, ()> {
        let unique: BTreeMap<_, _> = rules.iter().map(|rule| (&rule.permission, rule.description.as_str())).collect();
        let permissions = unique.into_iter().map(|(permission, description)| write(permission, description)).collect();
        let request = self.ec2().authorize_security_group_ingress().group_id(group_id);
        all_or_singly(permissions, ErrorKind::Duplicate, move |permissions| {
            send!(self, AuthorizeSecurityGroupIngress, request.clone().set_ip_permissions(Some(permissions))).done()
        })
    }

    /// Rules that the group lacks are no error, and nor is a group that is gone.
    pub fn revoke(&self, group_id: &str, permissions: &[Permission]) -> Call<'_, ()> {
        let unique: std::collections::BTreeSet<_> = permissions.iter().collect();
        let permissions = unique.into_iter().map(|permission| write(permission, "")).collect();
        let request = self.ec2().revoke_security_group_ingress().group_id(group_id);
        all_or_singly(permissions, ErrorKind::NotFound, move |permissions| {
            send!(self, RevokeSecurityGroupIngress, request.clone().set_ip_permissions(Some(permissions))).done()
        })
    }
}

/// One rule that needs no change fails the whole call with `needless`; the others must then go on their own.
fn all_or_singly<'a>(
    permissions: Vec<sdk::IpPermission>,
    needless: ErrorKind,
    send: impl Fn(Vec<sdk::IpPermission>) -> Call<'a, ()> + Clone + Send + 'a,
) -> Call<'a, ()> {
    Box::pin(async move {
        if permissions.is_empty() {
            return Ok(());
        }
        match send(permissions.clone()).await {
            Err(error) if error.is(needless) && permissions.len() == 1 => Ok(()),
            Err(error) if error.is(needless) => {
                one_by_one(permissions.into_iter().map(move |one| all_or_singly(vec![one], needless, send.clone())))
                    .await
            }
            result => result,
        }
    })
}

fn write(permission: &Permission, description: &str) -> sdk::IpPermission {
    let description = Some(description.to_owned()).filter(|text| !text.is_empty());
    let mut written = sdk::IpPermission::builder().ip_protocol(&permission.protocol);
    if permission.protocol != "-1" {
        written = written.from_port(permission.from_port).to_port(permission.to_port);
    }
    match &permission.source {
        Source::Cidr(IpNet::V4(cidr)) => {
            written.ip_ranges(sdk::IpRange::builder().cidr_ip(cidr.to_string()).set_description(description).build())
        }
        Source::Cidr(IpNet::V6(cidr)) => written
            .ipv6_ranges(sdk::Ipv6Range::builder().cidr_ipv6(cidr.to_string()).set_description(description).build()),
        Source::Group(id) => written
            .user_id_group_pairs(sdk::UserIdGroupPair::builder().group_id(id).set_description(description).build()),
        Source::PrefixList(id) => written
            .prefix_list_ids(sdk::PrefixListId::builder().prefix_list_id(id).set_description(description).build()),
    }
    .build()
}

/// AWS merges rules with the same protocol and ports.
fn read_rules(merged: sdk::IpPermission) -> impl Iterator<Item = InboundRule> {
    let protocol = match merged.ip_protocol.unwrap_or_default().to_lowercase().as_str() {
        "1" => "icmp",
        "6" => "tcp",
        "17" => "udp",
        "58" => "icmpv6",
        other => other,
    }
    .to_owned();
    let cidr = |text: Option<String>| text?.parse().ok().map(Source::cidr);
    let ipv4 = merged.ip_ranges.into_iter().flatten().map(move |range| (cidr(range.cidr_ip), range.description));
    let ipv6 = merged.ipv6_ranges.into_iter().flatten().map(move |range| (cidr(range.cidr_ipv6), range.description));
    let groups = merged
        .user_id_group_pairs
        .into_iter()
        .flatten()
        .map(|pair| (pair.group_id.map(Source::Group), pair.description));
    let lists = (merged.prefix_list_ids.into_iter().flatten())
        .map(|list| (list.prefix_list_id.map(Source::PrefixList), list.description));
    let from_port = merged.from_port.unwrap_or(-1);
    let to_port = merged.to_port.unwrap_or(-1);
    ipv4.chain(ipv6).chain(groups).chain(lists).filter_map(move |(source, description)| {
        let permission = Permission { protocol: protocol.clone(), from_port, to_port, source: source? };
        Some(InboundRule { permission, description: description.unwrap_or_default() })
    })
}

fn read(group: sdk::SecurityGroup) -> Option<SecurityGroup> {
    Some(SecurityGroup {
        id: group.group_id?,
        name: group.group_name.unwrap_or_default(),
        tags: read_tags(group.tags),
        inbound: group.ip_permissions.into_iter().flatten().flat_map(read_rules).collect(),
    })
}
