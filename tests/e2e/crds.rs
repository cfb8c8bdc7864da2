//! The CRDs: their rules as a real API server applies them, and their absence.

use crate::support::*;

/// An API version and kind, then specs with whether they are accepted.
fn check(env: &Env, (api_version, kind): (&str, &str), specs: &[(Value, bool)]) {
    for (index, (spec, accepted)) in specs.iter().enumerate() {
        let metadata = json!({"name": format!("case-{index}")});
        let outcome =
            env.try_apply(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}));
        assert_eq!(outcome.is_ok(), *accepted, "{kind} {spec}: {outcome:?}");
    }
}

#[test]
fn fields_that_depend_on_each_other_are_checked() {
    let env = Env::without_controller();
    check(
        &env,
        ("elbv2.k8s.aws/v1beta1", "IngressClassParams"),
        &[
            (json!({"PrefixListsIDs": ["pl-1"]}), true),
            (json!({"PrefixListsIDs": ["pl-1"], "prefixListsIDs": ["pl-2"]}), false),
        ],
    );

    let mutual =
        |tls: Value| json!({"listenerConfigurations": [{"protocolPort": "HTTPS:443", "mutualAuthentication": tls}]});
    check(
        &env,
        ("gateway.k8s.aws/v1", "LoadBalancerConfiguration"),
        &[
            (mutual(json!({"mode": "off"})), true),
            (mutual(json!({"mode": "verify", "trustStore": "a", "advertiseTrustStoreCaNames": "on"})), true),
            (mutual(json!({"mode": "verify"})), false),
            (mutual(json!({"mode": "passthrough", "trustStore": "a"})), false),
            (mutual(json!({"mode": "off", "ignoreClientCertificateExpiry": false})), false),
        ],
    );

    let fixed = |status: i32| json!({"type": "fixed-response", "fixedResponseConfig": {"statusCode": status}});
    let jwt = json!({"type": "jwt-validation", "jwtValidationConfig": {"issuer": "a", "jwksEndpoint": "b"}});
    let actions = |actions: Value| json!({"actions": actions});
    check(
        &env,
        ("gateway.k8s.aws/v1beta1", "ListenerRuleConfiguration"),
        &[
            (actions(json!([jwt])), true),
            (actions(json!([jwt, fixed(599)])), true),
            (actions(json!([jwt, jwt])), false),
            (actions(json!([fixed(200), fixed(404)])), false),
            (actions(json!([fixed(301)])), false),
            (actions(json!([{"type": "forward"}])), false),
            (actions(json!([{"type": "forward", "forwardConfig": {}, "redirectConfig": {}}])), false),
            (json!({"conditions": [{"field": "source-ip"}]}), false),
        ],
    );

    let endpoint = |endpoint: Value| json!({"listeners": [{"endpointGroups": [{"endpoints": [endpoint]}]}]});
    check(
        &env,
        ("aga.k8s.aws/v1beta1", "GlobalAccelerator"),
        &[
            (endpoint(json!({"type": "Service", "name": "web"})), true),
            (endpoint(json!({"type": "EndpointID", "endpointID": "arn"})), true),
            (endpoint(json!({"type": "Service"})), false),
            (endpoint(json!({"type": "EndpointID", "name": "web"})), false),
            (endpoint(json!({"type": "EndpointID", "endpointID": "arn", "name": "web"})), false),
            (json!({"listeners": [{"portRanges": [{"fromPort": 81, "toPort": 80}]}]}), false),
        ],
    );
}

#[test]
fn a_missing_crd_stops_nothing_and_is_picked_up_once_installed() {
    const NAME: &str = "ingressclassparams.elbv2.k8s.aws";
    let env = Env::without_controller();
    must(env.kubectl(&["delete", "customresourcedefinition", NAME]).success());
    env.start_controller(Launch::default());
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    let alone = env.address("ingress/web");

    env.apply(&std::fs::read_to_string(project_file(&format!("crds/{NAME}.yaml"))).unwrap());
    let file = env.dir().join("params.json");
    let params = json!({
        "apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "IngressClassParams",
        "metadata": {"name": "shop"}, "spec": {"group": {"name": "shop"}},
    });
    std::fs::write(&file, params.to_string()).unwrap();
    env.wait("the kind to be served", || env.kubectl(&["apply", "-f", file.to_str().unwrap()]).success());
    let parameters = json!({"apiGroup": "elbv2.k8s.aws", "kind": "IngressClassParams", "name": "shop"});
    env.patch("ingressclass/alb", json!({"spec": {"parameters": parameters}}));
    env.wait("the group's load balancer", || env.address("ingress/web") != alone);
}
