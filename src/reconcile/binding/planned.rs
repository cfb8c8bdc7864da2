//! The bindings as the stacks' previews would leave them.

use std::sync::Arc;

use jiff::Timestamp;
use lbc_core::annotations::own;
use lbc_core::binding::Binding;
use lbc_core::cluster::{AnyObject, Cluster, TargetGroupBinding};
use lbc_core::diagnostic::{Code, Diagnostic};
use lbc_core::plan::Write;

use super::concerns_owner;
use crate::deploy::binding_manifest;

/// Does to the cluster what one of a stack's writes would.
pub fn assume_written(cluster: &mut Cluster, write: &Write) -> Result<(), String> {
    match write {
        Write::CreateBinding(new) => {
            cluster.insert(binding_manifest(new)).map_err(|error| error.to_string())?;
        }
        Write::UpdateBinding(new) => edit_binding(cluster, &new.namespace, &new.name, |binding| {
            binding.spec = new.spec.clone();
            binding.meta.labels = new.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
            binding.meta.generation += 1;
        }),
        Write::DeleteBinding { namespace, name, keep_targets } => edit_binding(cluster, namespace, name, |binding| {
            binding.meta.deleted = Some(Timestamp::now());
            if *keep_targets {
                binding.meta.annotations = [(own::RETAIN.name(), "true")].into_iter().collect();
            }
        }),
        _ => {}
    }
    Ok(())
}

pub fn edit_binding(cluster: &mut Cluster, namespace: &str, name: &str, edit: impl FnOnce(&mut TargetGroupBinding)) {
    if let Some(mut binding) = cluster.bindings.get(namespace, name).cloned() {
        edit(Arc::make_mut(&mut binding));
        cluster.put(AnyObject::TargetGroupBinding(binding));
    }
}

/// The owner of a generated binding tells of the faults of its Service, which may also lack a node port only because
/// it is yet to be applied.
pub fn adds_to_a_plan(diagnostic: &Diagnostic, binding: &Binding) -> bool {
    binding.stack().is_none() || (concerns_owner(diagnostic) && diagnostic.code != Code::BindingFailed)
}
