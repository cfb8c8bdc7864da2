//! Elastic Load Balancing v2.

mod actions;
mod attributes;
mod balancers;
mod conditions;
mod listeners;
mod mutual_tls;
mod rules;
mod tags;
mod targets;

use std::collections::BTreeMap;

use aws_sdk_elasticloadbalancingv2::types as sdk;

use crate::client::call::CallExt;
use crate::{Aws, Call, Word};

/// The most that AWS allows. Requests are scarcer than memory.
const PAGE_SIZE: i32 = 400;

/// One of our words from the SDK's spelling of it.
fn word<W: Word>(value: Option<impl AsRef<str>>) -> Option<W> {
    W::from_word(value?.as_ref())
}

/// Like [`word`], with a default for a value that is absent; `None` for one that we do not know.
fn word_or<W: Word>(value: Option<impl AsRef<str>>, default: W) -> Option<W> {
    value.map_or(Some(default), |value| W::from_word(value.as_ref()))
}

fn spelled<S: for<'a> From<&'a str>>(word: impl Word) -> S {
    word.as_str().into()
}

fn first<T>(items: Option<Vec<T>>) -> Option<T> {
    items?.into_iter().next()
}

impl Aws {
    /// The ARN of the trust store with this name.
    pub fn trust_store_named(&self, name: &str) -> Call<'_, Option<String>> {
        send!(self, DescribeTrustStores, self.elb().describe_trust_stores().names(name))
            .found(|reply| first(reply.trust_stores)?.trust_store_arn)
    }

    /// Quotas by AWS's name for them, such as `rules-per-application-load-balancer`.
    pub fn account_limits(&self) -> Call<'_, BTreeMap<String, u64>> {
        let read = |limit: sdk::Limit| Some((limit.name?, limit.max?.parse().ok()?));
        let request = self.elb().describe_account_limits().page_size(PAGE_SIZE);
        pages!(self, DescribeAccountLimits, request, next_marker => set_marker, limits, read).read(BTreeMap::from_iter)
    }
}
