//! The objects of one kind, in the order of namespace and name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Object, Text};

#[derive(Clone, Debug)]
pub struct Table<T> {
    namespaces: BTreeMap<Text, Section<T>>,
}

#[derive(Clone, Debug)]
struct Section<T> {
    by_name: BTreeMap<Text, Arc<T>>,
    /// Each list is sorted by name.
    by_service: BTreeMap<Text, Vec<Arc<T>>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { namespaces: BTreeMap::new() }
    }
}

impl<T: Object> Table<T> {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<T>> {
        self.namespaces.get(namespace)?.by_name.get(name)
    }

    /// Looks up a cluster-scoped object.
    pub fn named(&self, name: &str) -> Option<&Arc<T>> {
        self.get("", name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.namespaces.values().flat_map(|section| section.by_name.values())
    }

    pub fn in_namespace<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        self.namespaces.get(namespace).into_iter().flat_map(|section| section.by_name.values())
    }

    /// The slices or bindings of one Service.
    pub fn of_service<'a>(&'a self, namespace: &str, service: &str) -> std::slice::Iter<'a, Arc<T>> {
        let found = self.namespaces.get(namespace).and_then(|section| section.by_service.get(service));
        found.map_or(&[][..], Vec::as_slice).iter()
    }

    /// Returns the object that it replaces.
    pub fn insert(&mut self, object: Arc<T>) -> Option<Arc<T>> {
        let meta = object.meta();
        let old = self.remove(&meta.namespace, &meta.name);
        let empty = || Section { by_name: BTreeMap::new(), by_service: BTreeMap::new() };
        let section = self.namespaces.entry(meta.namespace.clone()).or_insert_with(empty);
        if let Some(service) = object.service_name() {
            let siblings = section.by_service.entry(service.into()).or_default();
            siblings.insert(siblings.partition_point(|sibling| sibling.meta().name < meta.name), object.clone());
        }
        section.by_name.insert(meta.name.clone(), object.clone());
        old
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<T>> {
        let section = self.namespaces.get_mut(namespace)?;
        let old = section.by_name.remove(name)?;
        if let Some(service) = old.service_name()
            && let Some(siblings) = section.by_service.get_mut(service)
        {
            siblings.retain(|sibling| !Arc::ptr_eq(sibling, &old));
            if siblings.is_empty() {
                section.by_service.remove(service);
            }
        }
        if section.by_name.is_empty() {
            self.namespaces.remove(namespace);
        }
        Some(old)
    }
}
