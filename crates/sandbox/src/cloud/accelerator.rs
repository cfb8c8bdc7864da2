//! Global Accelerator: accelerators, their listeners, and the listeners' endpoint groups.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::{Value, json};

use super::account::Account;
use super::error::{Result, refusal, require};
use super::params::{Members, all_distinct, made_of};
use super::service::Handler::{self, Read, Write};
use super::service::{Paging, Request};
use super::{ACCOUNT, REGION, tags};

const PAGING: Paging = Paging { size: "MaxResults", token: "NextToken", next: "NextToken", default: 10, most: 100 };
const INVALID: &str = "InvalidArgumentException";

/// The ARN of a listener or endpoint group starts with that of its parent.
#[derive(Clone)]
pub struct Accelerator {
    pub description: Value,
    pub listeners: BTreeMap<String, Value>,
    pub groups: BTreeMap<String, Value>,
    token: Value,
    changed: Instant,
}

impl Accelerator {
    fn is_deployed(&self, request: &Request) -> bool {
        self.changed.elapsed() >= request.conditions.provisioning
    }

    fn describe(&self, request: &Request) -> Value {
        let mut description = self.description.clone();
        description["Status"] = if self.is_deployed(request) { "DEPLOYED" } else { "IN_PROGRESS" }.into();
        description
    }

    pub fn groups_of<'a>(&'a self, listener: &'a str) -> impl Iterator<Item = &'a Value> {
        self.groups.iter().filter(move |(arn, _)| arn.starts_with(listener)).map(|(_, group)| group)
    }
}

impl Account {
    /// The accelerator that holds what the member `key` names.
    fn accelerator<'a>(&self, request: &'a Request, key: &str) -> Result<(&'a str, &Accelerator)> {
        let arn = request.need(key)?;
        let root = self.accelerators.get(arn.split("/listener/").next().unwrap_or(arn));
        let (found, code) = match key {
            "ListenerArn" => (root.filter(|root| root.listeners.contains_key(arn)), "ListenerNotFoundException"),
            "EndpointGroupArn" => (root.filter(|root| root.groups.contains_key(arn)), "EndpointGroupNotFoundException"),
            _ => (self.accelerators.get(arn), "AcceleratorNotFoundException"),
        };
        Ok((arn, found.ok_or_else(|| refusal!(code, "{arn} does not exist"))?))
    }

    /// Changes a copy of the accelerator, and keeps it if that succeeds.
    fn edit_accelerator(
        &mut self,
        request: &Request,
        key: &str,
        edit: impl FnOnce(&mut Self, &mut Accelerator, &str) -> Result,
    ) -> Result {
        let (arn, accelerator) = self.accelerator(request, key)?;
        let mut accelerator = Accelerator { changed: Instant::now(), ..accelerator.clone() };
        let result = edit(self, &mut accelerator, arn)?;
        self.accelerators.insert(accelerator.description.text("AcceleratorArn").into(), accelerator);
        Ok(result)
    }
}

pub fn handler(operation: &str) -> Option<Handler> {
    reader(operation).or_else(|| writer(operation))
}

fn reader(operation: &str) -> Option<Handler> {
    Some(Read(match operation {
        "ListAccelerators" => |view, request| {
            request.page(&PAGING, "Accelerators", view.account.accelerators.values(), |found| found.describe(request))
        },
        "DescribeAccelerator" => |view, request| {
            Ok(json!({"Accelerator": view.account.accelerator(request, "AcceleratorArn")?.1.describe(request)}))
        },
        "ListListeners" => |view, request| {
            let (_, accelerator) = view.account.accelerator(request, "AcceleratorArn")?;
            request.page(&PAGING, "Listeners", accelerator.listeners.values(), Value::clone)
        },
        "DescribeListener" => |view, request| {
            let (arn, accelerator) = view.account.accelerator(request, "ListenerArn")?;
            Ok(json!({"Listener": accelerator.listeners.get(arn)}))
        },
        "ListEndpointGroups" => |view, request| {
            let (arn, accelerator) = view.account.accelerator(request, "ListenerArn")?;
            request.page(&PAGING, "EndpointGroups", accelerator.groups_of(arn), Value::clone)
        },
        "DescribeEndpointGroup" => |view, request| {
            let (arn, accelerator) = view.account.accelerator(request, "EndpointGroupArn")?;
            Ok(json!({"EndpointGroup": accelerator.groups.get(arn)}))
        },
        "ListTagsForResource" => |view, request| {
            Ok(json!({"Tags": view.account.tag_list(view.account.accelerator(request, "ResourceArn")?.0)}))
        },
        _ => return None,
    }))
}

