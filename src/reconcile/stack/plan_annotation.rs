//! The gate `IngressPlanAnnotation`: the desired state, as text on each Ingress.

use lbc_core::annotations::alb;
use lbc_core::model::{Stack, StackKind};
use lbc_core::settings::Gate;
use serde_json::json;

use super::Stacks;

impl Stacks {
    /// Without the gate, the members lose the annotation. A failure holds nothing up.
    pub(super) async fn annotate_plan(&self, stack: &Stack) {
        if stack.id.kind != StackKind::Ingress {
            return;
        }
        let context = &self.context;
        let key = alb::DRY_RUN_PLAN.name();
        let is_on = context.settings.gates.on(Gate::IngressPlanAnnotation);
        for member in &stack.members {
            let wanted = is_on.then(|| stack.as_seen_by(member).as_annotation());
            let ingress = context.caches.read().ingresses.get(&member.namespace, &member.name).cloned();
            if ingress.is_none_or(|ingress| ingress.meta.annotations.get(key) == wanted.as_deref()) {
                continue;
            }
            let patch = json!({"metadata": {"annotations": {key: wanted}}});
            if let Err(error) = context.objects.patch(member, patch).await {
                tracing::warn!(object = %member, %error, "cannot write the annotation {key}");
            }
        }
    }
}
