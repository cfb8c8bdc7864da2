//! Users' tags: which are allowed, and how they combine with the controller's defaults.

use lbc_aws_types::Tags;

use super::Fault;
use crate::settings::{Gate, Settings};

const MAX_KEY: usize = 128;
const MAX_VALUE: usize = 256;

pub fn check(tags: &Tags, settings: &Settings) -> Result<(), Fault> {
    for (key, value) in tags {
        if settings.external_managed_tags.contains(key) {
            let message = format!("the tag {key:?} is listed in --external-managed-tags, so something else sets it");
            return Err(Fault::invalid(message, "remove the tag here, or from that flag"));
        }
        if key.chars().count() > MAX_KEY || value.chars().count() > MAX_VALUE {
            let fix = format!("keep keys to {MAX_KEY} characters and values to {MAX_VALUE}");
            return Err(Fault::invalid(format!("the tag {key:?} is too long for AWS"), fix));
        }
    }
    Ok(())
}

pub fn with_defaults(own: Tags, settings: &Settings) -> Tags {
    let defaults = settings.default_tags.clone();
    let (mut weak, strong) =
        if settings.gates.on(Gate::EnableDefaultTagsLowPriority) { (defaults, own) } else { (own, defaults) };
    weak.extend(strong);
    weak
}
