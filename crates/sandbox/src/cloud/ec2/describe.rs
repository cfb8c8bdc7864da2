//! EC2's Describe calls, which all select by ids and filters in the same way.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require};
use crate::cloud::params::{Members, wildcard_match};
use crate::cloud::seed::{VPC_CIDR, VPC_IPV6_CIDR};
use crate::cloud::service::{Paging, Request};
use crate::cloud::state::View;
use crate::cloud::{ACCOUNT, REGION, VPC, ZONES};

struct Kind {
    /// The members that hold the result, the requested ids, and an item's tags.
    members: [&'static str; 3],
    not_found: &'static str,
    largest_page: usize,
    /// Each filter's name, and the path of what it tests.
    filters: &'static [(&'static str, &'static str)],
}

pub fn vpcs(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["Vpcs", "VpcIds", "Tags"],
        not_found: "InvalidVpcID.NotFound",
        largest_page: 1000,
        filters: &[("vpc-id", "VpcId"), ("cidr", "CidrBlock"), ("state", "State")],
    };
    let associated = json!({"State": "associated"});
    let vpc = json!({
        "VpcId": VPC, "OwnerId": ACCOUNT, "State": "available", "IsDefault": false, "CidrBlock": VPC_CIDR,
        "CidrBlockAssociationSet": [{"CidrBlock": VPC_CIDR, "CidrBlockState": associated}],
        "Ipv6CidrBlockAssociationSet": [{"Ipv6CidrBlock": VPC_IPV6_CIDR, "Ipv6CidrBlockState": associated}],
    });
    KIND.describe(view.account, request, &BTreeMap::from([(VPC.into(), vpc)]), |vpc| vpc)
}

pub fn vpc_attribute(_: &View, request: &Request) -> Result {
    let id = request.need("VpcId")?;
    require!(id == VPC, "InvalidVpcID.NotFound", "The vpc ID '{id}' does not exist");
    let (member, value) = match request.need("Attribute")? {
        "enableDnsHostnames" => ("EnableDnsHostnames", true),
        "enableDnsSupport" => ("EnableDnsSupport", true),
        "enableNetworkAddressUsageMetrics" => ("EnableNetworkAddressUsageMetrics", false),
        other => return Err(refusal!("InvalidParameterValue", "The attribute '{other}' is invalid")),
    };
    Ok(json!({"VpcId": VPC, member: {"Value": value}}))
}

pub fn subnets(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["Subnets", "SubnetIds", "Tags"],
        not_found: "InvalidSubnetID.NotFound",
        largest_page: 1000,
        filters: &[
            ("vpc-id", "VpcId"),
            ("subnet-id", "SubnetId"),
            ("availability-zone", "AvailabilityZone"),
            ("availability-zone-id", "AvailabilityZoneId"),
            ("cidr-block", "CidrBlock"),
            ("state", "State"),
        ],
    };
    KIND.describe(view.account, request, &view.account.subnets, |subnet| subnet)
}

pub fn zones(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["AvailabilityZones", "ZoneIds", ""],
        not_found: "InvalidParameterValue",
        largest_page: 1000,
        filters: &[("zone-id", "ZoneId"), ("zone-name", "ZoneName"), ("zone-type", "ZoneType"), ("state", "State")],
    };
    let names = request.texts("ZoneNames");
    require!(names.iter().all(|name| ZONES.contains(name)), KIND.not_found, "Invalid availability zone: {names:?}");
    let zones = ZONES.iter().enumerate().filter(|(_, name)| names.is_empty() || names.contains(name));
    let zones = zones.map(|(index, name)| {
        let id = super::network::zone_id(index);
        let zone = json!({"ZoneId": id, "ZoneName": name, "ZoneType": "availability-zone", "RegionName": REGION, "State": "available"});
        (id, zone)
    });
    KIND.describe(view.account, request, &zones.collect(), |zone| zone)
}

