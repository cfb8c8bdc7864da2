//! The objects of one kind, in the order of namespace and name.

use std::sync::Arc;

use super::links::{Link, Links};
use super::{Meta, Object};
use crate::diagnostic::ObjectRef;

#[derive(Clone, Debug)]
pub struct Table<T> {
    /// A tree would take five times the memory. Lists arrive nearly in order, and updates move nothing.
    sorted: Vec<Arc<T>>,
    links: Links,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { sorted: Vec::new(), links: Links::default() }
    }
}

impl<T: Object> Table<T> {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<T>> {
        self.sorted.get(self.position(namespace, name).ok()?)
    }

    /// Looks up a cluster-scoped object.
    pub fn named(&self, name: &str) -> Option<&Arc<T>> {
        self.get("", name)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Arc<T>> {
        self.sorted.iter()
    }

    pub fn in_namespace(&self, namespace: &str) -> std::slice::Iter<'_, Arc<T>> {
        let rest = &self.sorted[self.sorted.partition_point(|one| one.meta().namespace.as_str() < namespace)..];
        rest[..rest.partition_point(|one| one.meta().namespace == namespace)].iter()
    }

    /// The objects with this link, in the table's order.
    pub fn linked<'a>(&'a self, link: Link) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        self.links.holders(link).filter_map(|(namespace, name)| self.get(namespace, name))
    }

    /// The slices or bindings of one Service, or the Ingresses that have it as a backend.
    pub fn of_service<'a>(&'a self, namespace: &str, service: &str) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        self.linked(Link::Service { namespace: namespace.into(), name: service.into() })
    }

    /// Returns the object that it replaces.
    pub fn insert(&mut self, object: Arc<T>) -> Option<Arc<T>> {
        let meta = object.meta();
        let old = match self.position(&meta.namespace, &meta.name) {
            Ok(index) => Some(std::mem::replace(&mut self.sorted[index], object.clone())),
            Err(index) => {
                self.sorted.insert(index, object.clone());
                None
            }
        };
        self.links.replace(meta, old.as_deref().map(T::links).unwrap_or_default(), object.links());
        old
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<T>> {
        let old = self.sorted.remove(self.position(namespace, name).ok()?);
        self.links.replace(old.meta(), old.links(), Vec::new());
        Some(old)
    }

    pub(super) fn object_refs(&self) -> impl Iterator<Item = ObjectRef> {
        self.iter().map(|object| object.object_ref())
    }

    pub(super) fn meta(&self, namespace: &str, name: &str) -> Option<&Meta> {
        self.get(namespace, name).map(|object| object.meta())
    }

    pub(super) fn metas(&self) -> impl Iterator<Item = &Meta> {
        self.iter().map(|object| object.meta())
    }

    fn position(&self, namespace: &str, name: &str) -> Result<usize, usize> {
        self.sorted.binary_search_by(|one| (&*one.meta().namespace, &*one.meta().name).cmp(&(namespace, name)))
    }
}
