//! What AWS refuses, the sandbox refuses with the same code.

use super::*;

#[test]
fn load_balancers() {
    let shop = Shop::open();
    let valid = json!({"Name": "other", "Subnets": PUBLIC_SUBNETS});
    for (change, code) in [
        (json!({"Name": "internal-x"}), "ValidationError"),
        (json!({"Name": "x".repeat(33)}), "ValidationError"),
        (json!({"Name": "shop", "Scheme": "internal"}), "DuplicateLoadBalancerName"),
        (json!({"Subnets": [PUBLIC_SUBNETS[0]]}), "ValidationError"),
        (json!({"Subnets": [PUBLIC_SUBNETS[0], PRIVATE_SUBNETS[0]]}), "InvalidConfigurationRequest"),
        (json!({"Subnets": ["subnet-1", "subnet-2"]}), "SubnetNotFound"),
        (json!({"SecurityGroups": ["sg-1"]}), "InvalidSecurityGroup"),
        (json!({"Tags": []}), "ValidationError"),
        (json!({"Tags": [{"Key": "hosts", "Value": "a,b"}]}), "ValidationError"),
    ] {
        assert_eq!(shop.refusal("elbv2", "CreateLoadBalancer", with(valid.clone(), change.clone())), code, "{change}");
    }
    let repeated = shop.elb("CreateLoadBalancer", with(valid, json!({"Name": "shop"})));
    assert_eq!(repeated["LoadBalancers"][0]["LoadBalancerArn"], shop.balancer);

    let arn = json!({"LoadBalancerArn": shop.balancer});
    let set = |key, value| with(arn.clone(), json!({"Attributes": [{"Key": key, "Value": value}]}));
    for bad in
        [set("idle_timeout.timeout_seconds", "4001"), set("no.such.key", "1"), set("access_logs.s3.enabled", "true")]
    {
        assert_eq!(shop.refusal("elbv2", "ModifyLoadBalancerAttributes", bad), "ValidationError");
    }
    shop.elb("ModifyLoadBalancerAttributes", set("deletion_protection.enabled", "true"));
    assert_eq!(shop.refusal("elbv2", "DeleteLoadBalancer", arn), "OperationNotPermitted");
}

#[test]
fn rules() {
    let shop = Shop::open();
    let first = shop.rule(1, "/a", fixed(200));
    let condition = |condition: Value| json!({"Conditions": [condition]});
    let redirect = json!([{"Type": "redirect", "RedirectConfig": {"StatusCode": "HTTP_301", "Port": "80"}}]);
    for (change, code) in [
        (json!({"Priority": 1}), "PriorityInUse"),
        (json!({"Priority": 50_001}), "ValidationError"),
        (json!({"Conditions": []}), "ValidationError"),
        (condition(json!({"Field": "host-header", "Values": ["localhost"]})), "ValidationError"),
        (
            condition(json!({"Field": "path-pattern", "Values": ["/1", "/2", "/3", "/4", "/5", "/6"]})),
            "ValidationError",
        ),
        (
            condition(json!({"Field": "path-pattern", "Values": ["/"], "PathPatternConfig": {"Values": ["/"]}})),
            "ValidationError",
        ),
        (condition(json!({"Field": "path-pattern", "RegexValues": ["^/(?!a)"]})), "ValidationError"),
        (json!({"Actions": redirect}), "InvalidLoadBalancerAction"),
        (json!({"Actions": fixed(302)}), "ValidationError"),
        (json!({"Actions": forward(&shop.group("tcp", "TCP", "ip"))}), "IncompatibleProtocols"),
    ] {
        let params = with(shop.rule_params(2, "/b", fixed(200)), change.clone());
        assert_eq!(shop.refusal("elbv2", "CreateRule", params), code, "{change}");
    }

    let second = shop.rule(2, "/*", fixed(202));
    let (up, down) = (json!({"RuleArn": second, "Priority": 1}), json!({"RuleArn": first, "Priority": 2}));
    assert_eq!(shop.refusal("elbv2", "SetRulePriorities", json!({"RulePriorities": [up]})), "PriorityInUse");
    shop.elb("SetRulePriorities", json!({"RulePriorities": [up, down]}));
    assert_eq!(shop.get("/a").status(), Some(202));

    let default = &shop.elb("DescribeRules", json!({"ListenerArn": shop.listener}))["Rules"][2];
    assert_eq!(shop.refusal("elbv2", "DeleteRule", json!({"RuleArn": default["RuleArn"]})), "OperationNotPermitted");
    shop.cloud.configure(|conditions| conditions.quotas.rules = 2);
    assert_eq!(shop.refusal("elbv2", "CreateRule", shop.rule_params(3, "/c", fixed(200))), "TooManyRules");
}

