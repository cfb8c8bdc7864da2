//! EC2. Lookups go by filter, since one unknown id in a list of ids fails the whole call.

mod groups;
mod interfaces;
mod network;

use aws_sdk_ec2::types as sdk;

use crate::client::call::{CallExt, non_empty, ready, side_by_side};
use crate::{Aws, Call, TagFilters, Tags};

/// AWS allows 200 over all filters of a call.
const VALUES_PER_FILTER: usize = 190;

/// Matches the values literally: in a filter, `*` and `?` would be wildcards.
fn filter(name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> sdk::Filter {
    let literal = |value: &str| value.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?");
    let values = values.into_iter().map(|value| literal(value.as_ref())).collect();
    sdk::Filter::builder().name(name).set_values(Some(values)).build()
}

fn in_vpc(vpc_id: &str) -> sdk::Filter {
    filter("vpc-id", [vpc_id])
}

fn tag_filters(tags: &TagFilters) -> impl Iterator<Item = sdk::Filter> {
    tags.iter().map(|(key, values)| match values.is_empty() {
        true => filter("tag-key", [key]),
        false => filter(&format!("tag:{key}"), values),
    })
}

/// One lookup for each batch of values, and so none for no values.
fn any_of<'a, T: Send + 'a>(
    name: &str,
    values: &[String],
    look_up: impl Fn(sdk::Filter) -> Call<'a, Vec<T>>,
) -> Call<'a, Vec<T>> {
    side_by_side(values.chunks(VALUES_PER_FILTER).map(|batch| look_up(filter(name, batch))))
}

fn read_tags(tags: Option<Vec<sdk::Tag>>) -> Tags {
    tags.into_iter().flatten().filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default()))).collect()
}

fn write_tags(tags: &Tags) -> Option<Vec<sdk::Tag>> {
    non_empty(tags.iter().map(|(key, value)| sdk::Tag::builder().key(key).value(value).build()))
}

impl Aws {
    pub fn add_ec2_tags(&self, id: &str, tags: &Tags) -> Call<'_, ()> {
        let Some(tags) = write_tags(tags) else { return ready(Ok(())) };
        send!(self, CreateTags, self.ec2().create_tags().resources(id).set_tags(Some(tags))).done()
    }

    pub fn remove_ec2_tags(&self, id: &str, keys: &[String]) -> Call<'_, ()> {
        // Without any tag, DeleteTags deletes them all.
        let tags = non_empty(keys.iter().map(|key| sdk::Tag::builder().key(key).build()));
        let Some(tags) = tags else { return ready(Ok(())) };
        send!(self, DeleteTags, self.ec2().delete_tags().resources(id).set_tags(Some(tags))).done()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn filter_values_hold_no_wildcards() {
        assert_eq!(super::filter("tag:Name", [r"a*b?c\"]).values(), [r"a\*b\?c\\"]);
    }
}