fn writer(operation: &str) -> Option<Handler> {
    Some(Write(match operation {
        "CreateAccelerator" => create,
        "UpdateAccelerator" => |account, request| {
            account.edit_accelerator(request, "AcceleratorArn", |_, accelerator, _| configure(accelerator, request))
        },
        "DeleteAccelerator" => delete,
        "CreateListener" => create_listener,
        "UpdateListener" => |account, request| {
            account
                .edit_accelerator(request, "ListenerArn", |_, accelerator, arn| put_listener(accelerator, arn, request))
        },
        "DeleteListener" => delete_listener,
        "CreateEndpointGroup" => create_group,
        "UpdateEndpointGroup" => |account, request| {
            account.edit_accelerator(request, "EndpointGroupArn", |account, accelerator, arn| {
                put_group(account, accelerator, arn, request)
            })
        },
        "DeleteEndpointGroup" => |account, request| {
            account.edit_accelerator(request, "EndpointGroupArn", |_, accelerator, arn| {
                accelerator.groups.remove(arn);
                Ok(json!({}))
            })
        },
        "AddEndpoints" | "RemoveEndpoints" => change_endpoints,
        "TagResource" => |account, request| {
            let (arn, _) = account.accelerator(request, "ResourceArn")?;
            account.add_tags(arn, tags::parse(request.list("Tags"))?, INVALID)?;
            Ok(json!({}))
        },
        "UntagResource" => |account, request| {
            let (arn, _) = account.accelerator(request, "ResourceArn")?;
            account.remove_tags(arn, &request.texts("TagKeys"));
            Ok(json!({}))
        },
        _ => return None,
    }))
}

fn create(account: &mut Account, request: &Request) -> Result {
    let token = request["IdempotencyToken"].clone();
    if let Some(earlier) = account.accelerators.values().find(|earlier| !token.is_null() && earlier.token == token) {
        return Ok(json!({"Accelerator": earlier.describe(request)}));
    }
    let tags = tags::parse(request.list("Tags"))?;
    let arn = format!("arn:aws:globalaccelerator::{ACCOUNT}:accelerator/{}", account.new_uuid());
    let description = json!({
        "AcceleratorArn": arn, "Enabled": true, "IpAddressType": "IPV4",
        "DnsName": format!("a{}.awsglobalaccelerator.com", account.new_id()),
    });
    let (listeners, groups) = Default::default();
    let mut accelerator = Accelerator { description, listeners, groups, token, changed: Instant::now() };
    let result = configure(&mut accelerator, request)?;
    account.tags.insert(arn.clone(), tags);
    account.accelerators.insert(arn, accelerator);
    Ok(result)
}

fn configure(accelerator: &mut Accelerator, request: &Request) -> Result {
    let description = &mut accelerator.description;
    description.adopt(request, &["Name", "Enabled", "IpAddressType"]);
    let name = description.text("Name");
    let valid =
        (1..=64).contains(&name.len()) && made_of(name, "-_.") && !name.starts_with('-') && !name.ends_with('-');
    require!(valid, INVALID, "'{name}' is not a valid accelerator name");
    let own = request.texts("IpAddresses");
    require!(own.len() <= 2, INVALID, "An accelerator has at most two IPv4 addresses");
    let addresses = match description.list("IpSets").first() {
        Some(current) if own.is_empty() => current["IpAddresses"].clone(),
        _ => own.into_iter().chain(["192.0.2.250", "198.51.100.250"]).take(2).collect(),
    };
    let mut sets = vec![json!({"IpFamily": "IPv4", "IpAddressFamily": "IPv4", "IpAddresses": addresses})];
    description.unset("DualStackDnsName");
    if description.text("IpAddressType") == "DUAL_STACK" {
        sets.push(
            json!({"IpFamily": "IPv6", "IpAddressFamily": "IPv6", "IpAddresses": ["2001:db8:a::1", "2001:db8:b::1"]}),
        );
        description["DualStackDnsName"] = description.text("DnsName").replacen('.', ".dualstack.", 1).into();
    }
    description["IpSets"] = sets.into();
    Ok(json!({"Accelerator": accelerator.describe(request)}))
}

