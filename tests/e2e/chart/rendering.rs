use std::collections::BTreeSet;

use super::*;

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
}

fn with_every_object() -> Value {
    json!({
        "enableCertManager": true,
        "enableAutoModeAPI": true,
        "controllerConfig": {"featureGates": {"ALBTargetControlAgent": true, "GlobalAcceleratorController": "true"}},
        "clusterSecretsPermissions": {"namespaces": ["shop"]},
        "podDisruptionBudget": {"minAvailable": "50%"},
        "autoscaling": {"enabled": true},
        "serviceMonitor": {"enabled": true},
        "prometheusRule": {"enabled": true},
        "grafanaDashboard": {"enabled": true},
    })
}

#[test]
fn it_lints_and_renders_the_same_twice() {
    for values in [json!({}), with_every_object()] {
        must(helm(&["lint", "--strict"], &values).success());
        let [first, second] = [(); 2].map(|()| must(helm(&["template", NAME], &values).success()));
        assert_eq!(first, second);
    }
}

#[test]
fn names_and_selectors_are_those_of_an_existing_release() {
    let objects = render(&json!({}));
    let name = |object: &Value| format!("{} {}", object["kind"], object["metadata"]["name"]).replace('"', "");
    let mut names: Vec<_> = objects.iter().map(name).collect();
    names.sort();
    let expected = [
        "ClusterRole aws-load-balancer-controller-role",
        "ClusterRoleBinding aws-load-balancer-controller-rolebinding",
        "Deployment aws-load-balancer-controller",
        "IngressClass alb",
        "IngressClassParams alb",
        "MutatingWebhookConfiguration aws-load-balancer-webhook",
        "Role aws-load-balancer-controller-leader-election-role",
        "RoleBinding aws-load-balancer-controller-leader-election-rolebinding",
        "Service aws-load-balancer-webhook-service",
        "ServiceAccount aws-load-balancer-controller",
        "ValidatingAdmissionPolicy aws-load-balancer-controller-confinement",
        "ValidatingAdmissionPolicyBinding aws-load-balancer-controller-confinement",
        "ValidatingWebhookConfiguration aws-load-balancer-webhook",
    ];
    assert_eq!(names, expected);
    let selector = &of_kind(&objects, "Deployment")[0]["spec"]["selector"]["matchLabels"];
    assert_eq!(selector, &json!({"app.kubernetes.io/name": NAME, "app.kubernetes.io/instance": NAME}));
}

#[test]
fn values_of_each_shape_become_flags() {
    let objects = render(&json!({
        "region": "{{ .Values.global.region }}",
        "global": {"region": "eu-west-1"},
        "enableShield": false,
        "awsMaxRetries": 3,
        "dnsDelay": "0s",
        "defaultTags": {"team": "a: b", "cost": 7},
        "externalManagedTags": ["x", "y"],
        "enableAutoModeAPI": true,
        "controllerConfig": {"featureGates": {"NLBSecurityGroup": "false"}},
        "extraArgs": ["--required-secrets-label=oidc=true"],
    }));
    let arguments = arguments(of_kind(&objects, "Deployment")[0]);
    for flag in [
        "--aws-region=eu-west-1",
        "--enable-shield=false",
        "--aws-max-retries=3",
        "--dns-delay=0s",
        "--default-tags=cost=7,team=a: b",
        "--external-managed-tags=x,y",
        "--feature-gates=AutoModeAPI=true,NLBSecurityGroup=false",
        "--required-secrets-label=oidc=true",
    ] {
        assert!(arguments.iter().any(|argument| argument == flag), "{flag} is not in {arguments:?}");
    }
    for unset in ["--enable-waf", "--handover-timeout"] {
        assert!(!arguments.iter().any(|argument| argument.starts_with(unset)), "{unset} is in {arguments:?}");
    }
}

#[test]
fn the_chart_sets_only_flags_that_exist() {
    let help = must(Output::of(Command::new(BINARY).arg("--help"))).stdout;
    let template = fs::read_to_string(project_file(CHART).join("templates/_flags.tpl")).unwrap();
    let flags: Vec<_> = template.lines().filter_map(|line| line.strip_prefix("  \"")?.split('"').next()).collect();
    assert!(flags.len() > 40);
    for flag in flags {
        assert!([' ', '\n'].iter().any(|end| help.contains(&format!("--{flag}{end}"))), "there is no flag --{flag}");
    }
}

