//! Generates `docs/reference/limits.md`.

use super::{Limit, RULES_PER_OBJECT, SPLIT_RULES, TABLE};
use crate::generated::assert_current;

const PREFACE: &str = "# Limits on manifests

<!-- Generated from crates/core/src/limits by `REGENERATE=1 cargo test --lib`. -->

AWS has limits on lengths and counts that cannot be raised. An object that exceeds one gets the error `over-limit` before
any call to AWS. `lint` reports it, and the controller [holds](guarantees.md#one-bad-object-stops-nothing-else) the object.

The [webhooks](webhooks.md) refuse an Ingress, a Service or a TargetGroupBinding that exceeds one. An Ingress or a Service
that did so already can still be edited. Gateways and routes have no webhook, and show the error in their status.

| Where | What is counted | Limit | What to do if you exceed it |
|---|---|---|---|
";

const OWN_LIMITS: &str = "
The controller sets two limits of its own, so that one object cannot take all of its memory. They are checked in the same way.

| Where | What is counted | Limit | What to do if you exceed it |
|---|---|---|---|
";

const END: &str = "
The ranges of numbers are listed with the [annotations](annotations.md). The number of rules, listeners and
certificates on a load balancer is limited by [AWS's quotas](guarantees.md#quotas).
";

fn sentence(text: &str) -> String {
    text[..1].to_uppercase() + &text[1..]
}

#[test]
fn the_page_of_limits_is_current() {
    let row = |Limit { most, unit, subject, fix, .. }: &Limit| {
        format!("| {} | {unit} | {most} | {}. |\n", sentence(subject), sentence(fix))
    };
    let rows: String = TABLE.iter().map(row).collect();
    let own_rows: String = [RULES_PER_OBJECT, SPLIT_RULES].iter().map(row).collect();
    assert_current("docs/reference/limits.md", &format!("{PREFACE}{rows}{OWN_LIMITS}{own_rows}{END}"));
}
