//! A binding touches no target group, security group or rule that is somebody else's.

use crate::bindings::{admitting, as_targets, rules, wait_for_sweeps};
use crate::gateways::install_gateway_api;
use crate::support::*;

fn namespace(env: &Env, name: &str) {
    env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
}

fn in_namespace(namespace: &str, mut manifest: Value) -> Value {
    manifest["metadata"]["namespace"] = json!(namespace);
    manifest
}

#[test]
fn the_older_of_two_bindings_acts_and_the_deletion_of_either_leaves_the_group_filled() {
    let env = Env::start_with(Launch::default().flag("--feature-gates=AutoModeAPI=true"));
    let (first, second) = (env.app("first", 1), env.app("second", 1));
    let spec = json!({"targetGroupARN": env.target_group("own", "ip")});
    env.apply(&binding("first", spec.clone()));
    env.wait_eq("the targets", as_targets(&first, &[]), || env.targets("own"));
    env.settle();

    let mut younger = binding("second", spec);
    younger["apiVersion"] = json!("eks.amazonaws.com/v1");
    let path = "/apis/eks.amazonaws.com/v1/namespaces/default/targetgroupbindings/second";
    let add_younger = || {
        env.apply(&younger);
        env.wait("its finalizer", || must(env.kube.send("GET", path, None))["metadata"]["finalizers"].is_array());
    };
    add_younger();
    env.wait("the warning", || {
        env.list("event").iter().any(|event| event.to_string().contains("default/first, which is older"))
    });
    must(env.kube.send("DELETE", path, None));
    env.wait("the younger to go", || env.kube.send("GET", path, None).is_err());
    assert_eq!(writes(&env.settle()), [""; 0]);

    add_younger();
    env.delete("targetgroupbinding/first");
    env.wait_eq("the targets of the younger", as_targets(&second, &[]), || env.targets("own"));
}

#[test]
fn a_group_generated_for_another_namespace_is_bound_only_while_a_grant_allows_it() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    let own = env.app("web", 1);
    env.apply(&ingress("shop", "/", "web", &[("multi-cluster-target-group", "true")]));
    env.address("ingress/shop");
    let group = env.names("TargetGroups").remove(0);
    env.wait_eq("the targets", as_targets(&own, &[]), || env.targets(&group));
    namespace(&env, "guest");
    let guests = env.app("guest/web", 1);
    env.settle();

    let manifest =
        in_namespace("guest", binding("web", json!({"targetGroupName": group, "multiClusterTargetGroup": true})));
    env.apply(&manifest);
    env.wait_event("targetgroupbinding/guest/web", "FailedBuildModel", "no ReferenceGrant");
    assert_eq!(writes(&env.settle()), [""; 0]);

    let from = json!([{"group": "elbv2.k8s.aws", "kind": "TargetGroupBinding", "namespace": "guest"}]);
    env.apply(&json!({
        "apiVersion": "gateway.networking.k8s.io/v1", "kind": "ReferenceGrant", "metadata": {"name": "guest"},
        "spec": {"from": from, "to": [{"group": "", "kind": "Service", "name": "web"}]},
    }));
    env.wait_eq("both", as_targets(&[own.clone(), guests].concat(), &[]), || env.targets(&group));
    env.settle();
    env.stop_controller();
    env.delete("referencegrant/guest");
    env.start_controller(Launch::default().webhooks());
    env.wait_eq("the owner's alone", as_targets(&own, &[]), || env.targets(&group));

    env.delete("targetgroupbinding/guest/web");
    env.wait_gone("targetgroupbinding/guest/web");
    let refusal = format!("{:#}", env.try_apply(&manifest).unwrap_err());
    assert!(refusal.contains("no ReferenceGrant"), "{refusal}");
}

