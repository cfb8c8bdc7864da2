use aws_sdk_elasticloadbalancingv2::operation::describe_load_balancers::builders::DescribeLoadBalancersFluentBuilder;

use super::{PAGE_SIZE, first, sdk, spelled, tags, word, word_or};
use crate::client::call::{CallExt, non_empty, unless_gone};
use crate::{
    Aws, BalancerKind, BalancerSpec, BalancerState, Call, Error, IpAddressType, LoadBalancer, Operation, SubnetMapping,
    Switch, Tags,
};

impl Aws {
    /// Every load balancer in the region, whoever owns it.
    pub fn load_balancers(&self) -> Call<'_, Vec<LoadBalancer>> {
        let request = self.elb().describe_load_balancers().page_size(PAGE_SIZE);
        pages!(self, DescribeLoadBalancers, request, next_marker => set_marker, load_balancers, read)
    }

    pub fn load_balancer_named(&self, name: &str) -> Call<'_, Option<LoadBalancer>> {
        self.one_load_balancer(self.elb().describe_load_balancers().names(name))
    }

    pub fn load_balancer(&self, arn: &str) -> Call<'_, Option<LoadBalancer>> {
        self.one_load_balancer(self.elb().describe_load_balancers().load_balancer_arns(arn))
    }

    fn one_load_balancer(&self, request: DescribeLoadBalancersFluentBuilder) -> Call<'_, Option<LoadBalancer>> {
        let found = send!(self, DescribeLoadBalancers, request).found(|reply| first(reply.load_balancers));
        let readable = |found| read(found).ok_or_else(|| Error::unreadable(Operation::DescribeLoadBalancers));
        Box::pin(async move { found.await?.map(readable).transpose() })
    }

    /// AWS answers with an existing load balancer of the same name and settings, whoever owns it.
    pub fn create_load_balancer(&self, spec: &BalancerSpec, groups: &[String], tags: &Tags) -> Call<'_, LoadBalancer> {
        let request = (self.elb().create_load_balancer())
            .name(&spec.name)
            .r#type(spelled(spec.kind))
            .scheme(spelled(spec.scheme))
            .ip_address_type(spelled(spec.ip_address_type))
            .set_subnet_mappings(mappings(spec))
            .set_security_groups(non_empty(groups.to_vec()))
            .set_enable_prefix_for_ipv6_source_nat(spec.source_nat_prefix.map(spelled))
            .set_customer_owned_ipv4_pool(spec.customer_owned_pool.clone())
            .set_ipam_pools(spec.ipam_pool.as_deref().map(ipam_pools))
            .set_tags(tags::write(tags));
        send!(self, CreateLoadBalancer, request)
            .require(Operation::CreateLoadBalancer, |reply| read(first(reply.load_balancers)?))
    }

    pub fn delete_load_balancer(&self, arn: &str) -> Call<'_, ()> {
        let delete = send!(self, DeleteLoadBalancer, self.elb().delete_load_balancer().load_balancer_arn(arn));
        unless_gone(delete.done_or_gone(), self.load_balancer(arn).read(|found| found.is_some()))
    }

    /// For an NLB this also sets the address type and source NAT, which its mappings depend on.
    pub fn set_subnets(&self, arn: &str, spec: &BalancerSpec) -> Call<'_, ()> {
        let mut request = self.elb().set_subnets().load_balancer_arn(arn).set_subnet_mappings(mappings(spec));
        if spec.kind == BalancerKind::Network {
            request = request
                .ip_address_type(spelled(spec.ip_address_type))
                .set_enable_prefix_for_ipv6_source_nat(spec.source_nat_prefix.map(spelled));
        }
        send!(self, SetSubnets, request).done()
    }

    pub fn set_ip_address_type(&self, arn: &str, address_type: IpAddressType) -> Call<'_, ()> {
        let request = self.elb().set_ip_address_type().load_balancer_arn(arn).ip_address_type(spelled(address_type));
        send!(self, SetIpAddressType, request).done()
    }

    pub fn set_security_groups(
        &self,
        arn: &str,
        groups: &[String],
        private_link_rules: Option<Switch>,
    ) -> Call<'_, ()> {
        let request = (self.elb().set_security_groups().load_balancer_arn(arn))
            .set_security_groups(Some(groups.to_vec()))
            .set_enforce_security_group_inbound_rules_on_private_link_traffic(private_link_rules.map(spelled));
        send!(self, SetSecurityGroups, request).done()
    }

    pub fn set_ipam_pool(&self, arn: &str, pool: Option<&str>) -> Call<'_, ()> {
        let request = self.elb().modify_ip_pools().load_balancer_arn(arn);
        let request = match pool {
            Some(pool) => request.ipam_pools(ipam_pools(pool)),
            None => request.remove_ipam_pools(sdk::RemoveIpamPoolEnum::Ipv4),
        };
        send!(self, ModifyIpPools, request).done()
    }

    /// The reserved capacity units, if there are any.
    pub fn reserved_capacity(&self, arn: &str) -> Call<'_, Option<i32>> {
        send!(self, DescribeCapacityReservation, self.elb().describe_capacity_reservation().load_balancer_arn(arn))
            .read(|reply| reply.minimum_load_balancer_capacity?.capacity_units.filter(|units| *units > 0))
    }

    /// `None` and zero end the reservation.
    pub fn reserve_capacity(&self, arn: &str, units: Option<i32>) -> Call<'_, ()> {
        let request = self.elb().modify_capacity_reservation().load_balancer_arn(arn);
        let request = match units {
            None | Some(0) => request.reset_capacity_reservation(true),
            Some(units) => request.minimum_load_balancer_capacity(
                sdk::MinimumLoadBalancerCapacity::builder().capacity_units(units).build(),
            ),
        };
        send!(self, ModifyCapacityReservation, request).done()
    }
}

