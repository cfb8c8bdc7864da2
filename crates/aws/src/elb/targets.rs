//! Target groups and their targets.

use std::net::IpAddr;

use aws_sdk_elasticloadbalancingv2::operation::describe_target_groups::builders::DescribeTargetGroupsFluentBuilder;

use super::{PAGE_SIZE, first, sdk, spelled, tags, word, word_or};
use crate::client::call::{CallExt, one_by_one, side_by_side, unless_gone};
use crate::{
    Aws, Call, Error, HealthCheck, IpFamily, Matcher, Operation, Protocol, Tags, Target, TargetGroup, TargetGroupSpec,
    TargetHealth, TargetState, TargetType,
};

const TARGETS_PER_CALL: usize = 200;
const ARNS_PER_CALL: usize = 20;

/// CreateTargetGroup and ModifyTargetGroup have the same fields, in builders that share no trait.
macro_rules! with_health_check {
    ($request:expr, $check:expr) => {
        $request
            .health_check_enabled(true)
            .health_check_protocol(spelled($check.protocol))
            .health_check_port($check.port.map_or_else(|| "traffic-port".into(), |port| port.to_string()))
            .set_health_check_path($check.path.clone())
            .set_matcher($check.matcher.as_ref().map(write_matcher))
            .health_check_interval_seconds($check.interval_seconds)
            .set_health_check_timeout_seconds($check.timeout_seconds)
            .healthy_threshold_count($check.healthy_threshold)
            .unhealthy_threshold_count($check.unhealthy_threshold)
    };
}

impl Aws {
    /// Every target group in the region, whoever owns it.
    pub fn target_groups(&self) -> Call<'_, Vec<TargetGroup>> {
        let request = self.elb().describe_target_groups().page_size(PAGE_SIZE);
        pages!(self, DescribeTargetGroups, request, next_marker => set_marker, target_groups, read)
    }

    /// `None` if one of them does not exist.
    pub fn target_groups_by_arn(&self, arns: &[String]) -> Call<'_, Option<Vec<TargetGroup>>> {
        let batches = arns.chunks(ARNS_PER_CALL).map(|batch| {
            let request = self.elb().describe_target_groups().set_target_group_arns(Some(batch.to_vec()));
            pages!(self, DescribeTargetGroups, request, next_marker => set_marker, target_groups, read)
        });
        side_by_side(batches).found(Some)
    }

    pub fn target_group_named(&self, name: &str) -> Call<'_, Option<TargetGroup>> {
        self.one_target_group(self.elb().describe_target_groups().names(name))
    }

    pub fn target_group(&self, arn: &str) -> Call<'_, Option<TargetGroup>> {
        self.one_target_group(self.elb().describe_target_groups().target_group_arns(arn))
    }

    fn one_target_group(&self, request: DescribeTargetGroupsFluentBuilder) -> Call<'_, Option<TargetGroup>> {
        let found = send!(self, DescribeTargetGroups, request).found(|reply| first(reply.target_groups));
        let readable = |found| read(found).ok_or_else(|| Error::unreadable(Operation::DescribeTargetGroups));
        Box::pin(async move { found.await?.map(readable).transpose() })
    }

    /// AWS answers with an existing target group of the same name and settings, whoever owns it.
    pub fn create_target_group(&self, spec: &TargetGroupSpec, vpc_id: &str, tags: &Tags) -> Call<'_, TargetGroup> {
        let request = (self.elb().create_target_group())
            .name(&spec.name)
            .vpc_id(vpc_id)
            .target_type(spelled(spec.target_type))
            .protocol(spelled(spec.protocol))
            .port(spec.port.into())
            .set_protocol_version(spec.protocol_version.map(spelled))
            // Like upstream, this leaves the default out: no source says that a group of type `alb` takes one.
            .set_ip_address_type((spec.ip_family != IpFamily::Ipv4).then(|| spelled(spec.ip_family)))
            .set_target_control_port(spec.control_port.map(Into::into))
            .set_tags(tags::write(tags));
        send!(self, CreateTargetGroup, with_health_check!(request, spec.health_check))
            .require(Operation::CreateTargetGroup, |reply| read(first(reply.target_groups)?))
    }

    pub fn modify_health_check(&self, arn: &str, check: &HealthCheck) -> Call<'_, TargetGroup> {
        send!(
            self,
            ModifyTargetGroup,
            with_health_check!(self.elb().modify_target_group().target_group_arn(arn), check)
        )
        .require(Operation::ModifyTargetGroup, |reply| read(first(reply.target_groups)?))
    }

    pub fn delete_target_group(&self, arn: &str) -> Call<'_, ()> {
        let delete = send!(self, DeleteTargetGroup, self.elb().delete_target_group().target_group_arn(arn));
        unless_gone(delete.done_or_gone(), self.target_group(arn).read(|found| found.is_some()))
    }

    pub fn target_health(&self, arn: &str) -> Call<'_, Vec<TargetHealth>> {
        send!(self, DescribeTargetHealth, self.elb().describe_target_health().target_group_arn(arn))
            .read(|reply| reply.target_health_descriptions.into_iter().flatten().filter_map(read_health).collect())
    }

    /// In batches, up to the first that fails.
    pub fn register_targets(&self, arn: &str, targets: &[Target]) -> Call<'_, ()> {
        one_by_one(targets.chunks(TARGETS_PER_CALL).map(|batch| {
            let targets = Some(batch.iter().map(write_target).collect());
            send!(self, RegisterTargets, self.elb().register_targets().target_group_arn(arn).set_targets(targets))
                .done()
        }))
    }

    /// In batches, up to the first that fails.
    pub fn deregister_targets(&self, arn: &str, targets: &[Target]) -> Call<'_, ()> {
        one_by_one(targets.chunks(TARGETS_PER_CALL).map(|batch| {
            let request = self.elb().deregister_targets().target_group_arn(arn);
            send!(self, DeregisterTargets, request.set_targets(Some(batch.iter().map(write_target).collect())))
                .done_or_gone()
        }))
    }
}

