//! Which definition of each object a file is checked against.
//!
//! Examples and overlays define one object several times. A file sees its own definitions, and else the nearest ones.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use lbc_core::diagnostic::ObjectRef;

use crate::cli::manifests::Manifest;

pub struct Definition<'a> {
    pub object: ObjectRef,
    pub manifest: &'a Manifest,
}

pub struct Views<'a> {
    definitions: &'a [Definition<'a>],
    /// The objects that are defined more than once, numbered.
    repeated: BTreeMap<&'a ObjectRef, usize>,
    /// For each folder, the definition of each repeated object below it that is least deep.
    below: BTreeMap<&'a Path, BTreeMap<usize, usize>>,
}

impl<'a> Views<'a> {
    pub fn new(definitions: &'a [Definition<'a>]) -> Self {
        let mut counts = BTreeMap::<&ObjectRef, usize>::new();
        definitions.iter().for_each(|definition| *counts.entry(&definition.object).or_default() += 1);
        let repeated: BTreeMap<_, _> =
            counts.into_iter().filter(|(_, count)| *count > 1).map(|(object, _)| object).zip(0..).collect();
        let mut by_depth: Vec<_> = definitions.iter().enumerate().collect();
        by_depth.sort_by_cached_key(|(_, definition)| folders(definition).count());
        let mut below = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (index, definition) in by_depth {
            let Some(number) = repeated.get(&definition.object) else { continue };
            for folder in folders(definition) {
                below.entry(folder).or_default().entry(*number).or_insert(index);
            }
        }
        Self { definitions, repeated, below }
    }

    pub fn is_repeated(&self, object: &ObjectRef) -> bool {
        self.repeated.contains_key(object)
    }

    /// The runs of definitions that belong together: a file, up to where it defines one of its objects again.
    pub fn parts(&self) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = 0;
        let mut latest = BTreeMap::new();
        for (index, Definition { object, manifest }) in self.definitions.iter().enumerate() {
            let repeats = latest.insert(object, index).is_some_and(|earlier| earlier >= start);
            if repeats || !Rc::ptr_eq(&manifest.file, &self.definitions[start].manifest.file) {
                parts.push(start..index);
                start = index;
            }
        }
        parts.extend((start < self.definitions.len()).then_some(start..self.definitions.len()));
        parts
    }

    /// The definition of each repeated object that a part sees. Every view has the objects in the same order.
    pub fn of(&self, part: &Range<usize>) -> Vec<usize> {
        let mut view = vec![0; self.repeated.len()];
        let outwards: Vec<_> = folders(&self.definitions[part.start]).collect();
        for (number, index) in outwards.into_iter().rev().filter_map(|folder| self.below.get(folder)).flatten() {
            view[*number] = *index;
        }
        for index in part.clone() {
            if let Some(number) = self.repeated.get(&self.definitions[index].object) {
                view[*number] = index;
            }
        }
        view
    }
}

/// From the file's own outwards. The last one is empty, and so common to relative and absolute paths.
fn folders<'a>(definition: &Definition<'a>) -> impl Iterator<Item = &'a Path> + use<'a> {
    let above = Path::new(&definition.manifest.file.name).ancestors().skip(1);
    above.filter(|folder| !folder.as_os_str().is_empty()).chain([Path::new("")])
}
