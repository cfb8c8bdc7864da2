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
        "--default-tags=cost=7,team=a: b",
        "--external-managed-tags=x,y",
        "--feature-gates=AutoModeAPI=true,NLBSecurityGroup=false",
        "--required-secrets-label=oidc=true",
    ] {
        assert!(arguments.iter().any(|argument| argument == flag), "{flag} is not in {arguments:?}");
    }
    assert!(!arguments.iter().any(|argument| argument.starts_with("--enable-waf")));
}

#[test]
fn the_chart_sets_only_flags_that_exist() {
    let help = must(Output::of(Command::new(BINARY).arg("--help"))).stdout;
    let template = fs::read_to_string(project_file(CHART).join("templates/_flags.tpl")).unwrap();
    let flags: Vec<_> = template.lines().filter_map(|line| line.strip_prefix("  \"")?.split('"').next()).collect();
    assert!(flags.len() > 40);
    for flag in flags {
        assert!([' ', '['].iter().any(|end| help.contains(&format!("--{flag}{end}"))), "there is no flag --{flag}");
    }
}

#[test]
fn wrong_types_and_upstreams_image_are_refused() {
    for (values, expected) in [
        (json!({"enableShield": "no"}), "enableShield"),
        (json!({"replicaCount": "two"}), "replicaCount"),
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
        [(json!({}), json!({"requests": {"cpu": "50m", "memory": "64Mi"}})), (own.clone(), own)]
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
        assert_eq!(
            deployment["spec"]["template"]["spec"]["volumes"][0]["secret"]["secretName"],
            "aws-load-balancer-tls"
        );
        assert!(!arguments(deployment).concat().contains("--webhook-cert-secret"));
        let roles = json!([of_kind(&objects, "Role"), of_kind(&objects, "ClusterRole")]).to_string();
        assert!(!roles.contains("secrets") && !roles.contains("webhookconfigurations"));
    }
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
