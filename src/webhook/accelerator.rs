//! Refuses the GlobalAccelerators that upstream refuses, and warns of their other faults.

use lbc_core::accelerator::check;
use lbc_core::cluster::GlobalAccelerator;
use lbc_core::settings::Settings;

use super::review::{Review, Verdict, read, refusal};

pub fn check(settings: &Settings, review: &mut Review) -> Verdict {
    if review.changes_nothing() {
        return Ok(());
    }
    let object = read::<GlobalAccelerator>(&review.object)?;
    for (name, faults) in [
        ("checkForDuplicateEndpoints", check::repeated_endpoints(&object)),
        ("checkForOverlappingPortRanges", check::overlapping_ports(&object)),
    ] {
        if let Some(fault) = faults.first() {
            return Err(refusal(name, fault.to_string()));
        }
    }
    review.warn_of(check::all(&object, settings));
    Ok(())
}
