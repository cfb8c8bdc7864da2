//! A load balancer as Terraform leaves it.

use super::*;

/// The internet-facing, dual-stack `edge`. Its security group admits the office, and the nodes admit that group. Its
/// target group has the pods of the app `legacy`.
pub struct Edge {
    pub arn: Value,
    pub dns_name: String,
    pub forward: Value,
    as_made: [Value; 2],
}

impl Edge {
    pub fn new(env: &Env, kind: &str) -> Self {
        Self::with(env, kind, json!({}))
    }

    pub fn without_security_groups(env: &Env) -> Self {
        Self::with(env, "network", json!({"SecurityGroups": null}))
    }

    fn with(env: &Env, kind: &str, settings: Value) -> Self {
        let ec2 = |operation, params| env.cloud.call("ec2", operation, params).unwrap();
        let group = json!({"GroupName": "edge", "GroupDescription": "edge", "VpcId": cloud::VPC});
        let group = &ec2("CreateSecurityGroup", group)["GroupId"];
        let clients = json!({"IpProtocol": "tcp", "FromPort": 80, "ToPort": 443, "IpRanges": [{"CidrIp": OFFICE}]});
        let edge =
            json!({"IpProtocol": "tcp", "FromPort": 8080, "ToPort": 8080, "UserIdGroupPairs": [{"GroupId": group}]});
        ec2("AuthorizeSecurityGroupIngress", json!({"GroupId": group, "IpPermissions": [clients]}));
        ec2("AuthorizeSecurityGroupIngress", json!({"GroupId": cloud::NODE_SECURITY_GROUP, "IpPermissions": [edge]}));

        let protocol = if kind == "network" { "TCP" } else { "HTTP" };
        let params =
            json!({"Name": "legacy", "Protocol": protocol, "Port": 8080, "VpcId": cloud::VPC, "TargetType": "ip"});
        let targets = &elb(env, "CreateTargetGroup", params)["TargetGroups"][0]["TargetGroupArn"];
        let pods: Value = env.app("legacy", 1).iter().map(|pod| json!({"Id": pod.ip})).collect();
        elb(env, "RegisterTargets", json!({"TargetGroupArn": targets, "Targets": pods}));

        let mut params = json!({
            "Name": "edge", "Type": kind, "Scheme": "internet-facing", "IpAddressType": "dualstack",
            "Subnets": cloud::PUBLIC_SUBNETS, "SecurityGroups": [group], "Tags": [{"Key": "team", "Value": "platform"}],
        });
        json_patch::merge(&mut params, &settings);
        let created = &elb(env, "CreateLoadBalancer", params)["LoadBalancers"][0];
        Self {
            arn: created["LoadBalancerArn"].clone(),
            dns_name: created["DNSName"].as_str().unwrap().into(),
            forward: json!([{"Type": "forward", "TargetGroupArn": targets}]),
            as_made: Self::foreign_resources(env),
        }
    }

    /// Returns its ARN. It speaks HTTP and answers 418, unless the `settings` of `CreateListener` say otherwise.
    pub fn listen(&self, env: &Env, port: u16, settings: Value) -> Value {
        let teapot = json!({"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "418", "ContentType": "text/plain"}});
        let mut params =
            json!({"LoadBalancerArn": self.arn, "Port": port, "Protocol": "HTTP", "DefaultActions": [teapot]});
        json_patch::merge(&mut params, &settings);
        elb(env, "CreateListener", params)["Listeners"][0]["ListenerArn"].take()
    }

    /// Adds a rule that forwards a path, unless the `settings` of `CreateRule` say otherwise, and returns its ARN.
    pub fn route(&self, env: &Env, listener: &Value, priority: u32, path: &str, settings: Value) -> Value {
        let conditions = json!([{"Field": "path-pattern", "Values": [path]}]);
        let mut params =
            json!({"ListenerArn": listener, "Priority": priority, "Conditions": conditions, "Actions": self.forward});
        json_patch::merge(&mut params, &settings);
        elb(env, "CreateRule", params)["Rules"][0]["RuleArn"].take()
    }

    /// Tags it for an object of the namespace `default`, without asking `adopt`.
    pub fn tag_for(&self, env: &Env, domain: &str, name: &str) {
        let tags = json!([
            {"Key": "elbv2.k8s.aws/cluster", "Value": cloud::CLUSTER},
            {"Key": format!("{domain}/stack"), "Value": format!("default/{name}")},
        ]);
        elb(env, "AddTags", json!({"ResourceArns": [self.arn], "Tags": tags}));
    }

    pub fn url(&self, scheme: &str, path: &str) -> String {
        format!("{scheme}://{}{path}", self.dns_name)
    }

    pub fn has_its_security_group(env: &Env) -> bool {
        balancer(env, "edge")["SecurityGroups"].as_array().unwrap().contains(&json!("edge"))
    }

    fn foreign_resources(env: &Env) -> [Value; 2] {
        let mut account = env.cloud.snapshot();
        let mut targets = account["TargetGroups"]["legacy"].take();
        targets["LoadBalancerArns"].take();
        [targets, account["SecurityGroups"]["edge"].take()]
    }

    #[track_caller]
    pub fn assert_its_groups_are_untouched(&self, env: &Env) {
        assert_eq!(Self::foreign_resources(env), self.as_made);
    }
}
