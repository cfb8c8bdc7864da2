//! Regular expressions for an ALB. AWS documents neither flags nor whether it anchors, so they have no `(?…)`, spell
//! out both letter cases, and are anchored at both ends.

use std::collections::BTreeMap;

use lbc_aws::Rewrite;
use lbc_core::limits;

use crate::cli::migrate::nginx::pattern::{self, Branch, Node};

#[derive(Default)]
struct Writer {
    text: String,
    both_cases: bool,
    /// A rewrite sees the query too, so nothing may run over the `?`.
    stops_at_query: bool,
    groups: usize,
    /// The number of each of nginx's captures here, where every group captures.
    numbers: BTreeMap<usize, usize>,
}

impl Writer {
    fn branches(&mut self, branches: &[Branch]) {
        for (place, branch) in branches.iter().enumerate() {
            self.text += if place == 0 { "" } else { "|" };
            self.nodes(branch);
        }
    }

    fn nodes(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|node| self.node(node));
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Literal(letter) if self.both_cases && letter.is_ascii_alphabetic() => {
                self.text.extend(['[', letter.to_ascii_lowercase(), letter.to_ascii_uppercase(), ']'])
            }
            Node::Literal(letter) => self.text += &escaped(&letter.to_string()),
            Node::Class { negated, ranges } => self.class(*negated, ranges),
            Node::Start => self.text.push('^'),
            Node::End => self.text.push('$'),
            Node::Group(number, branches) => {
                self.groups += 1;
                self.numbers.extend(number.map(|number| (number, self.groups)));
                self.text.push('(');
                self.branches(branches);
                self.text.push(')');
            }
            Node::Repeat { node, quantifier, .. } => {
                self.node(node);
                self.text += quantifier;
            }
        }
    }

    fn class(&mut self, negated: bool, ranges: &[(char, char)]) {
        let has = |letter: char| ranges.iter().any(|(first, last)| (*first..=*last).contains(&letter));
        let is_listed = |letter: &char| match letter {
            '?' if self.stops_at_query => negated,
            _ if self.both_cases => has(letter.to_ascii_lowercase()) || has(letter.to_ascii_uppercase()),
            _ => has(*letter),
        };
        let listed: Vec<char> = (' '..='~').filter(is_listed).collect();
        if listed.is_empty() && negated {
            return self.text.push('.');
        }
        let member = |letter: char| if r"\[]^-".contains(letter) { format!("\\{letter}") } else { letter.into() };
        self.text += if negated { "[^" } else { "[" };
        for run in listed.chunk_by(|one, next| *one as u8 + 1 == *next as u8) {
            match run {
                [first, _, .., last] => self.text += &format!("{}-{}", member(*first), member(*last)),
                _ => self.text.extend(run.iter().copied().map(member)),
            }
        }
        self.text.push(']');
    }
}

