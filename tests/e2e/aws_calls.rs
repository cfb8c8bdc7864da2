//! `lbc_aws` over the wire, under the shipped policy: what is sent reads back equal, and faults are absorbed.

use std::sync::atomic::{AtomicU32, Ordering};

use lbc_aws::*;
use lbc_sandbox::cloud::{self, ApiError, Cloud, Principal, Verdict};

use crate::support::{Value, block_on, json, must, project_file};

/// An account that pages everything by two.
fn connect() -> (Cloud, Aws) {
    let cloud = must(Cloud::start());
    cloud.configure(|conditions| conditions.page_size = Some(2));
    let read = |file| serde_json::from_slice::<Value>(&std::fs::read(project_file(file)).unwrap()).unwrap();
    let policies = [Policy::Core, Policy::Doctor, Policy::TaggingApi, Policy::WebAclNames, Policy::CrossAccount]
        .map(|policy| read(policy.file()));
    must(cloud.set_policy(&policies.each_ref()));
    let key = cloud.env(Principal::Controller).into_iter().find(|(name, _)| *name == "AWS_ACCESS_KEY_ID").unwrap().1;
    let config = Config { endpoints: EndpointOverrides::all_at(&cloud.endpoint()), ..Config::new(cloud::REGION) };
    let aws = block_on(Aws::connect_with_key(config, &key, "sandbox")).unwrap();
    (cloud, aws)
}

#[track_caller]
fn ok<T>(call: Call<T>) -> T {
    block_on(call).unwrap()
}

fn tags() -> Tags {
    Tags::from([("elbv2.k8s.aws/cluster".into(), cloud::CLUSTER.into()), ("empty".into(), String::new())])
}

