//! AWS refuses something that the members share.

use super::*;
use crate::model::SharedSetting;

const A: MemberSpec = ("a", &[("/a", "x")]);
const B: MemberSpec = ("b", &[("/b", "x")]);
const EDITED_A: MemberSpec = ("a", &[("/new", "x")]);

#[test]
fn a_refused_attribute_is_its_authors_trouble_alone() {
    let mut account = Account::with(&group_stack(&[A, B]));
    let mut stack = group_stack(&[A, B]);
    for (key, author) in [("good", "a"), ("bad", "b")] {
        stack.balancers[0].attributes.insert(key.into(), "1".into());
        stack.authors.add(SharedSetting::Attribute(key.into()), &member(author));
    }
    account.refuse = refusing_the_word_bad("ValidationError");
    account.deploy(&stack);
    assert_eq!((account.writes(), account.told(Code::AwsRefused)), (vec!["SetAttributes".into()], vec!["b"]));
}

#[test]
fn nor_does_it_keep_back_its_authors_other_attributes() {
    let logging = with_attribute(group_stack(&[A]), "access_logs.s3.enabled", "true");
    let stack =
        with_attribute(with_attribute(logging, "access_logs.s3.bucket", "bad"), Balancer::DELETION_PROTECTION, "true");
    let mut account = Account::new();
    account.refuse = refusing_the_word_bad("InvalidConfigurationRequest");
    account.deploy(&stack);
    let live = &account.state.observed.details.attributes[&account.state.observed.balancers[0].balancer.arn];
    assert_eq!(Vec::from_iter(live.keys()), [Balancer::DELETION_PROTECTION]);
}

#[test]
fn a_refused_restriction_holds_its_author_and_nobody_else() {
    type Edit = fn(&mut Stack);
    let settings: [(SharedSetting, Edit); 3] = [
        (SharedSetting::WebAcl, |stack| stack.balancers[0].addons.web_acl = Some(Some("bad".into()))),
        (SharedSetting::TlsPolicy(80), |stack| stack.balancers[0].listeners[0].spec.ssl_policy = Some("bad".into())),
        (SharedSetting::Access, |stack| stack.balancers[0].security_groups.push(SecurityGroupRef::Id("bad".into()))),
    ];
    for (setting, state) in settings {
        let mut account = Account::with(&group_stack(&[A]));
        let mut stack = group_stack(&[EDITED_A, B]);
        state(&mut stack);
        stack.authors.add(setting, &member("b"));
        account.refuse = refusing_the_word_bad("ValidationError");
        account.deploy(&stack);
        assert_eq!(account.told(Code::AwsRefused), ["b"]);
        assert!(account.backend("/new").is_some() && account.backend("/b").is_none());
    }
}

#[test]
fn a_refused_tag_does_not_stop_the_groups_creation() {
    let mut stack = group_stack(&[A, B]);
    let tags = Tags::from([("bad".into(), "1".into())]);
    stack.target_groups[1].tags = tags.clone();
    stack.security_group.as_mut().unwrap().tags = tags.clone();
    stack.balancers[0].listeners[0].tags = tags.clone();
    stack.balancers[0].tags = tags;
    stack.authors.add(SharedSetting::Tag("bad".into()), &member("b"));
    let mut account = Account::new();
    account.refuse = refusing_the_word_bad("ValidationError");
    account.deploy(&stack);
    assert_eq!((account.backend("/a").is_some(), account.told(Code::AwsRefused)), (true, vec!["b"]));
}

#[test]
fn those_who_wait_for_a_refused_listener_hear_why() {
    let mut stack = group_stack(&[A, B]);
    stack.balancers[0].listeners[0].spec.ssl_policy = Some("bad".into());
    stack.authors.add(SharedSetting::TlsPolicy(80), &member("b"));
    let mut account = Account::new();
    account.refuse = refusing_the_word_bad("SSLPolicyNotFound");
    account.deploy(&stack);
    assert_eq!((account.told(Code::Waiting), account.told(Code::AwsRefused)), (vec!["a"], vec!["b"]));
}

