use proptest::prelude::*;
use serde::Deserialize;

use super::grammar::Grammar;
use super::map::Map;
use super::*;
use crate::diagnostic::{Diagnostic, Field, Kind, ObjectRef};
use crate::text::StringMap;

fn ingress() -> ObjectRef {
    ObjectRef { kind: Kind::Ingress, namespace: String::new(), name: String::new(), uid: String::new() }
}

/// What a reader makes of one annotation, and what it reports.
fn with<T>(key: &str, text: &str, read: impl FnOnce(&Reader) -> T) -> (T, Vec<Diagnostic>) {
    let annotations = StringMap::from_iter([(key, text)]);
    let reader = Reader::new(ingress(), &annotations);
    (read(&reader), reader.finish())
}

fn fix<T>(key: Key<T>, text: &str) -> String {
    with(key.name(), text, |reader| reader.get(key)).1.remove(0).fix
}

#[test]
fn the_table_has_all_of_upstreams_keys_once() {
    let service = nlb::TABLE.iter().filter(|entry| entry.scope != Scope::Legacy);
    assert_eq!((alb::TABLE.len(), service.count()), (74, 49));
    let distinct: std::collections::BTreeSet<_> = table().map(|entry| entry.pattern).collect();
    assert_eq!(distinct.len(), table().count());
}