#[test]
fn wrong_types_misspelt_values_and_a_missing_or_upstreams_image_are_refused() {
    for (values, expected) in [
        (json!({"enableShield": "no"}), "enableShield"),
        (json!({"replicaCount": "two"}), "replicaCount"),
        (json!({"defaultTargetTyp": "ip"}), "no value defaultTargetTyp. Write defaultTargetType"),
        (json!({"vpcID": "vpc-1"}), "Write vpcId"),
        (json!({"regoin": "eu-west-1"}), "Write region"),
        (json!({"enableWAFv2": false}), "Write enableWafv2"),
        (json!({"watchNamepsace": "shop"}), "Write watchNamespace"),
        (json!({"image": {}}), "set image.repository"),
        (json!({"syncPeriod": "10"}), "syncPeriod"),
        (json!({"defaultTargetType": "pod"}), "defaultTargetType"),
        (json!({"env": [{"name": "A", "value": "b"}]}), "env"),
        (json!({"podDisruptionBudget": {"maxUnavailable": "half"}}), "maxUnavailable"),
        (json!({"image": {"repository": "public.ecr.aws/eks/aws-load-balancer-controller"}}), "upstream's image"),
        (
            json!({"image": {"repository": "1.dkr.ecr.x.amazonaws.com/amazon/aws-load-balancer-controller"}}),
            "upstream's",
        ),
        (json!({"image": {"repository": "example.com/mine", "tag": "v2.13.4"}}), "a version of upstream's"),
    ] {
        let output = helm(&["template", NAME], &values);
        assert!(output.stdout.is_empty() && output.stderr.contains(expected), "{values}: {}", output.stderr);
    }
}

#[test]
fn the_spelling_check_knows_every_value_and_passes_those_of_others() {
    let read = |file: &str| fs::read_to_string(project_file(CHART).join(file)).unwrap();
    let values = must(parse_manifests(&read("values.yaml"))).remove(0);
    let template = read("templates/_spelling.tpl");
    let listed = template.split_once("-}}").unwrap().1.split_once("{{").unwrap().0.split_whitespace();
    assert_eq!(BTreeSet::from_iter(listed), values.as_object().unwrap().keys().map(String::as_str).collect());
    let others = json!({"global": {"a": 1}, "enabled": true, "webhookNamespaceSelector": {}, "x-anchors": {}});
    assert_eq!(render(&others), render(&json!({})));
}