fn ipam_pools(pool: &str) -> sdk::IpamPools {
    sdk::IpamPools::builder().ipv4_ipam_pool_id(pool).build()
}

fn mappings(spec: &BalancerSpec) -> Option<Vec<sdk::SubnetMapping>> {
    non_empty(spec.subnets.iter().cloned().map(|mapping| {
        (sdk::SubnetMapping::builder().subnet_id(mapping.subnet_id))
            .set_allocation_id(mapping.allocation_id)
            .set_private_ipv4_address(mapping.private_ipv4)
            .set_ipv6_address(mapping.ipv6)
            .set_source_nat_ipv6_prefix(mapping.source_nat_prefix)
            .build()
    }))
}

fn read_mapping(zone: &sdk::AvailabilityZone) -> SubnetMapping {
    let address = |part: fn(&sdk::LoadBalancerAddress) -> Option<&str>| {
        zone.load_balancer_addresses().iter().find_map(part).map(String::from)
    };
    SubnetMapping {
        subnet_id: zone.subnet_id.clone().unwrap_or_default(),
        allocation_id: address(sdk::LoadBalancerAddress::allocation_id),
        private_ipv4: address(sdk::LoadBalancerAddress::private_ipv4_address),
        ipv6: address(sdk::LoadBalancerAddress::ipv6_address),
        source_nat_prefix: zone.source_nat_ipv6_prefixes().first().cloned(),
    }
}

fn read(balancer: sdk::LoadBalancer) -> Option<LoadBalancer> {
    let zones = balancer.availability_zones.unwrap_or_default();
    Some(LoadBalancer {
        arn: balancer.load_balancer_arn?,
        dns_name: balancer.dns_name.unwrap_or_default(),
        vpc_id: balancer.vpc_id.unwrap_or_default(),
        state: word(balancer.state.and_then(|state| state.code)).unwrap_or(BalancerState::Provisioning),
        spec: BalancerSpec {
            name: balancer.load_balancer_name?,
            kind: word(balancer.r#type)?,
            // Gateway load balancers have none.
            scheme: word_or(balancer.scheme, crate::Scheme::Internal)?,
            ip_address_type: word_or(balancer.ip_address_type, IpAddressType::Ipv4)?,
            subnets: zones.iter().map(read_mapping).collect(),
            source_nat_prefix: word(balancer.enable_prefix_for_ipv6_source_nat),
            customer_owned_pool: balancer.customer_owned_ipv4_pool,
            ipam_pool: balancer.ipam_pools.and_then(|pools| pools.ipv4_ipam_pool_id),
        },
        zones: zones.into_iter().map(|zone| zone.zone_name.unwrap_or_default()).collect(),
        security_groups: balancer.security_groups.unwrap_or_default(),
        private_link_rules: word(balancer.enforce_security_group_inbound_rules_on_private_link_traffic),
    })
}
