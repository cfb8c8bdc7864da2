//! The faults of `aws-lbc/max-load-balancers`. Its value is read for the whole group, before any member is parsed.

use crate::annotations::{Reader, own};
use crate::diagnostic::Code;
use crate::frontend::ingress::class::Class;
use crate::model::StackId;

pub(super) fn check<'a>(reader: &Reader<'a>, class: &Class<'a>, id: &StackId) {
    let key = own::MAX_LOAD_BALANCERS;
    let of_class = class.params_meta.filter(|(_, params)| params.annotations.contains_key(key.name()));
    let reader = match of_class {
        Some((kind, params)) => Reader::new(params.object_ref(kind), &params.annotations).over(reader),
        None => reader.clone(),
    };
    if reader.get(key).or(1) == 1 {
        return;
    }
    let (cause, fix) = match id.shard() {
        Some((group, _)) if StackId::can_have_shards(group) => return,
        Some(_) => {
            ("the group's name leaves no room for the number of a load balancer", "use a name of at most 60 characters")
        }
        // A class may well have Ingresses inside and outside of groups.
        None if of_class.is_some() => return,
        None if id.is_borrowed() => ("the load balancer is somebody else's", "remove the annotation"),
        None => (
            "an Ingress has one load balancer, and this one is in no group",
            "split it into several Ingresses with the same group.name",
        ),
    };
    reader.report(Code::NoEffect, key, format!("{cause}, so the annotation has no effect"), fix);
}
