//! The group's web ACLs. A member that asks for one is never served without it.

use super::agree::{Current, Setting, left_alone};
use super::{Group, Waits};
use crate::annotations::{Key, Reading, alb};
use crate::assemble::Fault;
use crate::diagnostic::Code;
use crate::facts::{Facts, Unavailable};
use crate::frontend::ingress::member::Member;

/// `None` leaves the live one alone, and `Some(None)` detaches it.
type Wanted = Option<Option<String>>;

pub fn v2(group: &Group) -> Result<Wanted, Waits> {
    let by_name = |member: &&Member| !member.balancer.web_acl_by_name.is_absent();
    let naming: Vec<&Member> = group.members.iter().copied().filter(by_name).collect();
    for member in &naming {
        check_name_beside_arn(group, member);
    }
    let key = |member: &Member| {
        if !member.balancer.web_acl_by_name.is_absent() { alb::WAFV2_ACL_NAME } else { alb::WAFV2_ACL_ARN }
    };
    let read = |member: &Member| member.balancer.web_acl_by_name.clone().or_else(|| member.balancer.web_acl.clone());
    agree(group, key, read, Facts::attached_web_acl)
}

pub fn classic(group: &Group) -> Result<Wanted, Waits> {
    let key =
        |member: &Member| if member.reader.raw(alb::WEB_ACL_ID).is_some() { alb::WEB_ACL_ID } else { alb::WAF_ACL_ID };
    agree(group, key, |member| member.balancer.classic_web_acl.clone(), Facts::attached_classic_web_acl)
}

/// A name beats an ARN, which must not let an Ingress get around its class.
fn check_name_beside_arn(group: &Group, member: &Member) {
    let params = &member.class.params;
    let wish = &member.balancer;
    if params.wafv2_acl_name.is_empty() && !params.wafv2_acl_arn.is_empty() && wish.web_acl_by_name != wish.web_acl {
        let message = "this would replace the web ACL that the class's IngressClassParams set";
        member.reader.report(
            Code::Unenforceable,
            alb::WAFV2_ACL_NAME,
            message,
            "remove the annotation, or use another class",
        );
    } else {
        let cause = "the web ACL is given by wafv2-acl-name";
        group.remark_unused(&[member], alb::WAFV2_ACL_ARN.name(), cause, "keep one of the two");
    }
}

fn agree<'a>(
    group: &Group<'a>,
    key: fn(&Member) -> Key<String>,
    read: impl Fn(&Member) -> Reading<Option<String>>,
    attached: for<'f> fn(&'f Facts, &str) -> Result<Option<&'f String>, Unavailable>,
) -> Result<Wanted, Waits> {
    let stating: Vec<&Member> = group.members.iter().copied().filter(|member| !read(member).is_absent()).collect();
    let Some(first) = stating.first() else { return Ok(None) };
    let is_disputed =
        stating.iter().any(|member| member.is_frozen() || read(member).ok().is_none() || read(member) != read(first));
    // Only a dispute is worth the call that tells who has what it asks for.
    let current = match group.live().filter(|_| is_disputed).map(|live| attached(group.facts, &live.balancer.arn)) {
        None => left_alone(group.live().is_some()),
        Some(Ok(acl)) => Current::Is(Some(acl.cloned())),
        Some(Err(unavailable)) => {
            stating.iter().for_each(|member| member.blame(key(member), Fault::from(unavailable.clone())));
            Current::Keep(None)
        }
    };
    let setting = Setting::new(key(first), current, None).protects(|acl| matches!(acl, Some(Some(_))));
    let agreed = group.agree(&group.members, setting.stated_as(key), |member| read(member).map(Some))?;
    // A dispute detaches nothing.
    Ok(agreed.filter(|acl| acl.is_some() || !is_disputed))
}
