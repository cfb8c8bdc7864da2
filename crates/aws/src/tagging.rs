//! The Resource Groups Tagging API.

use std::collections::BTreeMap;

use aws_sdk_resourcegroupstagging::types as sdk;

use crate::client::call::{CallExt, non_empty, ready};
use crate::{Aws, Call, TagFilters, Tags};

impl Aws {
    /// Tags by ARN, for types such as `elasticloadbalancing:targetgroup`.
    /// The answer lags behind changes, and can hold resources that are gone.
    pub fn tagged_resources(&self, types: &[&str], tags: &TagFilters) -> Call<'_, BTreeMap<String, Tags>> {
        let Some(types) = non_empty(types.iter().map(ToString::to_string)) else { return ready(Ok(BTreeMap::new())) };
        let filter = |(key, values): (&String, &Vec<String>)| {
            sdk::TagFilter::builder().key(key).set_values(non_empty(values.clone())).build()
        };
        let request = (self.tagging().get_resources().resources_per_page(100))
            .set_resource_type_filters(Some(types))
            .set_tag_filters(non_empty(tags.iter().map(filter)));
        pages!(self, GetResources, request, pagination_token => set_pagination_token, resource_tag_mapping_list, read)
            .read(BTreeMap::from_iter)
    }
}

fn read(mapping: sdk::ResourceTagMapping) -> Option<(String, Tags)> {
    Some((mapping.resource_arn?, mapping.tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect()))
}
