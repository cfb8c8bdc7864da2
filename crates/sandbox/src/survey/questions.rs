//! What the controller and the sandbox believe of AWS without a document that says so.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fixtures::{Fixtures, forward, not_found};
use super::{Refusal, items, text};

pub struct Question {
    pub text: &'static str,
    pub in_sandbox: &'static str,
    /// The answer is a fixed word, an error code or one of AWS's constants, and so names nothing of the account.
    pub ask: fn(&Fixtures) -> Result<String>,
}

const fn question(text: &'static str, in_sandbox: &'static str, ask: fn(&Fixtures) -> Result<String>) -> Question {
    Question { text, in_sandbox, ask }
}

const ACCEPTED: &str = "accepted";
const INVALID: &str = "ValidationError";

/// Those that wait for the load balancers come last.
pub const QUESTIONS: &[Question] = &[
    question("DescribeTags for a load balancer and a target group together?", INVALID, |aws| {
        outcome(aws.elb("DescribeTags", json!({"ResourceArns": [aws.alb, aws.idle_behind_alb]})))
    }),
    question("DescribeTags for two target groups, one of them deleted?", "TargetGroupNotFound", |aws| {
        outcome(aws.elb("DescribeTags", json!({"ResourceArns": [aws.idle_behind_alb, deleted_group(aws)?]})))
    }),
    question("RemoveTags for two resources together?", INVALID, |aws| {
        let groups = [&aws.idle_behind_alb, &aws.idle_behind_nlb];
        outcome(aws.elb("RemoveTags", json!({"ResourceArns": groups, "TagKeys": ["absent"]})))
    }),
    question("`IpAddressType` on a target group of type `alb`?", INVALID, |aws| {
        outcome(aws.elb("CreateTargetGroup", with(aws.group_params("TCP", "alb"), "IpAddressType", json!("ipv4"))))
    }),
    question("Does a repeated CreateTargetGroup apply its tags?", "no", |aws| {
        let params = aws.group_params("HTTP", "ip");
        let group = aws.group_from(params.clone())?;
        aws.elb("CreateTargetGroup", with(params, "Tags", json!([{"Key": "second", "Value": "call"}])))?;
        let tags = aws.elb("DescribeTags", json!({"ResourceArns": [group]}))?;
        yes_if(!items(&tags["TagDescriptions"][0]["Tags"]).is_empty())
    }),
    question("DeleteTargetGroup for one that is gone?", ACCEPTED, |aws| {
        outcome(aws.elb("DeleteTargetGroup", json!({"TargetGroupArn": deleted_group(aws)?})))
    }),
    question("ModifyTargetGroup with only a timeout, which is over the stored interval?", INVALID, |aws| {
        let params = json!({"TargetGroupArn": aws.group("HTTP")?, "HealthCheckTimeoutSeconds": 60});
        outcome(aws.elb("ModifyTargetGroup", params))
    }),
    question("Is a good attribute applied beside a refused one?", "no", |aws| {
        let group = aws.group("HTTP")?;
        let key = "deregistration_delay.timeout_seconds";
        let attributes = json!([{"Key": key, "Value": "7"}, {"Key": "unknown", "Value": "7"}]);
        outcome(aws.elb("ModifyTargetGroupAttributes", json!({"TargetGroupArn": group, "Attributes": attributes})))?;
        yes_if(attribute(aws, "TargetGroup", &group, key)? == "7")
    }),
    question("The default of an HTTP target group's `stickiness.type`?", "lb_cookie", |aws| {
        attribute(aws, "TargetGroup", &aws.idle_behind_alb, "stickiness.type")
    }),
    question("The default of an NLB's `dns_record.client_routing_policy`?", "any_availability_zone", |aws| {
        attribute(aws, "LoadBalancer", &aws.nlb, "dns_record.client_routing_policy")
    }),
    question("Is a good target registered beside a refused one?", "no", |aws| {
        let group = aws.group("HTTP")?;
        let targets = json!([{"Id": aws.survey.target}, {"Id": "203.0.113.1"}]);
        outcome(aws.elb("RegisterTargets", json!({"TargetGroupArn": group, "Targets": targets})))?;
        let health = aws.elb("DescribeTargetHealth", json!({"TargetGroupArn": group}))?;
        yes_if(!items(&health["TargetHealthDescriptions"]).is_empty())
    }),
    question("Does a host condition keep its upper-case letters?", "yes", |aws| {
        let created = aws.elb("CreateRule", aws.rule_params("host-header", &["Shop.Example.com"]))?;
        let rules = aws.elb("DescribeRules", json!({"RuleArns": [created["Rules"][0]["RuleArn"]]}))?;
        yes_if(rules["Rules"][0]["Conditions"][0]["HostHeaderConfig"]["Values"][0] == "Shop.Example.com")
    }),
    question("The same CreateRule twice?", "PriorityInUse", |aws| {
        let params = aws.rule_params("path-pattern", &["/twice"]);
        aws.elb("CreateRule", params.clone())?;
        outcome(aws.elb("CreateRule", params))
    }),
    question("Five values in one condition?", ACCEPTED, |aws| path_rule(aws, &["/1", "/2", "/3", "/4", "/5"])),
    question("Six wildcards in one rule?", ACCEPTED, |aws| path_rule(aws, &["/*/*/*/*/*/*"])),
    question("A path with `%`, `=` and `,`?", INVALID, |aws| path_rule(aws, &["/a%20b=c,d"])),
    question("ModifyRule for a listener's default rule?", "OperationNotPermitted", |aws| {
        let rules = aws.elb("DescribeRules", json!({"ListenerArn": aws.alb_listener}))?;
        let rule = items(&rules["Rules"]).iter().find(|rule| rule["IsDefault"] == true).context("no default rule")?;
        // Its own actions, so that the idle group stays even if this is accepted.
        outcome(aws.elb("ModifyRule", json!({"RuleArn": rule["RuleArn"], "Actions": rule["Actions"]})))
    }),
    question("One target group twice in an action?", INVALID, |aws| {
        let group = aws.group("HTTP")?;
        let actions = forward([(group.clone(), 1), (group, 1)]);
        outcome(aws.elb("CreateRule", with(aws.rule_params("path-pattern", &["/both"]), "Actions", actions)))
    }),
    question("Six target groups in an NLB's action?", INVALID, |aws| {
        let groups = (0..6).map(|_| Ok((aws.group("TCP")?, 1))).collect::<Result<Vec<_>>>()?;
        outcome(aws.elb("CreateListener", aws.listener_params(&aws.nlb, "TCP", forward(groups))))
    }),
    question("A TLS policy on an HTTP listener?", INVALID, |aws| {
        let params = aws.listener_params(&aws.alb, "HTTP", not_found());
        outcome(aws.elb("CreateListener", with(params, "SslPolicy", json!("ELBSecurityPolicy-2016-08"))))
    }),
    question("The same CreateSecurityGroup twice?", "InvalidGroup.Duplicate", |aws| {
        let params = aws.security_group_params();
        aws.ec2("CreateSecurityGroup", params.clone())?;
        outcome(aws.ec2("CreateSecurityGroup", params))
    }),
    question("An inbound rule again, with another description?", "InvalidPermission.Duplicate", |aws| {
        let group = aws.security_group(json!([permission("tcp", 80, "first")]))?;
        outcome(authorize(aws, &group, json!([permission("tcp", 80, "second")])))
    }),
    question("Is a new inbound rule granted beside a duplicate?", "no", |aws| {
        let group = aws.security_group(json!([permission("tcp", 80, "first")]))?;
        outcome(authorize(aws, &group, json!([permission("tcp", 81, "new"), permission("tcp", 80, "first")])))?;
        yes_if(items(&inbound(aws, &group)?).len() > 1)
    }),
    question("How does an inbound rule's protocol `6` read back?", "tcp", |aws| {
        let group = aws.security_group(json!([permission("6", 80, "first")]))?;
        Ok(text(&inbound(aws, &group)?[0]["IpProtocol"]).into())
    }),
    question("Does an ALB check the targets of a group at weight 0?", "yes", |aws| {
        is_checked(aws, &aws.alb, &aws.idle_behind_alb)
    }),
    question("Does an NLB check the targets of a group at weight 0?", "yes", |aws| {
        is_checked(aws, &aws.nlb, &aws.idle_behind_nlb)
    }),
];

