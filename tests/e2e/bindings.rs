//! Bindings that users write for target groups of their own, and nodes that are out of the ordinary.

use std::time::Duration;

use lbc_sandbox::cloud::{ApiError, Verdict};

use crate::support::*;

pub fn as_targets(pods: &[Pod], others: &[&str]) -> Vec<String> {
    let pods = pods.iter().map(|pod| format!("{}:8080", pod.ip));
    let mut targets: Vec<_> = pods.chain(others.iter().map(|other| other.to_string())).collect();
    targets.sort();
    targets
}

pub fn register_stranger(env: &Env, group: &Value) -> &'static str {
    let params = json!({"TargetGroupArn": group, "Targets": [{"Id": "10.0.0.77", "Port": 8080}]});
    env.cloud.call("elbv2", "RegisterTargets", params).unwrap();
    "10.0.0.77:8080"
}

pub fn admitting(cidr: &str, port: impl Into<Value>) -> Value {
    json!({"ingress": [{"from": [{"ipBlock": {"cidr": cidr}}], "ports": [{"port": port.into()}]}]})
}

pub fn rules(env: &Env, group: &str) -> String {
    env.cloud.snapshot()["SecurityGroups"][group]["Ingress"].to_string()
}

/// Waits until the rules have been verified and tidied at least once.
pub fn wait_for_sweeps(env: &Env) {
    env.cloud.take_calls();
    env.wait("two sweeps", || {
        env.cloud.calls().iter().filter(|call| call.operation == "DescribeNetworkInterfaces").count() > 2
    });
}

#[test]
fn a_group_by_name_follows_the_pods_also_when_it_is_created_again() {
    let env = Env::start();
    let pods = env.app("web", 2);
    env.apply(&binding("web", json!({"targetGroupName": "own", "networking": admitting("10.9.0.0/16", "http")})));
    env.wait_event("targetgroupbinding/web", "FailedReconcile", "there is no target group \"own\"");

    let group = env.target_group("own", "ip");
    env.wait_eq("the targets", as_targets(&pods, &[]), || env.targets("own"));
    assert!(rules(&env, "nodes").contains("10.9.0.0/16"));

    let refusal = env.cloud.before_call(|_, call| match call.operation.as_str() {
        "RevokeSecurityGroupIngress" => Verdict::Refuse(ApiError::new("UnauthorizedOperation", "Not yet")),
        _ => Verdict::Proceed,
    });
    env.apply(&binding("web", json!({"targetGroupName": "own", "networking": admitting("10.8.0.0/16", "http")})));
    env.wait_event("targetgroupbinding/web", "FailedNetworkReconcile", "UnauthorizedOperation");
    env.cloud.remove_hook(refusal);
    env.wait("the old source to lose its rule", || !rules(&env, "nodes").contains("10.9.0.0/16"));

    env.cloud.call("elbv2", "DeleteTargetGroup", json!({"TargetGroupArn": group})).unwrap();
    register_stranger(&env, &env.target_group("own", "ip"));
    let pods = env.scale("web", 3);
    env.wait_eq("the targets of the second group", as_targets(&pods, &[]), || env.targets("own"));

    env.delete("targetgroupbinding/web");
    env.wait_gone("targetgroupbinding/web");
    assert_eq!((env.targets("own"), env.cloud.leftovers()), (vec![], vec!["target group own".to_owned()]));
}

