//! The IAM policies, generated from the table of operations.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{AwsService, Operation, PARTITIONS, Policy, Reach};

const OPTIONAL: [Policy; 7] = [
    Policy::Accelerator,
    Policy::CertificateManagement,
    Policy::CertificateImport,
    Policy::CrossAccount,
    Policy::Doctor,
    Policy::TaggingApi,
    Policy::WebAclNames,
];

/// Operator, key and value.
type ConditionTest = (&'static str, &'static str, &'static str);

const SENDS_TAG: ConditionTest = ("Null", "aws:RequestTag/elbv2.k8s.aws/cluster", "false");
const LEAVES_TAG: ConditionTest = ("Null", "aws:RequestTag/elbv2.k8s.aws/cluster", "true");
const HAS_TAG: ConditionTest = ("Null", "aws:ResourceTag/elbv2.k8s.aws/cluster", "false");
const SENDS_ACCELERATOR_TAG: ConditionTest =
    ("StringEquals", "aws:RequestTag/aga.k8s.aws/resource", "GlobalAccelerator");
const HAS_ACCELERATOR_TAG: ConditionTest =
    ("StringEquals", "aws:ResourceTag/aga.k8s.aws/resource", "GlobalAccelerator");

const TARGET_GROUPS: &str = "elasticloadbalancing:*:*:targetgroup/*/*";
const BALANCERS_AND_GROUPS: &[&str] =
    &["elasticloadbalancing:*:*:loadbalancer/app/*/*", "elasticloadbalancing:*:*:loadbalancer/net/*/*", TARGET_GROUPS];
const LISTENERS_AND_RULES: &[&str] = &[
    "elasticloadbalancing:*:*:listener/app/*/*/*",
    "elasticloadbalancing:*:*:listener/net/*/*/*",
    "elasticloadbalancing:*:*:listener-rule/app/*/*/*",
    "elasticloadbalancing:*:*:listener-rule/net/*/*/*",
];
const SECURITY_GROUPS: &[&str] = &["ec2:*:*:security-group/*"];
const ACCELERATORS: &[&str] = &["globalaccelerator::*:accelerator/*"];

/// All of a statement but its actions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct StatementScope {
    /// ARNs after their partition; none for any resource.
    resources: &'static [&'static str],
    tests: &'static [ConditionTest],
}

const fn on(resources: &'static [&'static str], tests: &'static [ConditionTest]) -> StatementScope {
    StatementScope { resources, tests }
}

const ANYWHERE: StatementScope = on(&[], &[]);

fn scopes(operation: Operation) -> Vec<StatementScope> {
    match (operation.reach(), operation.service()) {
        (Reach::Any, _) => vec![ANYWHERE],
        (Reach::Tagging, AwsService::Accelerator) => vec![on(&[], &[SENDS_TAG, SENDS_ACCELERATOR_TAG])],
        (Reach::Tagging, _) => vec![on(&[], &[SENDS_TAG])],
        (Reach::Tagged, AwsService::Accelerator) => vec![on(ACCELERATORS, &[HAS_TAG, HAS_ACCELERATOR_TAG])],
        (Reach::Tagged, _) => vec![on(&[], &[HAS_TAG])],
        (Reach::TargetGroups, _) => vec![on(&[TARGET_GROUPS], &[])],
        (Reach::Tags, AwsService::Elb) => {
            vec![on(BALANCERS_AND_GROUPS, &[LEAVES_TAG, HAS_TAG]), on(LISTENERS_AND_RULES, &[])]
        }
        (Reach::Tags, AwsService::Ec2) => vec![on(SECURITY_GROUPS, &[LEAVES_TAG, HAS_TAG])],
        (Reach::Tags, AwsService::Accelerator) => vec![on(ACCELERATORS, &[LEAVES_TAG, HAS_TAG, HAS_ACCELERATOR_TAG])],
        (Reach::Tags, _) => vec![on(&[], &[SENDS_TAG]), on(&[], &[HAS_TAG])],
    }
}

