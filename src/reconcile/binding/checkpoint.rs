//! The writes of the annotation that says which targets a binding last registered.

use std::collections::BTreeSet;
use std::net::IpAddr;

use lbc_core::binding::{Binding, Endpoints, checkpoint};
use serde_json::json;

use super::context::Pass;
use super::effects::ObjectWrite;
use super::failure::BindingFailure;

pub struct Checkpoint {
    stored: String,
    external: BTreeSet<IpAddr>,
}

impl Checkpoint {
    pub fn of(binding: &Binding) -> Self {
        Self { stored: checkpoint::stored(binding).into(), external: checkpoint::external_addresses(binding) }
    }

    pub fn lists(&self, external: &BTreeSet<IpAddr>) -> bool {
        self.external.is_superset(external)
    }

    /// After a crash in the middle of a change, the old checkpoint could match again while the targets do not.
    /// Traffic matters more than that, so the change goes ahead even if this fails.
    pub async fn blank(&mut self, pass: &mut Pass<'_>, foreign: Option<String>, external: BTreeSet<IpAddr>) {
        if !pass.gone {
            let written = self.write(pass, String::new(), foreign, external).await;
            pass.report.note_failure(written);
        }
    }

    pub async fn update(&mut self, pass: &Pass<'_>, endpoints: &Endpoints) -> Result<(), BindingFailure> {
        let value = checkpoint::of(&pass.binding, endpoints);
        let external = endpoints.external_addresses().collect();
        if value == self.stored && external == self.external {
            return Ok(());
        }
        self.write(pass, value, None, external).await
    }

    async fn write(
        &mut self,
        pass: &Pass<'_>,
        value: String,
        foreign: Option<String>,
        external: BTreeSet<IpAddr>,
    ) -> Result<(), BindingFailure> {
        let addresses = Vec::from_iter(external.iter().map(IpAddr::to_string)).join(",");
        let annotations = json!({
            checkpoint::ANNOTATION: value,
            checkpoint::TIMESTAMP: jiff::Timestamp::now().as_second().to_string(),
            checkpoint::FOREIGN: foreign,
            checkpoint::EXTERNAL: Some(addresses).filter(|list| !list.is_empty()),
        });
        let patch = json!({"metadata": {"annotations": annotations}});
        pass.write(ObjectWrite::Patch(patch)).await.map_err(BindingFailure::Checkpoint)?;
        *self = Self { stored: value, external };
        Ok(())
    }
}
