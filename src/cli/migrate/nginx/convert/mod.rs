//! From nginx's servers to ALB Ingresses.

mod certificates;
mod manifests;
mod redirects;
mod regexes;
mod rules;
mod sites;
mod spelling;

pub use manifests::{GROUP_LABEL, GroupSettings, Output, write};
pub use rules::{Effect, Forward, TargetSettings, can_be_bypassed};
pub use sites::{Converter, Fate, Site, is_alb_host, overlap};