#[test]
fn no_rule_goes_into_a_security_group_until_it_has_the_clusters_tag() {
    let env = Env::without_controller();
    let ec2 = |operation, params| env.cloud.call("ec2", operation, params).unwrap();
    let groups = ["everything", "workers"].map(|name| {
        ec2("CreateSecurityGroup", json!({"GroupName": name, "Description": name, "VpcId": cloud::VPC}))["GroupId"]
            .take()
    });
    let filter = json!({"Name": "attachment.instance-id", "Values": [must(env.add_node("node-d", 0)).id]});
    let interface = ec2("DescribeNetworkInterfaces", json!({"Filters": [filter]}))["NetworkInterfaces"][0].take();
    ec2(
        "ModifyNetworkInterfaceAttribute",
        json!({"NetworkInterfaceId": interface["NetworkInterfaceId"], "Groups": groups}),
    );
    env.start_controller(Launch::default().flag("--targetgroupbinding-requeue-duration=1s"));
    env.app("web", 1);
    env.apply(&ingress("shop", "/", "web", &[("target-type", "instance")]));
    let tag = format!("kubernetes.io/cluster/{}", cloud::CLUSTER);
    env.wait_event("ingress/shop", "AmbiguousSecurityGroup", &format!("{tag}=owned"));
    assert_eq!(env.targets(&env.names("TargetGroups")[0]).len(), 4);
    assert_eq!([rules(&env, "everything"), rules(&env, "workers")], ["[]", "[]"]);

    ec2("CreateTags", json!({"Resources": [groups[1]], "Tags": [{"Key": tag, "Value": "owned"}]}));
    env.wait("the rule", || rules(&env, "workers").contains("targetGroupBinding=shared"));
    assert_eq!(rules(&env, "everything"), "[]");
}

#[test]
fn installations_that_watch_one_namespace_each_leave_each_others_rules() {
    let env = Env::without_controller();
    let watching =
        |namespace| Launch::default().flag(format!("--watch-namespace={namespace}")).flag("--sync-period=1s");
    let common = "10.7.0.0/16";
    let install = |name: &'static str, own: &str| {
        namespace(&env, name);
        env.app(&format!("{name}/web"), 1);
        let mut networking = admitting(own, 8080);
        networking["ingress"][0]["from"].as_array_mut().unwrap().push(json!({"ipBlock": {"cidr": common}}));
        let spec = json!({"targetGroupARN": env.target_group(name, "ip"), "networking": networking});
        env.apply(&in_namespace(name, binding("web", spec)));
        env.start_controller(watching(name));
        env.wait("its rules", || rules(&env, "nodes").contains(own));
    };
    install("blue", "10.8.0.0/16");
    install("green", "10.9.0.0/16");
    wait_for_sweeps(&env);
    env.delete("targetgroupbinding/green/web");
    env.wait_gone("targetgroupbinding/green/web");
    let has_rules = || [common, "10.8.0.0/16", "10.9.0.0/16"].map(|cidr| rules(&env, "nodes").contains(cidr));
    assert_eq!(has_rules(), [true, true, false]);

    env.delete("targetgroupbinding/blue/web");
    env.start_controller(watching("blue"));
    env.wait_gone("targetgroupbinding/blue/web");
    assert_eq!(has_rules(), [false; 3]);
}

#[test]
fn a_binding_that_does_not_decode_keeps_its_rules_and_holds_up_no_other() {
    let env = Env::start();
    for (name, cidr) in [("odd", "10.8.0.0/16"), ("plain", "10.9.0.0/16")] {
        env.app(name, 1);
        env.apply(&binding(
            name,
            json!({"targetGroupARN": env.target_group(name, "ip"), "networking": admitting(cidr, 8080)}),
        ));
        env.wait("its rule", || rules(&env, "nodes").contains(cidr));
    }
    env.stop_controller();
    let crd = "customresourcedefinition/targetgroupbindings.elbv2.k8s.aws";
    let original = env.get(crd)["spec"]["versions"].take();
    let newer: Value =
        serde_json::from_str(&original.to_string().replace("\"TCP_UDP\"", "\"TCP_UDP\",\"FUTURE\"")).unwrap();
    env.patch(crd, json!({"spec": {"versions": newer}}));
    let edit = json!({"spec": {"targetGroupProtocol": "FUTURE"}});
    env.wait("the newer CRD to be in force", || env.kube.patch("targetgroupbinding/odd", &edit));
    env.start_controller(Launch::default().flag("--sync-period=1s"));
    wait_for_sweeps(&env);
    env.delete("targetgroupbinding/plain");
    env.wait_gone("targetgroupbinding/plain");
    assert_eq!(["10.8.0.0/16", "10.9.0.0/16"].map(|cidr| rules(&env, "nodes").contains(cidr)), [true, false]);
}