#[test]
fn a_shared_group_in_another_account_keeps_the_other_clusters_targets() {
    let env = Env::without_controller();
    let role = "arn:aws:iam::210987654321:role/targets";
    let denied = json!({"Effect": "Deny", "Action": "elasticloadbalancing:*Target*", "Resource": "*"});
    env.set_policy(&[], &[denied, json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": role})]);
    env.start_controller(Launch::default());
    let (pods, group) = (env.app("web", 2), env.target_group("shared", "ip"));
    let stranger = register_stranger(&env, &group);
    let spec = json!({"targetGroupARN": group, "multiClusterTargetGroup": true, "iamRoleArnToAssume": role, "assumeRoleExternalId": "shop"});
    env.apply(&binding("web", spec));
    env.wait_eq("the targets", as_targets(&pods, &[stranger]), || env.targets("shared"));
    let assumed = env.cloud.calls().into_iter().find(|call| call.operation == "AssumeRole").unwrap().params;
    assert_eq!((&assumed["RoleArn"], &assumed["ExternalId"]), (&json!(role), &json!("shop")));

    env.stop_controller();
    let pods = env.scale("web", 1);
    env.restart_controller();
    env.wait_eq("the targets after a restart", as_targets(&pods, &[stranger]), || env.targets("shared"));

    env.delete("targetgroupbinding/web");
    env.wait_gone("targetgroupbinding/web");
    assert_eq!(env.targets("shared"), [stranger]);
    assert_eq!(env.find("configmap/aws-lbc-targets-web"), None);
}

#[test]
fn a_target_that_reads_do_not_show_yet_is_still_deregistered() {
    let env = Env::start();
    let (blue, green) = (env.app("blue", 1), env.app("green", 1));
    let group = env.target_group("own", "ip");
    env.cloud.configure(|aws| aws.read_lag = Duration::from_secs(3600));
    env.apply(&binding("blue", json!({"targetGroupARN": group})));
    env.wait_eq("the first targets", as_targets(&blue, &[]), || env.targets("own"));
    // The old pod is still ready, so the controller reads its health.
    env.apply(&service("blue", "green", "NodePort"));
    env.wait_eq("both", 2, || env.targets("own").len());
    env.scale("blue", 0);
    env.wait_eq("the second targets", as_targets(&green, &[]), || env.targets("own"));
    env.delete("targetgroupbinding/blue");
    env.wait_gone("targetgroupbinding/blue");
    assert_eq!(env.targets("own"), [""; 0]);
}

#[test]
fn a_rule_that_reads_do_not_show_yet_is_still_revoked_after_a_restart() {
    let env = Env::start();
    let pods = env.app("web", 1);
    let group = env.target_group("own", "ip");
    env.apply(&binding("web", json!({"targetGroupARN": group, "networking": admitting("10.9.0.0/16", 8080)})));
    env.wait_eq("the targets", as_targets(&pods, &[]), || env.targets("own"));
    env.stop_controller();
    env.delete("targetgroupbinding/web");

    // The earlier process's last write.
    env.cloud.configure(|aws| aws.read_lag = Duration::from_secs(3600));
    let authorized = env.cloud.calls().into_iter().find(|call| call.operation == "AuthorizeSecurityGroupIngress");
    let source = json!({"CidrIp": "10.9.0.0/16", "Description": "elbv2.k8s.aws/targetGroupBinding=shared"});
    let permission = json!({"IpProtocol": "tcp", "FromPort": 7000, "ToPort": 7000, "IpRanges": [source]});
    let rule = json!({"GroupId": authorized.unwrap().params["GroupId"], "IpPermissions": [permission]});
    env.cloud.call("ec2", "AuthorizeSecurityGroupIngress", rule).unwrap();

    env.restart_controller();
    env.wait_gone("targetgroupbinding/web");
    env.cloud.configure(|aws| aws.read_lag = Duration::ZERO);
    env.wait("the unseen rule to go", || !rules(&env, "nodes").contains("10.9.0.0/16"));
}

#[test]
fn targets_follow_while_ec2_hangs() {
    let env = Env::start();
    env.app("web", 2);
    env.apply(&binding("web", json!({"targetGroupARN": env.target_group("pods", "ip")})));
    // More than there are workers.
    let groups = ["a", "b", "c", "d"];
    for name in groups {
        let (arn, networking) = (env.target_group(name, "instance"), admitting("10.9.0.0/16", 80));
        let spec = json!({"targetGroupARN": arn, "targetType": "instance", "serviceRef": {"name": "web"}, "networking": networking});
        env.apply(&binding(name, spec));
    }
    let with_nodes = |count| groups.iter().filter(|name| env.targets(name).len() == count).count();
    env.wait("the first targets", || with_nodes(3) == 4 && env.targets("pods").len() == 2);
    env.settle();

    let hang = Verdict::Delay(Duration::from_secs(3600));
    env.cloud.before_call(move |_, call| if call.service == "ec2" { hang.clone() } else { Verdict::Proceed });
    must(env.add_node("node-d", 0));
    env.wait("all but the binding that asks EC2 to have the new node", || with_nodes(4) >= 3);
    let pods = env.scale("web", 1);
    env.wait_eq("the pods", as_targets(&pods, &[]), || env.targets("pods"));
}

#[test]
fn odd_nodes_stop_no_rotation() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&nlb("edge", "web", &[("nlb-target-type", "instance")]));
    env.address("service/edge");
    let group = env.names("TargetGroups").remove(0);
    env.wait_eq("the nodes", 3, || env.targets(&group).len());
    let before = env.targets(&group);

    env.stop_controller();
    let ec2 = |operation, params| env.cloud.call("ec2", operation, params).unwrap();
    let mut rivals = ["first", "second"].map(|name| {
        let params = json!({"GroupName": name, "Description": name, "VpcId": cloud::VPC});
        let id = ec2("CreateSecurityGroup", params)["GroupId"].as_str().unwrap().to_owned();
        let tag = json!({"Key": format!("kubernetes.io/cluster/{}", cloud::CLUSTER), "Value": "owned"});
        ec2("CreateTags", json!({"Resources": [id], "Tags": [tag]}));
        (id, name)
    });
    rivals.sort();
    let filter = json!({"Name": "attachment.instance-id", "Values": [must(env.add_node("node-d", 0)).id]});
    let interface = ec2("DescribeNetworkInterfaces", json!({"Filters": [filter]}))["NetworkInterfaces"][0].take();
    let groups = json!({"NetworkInterfaceId": interface["NetworkInterfaceId"], "Groups": [rivals[0].0, rivals[1].0]});
    ec2("ModifyNetworkInterfaceAttribute", groups);
    env.cloud.stop_instance(&must(env.add_node("stopped", 1)).id);
    env.delete("node/node-c");
    env.restart_controller();

    env.wait("one node to come and one to go", || {
        let now = env.targets(&group);
        now.len() == 3 && now.iter().filter(|target| before.contains(target)).count() == 2
    });
    env.wait_event("service/edge", "AmbiguousSecurityGroup", &format!("{}, {}", rivals[0].0, rivals[1].0));
    env.wait_event("service/edge", "TargetSkipped", "not in a running state");
    assert!(rules(&env, rivals[0].1).contains("targetGroupBinding=shared"));
    assert_eq!(rules(&env, rivals[1].1), "[]");
}

