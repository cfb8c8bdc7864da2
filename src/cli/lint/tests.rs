use std::fs;
use std::path::{Path, PathBuf};

use lbc_core::generated::assert_current;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::cli::manifests::Input;

const WEB: &str = "apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/scheme: public
spec:
  ingressClassName: alb
";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn input(name: &str, bytes: &[u8]) -> Input {
    let mut input = Input::default();
    input.add(File::read(name, bytes));
    input
}

/// Each finding as `line:column code`, or why the input cannot be read.
fn lint(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let input = input("in.yaml", bytes.as_ref());
    let place = |finding: &LintFinding| {
        let (line, column) = finding.file.position(finding.span.start);
        format!("{line}:{column} {}", finding.code.name())
    };
    let findings = checks::run(&input, &Settings::default(), &Default::default()).findings;
    input.unreadable.iter().map(|one| one.cause.clone()).chain(findings.iter().map(place)).collect()
}

#[test]
fn each_format_shows_every_fault_at_its_place() {
    let input = input("faults.yaml", &fs::read(root().join("tests/golden/lint/faults.yaml")).unwrap());
    let report = checks::run(&input, &Settings::default(), &Default::default());
    assert_current("tests/golden/lint/faults.txt", &output::text(&report, &input, false));
    assert_current("tests/golden/lint/faults.github", &output::github(&report, &input));
    let parse = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let json = parse(output::json(&report, &input));
    let sarif = parse(output::sarif(&report, &input));
    let first = &json["findings"][0];
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!([&first["line"], &first["column"], &first["code"]], [&json!(7), &json!(39), &json!("invalid-value")]);
    let region = json!({"startLine": 7, "startColumn": 39, "endLine": 7, "endColumn": 45});
    assert_eq!((&result["ruleId"], &result["locations"][0]["physicalLocation"]["region"]), (&first["code"], &region));
}

#[test]
fn a_misspelt_field_of_a_configuration_is_an_error() {
    let manifests = "apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: edge}
spec:
  tags: {anyKey: fine}
  wafv2: {webACL: edge}
  listenerConfigurations:
    - protocolPort: HTTPS:443
      mutualAuthentication: {mode: passthrough, truststore: clients}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata: {name: office}
spec:
  inboundCidrs: [192.0.2.0/24]
";
    let input = input("in.yaml", manifests.as_bytes());
    let findings = checks::run(&input, &Settings::default(), &Default::default()).findings;
    let found = Vec::from_iter(findings.iter().map(|one| (one.file.position(one.span.start).0, one.code, &*one.fix)));
    let expected = [(6, "write wafV2"), (9, "write trustStore"), (15, "write inboundCIDRs")];
    assert_eq!(found, expected.map(|(line, fix)| (line, Code::InvalidValue, fix)));
}