#[test]
fn a_member_leaves_although_the_others_cannot_be_reordered() {
    let mut account = Account::with(&group_stack(&[A, B, ("leaving", &[("/c", "x")])]));
    account.refuse = Box::new(|write, _| {
        matches!(write, Write::SetPriorities { .. }).then(|| refusal(ErrorKind::Denied, "AccessDenied"))
    });
    account.deploy(&group_stack(&[B, A]));
    assert_eq!(account.backend("/c"), None);
}

#[test]
fn a_refused_key_spares_the_others_of_its_family_and_a_refused_tag_the_other_tags() {
    let mut account = Account::with(&group_stack(&[A]));
    let stack = with_attribute(group_stack(&[A]), "routing.http.desync_mitigation_mode", "bad");
    let mut stack = with_attribute(stack, "routing.http.drop_invalid_header_fields.enabled", "true");
    stack.balancers[0].tags = Tags::from([("bad".into(), "1".into()), ("good".into(), "1".into())]);
    account.refuse = refusing_the_word_bad("ValidationError");
    account.deploy(&stack);
    let observed = &account.state.observed;
    let arn = &observed.balancers[0].balancer.arn;
    let attributes = Vec::from_iter(observed.details.attributes[arn].keys());
    assert_eq!(attributes, ["routing.http.drop_invalid_header_fields.enabled"]);
    assert!(observed.tags[arn].contains_key("good"));
}

#[test]
fn keys_that_depend_on_each_other_are_never_sent_apart() {
    for [refused, partner] in [
        ["connection_logs.s3.bucket", "connection_logs.s3.enabled"],
        ["stickiness.app_cookie.cookie_name", "stickiness.enabled"],
        ["load_balancing.algorithm.anomaly_mitigation", "load_balancing.algorithm.type"],
    ] {
        let mut account = Account::with(&group_stack(&[A]));
        account.refuse = refusing_the_word_bad("ValidationError");
        account.deploy(&with_attribute(with_attribute(group_stack(&[A]), refused, "bad"), partner, "true"));
        assert_eq!((account.history.len(), account.refused.len()), (0, 1), "{refused}");
    }
}

fn with_a_web_acl_by(author: &str, mut stack: Stack) -> Stack {
    stack.balancers[0].addons.web_acl = Some(Some("acl".into()));
    stack.authors.add(SharedSetting::WebAcl, &member(author));
    stack
}

impl Account {
    fn lose_waf(&mut self) {
        self.state.observed.details.web_acls.clear();
        self.is_out_of_reach = |read| matches!(read, Read::WebAcl(_));
    }
}

#[test]
fn no_route_goes_ahead_of_a_web_acl_that_waf_fails_to_attach() {
    for aws_code in ["ServiceUnavailable", "WAFUnavailableEntityException"] {
        let mut account = Account::with(&group_stack(&[A]));
        account.refuse = Box::new(move |write, _| {
            matches!(write, Write::SetWebAcl { .. }).then(|| refusal(ErrorKind::Transient, aws_code))
        });
        account.deploy_for(&with_a_web_acl_by("b", group_stack(&[EDITED_A, B])), 60);
        assert_eq!((account.backend("/new").is_some(), account.backend("/b")), (true, None), "{aws_code}");
    }
}

#[test]
fn no_route_goes_ahead_of_a_new_web_acl_while_waf_is_out_of_reach() {
    let mut account = Account::with(&group_stack(&[A]));
    let stack = with_a_web_acl_by("b", group_stack(&[EDITED_A, B]));
    account.lose_waf();
    for _ in 0..2 {
        account.deploy(&stack);
        assert_eq!((account.backend("/new").is_some(), account.backend("/b")), (true, None));
        account.restart();
    }
    account.is_out_of_reach = |_| false;
    account.deploy(&stack);
    assert!(account.backend("/b").is_some());
}

#[test]
fn waf_out_of_reach_stops_no_route_behind_a_web_acl_that_was_attached() {
    for is_a_takeover in [false, true] {
        let mut account = Account::with(&with_a_web_acl_by("a", group_stack(&[A])));
        if is_a_takeover {
            account.state.memory = Memory::default();
        }
        account.lose_waf();
        account.deploy(&with_a_web_acl_by("a", group_stack(&[EDITED_A])));
        assert!(account.backend("/new").is_some());
    }
}
