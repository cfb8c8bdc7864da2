//! `doctor` and `explain` name the causes of the usual troubles, with credentials that can only read.

use crate::support::*;

const NO_FALLBACK: &str = "--feature-gates=SubnetDiscoveryByReachability=false";
const READER: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: ServiceAccount, name: reader, namespace: default}]
";

/// Runs a command as a user who may only read. The controller's flags come from its Deployment.
fn run(env: &Env, arguments: &[&str]) -> Output {
    let kubeconfig = must(env.service_account_kubeconfig("default", "reader"));
    env.cli(&[arguments, &["--kubeconfig", kubeconfig.to_str().unwrap()]].concat())
}

#[track_caller]
pub fn assert_says(output: &Output, code: i32, words: &[&str]) {
    let missing: Vec<_> = words.iter().filter(|word| !output.stdout.contains(**word)).collect();
    let Output { stdout, stderr, .. } = output;
    assert!(output.code == Some(code) && missing.is_empty(), "{:?}, lacks {missing:?}:\n{stdout}{stderr}", output.code);
}

#[test]
fn doctor_and_explain_name_each_cause() {
    let env = Env::start_with(Launch::default().flag(NO_FALLBACK));
    let mut installed = deployment("aws-load-balancer-controller", 1);
    let flags = json!([format!("--cluster-name={}", cloud::CLUSTER), NO_FALLBACK]);
    installed["spec"]["template"]["spec"]["containers"][0]["args"] = flags;
    env.apply(&installed);
    env.apply(READER);
    let pods = env.app("web", 1);
    env.apply(&ingress("web", "/cart", "web", &[]));
    env.wait_served(&format!("http://{}/cart", env.address("ingress/web")), "web");
    env.wait("a clean bill of health", || run(&env, &["doctor"]).success());
    let pod = format!("pod {} ({}:8080) healthy", pods[0].name, pods[0].ip);
    assert_says(&run(&env, &["explain", "ingress/web"]), 0, &["listener HTTP:80", &pod, "nothing is wrong"]);
    let follow = |url| run(&env, &["explain", "ing", "web", "--url", url]);
    assert_says(&follow("http://shop.example.com/cart/1"), 0, &["of Ingress default/web, takes this request", &pod]);
    assert_says(&follow("http://shop.example.com/other"), 0, &["the default takes it", "answer 404"]);
    assert_says(&run(&env, &["plan"]), 0, &["Deployment default/aws-load-balancer-controller", "No changes."]);
    let examples = project_file("examples/ingress.yaml");
    assert_says(&run(&env, &["lint", examples.to_str().unwrap()]), 0, &["0 errors"]);

    let ec2 = |operation, params| env.cloud.call("ec2", operation, params).unwrap();
    ec2("DeleteTags", json!({"Resources": cloud::PUBLIC_SUBNETS, "Tags": [{"Key": "kubernetes.io/role/elb"}]}));
    env.apply(&ingress("untagged", "/", "web", &[("scheme", "internet-facing")]));
    let mut classless = ingress("classless", "/", "web", &[]);
    classless["spec"]["ingressClassName"] = json!("albb");
    env.apply(&classless);
    let mut portless = ingress("portless", "/", "web", &[]);
    portless["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"]["number"] = json!(8443);
    env.apply(&portless);
    let group = |name: &str, tags: Value| {
        let id =
            ec2("CreateSecurityGroup", json!({"GroupName": name, "Description": name, "VpcId": cloud::VPC}))["GroupId"]
                .clone();
        ec2("CreateTags", json!({"Resources": [id], "Tags": tags}));
        id.as_str().unwrap().to_owned()
    };
    // With a security group of the user's own, nobody opens the nodes to the load balancer.
    let own = group("own", json!([{"Key": "Name", "Value": "own"}]));
    env.apply(&ingress("blocked", "/", "web", &[("security-groups", &own), ("healthcheck-port", "9090")]));
    env.address("ingress/blocked");
    env.deny("elasticloadbalancing:CreateListener");
    env.apply(&nlb("denied", "web", &[]));
    env.wait_event("service/denied", "FailedDeployModel", "CreateListener");
    let rival = group("rival", json!([{"Key": format!("kubernetes.io/cluster/{}", cloud::CLUSTER), "Value": "owned"}]));
    for interface in ec2("DescribeNetworkInterfaces", json!({}))["NetworkInterfaces"].as_array().unwrap() {
        if interface["Groups"][0]["GroupId"] == cloud::NODE_SECURITY_GROUP {
            let (id, groups) = (&interface["NetworkInterfaceId"], [cloud::NODE_SECURITY_GROUP, &rival]);
            ec2("ModifyNetworkInterfaceAttribute", json!({"NetworkInterfaceId": id, "Groups": groups}));
        }
    }

    let doctor = run(&env, &["doctor"]);
    for (object, code, cause) in [
        ("ingress/untagged", 1, "kubernetes.io/role/elb"),
        ("service/denied", 1, "elasticloadbalancing:CreateListener"),
        ("ingress/classless", 1, r#"there is no IngressClass "albb""#),
        ("ingress/portless", 1, "8443"),
        ("ingress/web", 0, &format!("{rival} of ")),
        ("ingress/blocked", 1, "health checks on tcp 9090 from"),
    ] {
        assert_says(&doctor, 1, &[cause]);
        assert_says(&run(&env, &["explain", object]), code, &[cause]);
    }
    assert_says(
        &doctor,
        1,
        &["$ aws ec2 create-tags", "$ aws ec2 delete-tags", "$ aws ec2 authorize-security-group-ingress"],
    );

    env.apply(&ingress("kept", "/", "web", &[("aws-lbc/retain", "true")]));
    env.wait_event("ingress/kept", "FailedDeployModel", "CreateListener");
    env.delete("ingress/kept");
    env.wait_gone("ingress/kept");
    env.deny("elasticloadbalancing:DeleteLoadBalancer");
    env.delete("ingress/blocked");
    env.wait_event("ingress/blocked", "FailedDeployModel", "DeleteLoadBalancer");
    env.apply(&ingress("web", "/cart", "web", &[("aws-lbc/paused", "true")]));
    installed["metadata"]["name"] = json!("second-aws-load-balancer-controller");
    env.apply(&installed);
    let troubles = [
        "is a second controller",
        "Deletions\n  broken  Ingress default/blocked",
        "Ingress default/web: it is held",
        "Ingress default/kept is gone",
    ];
    assert_says(&run(&env, &["doctor"]), 1, &troubles);
}