fn delete(account: &mut Account, request: &Request) -> Result {
    let (arn, accelerator) = account.accelerator(request, "AcceleratorArn")?;
    let disabled = !accelerator.description.flag("Enabled") && accelerator.is_deployed(request);
    require!(disabled, "AcceleratorNotDisabledException", "The accelerator must be disabled before it can be deleted");
    require!(accelerator.listeners.is_empty(), "AssociatedListenerFoundException", "The accelerator has listeners");
    account.accelerators.remove(arn);
    account.forget(arn);
    Ok(json!({}))
}

fn create_listener(account: &mut Account, request: &Request) -> Result {
    request.need("Protocol")?;
    account.edit_accelerator(request, "AcceleratorArn", |account, accelerator, arn| {
        put_listener(accelerator, &format!("{arn}/listener/{}", &account.new_id()[..8]), request)
    })
}

fn port_ranges(listener: &Value) -> impl Iterator<Item = (i64, i64)> {
    listener
        .list("PortRanges")
        .iter()
        .map(|range| (range.int("FromPort").unwrap_or(0), range.int("ToPort").unwrap_or(0)))
}

fn put_listener(accelerator: &mut Accelerator, arn: &str, request: &Request) -> Result {
    let mut listener =
        accelerator.listeners.remove(arn).unwrap_or(json!({"ListenerArn": arn, "ClientAffinity": "NONE"}));
    listener.adopt(request, &["PortRanges", "Protocol", "ClientAffinity"]);
    require!(matches!(listener.text("Protocol"), "TCP" | "UDP"), INVALID, "The protocol must be TCP or UDP");
    require!((1..=10).contains(&listener.list("PortRanges").len()), INVALID, "A listener has 1 to 10 port ranges");
    let rivals = accelerator.listeners.values().filter(|other| other["Protocol"] == listener["Protocol"]);
    let mut ranges: Vec<(i64, i64)> = rivals.chain([&listener]).flat_map(port_ranges).collect();
    ranges.sort_unstable();
    let valid = ranges.iter().all(|(from, to)| 1 <= *from && from <= to && *to <= 65_535);
    require!(
        valid && ranges.windows(2).all(|pair| pair[0].1 < pair[1].0),
        "InvalidPortRangeException",
        "Port ranges are invalid or overlap"
    );
    accelerator.listeners.insert(arn.into(), listener.clone());
    check_overrides(accelerator)?;
    Ok(json!({"Listener": listener}))
}

/// An override leads from a port of its own listener to one that no listener of the accelerator has.
fn check_overrides(accelerator: &Accelerator) -> Result<()> {
    let listens = |listener, port: Option<i64>| {
        port_ranges(listener).any(|(from, to)| port.is_some_and(|p| (from..=to).contains(&p)))
    };
    for (arn, listener) in &accelerator.listeners {
        for mapping in accelerator.groups_of(arn).flat_map(|group| group.list("PortOverrides")) {
            let clashes = accelerator.listeners.values().any(|any| listens(any, mapping.int("EndpointPort")));
            require!(
                listens(listener, mapping.int("ListenerPort")) && !clashes,
                INVALID,
                "The port override {mapping} does not fit the listeners' ports"
            );
        }
    }
    Ok(())
}

fn delete_listener(account: &mut Account, request: &Request) -> Result {
    account.edit_accelerator(request, "ListenerArn", |_, accelerator, arn| {
        require!(
            accelerator.groups_of(arn).next().is_none(),
            "AssociatedEndpointGroupFoundException",
            "The listener has endpoint groups"
        );
        accelerator.listeners.remove(arn);
        Ok(json!({}))
    })
}

