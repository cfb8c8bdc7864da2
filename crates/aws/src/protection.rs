//! What stands in front of a load balancer: WAFv2, WAF Classic and Shield Advanced.

use aws_sdk_shield::types::SubscriptionState;
use aws_sdk_wafv2::types::Scope;

use crate::client::call::{CallExt, gather};
use crate::{Aws, Call, Operation, Protection};

impl Aws {
    /// The ARN of the load balancer's WAFv2 web ACL.
    pub fn web_acl_of(&self, balancer_arn: &str) -> Call<'_, Option<String>> {
        send!(self, GetWebAcl, self.waf().get_web_acl_for_resource().resource_arn(balancer_arn))
            .found(|reply| Some(reply.web_acl?.arn))
    }

    pub fn set_web_acl(&self, balancer_arn: &str, acl_arn: Option<&str>) -> Call<'_, ()> {
        match acl_arn {
            Some(acl_arn) => {
                let request = self.waf().associate_web_acl().resource_arn(balancer_arn).web_acl_arn(acl_arn);
                send!(self, AssociateWebAcl, request).done()
            }
            None => send!(self, DisassociateWebAcl, self.waf().disassociate_web_acl().resource_arn(balancer_arn))
                .done_or_gone(),
        }
    }

    /// The ARN of the regional WAFv2 web ACL with this name.
    pub fn web_acl_named(&self, name: &str) -> Call<'_, Option<String>> {
        let name = name.to_owned();
        let request = self.waf().list_web_acls().scope(Scope::Regional).limit(100);
        gather(move |marker| {
            let name = name.clone();
            send!(self, ListWebAcls, request.clone().set_next_marker(marker)).read(move |page| {
                let acls = page.web_acls.unwrap_or_default();
                // WAF gives a marker with the last page too.
                let next = page.next_marker.filter(|_| !acls.is_empty());
                let found = acls.into_iter().find(|acl| acl.name() == Some(&name)).and_then(|acl| acl.arn);
                (Vec::from_iter(found.clone()), next.filter(|_| found.is_none()))
            })
        })
        .read(|found| found.into_iter().next())
    }

    /// The id of the load balancer's WAF Classic web ACL.
    pub fn classic_web_acl_of(&self, balancer_arn: &str) -> Call<'_, Option<String>> {
        send!(self, GetClassicWebAcl, self.classic_waf().get_web_acl_for_resource().resource_arn(balancer_arn))
            .found(|reply| Some(reply.web_acl_summary?.web_acl_id))
    }

    pub fn set_classic_web_acl(&self, balancer_arn: &str, acl_id: Option<&str>) -> Call<'_, ()> {
        match acl_id {
            Some(acl_id) => {
                let request = self.classic_waf().associate_web_acl().resource_arn(balancer_arn).web_acl_id(acl_id);
                send!(self, AssociateClassicWebAcl, request).done()
            }
            None => {
                let request = self.classic_waf().disassociate_web_acl().resource_arn(balancer_arn);
                send!(self, DisassociateClassicWebAcl, request).done_or_gone()
            }
        }
    }

    pub fn shield_subscribed(&self) -> Call<'_, bool> {
        send!(self, GetSubscriptionState, self.shield().get_subscription_state())
            .read(|reply| reply.subscription_state == SubscriptionState::Active)
    }

    pub fn protection_of(&self, balancer_arn: &str) -> Call<'_, Option<Protection>> {
        send!(self, DescribeProtection, self.shield().describe_protection().resource_arn(balancer_arn)).found(|reply| {
            let protection = reply.protection?;
            Some(Protection { id: protection.id?, name: protection.name.unwrap_or_default() })
        })
    }

    pub fn create_protection(&self, balancer_arn: &str, name: &str) -> Call<'_, Protection> {
        let request = self.shield().create_protection().resource_arn(balancer_arn).name(name);
        let name = name.into();
        send!(self, CreateProtection, request)
            .require(Operation::CreateProtection, |reply| Some(Protection { id: reply.protection_id?, name }))
    }

    pub fn delete_protection(&self, id: &str) -> Call<'_, ()> {
        send!(self, DeleteProtection, self.shield().delete_protection().protection_id(id)).done_or_gone()
    }
}