#[test]
fn endpoints_stay_readable_for_upstreams_pods_unless_they_use_slices() {
    for (slices, readable) in [(json!(null), true), (json!(false), true), (json!(true), false)] {
        let objects = render(&json!({"enableEndpointSlices": slices}));
        assert_eq!(of_kind(&objects, "ClusterRole")[0].to_string().contains(r#""endpoints""#), readable);
    }
}

#[test]
fn a_disruption_budget_needs_a_second_replica() {
    for (replicas, budget, count) in [(1, json!(1), 0), (2, json!(1), 1), (3, json!("34%"), 1)] {
        let objects = render(&json!({"replicaCount": replicas, "podDisruptionBudget": {"maxUnavailable": budget}}));
        let budgets: Vec<_> =
            of_kind(&objects, "PodDisruptionBudget").iter().map(|b| &b["spec"]["maxUnavailable"]).collect();
        assert_eq!(budgets, vec![&budget; count]);
    }
}

#[test]
fn the_default_requests_are_not_merged_into_the_users_resources() {
    let own = json!({"limits": {"memory": "50Mi"}});
    for (resources, expected) in
        [(json!({}), json!({"requests": {"cpu": "50m", "memory": "96Mi"}})), (own.clone(), own)]
    {
        let objects = render(&json!({"resources": resources}));
        assert_eq!(
            of_kind(&objects, "Deployment")[0]["spec"]["template"]["spec"]["containers"][0]["resources"],
            expected
        );
    }
}

#[test]
fn a_certificate_from_elsewhere_is_mounted_and_needs_no_rights() {
    let own = json!({"webhookTLS": {"caCert": "ca", "cert": "cert", "key": "key"}});
    for (values, secrets, certificates) in [(own, 1, 0), (json!({"enableCertManager": true}), 0, 2)] {
        let objects = render(&values);
        assert_eq!(
            (of_kind(&objects, "Secret").len(), of_kind(&objects, "Certificate").len()),
            (secrets, certificates)
        );
        let deployment = of_kind(&objects, "Deployment")[0];
        let secret = &deployment["spec"]["template"]["spec"]["volumes"][0]["secret"];
        assert_eq!(secret, &json!({"secretName": "aws-load-balancer-tls", "optional": true}));
        assert!(arguments(deployment).concat().contains("--webhook-cert-dir"));
        assert!(!arguments(deployment).concat().contains("--webhook-cert-secret"));
        let roles = json!([of_kind(&objects, "Role"), of_kind(&objects, "ClusterRole")]).to_string();
        assert!(!roles.contains("secrets") && !roles.contains("webhookconfigurations"));
    }
}

#[test]
fn cert_manager_gets_the_kind_of_key_and_the_roots_name() {
    let specs = |options: Value| {
        let objects = render(&json!({"enableCertManager": true, "certManager": options}));
        let mut specs: Vec<Value> = of_kind(&objects, "Certificate").iter().map(|one| one["spec"].clone()).collect();
        specs.sort_by_key(|spec| spec["isCA"] != true);
        specs
    };
    let usual = specs(json!({}));
    assert_eq!(usual[0]["commonName"], "ca.webhook.aws-load-balancer-controller");
    assert!(usual.iter().all(|spec| spec["privateKey"].is_null() && spec["uris"].is_null()));

    let key = json!({"algorithm": "ECDSA", "size": 256});
    let tuned = specs(json!({"privateKey": key, "rootCert": {"commonName": ""}}));
    assert_eq!([&tuned[0]["privateKey"], &tuned[1]["privateKey"]], [&key, &key]);
    assert_eq!(tuned[0]["commonName"], Value::Null);
    assert_eq!(tuned[0]["uris"], json!(["urn:aws-load-balancer-controller:webhook-ca"]));
}

#[test]
fn roles_of_the_users_own_need_a_certificate_source() {
    let refused = helm(&["template", NAME], &json!({"rbac": {"create": false}}));
    assert!(refused.stdout.is_empty() && refused.stderr.contains("Set enableCertManager=true"), "{}", refused.stderr);
    for (values, flag) in [
        (json!({"rbac": {"create": false}, "enableCertManager": true}), "--webhook-cert-dir"),
        (json!({"rbac": {"create": false, "coversCertificate": true}}), "--webhook-cert-secret"),
    ] {
        let objects = render(&values);
        assert!(arguments(of_kind(&objects, "Deployment")[0]).concat().contains(flag));
        assert!(
            of_kind(&objects, "ClusterRole").is_empty() && of_kind(&objects, "ValidatingAdmissionPolicy").is_empty()
        );
    }
}

#[test]
fn every_webhook_keeps_to_the_watched_namespace_and_to_the_users_selectors() {
    let own = json!({"key": "team", "operator": "Exists"});
    let mut values = with_every_object();
    values["watchNamespace"] = "shop".into();
    values["webhookNamespaceSelectors"] = json!([own]);
    let objects = render(&values);
    let watched = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["shop"]});
    let webhooks: Vec<_> = objects.iter().filter_map(|object| object["webhooks"].as_array()).flatten().collect();
    assert_eq!(webhooks.len(), 11);
    for webhook in &webhooks {
        assert_eq!(webhook["namespaceSelector"]["matchExpressions"][0], watched, "{}", webhook["name"]);
    }
    assert_eq!(webhooks[0]["namespaceSelector"]["matchExpressions"], json!([watched, own]));
}

#[test]
fn the_auto_mode_crds_outlive_the_release() {
    let objects = render(&with_every_object());
    let crds = of_kind(&objects, "CustomResourceDefinition");
    assert_eq!(
        crds.iter().map(|crd| &crd["metadata"]["annotations"]["helm.sh/resource-policy"]).collect::<Vec<_>>(),
        ["keep"; 2]
    );
}
