use std::collections::BTreeMap;

use super::sdk;
use crate::client::call::{CallExt, non_empty, ready, side_by_side};
use crate::{Aws, Call, ErrorKind, Tags};

const ARNS_PER_CALL: usize = 20;

impl Aws {
    /// Tags by ARN. A resource that no longer exists is left out.
    pub fn describe_tags(&self, arns: &[String]) -> Call<'_, BTreeMap<String, Tags>> {
        // Like upstream, this never mixes types in a call: no source says that AWS takes that.
        let mut arns = arns.to_vec();
        arns.sort();
        let of_one_type = arns.chunk_by(|a, b| a.split('/').next() == b.split('/').next());
        let batches = of_one_type.flat_map(|arns| arns.chunks(ARNS_PER_CALL));
        side_by_side(batches.map(|batch| self.tags_of_batch(batch.to_vec()))).read(BTreeMap::from_iter)
    }

    /// One missing resource fails the whole batch, and the error need not say which.
    fn tags_of_batch(&self, mut arns: Vec<String>) -> Call<'_, Vec<(String, Tags)>> {
        Box::pin(async move {
            match send!(self, DescribeTags, self.elb().describe_tags().set_resource_arns(Some(arns.clone()))).await {
                Ok(reply) => Ok(reply.tag_descriptions.into_iter().flatten().filter_map(read).collect()),
                Err(error) if !error.is(ErrorKind::NotFound) => Err(error),
                Err(_) if arns.len() == 1 => Ok(Vec::new()),
                Err(_) => {
                    let rest = arns.split_off(arns.len() / 2);
                    side_by_side([self.tags_of_batch(arns), self.tags_of_batch(rest)].into_iter()).await
                }
            }
        })
    }

    pub fn add_tags(&self, arn: &str, tags: &Tags) -> Call<'_, ()> {
        let Some(tags) = write(tags) else { return ready(Ok(())) };
        send!(self, AddTags, self.elb().add_tags().resource_arns(arn).set_tags(Some(tags))).done()
    }

    pub fn remove_tags(&self, arn: &str, keys: &[String]) -> Call<'_, ()> {
        let Some(keys) = non_empty(keys.to_vec()) else { return ready(Ok(())) };
        send!(self, RemoveTags, self.elb().remove_tags().resource_arns(arn).set_tag_keys(Some(keys))).done()
    }
}

pub(super) fn write(tags: &Tags) -> Option<Vec<sdk::Tag>> {
    non_empty(tags.iter().map(|(key, value)| sdk::Tag::builder().key(key).value(value).build()))
}

fn read(description: sdk::TagDescription) -> Option<(String, Tags)> {
    let tags = description.tags.into_iter().flatten();
    Some((description.resource_arn?, tags.filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default()))).collect()))
}
