//! An object's entry in a stack's membership, with what `aws-lbc/paused` and `aws-lbc/retain` say.

use lbc_aws_types::Attributes;

use crate::annotations::{Key, Reading, own};
use crate::cluster::{Meta, Object};
use crate::diagnostic::Kind;
use crate::model::{Balancer, Departure, Destination, Member};
use crate::settings::parse_bool;

/// A `paused` that cannot be read is the front end's to report, which holds the member just as well.
pub fn member(kind: Kind, meta: &Meta) -> Member {
    Member { object: meta.object_ref(kind), suspended: own::PAUSED.peek(&meta.annotations).or(false) }
}

/// `attributes` are those that the object states for its load balancer.
pub fn departure(object: &impl Object, destination: Destination, attributes: &Attributes) -> Departure {
    let deletion_protection = attributes.get(Balancer::DELETION_PROTECTION).and_then(|text| parse_bool(text).ok());
    // Whoever wrote a value that cannot be read did not mean to have the load balancer deleted.
    let is_on =
        |key: Key<bool>| !matches!(key.peek(&object.meta().annotations), Reading::Absent | Reading::Stated(false));
    let retain = is_on(own::RETAIN);
    let paused = is_on(own::PAUSED);
    Departure { object: object.object_ref(), destination, retain, paused, deletion_protection }
}

/// Whether a class, by its name alone, is clearly that of another project's controller. Any other unknown name may be
/// a slip, or what a flag of this controller used to say.
pub fn is_another_controllers(class: &str) -> bool {
    const PROJECTS: &[&str] = &[
        "ambassador",
        "apisix",
        "cilium",
        "contour",
        "gce",
        "haproxy",
        "istio",
        "kong",
        "metallb",
        "nginx",
        "tailscale",
        "traefik",
    ];
    let words = || class.split(|character: char| !character.is_ascii_alphanumeric());
    words().any(|word| PROJECTS.contains(&word)) && !words().any(|word| matches!(word, "alb" | "nlb" | "aws"))
}
