//! What a Gateway's configurations restricted when it was last deployed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::api::gateway::LoadBalancerConfigurationSpec;

/// It is stored, so that the restrictions outlive a configuration which the Gateway loses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configured {
    /// The restricting fields of each LoadBalancerConfiguration, by `namespace/name`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub restrictions: BTreeMap<String, LoadBalancerConfigurationSpec>,
    /// It was taken over with prefix lists that kept nobody out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub open_beside_prefix_lists: bool,
    /// The routes that were taken over serving only some of their hosts, each with the port and its host names.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub narrowed_routes: BTreeSet<String>,
}
