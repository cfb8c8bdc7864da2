//! Parses a file into documents, within limits of nesting and alias expansion.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError};

use super::file::{File, UnreadableFile};
use super::node::{self, Content, YamlEntry, YamlNode};

const MAX_DEPTH: usize = 100;
/// What all the aliases of a file may stand for, together.
const MAX_ALIAS_BYTES: usize = 16 << 20;
/// The weight of a node besides its text.
const OVERHEAD: usize = 16;

pub fn documents(file: &File) -> Result<Vec<Rc<YamlNode>>, UnreadableFile> {
    let mut builder = Builder { file, open: Vec::new(), anchors: HashMap::new(), expanded: 0, documents: Vec::new() };
    match json_values(&file.text) {
        Some(parts) => {
            parts.into_iter().try_for_each(|part| builder.parse(&masked(&file.text[part.clone()]), part.start, true))
        }
        None => builder.parse(&file.text, 0, false),
    }?;
    match builder.documents.iter().find(|root| matches!(root.content, Content::Scalar(_, None))) {
        Some(text) => {
            Err(file.unreadable(text.span.start, "this is plain text, where a manifest has `key: value` lines"))
        }
        None => Ok(builder.documents),
    }
}

/// JSON objects in a row, as `jq` prints them, are not YAML, though each of them is.
fn json_values(text: &str) -> Option<Vec<Range<usize>>> {
    text.trim_start().starts_with(['{', '[']).then_some(())?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut parts = Vec::new();
    let mut start = 0;
    while let Some(value) = values.next() {
        value.ok()?;
        parts.push(start..values.byte_offset());
        start = values.byte_offset();
    }
    Some(parts)
}

/// YAML refuses some characters and escapes that JSON allows, so its parser sees JSON without them, at the same length.
fn masked(json: &str) -> String {
    json.bytes().map(|byte| if byte < 0x7f { char::from(byte) } else { '?' }).collect::<String>().replace("\\u", "\\n")
}

/// The line itself is not shown, since it may be a Secret's.
fn syntax_error(file: &File, offset: usize, error: &ScanError) -> UnreadableFile {
    let hints = [
        ("{{", TEMPLATE),
        ("```", "; if it was copied from Markdown, remove the lines with ```"),
        ("\u{a0}", "; the file has no-break spaces, which YAML does not count as spaces"),
    ];
    let hint = hints.into_iter().find(|(sign, _)| file.text.contains(sign)).map_or("", |(_, hint)| hint);
    file.unreadable(offset, format!("this is not valid YAML: {}{hint}", error.info().replace(char::is_control, " ")))
}

const TEMPLATE: &str = "; if it is a Helm template, give the output of `helm template` instead";

struct Builder<'a> {
    file: &'a File,
    open: Vec<Collection>,
    anchors: HashMap<usize, Rc<YamlNode>>,
    expanded: usize,
    documents: Vec<Rc<YamlNode>>,
}

struct Collection {
    start: usize,
    anchor: usize,
    /// In a map, keys and values by turns.
    children: Vec<Rc<YamlNode>>,
}

impl Builder<'_> {
    /// `text` stands for the part of the file that begins at `start`.
    fn parse(&mut self, text: &str, start: usize, is_json: bool) -> Result<(), UnreadableFile> {
        let offset = |marker: &Marker| start + marker.byte_offset().unwrap_or(0);
        for event in Parser::new_from_str(text) {
            let (mut event, span) = event.map_err(|error| syntax_error(self.file, offset(error.marker()), &error))?;
            let span = offset(&span.start)..offset(&span.end);
            if is_json && let Event::Scalar(text, ScalarStyle::DoubleQuoted, ..) = &mut event {
                let unmasked = serde_json::from_str::<String>(self.file.text.get(span.clone()).unwrap_or_default());
                *text =
                    unmasked.map_err(|_| self.file.unreadable(span.start, "this is not a valid JSON string"))?.into();
            }
            self.take(event, span)?;
        }
        Ok(())
    }

    fn take(&mut self, event: Event, span: Range<usize>) -> Result<(), UnreadableFile> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_text = match tag {
                    Some(tag) => !matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
                    None => style != ScalarStyle::Plain,
                };
                let weight = text.len() + OVERHEAD;
                let typed = if is_text { None } else { node::resolve(&text) };
                self.add(
                    Rc::new(YamlNode { span, content: Content::Scalar(text.into_owned(), typed), weight, depth: 0 }),
                    anchor,
                )
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned();
                let node =
                    node.ok_or_else(|| self.file.unreadable(span.start, "this alias stands inside its own anchor"))?;
                self.expanded += node.weight;
                if self.expanded > MAX_ALIAS_BYTES {
                    let cause =
                        format!("the file's aliases expand to more than the limit of {} MiB", MAX_ALIAS_BYTES >> 20);
                    return Err(self.file.unreadable(span.start, cause));
                }
                self.add(node, 0)
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                self.open.push(Collection { start: span.start, anchor, children: Vec::new() });
                self.check_depth(0, span.start)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Collection { start, anchor, children }) = self.open.pop() else { return Ok(()) };
                let weight = OVERHEAD + children.iter().map(|child| child.weight).sum::<usize>();
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                let content = if event == Event::SequenceEnd { Content::List(children) } else { self.map(&children)? };
                let end = span.end.clamp(start, self.file.line_at(start).1.end.max(start));
                self.add(Rc::new(YamlNode { span: start..end, content, weight, depth }), anchor)
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, node: Rc<YamlNode>, anchor: usize) -> Result<(), UnreadableFile> {
        self.check_depth(node.depth, node.span.start)?;
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        self.open.last_mut().map_or(&mut self.documents, |parent| &mut parent.children).push(node);
        Ok(())
    }

    fn check_depth(&self, below: usize, offset: usize) -> Result<(), UnreadableFile> {
        if self.open.len() + below > MAX_DEPTH {
            return Err(self
                .file
                .unreadable(offset, format!("this is nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    /// The last of two equal keys wins, and `<<` adds only what the map itself lacks.
    fn map(&self, children: &[Rc<YamlNode>]) -> Result<Content, UnreadableFile> {
        let mut entries = BTreeMap::new();
        for [key, value] in children.as_chunks().0 {
            match (key.text(), &value.content) {
                (Some("<<"), Content::Map(_)) => merge(&mut entries, value),
                (Some("<<"), Content::List(maps)) => maps.iter().for_each(|map| merge(&mut entries, map)),
                (Some(name), _) => drop(
                    entries.insert(name.to_owned(), YamlEntry { key_span: key.span.clone(), value: value.clone() }),
                ),
                (None, _) => return Err(self.file.unreadable(key.span.start, format!("a key must be text{TEMPLATE}"))),
            }
        }
        Ok(Content::Map(entries))
    }
}

fn merge(entries: &mut BTreeMap<String, YamlEntry>, other: &YamlNode) {
    if let Content::Map(more) = &other.content {
        for (key, entry) in more {
            entries.entry(key.clone()).or_insert_with(|| entry.clone());
        }
    }
}