fn create_group(account: &mut Account, request: &Request) -> Result {
    let region = request.need("EndpointGroupRegion")?;
    account.edit_accelerator(request, "ListenerArn", |account, accelerator, listener| {
        let taken = accelerator.groups_of(listener).any(|group| group.text("EndpointGroupRegion") == region);
        require!(
            !taken,
            "EndpointGroupAlreadyExistsException",
            "The listener already has an endpoint group in {region}"
        );
        let arn = format!("{listener}/endpoint-group/{}", &account.new_id()[..12]);
        let first_port = accelerator.listeners.get(listener).and_then(|listener| port_ranges(listener).next());
        let group = json!({
            "EndpointGroupArn": arn, "EndpointGroupRegion": region, "EndpointDescriptions": [],
            "TrafficDialPercentage": 100.0, "HealthCheckProtocol": "TCP", "HealthCheckIntervalSeconds": 30,
            "HealthCheckPort": first_port.map(|(from, _)| from), "ThresholdCount": 3,
        });
        accelerator.groups.insert(arn.clone(), group);
        put_group(account, accelerator, &arn, request)
    })
}

fn put_group(account: &Account, accelerator: &mut Accelerator, arn: &str, request: &Request) -> Result {
    let mut group = accelerator.groups.remove(arn).unwrap_or_default();
    group.adopt(request, &["HealthCheckPort", "HealthCheckProtocol", "HealthCheckPath", "HealthCheckIntervalSeconds"]);
    group.adopt(request, &["TrafficDialPercentage", "ThresholdCount", "PortOverrides"]);
    let dial = group["TrafficDialPercentage"].as_f64().unwrap_or_default();
    require!((0.0..=100.0).contains(&dial), INVALID, "The traffic dial must be between 0 and 100");
    if request.has("EndpointConfigurations") {
        group["EndpointDescriptions"] = endpoints(account, &group, request)?.into();
    }
    accelerator.groups.insert(arn.into(), group.clone());
    check_overrides(accelerator)?;
    Ok(json!({"EndpointGroup": group}))
}

fn endpoints(account: &Account, group: &Value, request: &Request) -> Result<Vec<Value>> {
    require!(all_distinct(request.each("EndpointConfigurations", "EndpointId")), INVALID, "An endpoint is repeated");
    let region = group.text("EndpointGroupRegion");
    let describe = |configuration: &Value| {
        let id = configuration.need("EndpointId")?;
        // The sandbox is one region, and takes the endpoints of others on trust.
        let known = account.load_balancers.contains_key(id)
            || account.instances.contains_key(id)
            || account.elastic_addresses.contains_key(id);
        let exists = if region == REGION { known } else { !known };
        require!(exists, INVALID, "The endpoint {id} does not exist in {region}");
        let preserves = id.contains(":loadbalancer/app/") || id.starts_with("i-");
        let mut endpoint = json!({"EndpointId": id, "Weight": 128, "HealthState": "HEALTHY", "ClientIPPreservationEnabled": preserves});
        endpoint.adopt(configuration, &["Weight", "ClientIPPreservationEnabled"]);
        require!(
            endpoint.int("Weight").is_some_and(|weight| (0..=255).contains(&weight)),
            INVALID,
            "A weight must be between 0 and 255"
        );
        if let Some(balancer) = account.load_balancers.get(id) {
            let is_new = !group.each("EndpointDescriptions", "EndpointId").contains(&id);
            let inactive = balancer.is_provisioning(request.conditions.provisioning);
            require!(!(is_new && inactive), INVALID, "The endpoint {id} is not active");
            let ends_tls = balancer.listeners.values().any(|listener| listener.protocol() == "TLS");
            require!(
                !endpoint.flag("ClientIPPreservationEnabled") || !(ends_tls || balancer.security_groups().is_empty()),
                INVALID,
                "Client IP address preservation is not supported for {id}"
            );
        }
        Ok(endpoint)
    };
    request.list("EndpointConfigurations").iter().map(describe).collect()
}

fn change_endpoints(account: &mut Account, request: &Request) -> Result {
    account.edit_accelerator(request, "EndpointGroupArn", |account, accelerator, arn| {
        let group = accelerator.groups.entry(arn.into()).or_default();
        let added = endpoints(account, group, request)?;
        let named =
            [request.each("EndpointIdentifiers", "EndpointId"), request.each("EndpointConfigurations", "EndpointId")]
                .concat();
        require!(!named.is_empty(), INVALID, "At least one endpoint must be specified");
        let kept =
            group.list("EndpointDescriptions").iter().filter(|endpoint| !named.contains(&endpoint.text("EndpointId")));
        group["EndpointDescriptions"] = kept.chain(&added).cloned().collect();
        Ok(json!({"EndpointGroupArn": arn, "EndpointDescriptions": added}))
    })
}
