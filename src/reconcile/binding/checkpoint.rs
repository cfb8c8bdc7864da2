//! The writes of the annotation that says which targets a binding last registered.

use lbc_core::binding::{Binding, Endpoints, checkpoint};
use serde_json::json;

use super::context::Pass;
use super::effects::ObjectWrite;
use super::failure::BindingFailure;

pub struct Checkpoint {
    stored: String,
}

impl Checkpoint {
    pub fn of(binding: &Binding) -> Self {
        Self { stored: checkpoint::stored(binding).into() }
    }

    /// After a crash in the middle of a change, the old checkpoint could match again while the targets do not.
    /// Traffic matters more than that, so the change goes ahead even if this fails.
    pub async fn blank(&mut self, pass: &mut Pass<'_>, foreign: Option<String>) {
        if !pass.gone {
            let written = self.write(pass, String::new(), foreign).await;
            pass.report.note_failure(written);
        }
    }

    pub async fn update(&mut self, pass: &Pass<'_>, endpoints: &Endpoints) -> Result<(), BindingFailure> {
        let value = checkpoint::of(&pass.binding, endpoints);
        if value == self.stored {
            return Ok(());
        }
        self.write(pass, value, None).await
    }

    async fn write(&mut self, pass: &Pass<'_>, value: String, foreign: Option<String>) -> Result<(), BindingFailure> {
        let annotations = json!({
            checkpoint::ANNOTATION: value,
            checkpoint::TIMESTAMP: jiff::Timestamp::now().as_second().to_string(),
            checkpoint::FOREIGN: foreign,
        });
        let patch = json!({"metadata": {"annotations": annotations}});
        pass.write(ObjectWrite::Patch(patch)).await.map_err(BindingFailure::Checkpoint)?;
        self.stored = value;
        Ok(())
    }
}