#[test]
fn a_target_group_serves_one_load_balancer_and_outlives_it() {
    let shop = Shop::open();
    let (group, _) = shop.backend("web");
    shop.rule(1, "/*", forward(&group));
    let other =
        &shop.elb("CreateLoadBalancer", json!({"Name": "other", "Subnets": PUBLIC_SUBNETS}))["LoadBalancers"][0];
    let listener = json!({"LoadBalancerArn": other["LoadBalancerArn"], "Port": 80, "Protocol": "HTTP", "DefaultActions": forward(&group)});
    assert_eq!(shop.refusal("elbv2", "CreateListener", listener.clone()), "TargetGroupAssociationLimit");
    assert_eq!(shop.refusal("elbv2", "DeleteTargetGroup", json!({"TargetGroupArn": group})), "ResourceInUse");

    shop.elb("DeleteLoadBalancer", json!({"LoadBalancerArn": shop.balancer}));
    shop.elb("CreateListener", listener);
    assert_eq!(shop.refusal("elbv2", "DescribeTags", json!({"ResourceArns": [shop.listener]})), "ListenerNotFound");
}

#[test]
fn a_tcp_listener_takes_no_tls_target_group() {
    let shop = Shop::open();
    let nlb = shop.elb("CreateLoadBalancer", json!({"Name": "db", "Type": "network", "Subnets": PUBLIC_SUBNETS}));
    let listener = |protocol| {
        let actions = forward(&shop.group(protocol, protocol, "ip"));
        let balancer = &nlb["LoadBalancers"][0]["LoadBalancerArn"];
        json!({"LoadBalancerArn": balancer, "Port": 443, "Protocol": "TCP", "DefaultActions": actions})
    };
    assert_eq!(shop.refusal("elbv2", "CreateListener", listener("TLS")), "IncompatibleProtocols");
    shop.elb("CreateListener", listener("TCP"));
}

#[test]
fn the_interfaces_of_managed_instances_are_hidden_from_filters() {
    let shop = Shop::open();
    shop.cloud.configure(|conditions| conditions.managed_instances = true);
    let filters = json!([{"Name": "attachment.instance-id", "Values": [shop.node.id]}]);
    let count = |params| shop.ok("ec2", "DescribeNetworkInterfaces", params).list("NetworkInterfaces").len();
    assert_eq!(count(json!({"Filters": filters})), 0);
    assert_eq!(count(json!({"Filters": filters, "IncludeManagedResources": true})), 1);
}

#[test]
fn targets_and_health_checks() {
    let shop = Shop::open();
    let (pods, nodes) = (shop.group("pods", "HTTP", "ip"), shop.group("nodes", "TCP", "instance"));
    let stopped = shop.cloud.add_instance(1);
    shop.cloud.stop_instance(&stopped.id);
    for (operation, group, params, code) in [
        ("RegisterTargets", &nodes, json!({"Targets": [{"Id": shop.node.id}, {"Id": stopped.id}]}), "InvalidTarget"),
        ("RegisterTargets", &pods, json!({"Targets": [{"Id": "192.168.0.1"}]}), "ValidationError"),
        (
            "RegisterTargets",
            &pods,
            json!({"Targets": [{"Id": "10.0.64.9", "AvailabilityZone": "all"}]}),
            "ValidationError",
        ),
        (
            "RegisterTargets",
            &pods,
            json!({"Targets": [{"Id": "203.0.113.1", "AvailabilityZone": "all"}]}),
            "ValidationError",
        ),
        ("ModifyTargetGroup", &pods, json!({"HealthCheckIntervalSeconds": 5}), "ValidationError"),
        ("ModifyTargetGroup", &pods, json!({"Matcher": {"HttpCode": "200-599"}}), "ValidationError"),
        ("ModifyTargetGroup", &nodes, json!({"Matcher": {"HttpCode": "200"}}), "InvalidConfigurationRequest"),
    ] {
        assert_eq!(
            shop.refusal("elbv2", operation, with(params.clone(), json!({"TargetGroupArn": group}))),
            code,
            "{params}"
        );
    }
}