pub fn escaped(text: &str) -> String {
    text.chars()
        .flat_map(|letter| r"\.+*?()|[]{}^$".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

fn lacking(what: &str) -> String {
    format!("an ALB's regular expressions cannot have {what}")
}

pub struct PathRegex {
    /// `None` takes every path.
    pub text: Option<String>,
    /// It had no room for both letter cases.
    pub minds_case: bool,
}

/// The condition for `location ~* "^PATH"`.
pub fn path_condition(path: &str) -> Result<PathRegex, String> {
    let mut branches = pattern::parse(path).map_err(lacking)?;
    let anything = || {
        let any = Node::Class { negated: true, ranges: Vec::new() };
        Node::Repeat { node: Box::new(any), least: 0, quantifier: "*".into() }
    };
    for branch in &mut branches {
        // What may be empty at the end decides nothing, since any text may follow.
        while branch.pop_if(|last| last.can_be_empty()).is_some() {}
    }
    if matches!(branches[0][..], [] | [Node::Literal('/')]) {
        return Ok(PathRegex { text: None, minds_case: false });
    }
    // nginx's `^` binds to the first alternative alone.
    branches.iter_mut().skip(1).for_each(|branch| branch.insert(0, anything()));
    let mut nodes = if branches.len() == 1 { branches.remove(0) } else { vec![Node::Group(None, branches)] };
    if nodes.last() != Some(&Node::End) {
        nodes.extend([anything(), Node::End]);
    }
    for both_cases in [true, false] {
        let mut writer = Writer { text: "^".into(), both_cases, ..Writer::default() };
        writer.nodes(&nodes);
        if writer.text.len() <= limits::CONDITION_VALUE.most {
            return Ok(PathRegex { text: Some(writer.text), minds_case: !both_cases });
        }
    }
    Err(lacking(&format!("more than {} characters in a condition", limits::CONDITION_VALUE.most)))
}

/// The condition for a pattern that may match anywhere in a header's value.
pub fn header_condition(pattern: &str) -> Result<String, String> {
    let mut writer = Writer::default();
    writer.branches(&pattern::parse(pattern).map_err(lacking)?);
    Ok(format!("^.*({}).*$", writer.text))
}

/// The transform for `rewrite "(?i)PATH" TARGET break`, which replaces the whole path and keeps the query.
pub fn rewrite(path: &str, target: &str) -> Result<Rewrite, String> {
    let mut writer = Writer { text: "^".into(), both_cases: true, stops_at_query: true, ..Writer::default() };
    if target.contains('$') {
        let [branch] = &pattern::parse(path).map_err(lacking)?[..] else {
            return Err("a rewrite with captures cannot be converted if the path has a | outside brackets".into());
        };
        writer.nodes(&up_to_the_query(branch)?);
    } else {
        writer.text += "[^?]*";
    }
    let mut replace = replacement(target, &writer.numbers)?;
    if writer.groups >= 9 {
        return Err("a rewrite with more than eight groups cannot be converted".into());
    }
    replace += &format!("${}", writer.groups + 1);
    Ok(Rewrite { regex: format!(r"{}(\?.*|)$", writer.text), replace })
}

/// Nodes that take the whole path, with the same captures. A `$` would not match before a query, so it has to go.
fn up_to_the_query(branch: &[Node]) -> Result<Branch, String> {
    let any = Node::Class { negated: true, ranges: Vec::new() };
    let rest = Node::Repeat { node: Box::new(any), least: 0, quantifier: "*".into() };
    let mut nodes = branch.to_vec();
    if nodes.pop_if(|last| *last == Node::End).is_none() {
        nodes.push(rest);
    }
    if let Some(place) = nodes.iter().position(|node| node.contains(&Node::End))
        && let Node::Group(number, branches) = &nodes[place]
        && let Some((last, others)) = branches.split_last()
        && last[..] == [Node::End]
        && nodes[place + 1..].iter().all(Node::can_be_empty)
    {
        let group = |branches: &[&[Branch]]| Node::Group(*number, branches.concat());
        if nodes[..place].iter().all(|node| matches!(node, Node::Literal(_))) {
            // After a fixed text, the rule's condition has already made sure of what `(/|$)` tests.
            nodes[place] = group(&[others, &[Vec::new()]]);
        } else {
            let further = [&[group(&[others])], &nodes[place + 1..]].concat();
            nodes.splice(place.., [Node::Group(None, vec![further, Vec::new()])]);
        }
    }
    match nodes.iter().any(|node| node.contains(&Node::End) || node.contains(&Node::Literal('?'))) {
        true => Err("an ALB's rewrite sees the query too, so this use of $ or \\? cannot be converted".into()),
        false => Ok(nodes),
    }
}

fn replacement(target: &str, numbers: &BTreeMap<usize, usize>) -> Result<String, String> {
    if !target.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._~/:$".contains(letter)) {
        return Err("rewrite-target has a query, or another character that ingress-nginx no longer accepts".into());
    }
    let mut parts = target.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.len() - part.trim_start_matches(|letter: char| letter.is_ascii_digit()).len();
        let (Ok(number @ 1..), 1) = (part[..digits].parse::<usize>(), digits) else {
            return Err("an ALB's rewrite has no variables but the captures $1 to $9, with no digit after them".into());
        };
        // A capture that the path lacks is empty.
        text.extend(numbers.get(&number).map(|number| format!("${number}")));
        text += &part[1..];
    }
    Ok(text)
}
