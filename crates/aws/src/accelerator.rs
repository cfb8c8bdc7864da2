//! Global Accelerator.

use aws_sdk_globalaccelerator::types as sdk;

use crate::client::call::{CallExt, idempotency_token, non_empty, ready};
use crate::{
    Accelerator, AcceleratorListener, AcceleratorListenerSpec, AcceleratorSpec, Aws, Call, EndpointGroup,
    EndpointGroupSpec, EndpointSettings, Operation, Tags, Transport, Word,
};

const PAGE_SIZE: i32 = 100;

// Create and Update take the same fields, in builders that share no trait.
macro_rules! with_accelerator {
    ($request:expr, $spec:expr) => {{
        let families = if $spec.dual_stack { sdk::IpAddressType::DualStack } else { sdk::IpAddressType::Ipv4 };
        $request.name(&$spec.name).enabled($spec.enabled).ip_address_type(families)
    }};
}

macro_rules! with_listener {
    ($request:expr, $spec:expr) => {{
        let range =
            |&(from, to): &(u16, u16)| sdk::PortRange::builder().from_port(from.into()).to_port(to.into()).build();
        let affinity = if $spec.source_ip_affinity { sdk::ClientAffinity::SourceIp } else { sdk::ClientAffinity::None };
        let request = $request.protocol($spec.transport.as_str().into()).client_affinity(affinity);
        request.set_port_ranges(Some($spec.ports.iter().map(range).collect()))
    }};
}

/// The lists are sent even if empty: that is what clears them.
macro_rules! with_group {
    ($request:expr, $spec:expr) => {
        $request
            .traffic_dial_percentage($spec.traffic_percentage as f32)
            .set_port_overrides(Some($spec.port_overrides.iter().map(write_override).collect()))
            .set_endpoint_configurations(Some($spec.endpoints.iter().map(write_endpoint).collect()))
    };
}

impl Aws {
    /// Every accelerator of the account, whoever owns it.
    pub fn accelerators(&self) -> Call<'_, Vec<Accelerator>> {
        let request = self.accelerator().list_accelerators().max_results(PAGE_SIZE);
        pages!(self, ListAccelerators, request, next_token => set_next_token, accelerators, read_accelerator)
    }

    /// A second call with the same `token` gives the first one's accelerator.
    pub fn create_accelerator(
        &self,
        spec: &AcceleratorSpec,
        addresses: &[String],
        tags: &Tags,
        token: &str,
    ) -> Call<'_, Accelerator> {
        let request = (with_accelerator!(self.accelerator().create_accelerator(), spec).idempotency_token(token))
            .set_ip_addresses(non_empty(addresses.to_vec()))
            .set_tags(write_tags(tags));
        send!(self, CreateAccelerator, request)
            .require(Operation::CreateAccelerator, |reply| read_accelerator(reply.accelerator?))
    }

    pub fn update_accelerator(&self, arn: &str, spec: &AcceleratorSpec) -> Call<'_, Accelerator> {
        let request = with_accelerator!(self.accelerator().update_accelerator().accelerator_arn(arn), spec);
        send!(self, UpdateAccelerator, request)
            .require(Operation::UpdateAccelerator, |reply| read_accelerator(reply.accelerator?))
    }

    /// It must be disabled, deployed and without listeners.
    pub fn delete_accelerator(&self, arn: &str) -> Call<'_, ()> {
        send!(self, DeleteAccelerator, self.accelerator().delete_accelerator().accelerator_arn(arn)).done_or_gone()
    }

    /// `None` if it no longer exists.
    pub fn accelerator_tags(&self, arn: &str) -> Call<'_, Option<Tags>> {
        send!(self, ListTagsForResource, self.accelerator().list_tags_for_resource().resource_arn(arn))
            .found(|reply| Some(reply.tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect()))
    }

    pub fn add_accelerator_tags(&self, arn: &str, tags: &Tags) -> Call<'_, ()> {
        let Some(tags) = write_tags(tags) else { return ready(Ok(())) };
        send!(self, TagResource, self.accelerator().tag_resource().resource_arn(arn).set_tags(Some(tags))).done()
    }

    pub fn remove_accelerator_tags(&self, arn: &str, keys: &[String]) -> Call<'_, ()> {
        let Some(keys) = non_empty(keys.to_vec()) else { return ready(Ok(())) };
        send!(self, UntagResource, self.accelerator().untag_resource().resource_arn(arn).set_tag_keys(Some(keys)))
            .done()
    }

    pub fn accelerator_listeners(&self, arn: &str) -> Call<'_, Vec<AcceleratorListener>> {
        let request = self.accelerator().list_listeners().accelerator_arn(arn).max_results(PAGE_SIZE);
        pages!(self, ListAcceleratorListeners, request, next_token => set_next_token, listeners, read_listener)
    }

    /// Gives the listener's ARN.
    pub fn create_accelerator_listener(&self, arn: &str, spec: &AcceleratorListenerSpec) -> Call<'_, String> {
        let request = self.accelerator().create_listener().accelerator_arn(arn).idempotency_token(idempotency_token());
        send!(self, CreateAcceleratorListener, with_listener!(request, spec))
            .require(Operation::CreateAcceleratorListener, |reply| reply.listener?.listener_arn)
    }

    pub fn update_accelerator_listener(&self, arn: &str, spec: &AcceleratorListenerSpec) -> Call<'_, ()> {
        let request = self.accelerator().update_listener().listener_arn(arn);
        send!(self, UpdateAcceleratorListener, with_listener!(request, spec)).done()
    }

    /// It must be without endpoint groups.
    pub fn delete_accelerator_listener(&self, arn: &str) -> Call<'_, ()> {
        send!(self, DeleteAcceleratorListener, self.accelerator().delete_listener().listener_arn(arn)).done_or_gone()
    }

    pub fn endpoint_groups(&self, listener_arn: &str) -> Call<'_, Vec<EndpointGroup>> {
        let request = self.accelerator().list_endpoint_groups().listener_arn(listener_arn).max_results(PAGE_SIZE);
        pages!(self, ListEndpointGroups, request, next_token => set_next_token, endpoint_groups, read_group)
    }

    pub fn create_endpoint_group(&self, listener_arn: &str, spec: &EndpointGroupSpec) -> Call<'_, ()> {
        let request = self.accelerator().create_endpoint_group().listener_arn(listener_arn);
        let request = request.endpoint_group_region(&spec.region).idempotency_token(idempotency_token());
        send!(self, CreateEndpointGroup, with_group!(request, spec)).done()
    }

    /// Replaces its endpoints and port overrides in one step.
    pub fn update_endpoint_group(&self, arn: &str, spec: &EndpointGroupSpec) -> Call<'_, ()> {
        let request = self.accelerator().update_endpoint_group().endpoint_group_arn(arn);
        send!(self, UpdateEndpointGroup, with_group!(request, spec)).done()
    }

    pub fn delete_endpoint_group(&self, arn: &str) -> Call<'_, ()> {
        send!(self, DeleteEndpointGroup, self.accelerator().delete_endpoint_group().endpoint_group_arn(arn))
            .done_or_gone()
    }
}