#[test]
fn external_targets_are_judged_in_their_slices_and_their_annotation_once() {
    let manifests = r#"apiVersion: v1
kind: Service
metadata: {name: vm, annotations: {aws-lbc/external-targets: "true"}}
spec: {ports: [{port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: vm, labels: {kubernetes.io/service-name: vm}}
addressType: IPv4
ports: [{port: 8080}]
endpoints:
  - addresses: [10.0.0.1]
  - addresses: [10.0.0.2, 203.0.113.7]
"#;
    let ingress = "---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec: {ingressClassName: alb, defaultBackend: {service: {name: vm, port: {number: 80}}}}
";
    assert_eq!(lint(manifests), ["13:27 target-skipped"]);
    assert_eq!(lint(manifests.to_owned() + ingress), ["13:27 target-skipped"]);
    let unreadable = manifests.replace("true", "ture").replace("203.0.113.7", "10.0.0.3");
    assert_eq!(lint(&unreadable), ["3:62 invalid-value"]);
    assert_eq!(lint(unreadable + ingress).len(), 1);
    assert_eq!(lint(manifests.replace("spec: {", "spec: {selector: {app: web}, ")), ["3:62 no-effect"]);
}

#[test]
fn a_binding_is_held_to_the_limits_of_the_fields_that_it_uses() {
    let codes = |mut spec: Value| {
        spec["serviceRef"] = json!({"name": "web", "port": 80});
        let metadata = json!({"name": "web"});
        let binding = json!({"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "TargetGroupBinding", "metadata": metadata, "spec": spec});
        Vec::from_iter(lint(binding.to_string()).iter().filter_map(|one| Some(one.split_once(' ')?.1.to_owned())))
    };
    let long = "a".repeat(2049);
    assert_eq!(codes(json!({"targetGroupName": long})), ["over-limit"]);
    assert_eq!(codes(json!({"targetGroupName": "web", "iamRoleArnToAssume": long})), ["over-limit"]);
    assert_eq!(
        codes(json!({"targetGroupName": "web", "iamRoleArnToAssume": "arn", "assumeRoleExternalId": long})),
        ["over-limit"]
    );
    assert_eq!(codes(json!({"targetGroupARN": "arn", "targetGroupName": long, "assumeRoleExternalId": long})), [""; 0]);
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let utf16: Vec<u8> = format!("\u{feff}{WEB}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [WEB.into(), WEB.replace('\n', "\r\n").into(), format!("\u{feff}{WEB}---\n---\n# end").into(), utf16] {
        assert_eq!(lint(bytes), ["6:39 invalid-value"]);
    }
}

#[test]
fn objects_are_found_in_lists_streams_and_anchors() {
    let web: Value = serde_saphyr::from_str(WEB).unwrap();
    let untyped = json!({"metadata": web["metadata"], "spec": web["spec"]});
    let merged = WEB.replace("annotations:", "labels: &shared").replace("spec:", "  annotations: {<<: *shared}\nspec:");
    for text in [
        format!("{web:#}").replace("  ", "\t"),
        format!("{{\"kind\": \"Secret\"}}\n{web}\n"),
        json!({"apiVersion": "v1", "kind": "List", "items": [web]}).to_string(),
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressList", "items": [untyped]}).to_string(),
        merged,
    ] {
        assert!(matches!(&lint(&text)[..], [one] if one.ends_with(" invalid-value")), "{text}: {:?}", lint(&text));
    }
}

#[test]
fn json_may_hold_what_yaml_may_not() {
    let web: Value = serde_saphyr::from_str(&WEB.replace("scheme: public", "healthcheck-path: X")).unwrap();
    assert_eq!(lint(web.to_string().replace('X', "/\u{7f}\u{85}\\ud83d\\ude00")), [""; 0]);
}

#[test]
fn a_near_miss_of_a_kind_or_a_name_is_not_passed_over() {
    let good = WEB.replace("public", "internal");
    for (right, wrong, expected) in [
        ("kind: Ingress", "kind: ingress", "write kind: Ingress"),
        ("kind: Ingress", "kind: Ｉngress", "write kind: Ingress"),
        ("kind: Ingress", "Kind: Ingress", "has no kind"),
        ("k8s.io/v1", "k8s.io", "write apiVersion: networking.k8s.io/v1"),
        ("name: web", "name: Web", "4:9 invalid-value"),
    ] {
        let found = lint(good.replace(right, wrong));
        assert!(matches!(&found[..], [one] if one.contains(expected)), "{wrong}: {found:?}");
    }
    for (version, kind) in
        [("serving.knative.dev/v1", "Service"), ("networking.istio.io/v1", "Gateway"), ("v1", "Endpoints")]
    {
        assert_eq!(lint(format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: a}}}}")), [""; 0]);
    }
}

#[test]
fn what_only_the_account_can_tell_is_no_error() {
    let service = "{apiVersion: v1, kind: Service, spec: {type: LoadBalancer, ports: [{port: 80}]}, metadata: {name: a, annotations: {
        service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing,
        service.beta.kubernetes.io/aws-load-balancer-eip-allocations: 'eipalloc-1, eipalloc-2'}}}";
    assert!(!lint(service).concat().contains("invalid-value"), "{:?}", lint(service));
    let listed =
        service.replace("annotations: {", "annotations: {service.beta.kubernetes.io/aws-load-balancer-subnets: one,");
    assert!(lint(listed).concat().contains("invalid-value"));
    assert_eq!(lint(WEB.replace("scheme: public", "success-codes: 0-5")), [""; 0]);
}