#[test]
fn nodes_that_eks_manages_get_their_rules() {
    let env = Env::without_controller();
    env.cloud.configure(|aws| aws.managed_instances = true);
    env.start_controller(Launch::default());
    env.app("web", 1);
    env.apply(&binding(
        "web",
        json!({"targetGroupARN": env.target_group("own", "ip"), "networking": admitting("10.9.0.0/16", 8080)}),
    ));
    env.wait("the rule", || rules(&env, "nodes").contains("10.9.0.0/16"));
}

#[test]
fn an_address_outside_every_subnet_is_registered_for_all_zones_or_for_its_pods() {
    let env = Env::start();
    let pod = env.app("web", 1).remove(0).name;
    let node = format!("node/{}", env.get(&format!("pod/{pod}"))["spec"]["nodeName"].as_str().unwrap());
    let pod_zone = env.get(&node)["metadata"]["labels"]["topology.kubernetes.io/zone"].take();
    for (name, address, in_pod_zone) in
        [("near", "10.0.56.7", false), ("far", "192.168.4.7", false), ("zonal", "192.168.4.8", true)]
    {
        let mut backend = service(name, "web", "ClusterIP");
        backend["spec"]["selector"].take();
        env.apply(&backend);
        env.apply(&json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice",
            "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4", "ports": [{"name": "http", "port": 8080}],
            "endpoints": [{"addresses": [address], "targetRef": {"kind": "Pod", "name": pod}}],
        }));
        let group = env.target_group(name, "ip");
        env.apply(&binding(
            name,
            json!({"targetGroupARN": group, "registerTargetsWithPodAvailabilityZone": in_pod_zone}),
        ));
        env.wait_eq("the zone", if in_pod_zone { pod_zone.clone() } else { json!("all") }, || {
            let mut health = env.cloud.call("elbv2", "DescribeTargetHealth", json!({"TargetGroupArn": group})).unwrap();
            health
                .pointer_mut("/TargetHealthDescriptions/0/Target/AvailabilityZone")
                .map(Value::take)
                .unwrap_or_default()
        });
    }
}

#[test]
fn a_route_that_serves_does_not_wait_for_bindings_that_are_being_deleted() {
    let env = Env::start();
    env.app("web", 2);
    // More than there are workers.
    let doomed = ["doomed-a", "doomed-b", "doomed-c", "doomed-d"];
    for name in doomed {
        env.apply(&binding(
            name,
            json!({"targetGroupARN": env.target_group(name, "ip"), "serviceRef": {"name": "web"}}),
        ));
        env.wait_eq("the targets", 2, || env.targets(name).len());
    }
    env.app("live", 2);
    env.apply(&binding("live", json!({"targetGroupARN": env.target_group("live", "ip")})));
    env.wait_eq("the targets", 2, || env.targets("live").len());
    env.settle();
    let hang = Verdict::Delay(Duration::from_secs(3600));
    env.cloud.before_call(
        move |_, call| if call.params.to_string().contains("doomed") { hang.clone() } else { Verdict::Proceed },
    );
    doomed.iter().for_each(|name| env.delete(&format!("targetgroupbinding/{name}")));
    env.wait_eq("the live route's targets", as_targets(&env.scale("live", 1), &[]), || env.targets("live"));
}