#[test]
fn maps_split_as_upstreams_do_and_take_what_it_refuses() {
    let read = |text| Map.read(text).ok().map(|pairs| format!("{pairs:?}"));
    for (text, pairs) in [
        ("", "{}"),
        ("a=1, b = x=y", r#"{"a": "1", "b": "x=y"}"#),
        (r"a=1\,2,b=", r#"{"a": "1,2", "b": ""}"#),
        (r"a=1\", r#"{"a": "1\\"}"#),
        ("a=1,a=2", r#"{"a": "2"}"#),
        ("a=\n  x=y", r#"{"a": "x=y"}"#),
        ("a=1, ", r#"{"a": "1"}"#),
        ("a=1\r\n\r\nb=2,\nc=3\n", r#"{"a": "1", "b": "2", "c": "3"}"#),
    ] {
        assert_eq!(read(text).as_deref(), Some(pairs), "{text:?}");
    }
    assert_eq!(["a=1,2", "a=1,,b=2", "=1"].map(read), [None, None, None]);
}

#[test]
fn faults_give_the_right_spelling() {
    assert_eq!(fix(alb::SCHEME, "public"), r#"write "internet-facing""#);
    assert_eq!(fix(alb::SCHEME, "internet_facing"), r#"write "internet-facing""#);
    assert_eq!(fix(nlb::HEALTHCHECK_INTERVAL, "1m"), r#"write "60", without a unit"#);
    assert_eq!(fix(alb::INBOUND_CIDRS, "10.0.0.1"), r#"write "10.0.0.1/32""#);
    assert_eq!(fix(own::PAUSED, "yes"), r#"write "true""#);
    assert_eq!(fix(own::DRAIN_DELAY, "30"), r#"write "30s""#);
}

#[test]
fn a_value_that_upstream_passes_over_is_absent_with_a_warning() {
    let (reading, found) = with(alb::CREATE_ACM_CERT.name(), "true ", |reader| reader.get(alb::CREATE_ACM_CERT));
    assert!(reading.is_absent() && matches!(&found[..], [one] if !one.is_error()));
}

#[test]
fn json_is_read_as_go_reads_it() {
    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Sample {
        status_code: String,
        weights: Vec<i32>,
    }
    let read = |text| {
        let (reading, found) =
            with(alb::JWT_VALIDATION.name(), text, |reader| reader.json::<Sample>(alb::JWT_VALIDATION, ""));
        (reading.ok(), found.into_iter().map(|one| format!("{}; {}", one.message, one.fix)).collect::<String>())
    };
    let sample = Sample { status_code: "2".into(), weights: Vec::new() };
    assert_eq!(read(r#"{"statusCode": "1", "STATUSCODE": "2", "weights": null}"#), (Some(sample), String::new()));
    let (value, warning) = read(r#"{"weihgts": [1]}"#);
    assert!(value == Some(Sample::default()) && warning.ends_with(r#"write "weights""#), "{warning}");
    assert!(read(r#"{"statusCode": 503}"#).1.starts_with("statusCode: invalid type: integer `503`, expected a string"));
    assert_eq!([read(r#"{"weights": [1.5]}"#).0, read(&"[".repeat(100_000)).0], [None, None]);
}

#[test]
fn unknown_keys_get_the_likely_spelling() {
    let advice = |key, family| with(key, "", |reader| reader.check_keys(family)).1.pop().map(|one| one.fix);
    for (key, family, meant) in [
        ("alb.ingress.kubernetes.io/inbound-cidr", Family::Alb, alb::INBOUND_CIDRS.name()),
        ("alb.ingress.kubernetes.io/Scheme", Family::Alb, alb::SCHEME.name()),
        ("alb.ingress.kuberentes.io/scheme", Family::Alb, alb::SCHEME.name()),
        ("alb.ingress.kubernetes.io/condition.web", Family::Alb, "alb.ingress.kubernetes.io/conditions.web"),
        ("service.beta.kubernetes.io/aws-load-balancer-target-type", Family::Nlb, nlb::NLB_TARGET_TYPE.name()),
        ("aws-lbc/pause", Family::Nlb, own::PAUSED.name()),
    ] {
        assert_eq!(advice(key, family), Some(format!("write {meant}")));
    }
    for foreign in
        ["nginx.ingress.kubernetes.io/ssl-redirect", "ingress.kubernetes.io/ssl-redirect", "example.com/scheme"]
    {
        assert_eq!(advice(foreign, Family::Alb), None);
    }
    assert_eq!(advice("service.beta.kubernetes.io/azure-load-balancer-internal", Family::Nlb), None);
}

#[test]
fn advice_on_unknown_keys_is_capped_and_a_misspelt_restriction_is_still_found() {
    let mut keys = Vec::from_iter((0..100).map(|number| format!("alb.ingress.kubernetes.io/a{number}")));
    keys.push("alb.ingress.kubernetes.io/inbound-cidr".into());
    let annotations = StringMap::from_iter(keys.iter().map(|key| (key.as_str(), "10.0.0.0/8")));
    let reader = Reader::new(ingress(), &annotations);
    reader.check_keys(Family::Alb);
    let advice = reader.finish();
    assert_eq!(advice.len(), spelling::MOST_ADVISED + 1);
    assert!(advice.iter().any(|one| one.message.contains("has 101 unknown annotations")), "{advice:?}");

    let strays = Strays { reader: &reader, enforced: &[], is_public_by_default: false };
    strays.check_own_keys(&annotations, Family::Alb, |key| Field::Annotation(key.into()));
    assert_eq!(reader.finish().pop().map(|one| one.fix), Some(format!("write {}", alb::INBOUND_CIDRS.name())));
}

#[test]
fn a_flood_of_keys_that_sound_like_restrictions_holds_its_object_with_few_errors() {
    // The first resembles no key, and the second a harmless one.
    for stem in ["trust-zone", "auth-session-cookie"] {
        let keys = Vec::from_iter((0..100).map(|number| format!("alb.ingress.kubernetes.io/{stem}{number}")));
        let annotations = StringMap::from_iter(keys.iter().map(|key| (key.as_str(), "on")));
        let reader = Reader::new(ingress(), &annotations);
        let strays = Strays { reader: &reader, enforced: &[], is_public_by_default: false };
        strays.check_own_keys(&annotations, Family::Alb, |key| Field::Annotation(key.into()));
        assert_eq!(reader.finish().iter().filter(|one| one.is_error()).count(), spelling::MOST_ADVISED, "{stem}");
    }
}

proptest! {
    #[test]
    fn any_text_is_read_or_refused_in_one_printable_line(text in r#"(?s)(.|[\[\]{}:,=\\\n"0-9]){0,200}"#) {
        for fault in table().filter_map(|entry| entry.form.fault(&text)) {
            prop_assert!(!fault.fix.is_empty() && !(fault.message + &fault.fix).contains(char::is_control));
        }
    }

    #[test]
    fn any_key_is_judged(name in ".{0,400}") {
        let (_, found) = with(&format!("alb.ingress.kubernetes.io/x{name}"), "", |reader| reader.check_keys(Family::Alb));
        prop_assert_eq!(found.len(), 1);
    }

    #[test]
    fn a_map_reads_back_however_its_items_are_set_apart(
        pairs in proptest::collection::btree_map("[a-z._]{1,8}", r"[a-z0-9,=\\]{1,8}", 0..6),
        between in "(,|, |,\n|\n|\r\n)",
        end in "(|,|\n|, \n)",
    ) {
        let item = |(key, value): (&String, &String)| format!("{key}={}", value.replace('\\', r"\\").replace(',', r"\,"));
        let text = pairs.iter().map(item).collect::<Vec<_>>().join(&between) + &end;
        prop_assert_eq!(Map.read(&text), Ok(pairs));
    }
}