#[test]
fn security_groups() {
    let shop = Shop::open();
    let id = &shop.security_group;
    shop.ok("ec2", "AuthorizeSecurityGroupIngress", from_range(id, "100.68.0.18/18"));
    assert_eq!(
        shop.refusal("ec2", "AuthorizeSecurityGroupIngress", from_range(id, "100.68.0.0/18")),
        "InvalidPermission.Duplicate"
    );
    assert_eq!(
        shop.refusal("ec2", "RevokeSecurityGroupIngress", from_range(id, "10.0.0.0/8")),
        "InvalidPermission.NotFound"
    );
    shop.cloud.configure(|conditions| conditions.quotas.security_group_rules = 2);
    assert_eq!(
        shop.refusal("ec2", "AuthorizeSecurityGroupIngress", from_range(id, "10.0.0.0/8")),
        "RulesPerSecurityGroupLimitExceeded"
    );

    shop.elb("DeleteLoadBalancer", json!({"LoadBalancerArn": shop.balancer}));
    assert_eq!(shop.refusal("ec2", "DeleteSecurityGroup", json!({"GroupId": id})), "DependencyViolation");
    shop.ok("ec2", "RevokeSecurityGroupIngress", shop.node_rule());
    assert_eq!(shop.cloud.leftovers(), ["security group front"]);
    shop.ok("ec2", "DeleteSecurityGroup", json!({"GroupId": id}));
    assert_eq!(shop.cloud.leftovers(), [""; 0]);
}

#[test]
fn ec2_ids_fail_where_filters_find_nothing() {
    let shop = Shop::open();
    let filter = |name: &str, values: Value| json!({"Filters": [{"Name": name, "Values": values}]});
    assert_eq!(
        shop.refusal("ec2", "DescribeInstances", json!({"InstanceIds": [shop.node.id, "i-1"]})),
        "InvalidInstanceID.NotFound"
    );
    assert_eq!(shop.ok("ec2", "DescribeInstances", filter("instance-id", json!(["i-1"])))["Reservations"], json!([]));
    assert_eq!(
        shop.refusal("ec2", "DescribeSubnets", filter("subnet-id", json!(vec!["x"; 201]))),
        "FilterLimitExceeded"
    );
    assert_eq!(
        shop.ok("ec2", "DescribeSubnets", filter("tag:Name", json!(["public-*"]))).each("Subnets", "SubnetId"),
        PUBLIC_SUBNETS
    );

    // An address within a delegated prefix is not among the interface's addresses.
    let in_prefix =
        shop.cloud.assign_address(Placement::Prefix { instance: shop.node.id.clone() }, Family::V4).unwrap();
    for (address, interfaces) in [(shop.pod("web"), 1), (in_prefix, 0)] {
        let found =
            shop.ok("ec2", "DescribeNetworkInterfaces", filter("addresses.private-ip-address", json!([address])));
        assert_eq!(found.list("NetworkInterfaces").len(), interfaces);
    }
}

#[test]
fn an_accelerator_is_emptied_and_disabled_before_it_is_deleted() {
    const GA: &str = "globalaccelerator";
    let shop = Shop::open();
    let create = json!({"Name": "edge", "IdempotencyToken": "once"});
    let created = shop.ok(GA, "CreateAccelerator", create.clone());
    assert_eq!(shop.ok(GA, "CreateAccelerator", create), created);
    let accelerator = json!({"AcceleratorArn": created["Accelerator"]["AcceleratorArn"]});
    let ports = with(accelerator.clone(), json!({"Protocol": "TCP", "PortRanges": [{"FromPort": 80, "ToPort": 90}]}));
    let listener = json!({"ListenerArn": shop.ok(GA, "CreateListener", ports.clone())["Listener"]["ListenerArn"]});
    assert_eq!(shop.refusal(GA, "CreateListener", ports), "InvalidPortRangeException");

    let group = with(
        listener.clone(),
        json!({"EndpointGroupRegion": REGION, "EndpointConfigurations": [{"EndpointId": shop.balancer}]}),
    );
    let onto_listener = json!({"PortOverrides": [{"ListenerPort": 80, "EndpointPort": 85}]});
    assert_eq!(shop.refusal(GA, "CreateEndpointGroup", with(group.clone(), onto_listener)), "InvalidArgumentException");
    let created = shop.ok(GA, "CreateEndpointGroup", group.clone());
    assert_eq!(shop.refusal(GA, "CreateEndpointGroup", group), "EndpointGroupAlreadyExistsException");

    assert_eq!(shop.refusal(GA, "DeleteAccelerator", accelerator.clone()), "AcceleratorNotDisabledException");
    shop.ok(GA, "UpdateAccelerator", with(accelerator.clone(), json!({"Enabled": false})));
    assert_eq!(shop.refusal(GA, "DeleteAccelerator", accelerator.clone()), "AssociatedListenerFoundException");
    assert_eq!(shop.refusal(GA, "DeleteListener", listener.clone()), "AssociatedEndpointGroupFoundException");
    shop.ok(GA, "DeleteEndpointGroup", json!({"EndpointGroupArn": created["EndpointGroup"]["EndpointGroupArn"]}));
    shop.ok(GA, "DeleteListener", listener);
    shop.ok(GA, "DeleteAccelerator", accelerator);
}