/// Actions that the controller never calls, and that AWS checks while it carries out those that it does call.
const ON_OUR_BEHALF: &[(Policy, StatementScope, &[&str])] = &[
    (
        Policy::Core,
        ANYWHERE,
        &[
            "cognito-idp:DescribeUserPoolClient",
            "ec2:DescribeAccountAttributes",
            "ec2:DescribeAddresses",
            "ec2:DescribeCoipPools",
            "ec2:DescribeInstances",
            "ec2:DescribeInternetGateways",
            "ec2:DescribeIpamPools",
            "ec2:DescribeVpcPeeringConnections",
            "ec2:GetCoipPoolUsage",
            "ec2:GetSecurityGroupsForVpc",
            // WAF's guide gives these three as the successors of SetWebAcl.
            "elasticloadbalancing:CreateWebACLAssociation",
            "elasticloadbalancing:DeleteWebACLAssociation",
            "elasticloadbalancing:GetLoadBalancerWebACL",
            "elasticloadbalancing:SetWebAcl",
            "iam:GetServerCertificate",
            "iam:ListServerCertificates",
            "waf-regional:GetWebACL",
            "wafv2:GetWebACL",
        ],
    ),
    (
        Policy::Core,
        on(&[], &[("StringEquals", "iam:AWSServiceName", "elasticloadbalancing.amazonaws.com")]),
        &["iam:CreateServiceLinkedRole"],
    ),
    (
        Policy::Core,
        on(SECURITY_GROUPS, &[SENDS_TAG, ("StringEquals", "ec2:CreateAction", "CreateSecurityGroup")]),
        &["ec2:CreateTags"],
    ),
    (
        Policy::Core,
        on(
            BALANCERS_AND_GROUPS,
            &[
                SENDS_TAG,
                ("StringEquals", "elasticloadbalancing:CreateAction", "CreateLoadBalancer"),
                ("StringEquals", "elasticloadbalancing:CreateAction", "CreateTargetGroup"),
            ],
        ),
        &["elasticloadbalancing:AddTags"],
    ),
    (
        Policy::Observer,
        ANYWHERE,
        &["elasticloadbalancing:GetLoadBalancerWebACL", "waf-regional:GetWebACL", "wafv2:GetWebACL"],
    ),
    (Policy::Accelerator, ANYWHERE, &["ec2:DescribeRegions"]),
    (
        Policy::Accelerator,
        on(&[], &[("StringEquals", "iam:AWSServiceName", "globalaccelerator.amazonaws.com")]),
        &["iam:CreateServiceLinkedRole"],
    ),
    (Policy::Accelerator, on(ACCELERATORS, &[SENDS_TAG, SENDS_ACCELERATOR_TAG]), &["globalaccelerator:TagResource"]),
    (
        Policy::CertificateManagement,
        ANYWHERE,
        &["acm-pca:GetCertificate", "acm-pca:IssueCertificate", "acm-pca:ListPermissions"],
    ),
    (Policy::CertificateManagement, on(&[], &[SENDS_TAG]), &["acm:AddTagsToCertificate"]),
    (Policy::CertificateImport, on(&[], &[SENDS_TAG]), &["acm:AddTagsToCertificate"]),
    // The session tags of EKS Pod Identity go along to every role that is assumed.
    (Policy::CrossAccount, ANYWHERE, &["sts:TagSession"]),
];

