//! Each front end takes what is at one of AWS's limits, and refuses one more at the field that has it.

use serde_json::{Value, json};

use crate::assemble::offline::Offline;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::facts::Live;
use crate::limits::{self, Limit};
use crate::settings::Settings;

/// `manifests` makes objects with that many of what the limit counts.
#[track_caller]
fn assert_limit(limit: Limit, field: &str, manifests: impl Fn(usize) -> Vec<Value>) {
    let errors = |amount| {
        let documents = Vec::from_iter(manifests(amount).iter().chain(&backends()).map(Value::to_string));
        let cluster = Cluster::from_yaml(&documents.join("\n---\n"));
        let settings = Settings::for_tests(&["--ingress-class=", "--default-target-type=ip"]);
        let membership = super::memberships(&cluster, &settings).remove(0);
        let stack =
            Offline::lenient().build(Live::default(), |facts| super::build(&membership, &cluster, &settings, facts));
        Vec::from_iter(stack.diagnostics.into_iter().filter(|one| one.is_error()))
    };
    assert_eq!(errors(limit.most), []);
    let message = limit.check_count(limit.most + 1).unwrap_err().message();
    let found = errors(limit.most + 1);
    let is_it =
        |one: &Diagnostic| one.code == Code::OverLimit && one.message == message && one.to_string().contains(field);
    assert!(found.iter().any(is_it), "{found:#?}");
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn backends() -> Vec<Value> {
    let spec = json!({"selector": {"app": "web"}, "ports": [{"port": 80}]});
    Vec::from_iter((0..6).map(|number| object("v1", "Service", &format!("web{number}"), spec.clone())))
}

fn text(length: usize) -> String {
    "a".repeat(length)
}

fn path(length: usize) -> String {
    format!("/{}", text(length - 1))
}

fn host(length: usize) -> String {
    format!("{}.com", text(length - 4))
}

fn list<T>(count: usize, item: impl Fn(usize) -> T) -> Vec<T> {
    (0..count).map(item).collect()
}

/// The controller adds three of its own.
fn tags(count: usize) -> String {
    list(count - 3, |number| format!("key{number}=value")).join(",")
}

fn ingress(host: &str, path: &str, annotations: &[(&str, String)]) -> Vec<Value> {
    let has_action = annotations.iter().any(|(key, _)| key.starts_with("actions."));
    let port = if has_action { json!({"name": "use-annotation"}) } else { json!({"number": 80}) };
    let paths = json!([{"path": path, "pathType": "Exact", "backend": {"service": {"name": "web0", "port": port}}}]);
    let spec = json!({"rules": [{"host": host, "http": {"paths": paths}}]});
    let mut ingress = object("networking.k8s.io/v1", "Ingress", "web", spec);
    let certificate = ("certificate-arn", "arn:aws:acm:eu-central-1:123456789012:certificate/a".to_owned());
    for (key, value) in annotations.iter().chain([&certificate]) {
        ingress["metadata"]["annotations"][format!("alb.ingress.kubernetes.io/{key}")] = json!(value);
    }
    vec![ingress]
}

#[track_caller]
fn assert_annotation<T: ToString>(limit: Limit, key: &str, value: impl Fn(usize) -> T) {
    assert_limit(limit, key, |amount| ingress("", "/", &[(key, value(amount).to_string())]));
}

#[test]
fn of_conditions_in_an_ingress() {
    assert_limit(limits::CONDITION_VALUE, "rules[0].host", |length| ingress(&host(length), "/", &[]));
    assert_limit(limits::CONDITION_VALUE, "paths[0].path", |length| ingress("", &path(length), &[]));
    let header = |name: String, values: Vec<String>| json!([{"field": "http-header", "httpHeaderConfig": {"httpHeaderName": name, "values": values}}]);
    let method = |name| json!({"field": "http-request-method", "httpRequestMethodConfig": {"values": [name]}});
    let source = json!({"field": "source-ip", "sourceIPConfig": {"values": ["10.0.0.0/8"]}});
    let key = "conditions.web0";
    assert_annotation(limits::HEADER_NAME, key, |length| header(text(length), vec![text(1)]));
    assert_annotation(limits::CONDITION_VALUE, key, |length| header(text(1), vec!["é".repeat(length)]));
    assert_annotation(limits::VALUES_PER_RULE, key, |count| header(text(1), list(count - 1, |n| n.to_string())));
    assert_annotation(limits::METHOD, key, |length| json!([method("A".repeat(length))]));
    assert_annotation(limits::METHOD_CONDITIONS, key, |count| json!(vec![method("GET".into()); count]));
    assert_annotation(limits::SOURCE_CONDITIONS, key, |count| json!(vec![&source; count]));
    assert_annotation(
        limits::CONDITION_VALUE,
        key,
        |length| json!([{"field": "query-string", "queryStringConfig": {"values": [{"key": text(length), "value": "a"}]}}]),
    );
}

#[test]
fn of_actions_in_an_ingress() {
    let rewrite =
        |new| json!({"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{"regex": "a", "replace": new}]}});
    assert_annotation(limits::REWRITE, "transforms.web0", |length| json!([rewrite(text(length))]));
    assert_annotation(limits::REWRITES_OF_A_KIND, "transforms.web0", |count| json!(vec![rewrite(text(1)); count]));
    assert_annotation(limits::GROUPS_PER_ACTION, "actions.web0", |count| {
        let groups =
            list(count, |number| json!({"serviceName": format!("web{number}"), "servicePort": 80, "weight": 1}));
        json!({"type": "forward", "forwardConfig": {"targetGroups": groups}})
    });
    assert_annotation(
        limits::REDIRECT_PART,
        "actions.web0",
        |length| json!({"type": "redirect", "redirectConfig": {"statusCode": "HTTP_301", "path": path(length)}}),
    );
    assert_annotation(
        limits::RESPONSE_BODY,
        "actions.web0",
        |length| json!({"type": "fixed-response", "fixedResponseConfig": {"statusCode": "200", "messageBody": text(length)}}),
    );
}

#[test]
fn of_logins_in_an_ingress() {
    let jwt =
        |issuer, claims: Vec<Value>| json!({"jwksEndpoint": "https://a", "issuer": issuer, "additionalClaims": claims});
    let claim = |values: Vec<String>| json!({"format": "string-array", "name": "aud", "values": values});
    let key = "jwt-validation";
    assert_annotation(limits::JWT_URL, key, |length| jwt(text(length), Vec::new()));
    assert_annotation(limits::JWT_CLAIMS, key, |count| jwt(text(1), vec![claim(vec![text(1)]); count]));
    assert_annotation(limits::CLAIM_VALUES, key, |count| jwt(text(1), vec![claim(vec![text(1); count])]));
    assert_annotation(limits::CLAIM_VALUE, key, |length| jwt(text(1), vec![claim(vec![text(length)])]));
    assert_limit(limits::LOGIN_PARAMETERS, "auth-idp-cognito", |count| {
        ingress(
            "",
            "/",
            &[
                ("auth-type", "cognito".into()),
                ("auth-idp-cognito", cognito(count, "userPoolARN", "userPoolClientID").to_string()),
            ],
        )
    });
}

/// Annotations and CRDs spell two of its fields differently.
fn cognito(parameters: usize, pool: &str, client: &str) -> Value {
    let parameters = Value::from_iter(list(parameters, |number| (number.to_string(), "a")));
    json!({pool: "arn", client: "id", "userPoolDomain": "shop", "authenticationRequestExtraParams": parameters})
}

#[test]
fn of_settings_in_an_ingress() {
    assert_annotation(limits::NAME, "load-balancer-name", text);
    assert_annotation(limits::HEALTH_CHECK_PATH, "healthcheck-path", path);
    assert_annotation(limits::SECURITY_GROUPS, "security-groups", |count| list(count, |n| format!("sg-{n}")).join(","));
    assert_annotation(limits::TAGS, "tags", tags);
    assert_annotation(limits::TAG_KEY, "tags", |length| format!("{}=a", text(length)));
    assert_annotation(limits::TAG_VALUE, "tags", |length| format!("a={}", text(length)));
    let key = "frontend-nlb-healthcheck-path";
    assert_limit(limits::HEALTH_CHECK_PATH, key, |length| {
        ingress("", "/", &[("enable-frontend-nlb", "true".into()), (key, path(length))])
    });
}

#[test]
fn of_a_service() {
    let assert = |limit, key: &str, value: fn(usize) -> String| {
        assert_limit(limit, key, |amount| {
            let spec =
                json!({"type": "LoadBalancer", "loadBalancerClass": "service.k8s.aws/nlb", "ports": [{"port": 80}]});
            let mut service = object("v1", "Service", "edge", spec);
            for (key, value) in [(key, value(amount)), ("healthcheck-protocol", "HTTP".into())] {
                service["metadata"]["annotations"][format!("service.beta.kubernetes.io/aws-load-balancer-{key}")] =
                    value.into();
            }
            vec![service]
        });
    };
    assert(limits::NAME, "name", text);
    assert(limits::HEALTH_CHECK_PATH, "healthcheck-path", path);
    assert(limits::TAGS, "additional-resource-tags", tags);
    assert(limits::SECURITY_GROUPS, "security-groups", |count| list(count, |n| format!("sg-{n}")).join(","));
}

/// A Gateway with one route of one rule, which has a ListenerRuleConfiguration with these actions.
fn route(hosts: &[String], mut rule: Value, actions: Value) -> Vec<Value> {
    let standard = |kind, spec| object("gateway.networking.k8s.io/v1", kind, "main", spec);
    let reference = json!({"group": "gateway.k8s.aws", "kind": "ListenerRuleConfiguration", "name": "main"});
    if rule["filters"].is_null() {
        rule["filters"] = json!([{"type": "ExtensionRef", "extensionRef": reference}]);
    }
    let listeners = json!([{"name": "http", "protocol": "HTTP", "port": 80}]);
    vec![
        standard("GatewayClass", json!({"controllerName": "gateway.k8s.aws/alb"})),
        standard("Gateway", json!({"gatewayClassName": "main", "listeners": listeners})),
        standard("HTTPRoute", json!({"parentRefs": [{"name": "main"}], "hostnames": hosts, "rules": [rule]})),
        object("gateway.k8s.aws/v1", "ListenerRuleConfiguration", "main", json!({"actions": actions})),
    ]
}

#[test]
fn of_a_route() {
    let with_rule = |rule| route(&[], rule, json!([]));
    let with_action = |action| route(&[], json!({}), json!([action]));
    let forwarding =
        |count| json!({"backendRefs": list(count, |number| json!({"name": format!("web{number}"), "port": 80}))});
    assert_limit(limits::CONDITION_VALUE, "spec.hostnames", |length| route(&[host(length)], json!({}), json!([])));
    assert_limit(limits::HEADER_NAME, "matches[0]", |length| {
        with_rule(json!({"matches": [{"headers": [{"name": text(length), "value": "a"}]}]}))
    });
    assert_limit(limits::GROUPS_PER_ACTION, "backendRefs", |count| with_rule(forwarding(count)));
    assert_limit(limits::REDIRECT_PART, "filters", |length| {
        with_rule(json!({"filters": [{"type": "RequestRedirect", "requestRedirect": {"hostname": host(length)}}]}))
    });
    assert_limit(limits::REWRITE, "filters", |length| {
        with_rule(
            json!({"filters": [{"type": "URLRewrite", "urlRewrite": {"path": {"replaceFullPath": path(length)}}}]}),
        )
    });
    assert_limit(limits::RESPONSE_BODY, "filters", |length| {
        with_action(
            json!({"type": "fixed-response", "fixedResponseConfig": {"statusCode": 200, "messageBody": text(length)}}),
        )
    });
    assert_limit(limits::LOGIN_PARAMETERS, "spec.actions", |count| {
        with_action(
            json!({"type": "authenticate-cognito", "authenticateCognitoConfig": cognito(count, "userPoolArn", "userPoolClientId")}),
        )
    });
    assert_limit(limits::HEALTH_CHECK_PATH, "healthCheckConfig", |length| {
        let check = json!({"healthCheckConfig": {"healthCheckPath": path(length)}});
        let spec = json!({"targetReference": {"name": "web0"}, "defaultConfiguration": check});
        [with_rule(forwarding(1)), vec![object("gateway.k8s.aws/v1", "TargetGroupConfiguration", "web", spec)]].concat()
    });
}

#[test]
fn ports_multiply_the_rules_of_an_object() {
    // 10,000 is 100 times 100, and 10,001 is 73 times 137.
    let factors = |rules: usize| if rules.is_multiple_of(100) { (100, rules / 100) } else { (73, rules / 73) };
    assert_limit(limits::RULES_PER_OBJECT, "spec.rules", |rules| {
        let (ports, hosts) = factors(rules);
        let listen_ports = json!(list(ports, |number| json!({"HTTP": 1000 + number})));
        let mut objects = ingress("example.com", "/", &[("listen-ports", listen_ports.to_string())]);
        let http = objects[0]["spec"]["rules"][0]["http"].take();
        objects[0]["spec"]["rules"] =
            json!(list(hosts, |number| json!({"host": host(5 + number % 100), "http": http})));
        objects
    });
    assert_limit(limits::RULES_PER_OBJECT, "spec.rules", |rules| {
        let (ports, paths) = factors(rules);
        let matches = list(paths, |number| json!({"path": {"type": "Exact", "value": format!("/{number}")}}));
        let mut objects = route(&[], json!({"matches": matches}), json!([]));
        let listener = |number: usize| json!({"name": format!("p{number}"), "protocol": "HTTP", "port": 1000 + number});
        objects[1]["spec"]["listeners"] = json!(list(ports, listener));
        objects
    });
}
