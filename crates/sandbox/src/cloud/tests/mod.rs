//! The cloud's own behaviour, through its public API.

mod certificates;
mod conditions;
mod refusals;
mod routing;
mod wire;

use std::net::IpAddr;

use serde_json::{Value, json};

use super::params::Members;
use super::*;

/// An internet-facing ALB whose listener on port 80 answers 404, and whose security group the nodes admit.
struct Shop {
    cloud: Cloud,
    node: Instance,
    security_group: String,
    balancer: String,
    dns_name: String,
    listener: String,
}

impl Shop {
    fn open() -> Self {
        let cloud = Cloud::start().unwrap();
        let node = cloud.add_instance(0);
        let created = cloud.call(
            "ec2",
            "CreateSecurityGroup",
            json!({"GroupName": "front", "Description": "front", "VpcId": VPC}),
        );
        let security_group = created.unwrap().text("GroupId").to_owned();
        let params = json!({"Name": "shop", "Subnets": PUBLIC_SUBNETS, "SecurityGroups": [security_group]});
        let created = &cloud.call("elbv2", "CreateLoadBalancer", params).unwrap()["LoadBalancers"][0];
        let (balancer, dns_name) = (created.text("LoadBalancerArn").to_owned(), created.text("DNSName").to_owned());
        let mut shop = Self { cloud, node, security_group, balancer, dns_name, listener: String::new() };
        shop.ok("ec2", "AuthorizeSecurityGroupIngress", from_range(&shop.security_group, "0.0.0.0/0"));
        shop.ok("ec2", "AuthorizeSecurityGroupIngress", shop.node_rule());
        let params =
            json!({"LoadBalancerArn": shop.balancer, "Port": 80, "Protocol": "HTTP", "DefaultActions": fixed(404)});
        shop.listener = shop.elb("CreateListener", params)["Listeners"][0].text("ListenerArn").into();
        shop
    }

    #[track_caller]
    fn ok(&self, service: &str, operation: &str, params: Value) -> Value {
        self.cloud.call(service, operation, params).unwrap()
    }

    #[track_caller]
    fn elb(&self, operation: &str, params: Value) -> Value {
        self.ok("elbv2", operation, params)
    }

    /// The code that a call is refused with, which must leave the account as it was.
    #[track_caller]
    fn refusal(&self, service: &str, operation: &str, params: Value) -> String {
        let before = self.cloud.snapshot();
        let code = self.cloud.call(service, operation, params).unwrap_err().code;
        assert_eq!(self.cloud.snapshot(), before, "{operation} was refused, yet changed something");
        code
    }

    fn node_rule(&self) -> Value {
        let sources = json!([{"GroupId": self.security_group}]);
        let permission = json!({"IpProtocol": "tcp", "FromPort": 0, "ToPort": 65535, "UserIdGroupPairs": sources});
        json!({"GroupId": NODE_SECURITY_GROUP, "IpPermissions": [permission]})
    }

    fn group(&self, name: &str, protocol: &str, target_type: &str) -> String {
        let params = json!({"Name": name, "Protocol": protocol, "Port": 8080, "VpcId": VPC, "TargetType": target_type});
        self.elb("CreateTargetGroup", params)["TargetGroups"][0].text("TargetGroupArn").into()
    }

    fn pod(&self, name: &str) -> IpAddr {
        let address =
            self.cloud.assign_address(Placement::Secondary { instance: self.node.id.clone() }, Family::V4).unwrap();
        self.cloud.set_workload(
            address,
            Workload { namespace: "shop".into(), pod: name.into(), ports: vec![8080], healthy: true, check_path: None },
        );
        address
    }

    /// A target group with one pod of the same name.
    fn backend(&self, name: &str) -> (String, IpAddr) {
        let (group, pod) = (self.group(name, "HTTP", "ip"), self.pod(name));
        self.elb("RegisterTargets", targets(&group, pod));
        (group, pod)
    }

    fn rule_params(&self, priority: u16, pattern: &str, actions: Value) -> Value {
        let conditions = json!([{"Field": "path-pattern", "Values": [pattern]}]);
        json!({"ListenerArn": self.listener, "Priority": priority, "Conditions": conditions, "Actions": actions})
    }

    fn rule(&self, priority: u16, pattern: &str, actions: Value) -> String {
        self.elb("CreateRule", self.rule_params(priority, pattern, actions))["Rules"][0].text("RuleArn").into()
    }

    fn get(&self, url: &str) -> Answer {
        self.cloud.probe(&self.dns_name, &Probe::get(url))
    }

    fn health(&self, group: &str) -> Value {
        self.elb("DescribeTargetHealth", json!({"TargetGroupArn": group}))["TargetHealthDescriptions"][0]["TargetHealth"].clone()
    }
}

fn fixed(status: u16) -> Value {
    json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": status.to_string()}}])
}

fn forward(group: &str) -> Value {
    json!([{"Type": "forward", "TargetGroupArn": group}])
}

fn targets(group: &str, id: impl ToString) -> Value {
    json!({"TargetGroupArn": group, "Targets": [{"Id": id.to_string()}]})
}

fn from_range(group: &str, range: &str) -> Value {
    let permission = json!({"IpProtocol": "tcp", "FromPort": 80, "ToPort": 8080, "IpRanges": [{"CidrIp": range}]});
    json!({"GroupId": group, "IpPermissions": [permission]})
}

/// `base` with these members added or replaced.
fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}