fn write_matcher(matcher: &Matcher) -> sdk::Matcher {
    match matcher {
        Matcher::Http(codes) => sdk::Matcher::builder().http_code(codes).build(),
        Matcher::Grpc(codes) => sdk::Matcher::builder().grpc_code(codes).build(),
    }
}

fn write_target(target: &Target) -> sdk::TargetDescription {
    (sdk::TargetDescription::builder().id(&target.id))
        .set_port((target.port != 0).then_some(target.port.into()))
        .set_availability_zone(target.zone.clone())
        .set_quic_server_id(target.quic_server_id.clone())
        .build()
}

fn read_port(port: Option<i32>) -> Option<u16> {
    port?.try_into().ok()
}

fn read_health(description: sdk::TargetHealthDescription) -> Option<TargetHealth> {
    let target = description.target?;
    let health = description.target_health;
    let health = health.unwrap_or_else(|| sdk::TargetHealth::builder().build());
    let id = target.id?;
    Some(TargetHealth {
        target: Target {
            id: id.parse::<IpAddr>().map_or(id, |address| address.to_string()),
            port: read_port(target.port).unwrap_or(0),
            zone: target.availability_zone,
            quic_server_id: target.quic_server_id,
        },
        state: word(health.state).unwrap_or(TargetState::Unavailable),
        reason: health.reason.map(|reason| reason.as_str().into()),
        description: health.description,
    })
}

fn read(group: sdk::TargetGroup) -> Option<TargetGroup> {
    let matcher = |matcher: sdk::Matcher| {
        let stated = |codes: Option<String>| codes.filter(|codes| !codes.is_empty());
        stated(matcher.grpc_code).map(Matcher::Grpc).or(stated(matcher.http_code).map(Matcher::Http))
    };
    let health_check = HealthCheck {
        protocol: word_or(group.health_check_protocol, Protocol::Http)?,
        port: group.health_check_port.and_then(|port| port.parse().ok()),
        path: group.health_check_path.filter(|path| !path.is_empty()),
        matcher: group.matcher.and_then(matcher),
        interval_seconds: group.health_check_interval_seconds.unwrap_or_default(),
        timeout_seconds: group.health_check_timeout_seconds,
        healthy_threshold: group.healthy_threshold_count.unwrap_or_default(),
        unhealthy_threshold: group.unhealthy_threshold_count.unwrap_or_default(),
    };
    let spec = TargetGroupSpec {
        name: group.target_group_name?,
        target_type: word_or(group.target_type, TargetType::Instance)?,
        protocol: word_or(group.protocol, Protocol::Http)?,
        port: read_port(group.port).unwrap_or(0),
        protocol_version: word(group.protocol_version),
        ip_family: word_or(group.ip_address_type, IpFamily::Ipv4)?,
        control_port: read_port(group.target_control_port),
        health_check,
    };
    let balancer_arns = group.load_balancer_arns.unwrap_or_default();
    let encrypts_connection_ids = group.quic_cid_encryption.is_some_and(|keys| keys.secret_arn.is_some());
    Some(TargetGroup {
        arn: group.target_group_arn?,
        vpc_id: group.vpc_id,
        spec,
        balancer_arns,
        encrypts_connection_ids,
    })
}