#[test]
fn every_definition_of_an_object_is_checked() {
    let good = WEB.replace("public", "internal");
    assert_eq!(lint([WEB, &good, WEB].join("---\n")), ["6:39 invalid-value", "24:39 invalid-value"]);
}

#[test]
fn input_past_the_limits_is_refused() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let chain: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    for (text, cause) in [
        (format!("a0: &a0 x\n{laughs}"), "limit of 16 MiB"),
        (format!("a0: &a0 x\n{chain}"), "limit of 100 levels"),
        (format!("{}{}", "[".repeat(150), "]".repeat(150)), "limit of 100 levels"),
        ("name: {{ .Values.name }}".into(), "helm template"),
    ] {
        assert!(matches!(&lint(&text)[..], [one] if one.contains(cause)), "{:?}", lint(&text));
    }
    assert!(File::read("endless", std::io::repeat(b' ')).is_err_and(|error| error.cause.contains("limit of 64 MiB")));
}

fn files_below(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_below(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn the_manifests_in_the_docs_and_examples_are_clean_but_for_the_broken_example() {
    let mut checked = 0;
    for path in ["README.md", "docs", "examples"].into_iter().flat_map(|name| files_below(root().join(name))) {
        let name = path.display().to_string();
        let text = fs::read_to_string(&path).unwrap_or_default();
        let blocks = text.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
        let yaml = if name.ends_with(".yaml") { text.clone() } else { blocks.collect::<Vec<_>>().join("\n---\n") };
        let input = input(&name, yaml.as_bytes());
        let gates = match name.ends_with("/certificates.md") || name.ends_with("/tls.md") {
            true => "--feature-gates=EnableCertificateManagement=true,ImportCertificates=true",
            false => "--feature-gates=AutoModeAPI=true",
        };
        let report = checks::run(&input, &Settings::for_tests(&[gates]), &Default::default());
        let is_clean = report.findings.is_empty() && input.unreadable.is_empty();
        let is_broken = path.file_name().unwrap().to_string_lossy().contains("broken");
        assert_eq!(is_clean, !is_broken, "{name}\n{}", output::text(&report, &input, false));
        checked += report.checked;
    }
    assert!(checked > 5);
}

#[test]
fn the_page_of_codes_is_current() {
    let row = |code: &Code| {
        format!("| `{}` | {:?} | `{}` | {} |\n", code.name(), code.severity(), code.reason(), code.meaning())
    };
    let head = "# Diagnostic codes\n\n<!-- Generated from crates/core/src/diagnostic/code.rs by `REGENERATE=1 cargo test --lib`. -->\n\n\
        Events, admission warnings and the commands name each problem by a code that never changes. An error \
        [holds](guarantees.md#one-bad-object-stops-nothing-else) its object, and a warning does not. Both are reported as \
        Warning events, and a note as a Normal event.\n\n\
        | Code | Severity | Event reason | Meaning |\n|---|---|---|---|\n";
    let mut rows: Vec<_> = Code::ALL.iter().map(row).collect();
    rows.sort();
    assert_current("docs/reference/codes.md", &format!("{head}{}", rows.concat()));
}

proptest! {
    #[test]
    fn a_damaged_manifest_is_reported_in_printable_text(at in 0..WEB.len(), cut in 0..12_usize, junk in r#"(?s)(.|[\[\]{}:,&*|>\n"'-]){0,8}"#) {
        let text = format!("{}{junk}{}", &WEB[..at], &WEB[(at + cut).min(WEB.len())..]);
        let input = input("in.yaml", text.as_bytes());
        let shown = output::text(&checks::run(&input, &Settings::default(), &Default::default()), &input, false);
        prop_assert!(!shown.contains(|one: char| one.is_ascii_control() && one != '\n'), "{shown:?}");
    }
}
