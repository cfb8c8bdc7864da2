//! Refuses the GlobalAccelerators that upstream refuses, and warns of their other faults.

use lbc_core::accelerator::check;
use lbc_core::cluster::GlobalAccelerator;
use lbc_core::settings::Settings;

use super::review::{AdmissionResult, AdmissionReview, denial, read};

pub fn check(settings: &Settings, review: &mut AdmissionReview) -> AdmissionResult {
    if review.changes_nothing() {
        return Ok(());
    }
    let object = read::<GlobalAccelerator>(&review.object)?;
    for (name, faults) in [
        ("checkForDuplicateEndpoints", check::repeated_endpoints(&object)),
        ("checkForOverlappingPortRanges", check::overlapping_ports(&object)),
    ] {
        if let Some(fault) = faults.first() {
            return Err(denial(name, fault.to_string()));
        }
    }
    review.warn_of(check::all(&object, settings));
    Ok(())
}
