//! A stack's cache between its passes, which is nearly always.

use std::mem::take;

use super::StackCache;
use super::read_schedule::ReadSchedule;

pub(super) struct IdleCache {
    /// Without what is packed.
    rest: StackCache,
    /// The memory, tags and attributes, as JSON. They are small maps by the hundred, which take five times as much.
    packed: Box<str>,
    /// The ConfigMap holds the same memory, so `rest` has no copy of it.
    is_stored: bool,
}

impl IdleCache {
    pub fn pack(mut cache: StackCache) -> Option<Box<Self>> {
        let state = &mut cache.state;
        let is_stored = cache.stored.take_if(|stored| *stored == state.memory).is_some();
        // The next run takes them from the watch again.
        state.observed.bindings = Vec::new();
        let parts =
            (take(&mut state.memory), take(&mut state.observed.tags), take(&mut state.observed.details.attributes));
        let packed = serde_json::to_string(&parts).ok()?;
        debug_assert!(serde_json::from_str(&packed).ok().as_ref() == Some(&parts), "JSON must keep all of a memory");
        Some(Box::new(Self { rest: cache, packed: packed.as_str().into(), is_stored }))
    }

    pub fn unpack(self) -> Option<StackCache> {
        let mut cache = self.rest;
        let state = &mut cache.state;
        (state.memory, state.observed.tags, state.observed.details.attributes) =
            serde_json::from_str(&self.packed).ok()?;
        if self.is_stored {
            cache.stored = Some(state.memory.clone());
        }
        Some(cache)
    }

    pub fn has_no_resources(&self) -> bool {
        self.rest.state.observed.is_empty()
    }

    pub fn reads(&self) -> &ReadSchedule {
        &self.rest.reads
    }
}
