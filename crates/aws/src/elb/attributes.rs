//! Attributes work alike for load balancers, listeners and target groups, but the SDK has a type for each.

use super::sdk;
use crate::client::call::{CallExt, one_by_one};
use crate::{Attributes, Aws, Call};

const ATTRIBUTES_PER_CALL: usize = 20;

macro_rules! attributes {
    ($arn:ident, $pair:ident, $get:ident: $Describe:ident $describe:ident, $set:ident: $Modify:ident $modify:ident) => {
        impl Aws {
            pub fn $get(&self, arn: &str) -> Call<'_, Attributes> {
                send!(self, $Describe, self.elb().$describe().$arn(arn)).read(|reply| {
                    let pairs = reply.attributes.into_iter().flatten();
                    pairs.filter_map(|pair| Some((pair.key?, pair.value.unwrap_or_default()))).collect()
                })
            }

            /// Attributes that are not given stay as they are.
            pub fn $set(&self, arn: &str, attributes: &Attributes) -> Call<'_, ()> {
                one_by_one(batches(attributes).into_iter().map(|batch| {
                    let pairs =
                        batch.into_iter().map(|(key, value)| sdk::$pair::builder().key(key).value(value).build());
                    send!(self, $Modify, self.elb().$modify().$arn(arn).set_attributes(Some(pairs.collect()))).done()
                }))
            }
        }
    };
}

attributes!(load_balancer_arn, LoadBalancerAttribute,
    load_balancer_attributes: DescribeLoadBalancerAttributes describe_load_balancer_attributes,
    set_load_balancer_attributes: ModifyLoadBalancerAttributes modify_load_balancer_attributes);
attributes!(listener_arn, ListenerAttribute,
    listener_attributes: DescribeListenerAttributes describe_listener_attributes,
    set_listener_attributes: ModifyListenerAttributes modify_listener_attributes);
attributes!(target_group_arn, TargetGroupAttribute,
    target_group_attributes: DescribeTargetGroupAttributes describe_target_group_attributes,
    set_target_group_attributes: ModifyTargetGroupAttributes modify_target_group_attributes);

/// Keys with the same first part, such as `access_logs`, are valid only together, so they share a batch if they can.
fn batches(attributes: &Attributes) -> Vec<Vec<(&String, &String)>> {
    let pairs: Vec<_> = attributes.iter().collect();
    let families = pairs.chunk_by(|(a, _), (b, _)| a.split('.').next() == b.split('.').next());
    let mut batches: Vec<Vec<_>> = Vec::new();
    for family in families.flat_map(|family| family.chunks(ATTRIBUTES_PER_CALL)) {
        match batches.last_mut() {
            Some(batch) if batch.len() + family.len() <= ATTRIBUTES_PER_CALL => batch.extend(family),
            _ => batches.push(family.to_vec()),
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn related_attributes_are_sent_together() {
        let keys = (0..19).map(|n| format!("a{n}")).chain(["logs.bucket".into(), "logs.enabled".into()]);
        let attributes: Attributes = keys.map(|key| (key, String::new())).collect();
        assert_eq!(batches(&attributes).iter().map(Vec::len).collect::<Vec<_>>(), [19, 2]);
        assert!(batches(&Attributes::new()).is_empty());
    }
}