fn texts(items: &[&str]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

fn alb(aws: &Aws) -> LoadBalancer {
    let mapping = |id: &str| SubnetMapping { subnet_id: id.into(), ..SubnetMapping::default() };
    let spec = BalancerSpec {
        name: "web".into(),
        kind: BalancerKind::Application,
        scheme: Scheme::InternetFacing,
        ip_address_type: IpAddressType::Ipv4,
        subnets: cloud::PUBLIC_SUBNETS.map(mapping).into(),
        source_nat_prefix: None,
        customer_owned_pool: None,
        ipam_pool: None,
    };
    let created = ok(aws.create_load_balancer(&spec, &texts(&[cloud::NODE_SECURITY_GROUP]), &tags()));
    assert_eq!((&created.spec.subnets, &created.spec.name), (&spec.subnets, &spec.name));
    created
}

fn group(aws: &Aws, name: &str) -> TargetGroup {
    let health_check = HealthCheck {
        protocol: Protocol::Https,
        port: Some(8443),
        path: Some("/up?a=b&c".into()),
        matcher: Some(Matcher::Http("200-299".into())),
        interval_seconds: 11,
        timeout_seconds: Some(3),
        healthy_threshold: 4,
        unhealthy_threshold: 5,
    };
    let spec = TargetGroupSpec {
        name: name.into(),
        target_type: TargetType::Ip,
        protocol: Protocol::Http,
        port: 8080,
        protocol_version: Some(ProtocolVersion::Http1),
        ip_family: IpFamily::Ipv4,
        control_port: None,
        health_check,
    };
    let created = ok(aws.create_target_group(&spec, cloud::VPC, &tags()));
    assert_eq!(created.spec, spec);
    created
}

/// Between them, every kind of condition, check, answer and transform.
fn rules(groups: [String; 2]) -> Vec<RuleSpec> {
    let url = |path: &str| format!("https://idp.example.com/{path}");
    let session = AuthSession {
        scope: "email".into(),
        extra_params: [("a".into(), "b".into())].into(),
        ..AuthSession::default()
    };
    let oidc = Auth::Oidc(Oidc {
        issuer: url(""),
        authorization_endpoint: url("auth"),
        token_endpoint: url("token"),
        user_info_endpoint: url("user"),
        client_id: "id".into(),
        client_secret: Some(Secret::new("hunter2")),
        session: session.clone(),
    });
    let user_pool_arn = "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/p".into();
    let cognito = Auth::Cognito { user_pool_arn, client_id: "id".into(), domain: "shop".into(), session };
    let claims = vec![JwtClaim { name: "aud".into(), format: ClaimFormat::StringArray, values: texts(&["a", "b"]) }];
    let jwt = Auth::Jwt { jwks_endpoint: url("keys"), issuer: url(""), claims };
    let forward = Action::Forward(Forward {
        groups: groups
            .into_iter()
            .zip([0, 9])
            .map(|(group, weight)| Weighted { group, weight: Some(weight) })
            .collect(),
        stickiness: Some(Stickiness { enabled: true, seconds: Some(60) }),
    });
    let redirect =
        Action::Redirect(Box::new(Redirect { port: "8443".into(), ..Redirect::unchanged(RedirectStatus::Found) }));
    let regex = Patterns { regexes: texts(&["^/a/(.*)$"]), ..Patterns::default() };
    let header = Condition::Header { name: "X-A".into(), patterns: Patterns::plain(["<&>"]) };
    let query = Condition::Query(vec![QueryPair { key: None, value: "v".into() }]);
    let transform = |kind| Transform { kind, rewrites: vec![Rewrite { regex: "^(.*)$".into(), replace: "$1".into() }] };
    let rule = |conditions, transforms, auth, answer| RuleSpec {
        conditions,
        transforms,
        actions: Actions { auth: Some(Box::new(auth)), answer },
    };
    vec![
        rule(
            vec![Condition::Host(Patterns::plain(["*.example.com"])), Condition::Path(regex)],
            [TransformKind::Host, TransformKind::Url].map(transform).into(),
            oidc,
            forward,
        ),
        rule(vec![header, Condition::Method(texts(&["GET"]))], Vec::new(), cognito, redirect),
        rule(
            vec![query, Condition::SourceIp(texts(&["10.0.0.0/8"]))],
            Vec::new(),
            jwt,
            Action::plain_text(418, Some(" tea\n")),
        ),
    ]
}

#[test]
fn listeners_and_rules_read_back_as_they_were_sent() {
    let (_cloud, aws) = connect();
    let (balancer, groups) = (alb(&aws), ["blue", "green"].map(|name| group(&aws, name).arn));
    let trust_store_arn = ok(aws.trust_store_named("clients")).unwrap();
    let spec = ListenerSpec {
        port: 443,
        protocol: Protocol::Https,
        default_actions: Action::plain_text(404, None).into(),
        default_certificate: Some(cloud::SHOP_CERTIFICATE.into()),
        ssl_policy: Some("ELBSecurityPolicy-TLS13-1-2-2021-06".into()),
        alpn: None,
        mutual_tls: Some(MutualTls::Verify {
            trust_store_arn,
            ignore_expiry: true,
            advertise_ca_names: true,
            identity_filters: Vec::new(),
        }),
    };
    let listener = ok(aws.create_listener(&balancer.arn, &spec, &tags())).arn;
    assert_eq!(ok(aws.listeners(&balancer.arn)), [Listener { arn: listener.clone(), spec }]);
    ok(aws.add_listener_certificate(&listener, cloud::API_CERTIFICATE));
    assert_eq!(ok(aws.listener_certificates(&listener)), [cloud::API_CERTIFICATE]);

    let mut specs = rules(groups);
    specs
        .iter()
        .zip(1..)
        .for_each(|(spec, priority)| drop(ok(aws.create_rule(&listener, priority, spec, &Tags::new()))));
    if let Some(Auth::Oidc(oidc)) = specs[0].actions.auth.as_deref_mut() {
        oidc.client_secret = None;
    }
    let live = ok(aws.rules(&listener));
    assert_eq!(live.iter().map(|rule| &rule.spec).collect::<Vec<_>>(), specs.iter().collect::<Vec<_>>());

    specs[0].transforms.clear();
    assert_eq!(ok(aws.modify_rule(&live[0].arn, &specs[0], false)).spec, live[0].spec);
    assert_eq!(ok(aws.modify_rule(&live[0].arn, &specs[0], true)).spec, specs[0]);
    ok(aws.set_rule_priorities(&[(live[0].arn.clone(), 2), (live[1].arn.clone(), 1)]));
    assert_eq!(ok(aws.rules(&listener))[0].arn, live[1].arn);
}

#[test]
fn what_is_gone_is_absent_and_can_be_deleted_again() {
    let (cloud, aws) = connect();
    let (balancer, groups) = (alb(&aws), (0..23).map(|n| group(&aws, &format!("g{n}")).arn).collect::<Vec<_>>());
    for _ in 0..2 {
        ok(aws.delete_load_balancer(&balancer.arn));
        ok(aws.delete_target_group(&groups[7]));
    }
    assert_eq!((ok(aws.load_balancer_named("web")), ok(aws.target_group(&groups[7]))), (None, None));
    let found = ok(aws.describe_tags(&groups));
    assert_eq!((found.len(), &found[&groups[22]], ok(aws.target_groups()).len()), (22, &tags(), 22));

    cloud.take_calls();
    assert!(ok(aws.describe_tags(&[])).is_empty() && ok(aws.security_groups_by_id(&[])).is_empty());
    assert!(ok(aws.interfaces_of_instances(&[])).is_empty() && ok(aws.vpcs_tagged(&Tags::new())).is_empty());
    ok(aws.remove_ec2_tags(cloud::NODE_SECURITY_GROUP, &[]));
    assert_eq!(cloud.call_count(), 0);
}

#[test]
fn calls_have_the_form_that_upstream_sends() {
    let (_cloud, aws) = connect();
    let pods = group(&aws, "pods");
    let spec = TargetGroupSpec {
        name: "front".into(),
        target_type: TargetType::Alb,
        protocol: Protocol::Tcp,
        protocol_version: None,
        ..pods.spec
    };
    let front = ok(aws.create_target_group(&spec, cloud::VPC, &tags()));
    assert_eq!(front.spec, spec);
    assert_eq!(ok(aws.describe_tags(&[pods.arn, alb(&aws).arn, front.arn])).len(), 3);
}

#[test]
fn inbound_rules_read_back_and_may_be_granted_or_revoked_twice() {
    let (_cloud, aws) = connect();
    let id = ok(aws.create_security_group(cloud::VPC, "web", "test", &tags())).id;
    let rule = |protocol: &str, port, source| InboundRule {
        permission: Permission { protocol: protocol.into(), from_port: port, to_port: port, source },
        description: "why".into(),
    };
    let rules = [
        rule("-1", -1, Source::Group(cloud::NODE_SECURITY_GROUP.into())),
        rule("tcp", 80, Source::cidr("10.1.2.3/8".parse().unwrap())),
        rule("tcp", 80, Source::cidr("::/0".parse().unwrap())),
        rule("udp", 53, Source::PrefixList("pl-00000001".into())),
    ];
    let inbound = || {
        let mut inbound = ok(aws.security_groups_by_id(std::slice::from_ref(&id))).remove(0).inbound;
        inbound.sort();
        inbound
    };
    ok(aws.authorize(&id, &rules[..2]));
    ok(aws.authorize(&id, &rules));
    assert_eq!(inbound(), rules);
    let permissions = rules.map(|rule| rule.permission);
    ok(aws.revoke(&id, &permissions[2..]));
    ok(aws.revoke(&id, &permissions));
    assert_eq!(inbound(), []);

    ok(aws.add_ec2_tags(&id, &Tags::from([("Name".into(), "web".into())])));
    let found = |name| ok(aws.security_groups_named(cloud::VPC, &texts(&[name]))).len();
    assert_eq!((found("web"), found("w*")), (1, 0));
}

#[test]
fn lookups_find_the_accounts_resources() {
    let (cloud, aws) = connect();
    let instance = cloud.add_instance(1);
    let interfaces = ok(aws.interfaces_with_addresses(cloud::VPC, &[instance.ip.into(), instance.ipv6.into()]));
    assert_eq!((interfaces.len(), &interfaces[0].instance_id), (1, &Some(instance.id.clone())));
    assert_eq!(ok(aws.instance_vpc_id(&instance.id)).as_deref(), Some(cloud::VPC));
    assert_eq!((ok(aws.vpc(cloud::VPC)).unwrap().cidrs.len(), ok(aws.subnets(cloud::VPC)).len()), (2, 6));
    assert!(ok(aws.certificates(false)).iter().any(|certificate| certificate.names == ["shop.example.org"]));
    assert!(ok(aws.account_limits()).contains_key("target-groups"));

    assert_eq!(ok(aws.web_acl_named("absent")), None);

    let arn = alb(&aws).arn;
    ok(aws.set_web_acl(&arn, ok(aws.web_acl_named("sandbox")).as_deref()));
    assert_eq!(ok(aws.web_acl_of(&arn)).as_deref(), Some(cloud::WEB_ACL));
    assert_eq!((ok(aws.classic_web_acl_of(&arn)), ok(aws.protection_of(&arn))), (None, None));
    let filters = TagFilters::from([("empty".into(), Vec::new())]);
    assert_eq!(ok(aws.tagged_resources(&["elasticloadbalancing:loadbalancer"], &filters)), [(arn, tags())].into());
}

#[test]
fn passing_faults_are_retried_and_a_denial_is_not() {
    let (cloud, aws) = connect();
    let attempts = AtomicU32::new(0);
    let hook = cloud.before_call(move |_, _| match attempts.fetch_add(1, Ordering::Relaxed) {
        0 => Verdict::Refuse(ApiError::new("Throttling", "Rate exceeded")),
        1 => Verdict::Disconnect,
        2 => Verdict::Refuse(ApiError::new("InternalFailure", "")),
        _ => Verdict::Proceed,
    });
    // A call whose connection was closed is not logged.
    assert_eq!((ok(aws.load_balancers()), cloud.take_calls().len()), (Vec::new(), 3));
    cloud.remove_hook(hook);

    let denied = block_on(aws.delete_security_group(cloud::NODE_SECURITY_GROUP)).unwrap_err();
    assert!(denied.is(ErrorKind::Denied) && denied.request_id.is_some(), "{denied:?}");
    assert!(denied.fix().contains("ec2:DeleteSecurityGroup"));
    assert_eq!(cloud.calls().iter().filter(|call| call.is_write()).count(), 1);
}

#[test]
fn a_role_is_assumed_once_and_its_refusal_names_sts() {
    let (cloud, aws) = connect();
    cloud.configure(|conditions| conditions.pod_identity = true);
    let role = |name: &str| {
        aws.assume_role(&format!("arn:aws:iam::210987654321:role/{name}"), Some("id"), &"long name/".repeat(9))
    };
    ok(role("targets").target_groups());
    ok(role("targets").target_groups());
    let operations: Vec<_> = cloud.take_calls().into_iter().map(|call| call.operation).collect();
    assert_eq!(operations, ["AssumeRole", "DescribeTargetGroups", "DescribeTargetGroups"]);

    let untagged = json!({"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": "*"}});
    must(cloud.set_policy(&[&untagged]));
    let refused = block_on(role("other").target_groups()).unwrap_err();
    assert!(refused.to_string().starts_with("sts:AssumeRole failed: AccessDenied"), "{refused}");
    assert!(refused.message.contains("sts:TagSession"), "{refused}");
    assert!(refused.fix().contains("sts:TagSession") && refused.fix().contains("trust policy"));
}

#[test]
fn a_call_that_has_not_left_by_the_deadline_does_not_reach_aws() {
    let (cloud, aws) = connect();
    let balancer = alb(&aws);
    let calls = cloud.call_count();

    aws.send_until(Some(std::time::Instant::now()));
    assert!(block_on(aws.lane(Lane::Targets).delete_load_balancer(&balancer.arn)).is_err());
    assert_eq!(cloud.call_count(), calls);

    aws.send_until(Some(std::time::Instant::now() + std::time::Duration::from_secs(3600)));
    assert!(ok(aws.load_balancer(&balancer.arn)).is_some());
}