/// Whether a call is accepted, or else its error code. A denial or throttling says nothing about the call.
fn outcome(reply: Result<Value>) -> Result<String> {
    let Err(error) = reply else { return Ok(ACCEPTED.into()) };
    let says_nothing =
        |code: &str| ["Denied", "Unauthorized", "Throttl", "RequestLimit"].iter().any(|word| code.contains(word));
    match error.downcast_ref() {
        Some(Refusal(code)) if !says_nothing(code) => Ok(code.clone()),
        _ => Err(error),
    }
}

fn yes_if(holds: bool) -> Result<String> {
    Ok(if holds { "yes" } else { "no" }.into())
}

fn with(mut params: Value, member: &str, value: Value) -> Value {
    params[member] = value;
    params
}

fn deleted_group(aws: &Fixtures) -> Result<Value> {
    let group = aws.group("HTTP")?;
    aws.elb("DeleteTargetGroup", json!({"TargetGroupArn": group}))?;
    Ok(group)
}

fn attribute(aws: &Fixtures, kind: &str, arn: &Value, key: &str) -> Result<String> {
    let reply = aws.elb(&format!("Describe{kind}Attributes"), json!({format!("{kind}Arn"): arn}))?;
    let found = items(&reply["Attributes"]).iter().find(|attribute| attribute["Key"] == key);
    Ok(found.map_or("absent", |attribute| text(&attribute["Value"])).into())
}

fn path_rule(aws: &Fixtures, paths: &[&str]) -> Result<String> {
    // AWS documents several values for this form only.
    let conditions = json!([{"Field": "path-pattern", "PathPatternConfig": {"Values": paths}}]);
    outcome(aws.elb("CreateRule", with(aws.rule_params("path-pattern", paths), "Conditions", conditions)))
}

fn permission(protocol: &str, port: u16, description: &str) -> Value {
    let ranges = json!([{"CidrIp": "192.0.2.0/24", "Description": description}]);
    json!({"IpProtocol": protocol, "FromPort": port, "ToPort": port, "IpRanges": ranges})
}

fn authorize(aws: &Fixtures, group: &Value, permissions: Value) -> Result<Value> {
    aws.ec2("AuthorizeSecurityGroupIngress", json!({"GroupId": group, "IpPermissions": permissions}))
}

fn inbound(aws: &Fixtures, group: &Value) -> Result<Value> {
    Ok(aws.ec2("DescribeSecurityGroups", json!({"GroupIds": [group]}))?["SecurityGroups"][0]["IpPermissions"].take())
}

/// Any verdict shows that it is, so the target need not admit the checks.
fn is_checked(aws: &Fixtures, balancer: &Value, group: &Value) -> Result<String> {
    aws.until_active(balancer)?;
    let mut state = String::new();
    aws.survey.account.wait("the first health check", &mut || {
        state = aws.target_state(group)?;
        ensure!(state != "initial", "the target is {state}");
        Ok(())
    })?;
    yes_if(state.contains("healthy"))
}