pub fn route_tables(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["RouteTables", "RouteTableIds", "Tags"],
        not_found: "InvalidRouteTableID.NotFound",
        largest_page: 100,
        filters: &[
            ("vpc-id", "VpcId"),
            ("route-table-id", "RouteTableId"),
            ("association.subnet-id", "Associations.SubnetId"),
            ("association.main", "Associations.Main"),
        ],
    };
    KIND.describe(view.account, request, &view.account.route_tables, |table| table)
}

pub fn security_groups(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["SecurityGroups", "GroupIds", "Tags"],
        not_found: "InvalidGroup.NotFound",
        largest_page: 1000,
        filters: &[
            ("vpc-id", "VpcId"),
            ("group-id", "GroupId"),
            ("group-name", "GroupName"),
            ("description", "Description"),
            ("ip-permission.group-id", "IpPermissions.UserIdGroupPairs.GroupId"),
        ],
    };
    require!(request.list("GroupNames").is_empty(), "VPCIdNotSpecified", "No default VPC for this user");
    let groups = view.account.security_groups.iter().map(|(id, group)| (id.clone(), group.describe(id)));
    KIND.describe(view.account, request, &groups.collect(), |group| group)
}

pub fn instances(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["Reservations", "InstanceIds", "Tags"],
        not_found: "InvalidInstanceID.NotFound",
        largest_page: 1000,
        filters: &[
            ("vpc-id", "VpcId"),
            ("instance-id", "InstanceId"),
            ("instance-state-name", "State.Name"),
            ("private-dns-name", "PrivateDnsName"),
            ("private-ip-address", "PrivateIpAddress"),
            ("subnet-id", "SubnetId"),
        ],
    };
    KIND.describe(view.account, request, &view.account.instances, |mut instance| {
        let interface = view.account.primary_interface(instance.text("InstanceId"));
        instance["SecurityGroups"] = interface.map_or(json!([]), |interface| interface["Groups"].clone());
        instance["NetworkInterfaces"] = interface.into_iter().cloned().collect();
        let reservation = instance.text("InstanceId").replacen('i', "r", 1);
        json!({"ReservationId": reservation, "OwnerId": ACCOUNT, "Instances": [instance]})
    })
}

pub fn interfaces(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["NetworkInterfaces", "NetworkInterfaceIds", "TagSet"],
        not_found: "InvalidNetworkInterfaceID.NotFound",
        largest_page: 1000,
        filters: &[
            ("vpc-id", "VpcId"),
            ("subnet-id", "SubnetId"),
            ("network-interface-id", "NetworkInterfaceId"),
            ("description", "Description"),
            ("interface-type", "InterfaceType"),
            ("status", "Status"),
            ("group-id", "Groups.GroupId"),
            ("attachment.instance-id", "Attachment.InstanceId"),
            ("attachment.instance-owner-id", "Attachment.InstanceOwnerId"),
            ("requester-id", "RequesterId"),
            ("private-ip-address", "PrivateIpAddresses.PrivateIpAddress"),
            ("addresses.private-ip-address", "PrivateIpAddresses.PrivateIpAddress"),
            ("ipv6-addresses.ipv6-address", "Ipv6Addresses.Ipv6Address"),
        ],
    };
    let is_asked_for = request.flag("IncludeManagedResources") || !request.list("NetworkInterfaceIds").is_empty();
    if view.conditions.managed_instances && !is_asked_for {
        let mut visible = view.account.interfaces.clone();
        visible.retain(|_, interface| interface["Attachment"]["InstanceId"].is_null());
        return KIND.describe(view.account, request, &visible, |interface| interface);
    }
    KIND.describe(view.account, request, &view.account.interfaces, |interface| interface)
}

pub fn elastic_addresses(view: &View, request: &Request) -> Result {
    const KIND: Kind = Kind {
        members: ["Addresses", "AllocationIds", "Tags"],
        not_found: "InvalidAllocationID.NotFound",
        largest_page: 1000,
        filters: &[("allocation-id", "AllocationId"), ("public-ip", "PublicIp"), ("domain", "Domain")],
    };
    KIND.describe(view.account, request, &view.account.elastic_addresses, |address| address)
}

