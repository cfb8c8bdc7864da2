//! The resources that the questions are asked of. They are internal, and no controller knows them.

use std::cell::Cell;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Survey, text};

pub struct Fixtures<'a> {
    pub survey: &'a Survey<'a>,
    pub alb: Value,
    pub alb_listener: Value,
    pub nlb: Value,
    /// Each has the survey's target, and weight 0 in a listener's default action.
    pub idle_behind_alb: Value,
    pub idle_behind_nlb: Value,
    numbers: Cell<u16>,
}

impl<'a> Fixtures<'a> {
    pub fn create(survey: &'a Survey<'a>) -> Result<Self> {
        let mut fixtures = Self {
            survey,
            alb: Value::Null,
            alb_listener: Value::Null,
            nlb: Value::Null,
            idle_behind_alb: Value::Null,
            idle_behind_nlb: Value::Null,
            numbers: Cell::new(0),
        };
        fixtures.alb = fixtures.balancer("application")?;
        fixtures.nlb = fixtures.balancer("network")?;
        (fixtures.alb_listener, fixtures.idle_behind_alb) = fixtures.listener_with_idle_group(&fixtures.alb, "HTTP")?;
        (_, fixtures.idle_behind_nlb) = fixtures.listener_with_idle_group(&fixtures.nlb, "TCP")?;
        Ok(fixtures)
    }

    pub fn elb(&self, operation: &str, params: Value) -> Result<Value> {
        self.survey.account.call("elbv2", operation, params)
    }

    pub fn ec2(&self, operation: &str, params: Value) -> Result<Value> {
        self.survey.account.call("ec2", operation, params)
    }

    /// A new one each time, for names, ports and priorities.
    pub fn number(&self) -> u16 {
        self.numbers.update(|number| number + 1);
        self.numbers.get()
    }

    pub fn name(&self) -> String {
        format!("{}{}", self.survey.prefix, self.number())
    }

    fn balancer(&self, kind: &str) -> Result<Value> {
        let params = json!({"Name": self.name(), "Type": kind, "Scheme": "internal", "Subnets": self.survey.subnets});
        let arn = self.elb("CreateLoadBalancer", params)?["LoadBalancers"][0]["LoadBalancerArn"].take();
        self.until_readable("elbv2", "DescribeTags", json!({"ResourceArns": [arn]}))?;
        Ok(arn)
    }

    fn listener_with_idle_group(&self, balancer: &Value, protocol: &str) -> Result<(Value, Value)> {
        let idle = self.group(protocol)?;
        self.elb("RegisterTargets", self.target_in(&idle))?;
        let actions = forward([(self.group(protocol)?, 1), (idle.clone(), 0)]);
        let listener = self.elb("CreateListener", self.listener_params(balancer, protocol, actions))?["Listeners"][0]
            ["ListenerArn"]
            .take();
        self.until_readable("elbv2", "DescribeRules", json!({"ListenerArn": listener}))?;
        Ok((listener, idle))
    }

    pub fn listener_params(&self, balancer: &Value, protocol: &str, actions: Value) -> Value {
        let port = 8000 + self.number();
        json!({"LoadBalancerArn": balancer, "Protocol": protocol, "Port": port, "DefaultActions": actions})
    }

    pub fn group_params(&self, protocol: &str, target_type: &str) -> Value {
        let vpc = &self.survey.vpc;
        json!({"Name": self.name(), "Protocol": protocol, "Port": 8080, "VpcId": vpc, "TargetType": target_type})
    }

    /// The ARN of a new target group for addresses.
    pub fn group(&self, protocol: &str) -> Result<Value> {
        self.group_from(self.group_params(protocol, "ip"))
    }

    pub fn group_from(&self, params: Value) -> Result<Value> {
        let arn = self.elb("CreateTargetGroup", params)?["TargetGroups"][0]["TargetGroupArn"].take();
        self.until_readable("elbv2", "DescribeTags", json!({"ResourceArns": [arn]}))?;
        Ok(arn)
    }

    pub fn rule_params(&self, field: &str, values: &[&str]) -> Value {
        let conditions = json!([{"Field": field, "Values": values}]);
        json!({"ListenerArn": self.alb_listener, "Priority": self.number(), "Conditions": conditions, "Actions": not_found()})
    }

    /// The id of a new security group that admits `permissions`.
    pub fn security_group(&self, permissions: Value) -> Result<Value> {
        let id = self.ec2("CreateSecurityGroup", self.security_group_params())?["GroupId"].take();
        self.until_readable("ec2", "DescribeSecurityGroups", json!({"GroupIds": [id]}))?;
        self.ec2("AuthorizeSecurityGroupIngress", json!({"GroupId": id, "IpPermissions": permissions}))?;
        Ok(id)
    }

    pub fn security_group_params(&self) -> Value {
        json!({"GroupName": self.name(), "Description": "A test of the load balancer controller", "VpcId": self.survey.vpc})
    }

    pub fn target_in(&self, group: &Value) -> Value {
        json!({"TargetGroupArn": group, "Targets": [{"Id": self.survey.target}]})
    }

    pub fn target_state(&self, group: &Value) -> Result<String> {
        let health = self.elb("DescribeTargetHealth", self.target_in(group))?;
        Ok(text(&health["TargetHealthDescriptions"][0]["TargetHealth"]["State"]).into())
    }

    pub fn until_active(&self, balancer: &Value) -> Result<()> {
        self.survey.account.wait("a load balancer to be active", &mut || {
            let found = self.elb("DescribeLoadBalancers", json!({"LoadBalancerArns": [balancer]}))?;
            let state = text(&found["LoadBalancers"][0]["State"]["Code"]);
            ensure!(state.starts_with("active"), "it is {state}");
            Ok(())
        })
    }

    /// What was just created may be missing for some seconds, which would be taken for an answer.
    fn until_readable(&self, service: &str, operation: &str, params: Value) -> Result<()> {
        let account = self.survey.account;
        account.wait("a new resource to show", &mut || account.call(service, operation, params.clone()).map(drop))
    }
}

pub fn forward(weights: impl IntoIterator<Item = (Value, u16)>) -> Value {
    let groups = weights.into_iter().map(|(arn, weight)| json!({"TargetGroupArn": arn, "Weight": weight}));
    json!([{"Type": "forward", "ForwardConfig": {"TargetGroups": Value::from_iter(groups)}}])
}

pub fn not_found() -> Value {
    json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404", "ContentType": "text/plain"}}])
}
