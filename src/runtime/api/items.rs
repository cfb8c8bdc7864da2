//! Splits a list into its items while it arrives, so that memory holds one object and never a page.

/// Takes the objects out of the one array at the top level of a JSON object.
#[derive(Default)]
pub struct Splitter {
    depth: usize,
    in_string: bool,
    escaped: bool,
    in_array: bool,
    item: Vec<u8>,
    envelope: Vec<u8>,
}

/// The depth of brackets between two items.
const BETWEEN_ITEMS: usize = 2;

impl Splitter {
    pub fn feed(&mut self, chunk: &[u8], on_item: &mut dyn FnMut(&[u8])) {
        let mut item_start = 0;
        for (index, &byte) in chunk.iter().enumerate() {
            let was_in_array = self.in_array;
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
            } else if byte == b'"' {
                self.in_string = true;
            } else if byte == b'{' || byte == b'[' {
                if self.depth == BETWEEN_ITEMS {
                    item_start = index;
                }
                self.depth += 1;
                self.in_array |= self.depth == BETWEEN_ITEMS && byte == b'[';
            } else if byte == b'}' || byte == b']' {
                self.depth = self.depth.saturating_sub(1);
                self.in_array &= self.depth >= BETWEEN_ITEMS;
                if self.in_array && self.depth == BETWEEN_ITEMS {
                    self.item.extend_from_slice(&chunk[item_start..=index]);
                    on_item(&self.item);
                    self.item.clear();
                }
            }
            if !(was_in_array && self.in_array) {
                self.envelope.push(byte);
            }
        }
        if self.in_array && self.depth > BETWEEN_ITEMS {
            self.item.extend_from_slice(&chunk[item_start..]);
        }
    }

    /// The list without its items. It is valid JSON only if the list was whole.
    pub fn envelope(&self) -> &[u8] {
        &self.envelope
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #[test]
        fn any_chunking_gives_the_same_items(texts in prop::collection::vec(r#"[\[\]{}"\\a,é]{0,6}"#, 0..5), size in 1..40_usize) {
            let items: Vec<Value> = texts.iter().map(|text| json!({"a": [{text: text}], "b": text})).collect();
            let list = json!({"apiVersion": "[", "items": items, "metadata": {"continue": "}", "x": [1]}});
            let mut splitter = Splitter::default();
            let mut found = Vec::<Value>::new();
            for chunk in serde_json::to_vec_pretty(&list).unwrap().chunks(size) {
                splitter.feed(chunk, &mut |item| found.push(serde_json::from_slice(item).unwrap()));
            }
            prop_assert_eq!(found, items);
            let envelope: Value = serde_json::from_slice(splitter.envelope()).unwrap();
            prop_assert_eq!(envelope, json!({"apiVersion": "[", "items": [], "metadata": list["metadata"]}));
        }
    }

    #[test]
    fn a_list_that_is_cut_short_has_no_valid_envelope() {
        let mut splitter = Splitter::default();
        splitter.feed(br#"{"metadata":{},"items":[{"a":1},"#, &mut |_| {});
        assert!(serde_json::from_slice::<Value>(splitter.envelope()).is_err());
    }
}