impl Kind {
    fn describe(
        &self,
        account: &Account,
        request: &Request,
        all: &BTreeMap<String, Value>,
        finish: impl Fn(Value) -> Value,
    ) -> Result {
        let [result_member, ids_member, tags_member] = self.members;
        let ids = request.texts(ids_member);
        let missing: Vec<&str> = ids.iter().copied().filter(|id| !all.contains_key(*id)).collect();
        require!(missing.is_empty(), self.not_found, "The ID '{}' does not exist", missing.join(", "));
        if let Some(size) = request.int("MaxResults") {
            require!(ids.is_empty(), "InvalidParameterCombination", "{ids_member} cannot be used with MaxResults");
            require!(
                (5..=self.largest_page as i64).contains(&size),
                "InvalidParameterValue",
                "MaxResults is out of range"
            );
        }
        let values: usize = request.list("Filters").iter().map(|filter| filter.list("Values").len()).sum();
        require!(
            values <= 200,
            "FilterLimitExceeded",
            "The maximum number of filter values specified on a single call is 200"
        );
        let filters: Vec<Filter> =
            request.list("Filters").iter().map(|filter| self.filter(filter)).collect::<Result<_>>()?;

        let found = all.iter().filter(|(id, item)| {
            (ids.is_empty() || ids.contains(&id.as_str()))
                && filters.iter().all(|filter| filter.passes(account, id, item))
        });
        let describe = |(id, item): (&String, &Value)| {
            let mut item = item.clone();
            if !tags_member.is_empty() {
                item[tags_member] = account.tag_list(id);
            }
            finish(item)
        };
        if matches!(result_member, "AvailabilityZones" | "Addresses") || !ids.is_empty() {
            return Ok(json!({result_member: found.map(describe).collect::<Value>()}));
        }
        let paging = Paging {
            size: "MaxResults",
            token: "NextToken",
            next: "NextToken",
            default: usize::MAX,
            most: self.largest_page,
        };
        request.page(&paging, result_member, found, describe)
    }

    fn filter<'a>(&self, filter: &'a Value) -> Result<Filter<'a>> {
        let name = filter.text("Name");
        let subject = match (name.strip_prefix("tag:"), self.filters.iter().find(|(known, _)| *known == name)) {
            (Some(key), _) => Subject::Tag(key),
            (_, Some((_, path))) => Subject::Member(path.split('.').collect()),
            _ if name == "tag-key" => Subject::TagKeys,
            _ => return Err(refusal!("InvalidParameterValue", "The filter '{name}' is invalid")),
        };
        let values = filter.texts("Values");
        require!(!values.is_empty(), "InvalidParameterValue", "The filter '{name}' has no values");
        let patterns = values.iter().copied().filter(|value| value.contains(['*', '?'])).collect();
        Ok(Filter { subject, patterns, exact: values.into_iter().collect() })
    }
}

enum Subject<'a> {
    Tag(&'a str),
    TagKeys,
    Member(Vec<&'static str>),
}

struct Filter<'a> {
    subject: Subject<'a>,
    exact: HashSet<&'a str>,
    patterns: Vec<&'a str>,
}

impl Filter<'_> {
    fn passes(&self, account: &Account, id: &str, item: &Value) -> bool {
        match &self.subject {
            Subject::Tag(key) => account.tag(id, key).is_some_and(|value| self.accepts(value)),
            Subject::TagKeys => account.tags.get(id).is_some_and(|tags| tags.keys().any(|key| self.accepts(key))),
            Subject::Member(path) => self.accepts_any(item, path),
        }
    }

    fn accepts(&self, text: &str) -> bool {
        self.exact.contains(text) || self.patterns.iter().any(|pattern| wildcard_match(pattern, text))
    }

    fn accepts_any(&self, value: &Value, path: &[&str]) -> bool {
        match (value, path) {
            (Value::Null, _) => false,
            (Value::Array(items), _) => items.iter().any(|item| self.accepts_any(item, path)),
            (_, [member, rest @ ..]) => self.accepts_any(&value[member], rest),
            (Value::String(text), []) => self.accepts(text),
            (other, []) => self.accepts(&other.to_string()),
        }
    }
}
