//! Users' tags: which are allowed, and how they combine with the controller's defaults.

use lbc_aws_types::Tags;

use super::Fault;
use crate::limits;
use crate::settings::{Gate, Settings};

/// Those for the cluster, the stack and the resource.
const OWNERSHIP_TAGS: usize = 3;

pub fn check(tags: &Tags, settings: &Settings) -> Result<(), Fault> {
    for key in tags.keys() {
        if settings.external_managed_tags.contains(key) {
            let message = format!("the tag {key:?} is listed in --external-managed-tags, so something else sets it");
            return Err(Fault::invalid(message, "remove the tag here, or from that flag"));
        }
    }
    limits::TAG_KEY.check_lengths(tags.keys())?;
    limits::TAG_VALUE.check_lengths(tags.values())?;
    let defaults = settings.default_tags.keys().filter(|key| !tags.contains_key(*key)).count();
    Ok(limits::TAGS.check_count(tags.len() + defaults + OWNERSHIP_TAGS)?)
}

pub fn with_defaults(own: Tags, settings: &Settings) -> Tags {
    let defaults = settings.default_tags.clone();
    let (mut weak, strong) =
        if settings.gates.on(Gate::EnableDefaultTagsLowPriority) { (defaults, own) } else { (own, defaults) };
    weak.extend(strong);
    weak
}
