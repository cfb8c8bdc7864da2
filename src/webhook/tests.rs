//! No request, however malformed, makes a webhook panic or answer with a patch that does not apply.

use base64::prelude::{BASE64_STANDARD, Engine};
use lbc_core::cluster::{Cluster, QUIC_CONTAINERS};
use lbc_core::settings::Settings;
use lbc_core::text::StringMap;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::review::{AdmissionReview, text};
use super::*;

/// JSON of any shape, with the keys and words that the webhooks look for.
fn any_json() -> impl Strategy<Value = Value> {
    let keys = "metadata annotations labels spec containers initContainers env name lifecycle preStop readinessGates type \
        conditionType terminationGracePeriodSeconds loadBalancerClass inboundCIDRs subnets ids tags rules http paths \
        aws-lbc/drain-delay elbv2.k8s.aws/alb-target-control-agent-cpu-limit elbv2.k8s.aws/alb-target-control-agent-data-address";
    let key = prop::sample::select(keys.split_whitespace().chain([QUIC_CONTAINERS]).collect::<Vec<_>>());
    let word = prop::sample::select(vec!["LoadBalancer", "20s", "app", "10.0.0.1/8", ""]).prop_map(Value::from);
    let leaf =
        prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), any::<String>().prop_map(Value::from), word];
    leaf.prop_recursive(4, 60, 8, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((key.clone(), inner), 0..10).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn any_object_gets_an_answer_whose_patch_applies(metadata in any_json(), spec in any_json(), old in prop::option::of(any_json())) {
        let settings = Settings::for_tests(&[]);
        let cluster = Cluster::default();
        let mut object = json!({"metadata": metadata, "spec": spec});
        let mut review = AdmissionReview::of(object.clone(), old.unwrap_or_default());
        let _ = class_params::check(&review);
        let _ = ingress::check_with(&cluster, &settings, &mut review);
        let _ = service::claim(&cluster, &settings, &mut review);
        pod::traffic::add_gates(&cluster, &mut review);
        pod::drain::add_delay(&StringMap::from_iter([("aws-lbc/drain-delay", "5s")]), &mut review);
        pod::server_ids::add_variables("ID", &mut review, || 1);
        let _ = pod::agent::inject(json!({}), &mut review);
        let answer = review.answer(&object, &Ok(()));
        let patch = BASE64_STANDARD.decode(text(&answer["response"]["patch"])).unwrap();
        json_patch::patch(&mut object, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap_or_default()).unwrap();
        prop_assert_eq!(object, review.object);
    }

    #[test]
    fn a_body_without_a_request_is_an_error(body in any::<String>()) {
        prop_assert!(AdmissionReview::parse(body.as_bytes()).is_err());
    }
}

#[test]
fn deep_nesting_is_refused() {
    let body = format!(r#"{{"request": {{"object": {}{}}}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert!(AdmissionReview::parse(body.as_bytes()).is_err());
}

#[test]
fn many_warnings_are_cut_to_what_the_api_server_passes_on() {
    let mut review = AdmissionReview::of(json!({}), Value::Null);
    (0..100).for_each(|_| review.warn("x".repeat(100)));
    let answer = review.answer(&json!({}), &Ok(()));
    assert_eq!(answer["response"]["warnings"][38], "and 62 more; the lint command shows all");
    assert!(answer["response"]["patch"].is_null());
}
