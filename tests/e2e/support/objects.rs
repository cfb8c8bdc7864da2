//! Reading and writing Kubernetes objects, named `kind/name` or `kind/namespace/name`.

use std::fmt::Display;

use lbc_sandbox::manifests::qualified;

use super::*;

impl Env {
    /// Applies YAML documents, or a JSON value.
    #[track_caller]
    pub fn apply(&self, manifests: &(impl Display + ?Sized)) {
        must(self.try_apply(manifests));
    }

    pub fn try_apply(&self, manifests: &(impl Display + ?Sized)) -> anyhow::Result<()> {
        self.kube.apply(&manifests.to_string())
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        must(self.kube.get(object))
    }

    #[track_caller]
    pub fn find(&self, object: &str) -> Option<Value> {
        must(self.kube.find(object))
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        must(self.kube.list(kind))
    }

    #[track_caller]
    pub fn patch(&self, object: &str, change: Value) {
        must(self.kube.patch(object, &change));
    }

    #[track_caller]
    pub fn delete(&self, object: &str) {
        must(self.kube.delete(object));
    }

    #[track_caller]
    pub fn events(&self, object: &str) -> Vec<Event> {
        must(self.kube.events(object))
    }

    #[track_caller]
    pub fn pods(&self, app: &str) -> Vec<Pod> {
        must(self.kube.pods(app))
    }

    /// A Deployment with running pods, and a NodePort Service of the same name: `NAME` or `NAMESPACE/NAME`.
    #[track_caller]
    pub fn app(&self, name: &str, replicas: usize) -> Vec<Pod> {
        self.apply(&deployment(name, replicas));
        self.apply(&service(name, qualified(name).1, "NodePort"));
        self.wait_pods(name, replicas)
    }

    #[track_caller]
    pub fn scale(&self, app: &str, replicas: usize) -> Vec<Pod> {
        self.patch(&format!("deployment/{app}"), json!({"spec": {"replicas": replicas}}));
        self.wait_pods(app, replicas)
    }
}
