use std::time::Duration;

use lbc_aws_types::TargetType;
use proptest::prelude::*;

use super::flags::FLAGS;
use super::go::{parse_duration, parse_int, parse_list};
use super::*;

fn refusal(flags: &[&str]) -> String {
    Settings::parse(flags).and_then(|settings| settings.validate()).unwrap_err().to_string()
}

#[test]
fn flags_follow_go_habits() {
    let settings = Settings::for_tests(&[
        "--enable-waf=F",
        "--disable-restricted-sg-rules",
        "--default-target-type",
        "instance",
        "--default-target-type=ip",
        "--webhook-bind-port",
        "-1",
        "--ingress-max-concurrent-reconciles=0",
        "--watch-namespace=",
        "--metrics-bind-addr=0",
    ]);
    assert!(!settings.enable_waf && settings.enable_wafv2 && settings.disable_restricted_sg_rules);
    assert_eq!(settings.default_target_type, TargetType::Ip);
    assert_eq!((settings.webhook_bind_port, settings.metrics_bind_addr), (None, None));
    assert_eq!((settings.ingress_max_concurrent_reconciles, settings.watch_namespace), (1, None));
    assert_eq!(Settings::for_tests(&["--aws-max-retries=1"]).aws_retries(), Some(0));
    assert_eq!(settings.health_probe_bind_addr, "[::]:61779".parse().ok());
}

#[test]
fn repeated_lists_maps_and_gates_add_up() {
    let settings = Settings::for_tests(&[
        "--default-tags=teams=a,b",
        r#"--default-tags=env=prod,"owner=c,d",query=x=y"#,
        "--external-managed-tags=one,two",
        "--external-managed-tags=three",
        "--feature-gates=NLBSecurityGroup=false, ALBSingleSubnet = true,",
        "--feature-gates=AutoModeAPI=1",
        "--aws-api-throttle=EC2:^Describe=1:2,WAFV2:.*=0.5:1",
        "--aws-api-throttle=EC2:^Create=3:4",
    ]);
    let tags: Vec<_> = settings.default_tags.iter().map(|(key, value)| format!("{key}: {value}")).collect();
    assert_eq!(tags, ["env: prod", "owner: c,d", "query: x=y", "teams: a,b"]);
    assert_eq!(settings.external_managed_tags, ["one", "two", "three"]);
    let gates = [Gate::NLBSecurityGroup, Gate::ALBSingleSubnet, Gate::AutoModeAPI, Gate::WeightedTargetGroups];
    assert_eq!(gates.map(|gate| settings.gates.on(gate)), [false, true, true, true]);
    assert_eq!(settings.aws_api_throttle, "WAFV2:.*=0.5:1,EC2:^Create=3:4".parse().unwrap());
}

#[test]
fn given_flags_are_laid_over_a_deployments() {
    let deployed = Settings::for_tests(&["--default-target-type=ip", "--ingress-class=edge"]);
    let settings = Settings::parse(["--ingress-class=alb"]).unwrap().over(deployed).unwrap();
    assert_eq!((settings.cluster_name.as_str(), settings.ingress_class.as_str()), ("test", "alb"));
    assert_eq!(settings.default_target_type, TargetType::Ip);
}

#[test]
fn a_refusal_names_the_flag_and_the_fix() {
    assert!(refusal(&[]).starts_with("--cluster-name is required"));
    for (flags, expected) in [
        ("--sync-period=10", r#"--sync-period cannot be "10": write a duration with its unit"#),
        ("--enable-waf=yes", "write true or false"),
        ("--feature-gates=nlbsecuritygroups=false", "did you mean NLBSecurityGroup?"),
        ("--default-load-balancer-scheme=public", "write internal or internet-facing"),
        ("--default-tags=a=1,b,c=2", r#"write "b" as key=value"#),
        ("--default-tags=ingress.k8s.aws/stack=x", "remove it from --default-tags"),
        ("--external-managed-tags=elbv2.k8s.aws/cluster", "remove it from --external-managed-tags"),
        ("--default-tags=a=1 --external-managed-tags=a", "in both"),
        ("--backend-security-group=shared", "starts with sg-"),
        ("--enable-manage-backend-security-group-rules --enable-backend-security-group=false", "needs the shared"),
        ("--required-secrets-label=oidc", "write key=value"),
        ("--aws-api-throttle=EC2:(=1:1", "not a regular expression"),
        ("--aws-vpc-cache-ttl=1m", "--aws-vpc-cache-ttl"),
    ] {
        let message = refusal(&flags.split(' ').chain(["--cluster-name=test"]).collect::<Vec<_>>());
        assert!(message.contains(expected), "{flags}: {message}");
    }
}

#[test]
fn only_flags_without_effect_warn() {
    assert_eq!(Settings::for_tests(&["--log-level=debug"]).warnings(), [""; 0]);
    let idle = ["--log-level=warn", "--aws-vpc-tag-key=Env", "--enable-endpoint-slices=false"];
    assert_eq!(Settings::for_tests(&idle).warnings().len(), idle.len());
}

#[test]
fn durations_and_integers_read_as_in_go() {
    for (text, millis) in [("0", 0), ("16m40s", 1_000_000), ("1.5h", 5_400_000), (".25s", 250), ("+1.s2000µs", 1002)] {
        assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
    }
    for text in ["", "5", "s", ".s", "1d", "1 s", "1.2.3s", "-1s", "1s2", "2562048h"] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
    assert_eq!(["0", "-7", "0x1F", "010", "1_000"].map(|text| parse_int(text).unwrap()), [0, -7, 31, 8, 1000]);
    assert!(["", "--1", "0x", "08", "1.0"].iter().all(|text| parse_int(text).is_err()));
}

proptest! {
    #[test]
    fn any_text_is_taken_or_refused_in_one_line(text in r#"\PC{0,40}|[0-9hms.,=:"\n\\(+x-]{0,24}"#) {
        for flag in FLAGS {
            if let Err(fix) = (flag.set)(&mut Settings::default(), &text) {
                prop_assert!(!fix.is_empty() && !fix.contains('\n'), "--{}: {fix:?}", flag.name());
            }
        }
    }

    #[test]
    fn a_duration_is_the_sum_of_its_terms(hours in 0..1000u64, minutes in 0..1000u64, millis in 0..100_000u64) {
        let text = format!("{hours}h{minutes}m{}.{:03}s", millis / 1000, millis % 1000);
        prop_assert_eq!(parse_duration(&text), Ok(Duration::from_millis((hours * 60 + minutes) * 60_000 + millis)));
    }

    #[test]
    fn quoted_items_survive(items in prop::collection::vec(r#"[a-z,"= ]{0,6}"#, 0..5)) {
        let quoted: Vec<_> = items.iter().map(|item| format!("\"{}\"", item.replace('"', "\"\""))).collect();
        prop_assert_eq!(parse_list(&quoted.join(",")), Ok(items));
    }
}