fn write_tags(tags: &Tags) -> Option<Vec<sdk::Tag>> {
    non_empty(tags.iter().filter_map(|(key, value)| sdk::Tag::builder().key(key).value(value).build().ok()))
}

fn write_override((&listener, &endpoint): (&u16, &u16)) -> sdk::PortOverride {
    sdk::PortOverride::builder().listener_port(listener.into()).endpoint_port(endpoint.into()).build()
}

fn write_endpoint((id, settings): (&String, &EndpointSettings)) -> sdk::EndpointConfiguration {
    let endpoint = sdk::EndpointConfiguration::builder().endpoint_id(id).weight(settings.weight);
    endpoint.client_ip_preservation_enabled(settings.preserve_client_ip).build()
}

fn read_ports(first: Option<i32>, second: Option<i32>) -> Option<(u16, u16)> {
    Some((first?.try_into().ok()?, second?.try_into().ok()?))
}

fn read_accelerator(accelerator: sdk::Accelerator) -> Option<Accelerator> {
    let addresses = |set: sdk::IpSet| Some((set.ip_address_family?.as_str().to_owned(), set.ip_addresses?));
    Some(Accelerator {
        arn: accelerator.accelerator_arn?,
        spec: AcceleratorSpec {
            name: accelerator.name.unwrap_or_default(),
            dual_stack: accelerator.ip_address_type == Some(sdk::IpAddressType::DualStack),
            enabled: accelerator.enabled != Some(false),
        },
        deployed: accelerator.status == Some(sdk::AcceleratorStatus::Deployed),
        dns_name: accelerator.dns_name,
        dual_stack_dns_name: accelerator.dual_stack_dns_name,
        addresses: accelerator.ip_sets.into_iter().flatten().filter_map(addresses).collect(),
    })
}

fn read_listener(listener: sdk::Listener) -> Option<AcceleratorListener> {
    let mut ports: Vec<_> =
        listener.port_ranges().iter().filter_map(|range| read_ports(range.from_port, range.to_port)).collect();
    ports.sort_unstable();
    let spec = AcceleratorListenerSpec {
        transport: Transport::from_word(listener.protocol?.as_str())?,
        ports,
        source_ip_affinity: listener.client_affinity == Some(sdk::ClientAffinity::SourceIp),
    };
    Some(AcceleratorListener { arn: listener.listener_arn?, spec })
}

fn read_group(group: sdk::EndpointGroup) -> Option<EndpointGroup> {
    let endpoint = |endpoint: sdk::EndpointDescription| {
        let preserve_client_ip = endpoint.client_ip_preservation_enabled == Some(true);
        Some((endpoint.endpoint_id?, EndpointSettings { weight: endpoint.weight.unwrap_or(128), preserve_client_ip }))
    };
    let port_override = |entry: sdk::PortOverride| read_ports(entry.listener_port, entry.endpoint_port);
    let spec = EndpointGroupSpec {
        region: group.endpoint_group_region?,
        traffic_percentage: group.traffic_dial_percentage.map_or(100, |percentage| percentage.round() as i32),
        port_overrides: group.port_overrides.into_iter().flatten().filter_map(port_override).collect(),
        endpoints: group.endpoint_descriptions.into_iter().flatten().filter_map(endpoint).collect(),
    };
    Some(EndpointGroup { arn: group.endpoint_group_arn?, spec })
}
