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
