//! Arbitrary text in every annotation, through the whole of each front end.

use lbc_core::annotations::{self, Entry, alb, nlb};
use lbc_core::settings::Settings;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{checks, output};
use crate::cli::manifests::{File, Input};

/// Arbitrary text, and text that gets some way into the parsers.
fn text() -> impl Strategy<Value = String> {
    let words = r#"(true|ip|instance|tcp|\*|80|80-443|a=b|10\.0\.0\.0/8|::/0|[\[\]{}:,=\\\n ]|"(type|forward|forwardConfig|targetGroups|serviceName|servicePort|weight|HTTP)"|null|-?[0-9]{1,20}){0,12}"#;
    prop_oneof![any::<String>(), "(?s).{0,20}", proptest::string::string_regex(words).unwrap()]
}

/// Lints an Ingress and a Service that both have these annotations, and returns the number of objects and the output.
fn lint<'a>(stated: impl IntoIterator<Item = (&'a str, &'a String)>) -> (usize, String) {
    let mut annotations = json!({alb::TARGET_TYPE.name(): "ip", nlb::NLB_TARGET_TYPE.name(): "ip"});
    for (stem, value) in stated {
        let suffixes: &[&str] = if stem.ends_with(['.', '-']) { &["web", "TCP-80", "HTTP-80", "80"] } else { &[""] };
        suffixes.iter().for_each(|suffix| annotations[format!("{stem}{suffix}")] = value.as_str().into());
    }
    let object = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "web", "annotations": annotations}, "spec": spec});
    let path =
        |port: Value| json!({"path": "/", "pathType": "Exact", "backend": {"service": {"name": "web", "port": port}}});
    let paths = [path(json!({"number": 80})), path(json!({"name": "use-annotation"}))];
    let ingress = json!({"ingressClassName": "alb", "rules": [{"http": {"paths": paths}}]});
    let service = json!({"type": "LoadBalancer", "loadBalancerClass": "service.k8s.aws/nlb", "ports": [{"port": 80}]});
    let objects = json!([object("networking.k8s.io/v1", "Ingress", ingress), object("v1", "Service", service)]);
    let mut input = Input::default();
    input.add(File::read("in.json", objects.to_string().as_bytes()));
    let report = checks::run(&input, &Settings::default(), &Default::default());
    (report.checked, output::text(&report, &input, false))
}

fn is_printable(text: &str) -> bool {
    !text.contains(|one: char| one.is_control() && one != '\n')
}

fn stems() -> Vec<&'static str> {
    annotations::table().map(Entry::stem).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]

    #[test]
    fn any_values_are_reported_in_printable_text(stated in prop::collection::vec((prop::sample::select(stems()), text()), 1..8)) {
        let (checked, shown) = lint(stated.iter().map(|(stem, value)| (*stem, value)));
        prop_assert!(checked == 2 && is_printable(&shown), "{shown:?}");
    }
}

#[test]
fn a_very_long_value_of_any_annotation_is_reported_briefly() {
    let items = |item: fn(usize) -> String| (0..4000).map(item).collect::<Vec<_>>().join(",");
    for value in ["x".repeat(30_000), "[".repeat(30_000), items(|n| format!("k{n}=v")), items(|n| n.to_string())] {
        for stem in stems() {
            let (checked, shown) = lint([(stem, &value)]);
            assert!(checked == 2 && shown.len() < 20_000, "{stem}: {} bytes: {shown:.2000}", shown.len());
        }
    }
}