/// Upstream's policies for the isolated partitions leave these out.
const NOT_IN_ISOLATED_PARTITIONS: &[Operation] = &[
    Operation::DescribeCapacityReservation,
    Operation::ModifyCapacityReservation,
    Operation::DescribeListenerAttributes,
    Operation::ModifyListenerAttributes,
    Operation::DescribeTrustStores,
];

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Document {
    version: &'static str,
    statement: Vec<PolicyStatement>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct PolicyStatement {
    effect: &'static str,
    action: BTreeSet<String>,
    resource: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    condition: BTreeMap<&'static str, BTreeMap<&'static str, Values>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Values {
    One(&'static str),
    Any(Vec<&'static str>),
}

fn statement(scope: StatementScope, action: BTreeSet<String>, partition: &str) -> PolicyStatement {
    let mut condition: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for &(operator, key, value) in scope.tests {
        let values: Vec<_> = scope.tests.iter().filter(|test| test.1 == key).map(|test| test.2).collect();
        let values = if values.len() == 1 { Values::One(value) } else { Values::Any(values) };
        condition.entry(operator).or_default().insert(key, values);
    }
    let resource = match scope.resources {
        [] => vec!["*".into()],
        resources => resources.iter().map(|rest| format!("arn:{partition}:{rest}")).collect(),
    };
    PolicyStatement { effect: "Allow", action, resource, condition }
}

fn allows(policy: Policy, operation: Operation) -> bool {
    match (policy, operation.policies()) {
        // The role in another account may well be able to write.
        (Policy::Observer, [] | [Policy::CrossAccount]) => false,
        (Policy::Observer, _) => !operation.writes(),
        (_, policies) => policies.contains(&policy),
    }
}

fn render(policy: Policy, partition: &str) -> String {
    let mut actions: BTreeMap<StatementScope, BTreeSet<String>> = BTreeMap::new();
    let offered = |operation: &&Operation| {
        allows(policy, **operation)
            && !(partition.starts_with("aws-iso") && NOT_IN_ISOLATED_PARTITIONS.contains(operation))
    };
    for operation in Operation::ALL.iter().filter(offered) {
        for scope in scopes(*operation) {
            actions.entry(scope).or_default().insert(operation.action());
        }
    }
    for (_, scope, implied) in ON_OUR_BEHALF.iter().filter(|(of, ..)| *of == policy) {
        actions.entry(*scope).or_default().extend(implied.iter().map(ToString::to_string));
    }
    let statement = actions.into_iter().map(|(scope, actions)| statement(scope, actions, partition)).collect();
    serde_json::to_string_pretty(&Document { version: "2012-10-17", statement }).unwrap() + "\n"
}

fn files() -> Vec<(String, String)> {
    let policies = [Policy::Core, Policy::Observer]
        .into_iter()
        .chain(OPTIONAL)
        .map(|policy| (policy.file().into(), render(policy, "aws")));
    let partitions = PARTITIONS.iter().map(|(_, name)| (format!("iam/{name}.json"), render(Policy::Core, name)));
    policies.chain(partitions).collect()
}

#[test]
fn the_committed_policies_are_current() {
    for (path, text) in files() {
        let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(&path);
        if std::env::var_os("REGENERATE").is_some() {
            std::fs::write(&file, &text).unwrap();
        }
        let current = std::fs::read_to_string(file).is_ok_and(|committed| committed == text);
        assert!(current, "{path} is stale: run `REGENERATE=1 cargo test --lib` and review the change");
    }
}

#[test]
fn each_policy_fits_into_a_managed_policy() {
    for (path, text) in files() {
        assert!(text.split_whitespace().map(str::len).sum::<usize>() <= 6144, "{path}");
    }
}

/// The other direction needs no test: a call cannot be sent without its row.
#[test]
fn each_operation_in_the_table_is_called() {
    let mut folders = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src")];
    let mut code = String::new();
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match path.file_name().and_then(|name| name.to_str()) {
                _ if path.is_dir() => folders.push(path),
                Some("iam.rs" | "tests.rs") => {}
                _ => code += &std::fs::read_to_string(path).unwrap(),
            }
        }
    }
    let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
    for operation in Operation::ALL {
        let sent = [format!(", {operation:?},"), format!(": {operation:?} ")];
        assert!(sent.iter().any(|call| code.contains(call)), "{operation:?} is allowed and never called");
    }
}

#[test]
fn the_observers_policy_only_reads() {
    let policy: serde_json::Value = serde_json::from_str(&render(Policy::Observer, "aws")).unwrap();
    let [statement] = &policy["Statement"].as_array().unwrap()[..] else { panic!("{policy}") };
    assert_eq!(statement["Resource"], serde_json::json!(["*"]));
    for action in statement["Action"].as_array().unwrap() {
        let (_, name) = action.as_str().unwrap().split_once(':').unwrap();
        assert!(["Describe", "List", "Get"].iter().any(|verb| name.starts_with(verb)), "{action}");
    }
}

#[test]
fn optional_policies_hold_in_every_partition() {
    // Global Accelerator exists in the `aws` partition only.
    for policy in OPTIONAL.into_iter().filter(|policy| *policy != Policy::Accelerator) {
        assert!(!render(policy, "aws").contains("arn:"), "{}", policy.file());
    }
}
