//! nginx's regular expressions, as far as an ALB has them.

use std::iter::Peekable;
use std::str::Chars;

const DEEPEST: usize = 20;
/// No longer one fits any field of a rule.
const LONGEST: usize = 1024;
const DIGITS: &[(char, char)] = &[('0', '9')];
const WORD: &[(char, char)] = &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
const SPACE: &[(char, char)] = &[(' ', ' ')];

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Literal(char),
    /// `.` is the negated class without ranges.
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
    Start,
    End,
    /// With its number, if it captures.
    Group(Option<usize>, Vec<Branch>),
    Repeat {
        node: Box<Node>,
        least: usize,
        quantifier: String,
    },
}

pub type Branch = Vec<Node>;

/// The alternatives at the top. An error names what an ALB lacks.
pub fn parse(text: &str) -> Result<Vec<Branch>, &'static str> {
    if text.len() > LONGEST {
        return Err("expressions of this length");
    }
    if !text.chars().all(|letter| letter.is_ascii_graphic() || letter == ' ') {
        return Err("characters beyond printable ASCII");
    }
    // Letter case is ignored wherever the result is used.
    let text = text.replace("(?i)", "");
    let mut parser = Parser { rest: text.chars().peekable(), groups: 0 };
    let branches = parser.branches(0)?;
    if parser.rest.next().is_some() { Err("unbalanced brackets") } else { Ok(branches) }
}

struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    groups: usize,
}

impl Parser<'_> {
    fn takes(&mut self, letter: char) -> bool {
        self.rest.next_if_eq(&letter).is_some()
    }

    fn branches(&mut self, depth: usize) -> Result<Vec<Branch>, &'static str> {
        let mut branches = vec![self.branch(depth)?];
        while self.takes('|') {
            branches.push(self.branch(depth)?);
        }
        Ok(branches)
    }

    fn branch(&mut self, depth: usize) -> Result<Branch, &'static str> {
        let mut nodes = Vec::new();
        while let Some(letter) = self.rest.next_if(|letter| !matches!(letter, '|' | ')')) {
            let node = match letter {
                '.' => Node::Class { negated: true, ranges: Vec::new() },
                '^' => Node::Start,
                '$' => Node::End,
                '(' => self.group(depth)?,
                '[' => self.class()?,
                '\\' => self.escape()?,
                '*' | '+' | '?' | '{' => return Err("possessive quantifiers, or quantifiers that follow nothing"),
                letter => Node::Literal(letter),
            };
            nodes.push(self.repeated(node)?);
        }
        Ok(nodes)
    }

    fn group(&mut self, depth: usize) -> Result<Node, &'static str> {
        if depth == DEEPEST {
            return Err("groups nested this deeply");
        }
        let captures = !self.takes('?');
        if !captures && !self.takes(':') {
            return Err("lookaround, named groups, atomic groups or flags");
        }
        self.groups += usize::from(captures);
        let number = captures.then_some(self.groups);
        let branches = self.branches(depth + 1)?;
        if self.takes(')') { Ok(Node::Group(number, branches)) } else { Err("unbalanced brackets") }
    }

    fn escape(&mut self) -> Result<Node, &'static str> {
        let letter = self.rest.next().ok_or("a backslash at the end")?;
        let ranges = match letter.to_ascii_lowercase() {
            'd' => DIGITS,
            'w' => WORD,
            's' => SPACE,
            _ if letter.is_ascii_alphanumeric() => return Err("backreferences, word boundaries or Unicode classes"),
            _ => return Ok(Node::Literal(letter)),
        };
        Ok(Node::Class { negated: letter.is_ascii_uppercase(), ranges: ranges.into() })
    }

    fn class(&mut self) -> Result<Node, &'static str> {
        let negated = self.takes('^');
        let mut ranges = Vec::new();
        while ranges.is_empty() || !self.takes(']') {
            match self.class_member()? {
                Node::Class { negated: false, ranges: more } => ranges.extend(more),
                Node::Literal(first) => ranges.push((first, self.range_end(first)?)),
                _ => return Err("negated classes inside a class"),
            }
        }
        Ok(Node::Class { negated, ranges })
    }

    fn class_member(&mut self) -> Result<Node, &'static str> {
        match self.rest.next().ok_or("unbalanced brackets")? {
            '\\' => self.escape(),
            '[' => Err("POSIX classes"),
            letter => Ok(Node::Literal(letter)),
        }
    }

    fn range_end(&mut self, first: char) -> Result<char, &'static str> {
        if self.rest.clone().nth(1) == Some(']') || !self.takes('-') {
            return Ok(first);
        }
        match self.class_member()? {
            Node::Literal(last) if first <= last => Ok(last),
            _ => Err("ranges that run backwards"),
        }
    }

    fn repeated(&mut self, node: Node) -> Result<Node, &'static str> {
        let (least, mut quantifier) = match self.rest.next_if(|letter| "*+?{".contains(*letter)) {
            None => return Ok(node),
            Some('{') => self.bounds().ok_or("braces that are not a quantifier up to 255")?,
            Some(letter) => (usize::from(letter == '+'), letter.to_string()),
        };
        quantifier.extend(self.rest.next_if_eq(&'?'));
        Ok(Node::Repeat { node: Box::new(node), least, quantifier })
    }

    fn bounds(&mut self) -> Option<(usize, String)> {
        let text: String =
            std::iter::from_fn(|| self.rest.next_if(|one| one.is_ascii_digit() || *one == ',')).collect();
        let (least, most) = text.split_once(',').unwrap_or((&text, ""));
        let least: u8 = least.parse().ok()?;
        let is_ordered = most.is_empty() || most.parse::<u8>().is_ok_and(|most| least <= most);
        (is_ordered && self.takes('}')).then(|| (least.into(), format!("{{{text}}}")))
    }
}

/// A text that the branch matches. `variant` chooses among the alternatives and the numbers of repeats.
pub fn example(branch: &[Node], variant: usize) -> String {
    let mut text = String::new();
    branch.iter().for_each(|node| node.add_example(variant, &mut text));
    text
}

impl Node {
    fn add_example(&self, variant: usize, text: &mut String) {
        match self {
            _ if text.len() > LONGEST => {}
            Self::Literal(letter) => text.push(*letter),
            Self::Class { negated, ranges } => {
                let is_listed = |letter: &char| ranges.iter().any(|(first, last)| (first..=last).contains(&letter));
                let mut candidates = "x1X-_/.".chars().chain('a'..='z').chain('!'..='~');
                text.extend(candidates.find(|letter| is_listed(letter) != *negated));
            }
            Self::Start | Self::End => {}
            Self::Group(_, branches) => {
                branches[variant % branches.len()].iter().for_each(|node| node.add_example(variant, text))
            }
            Self::Repeat { node, least, .. } => {
                for _ in 0..*least.max(&usize::from(variant.is_multiple_of(2))) {
                    let before = text.len();
                    node.add_example(variant, text);
                    if text.len() == before {
                        break;
                    }
                }
            }
        }
    }

    pub fn can_be_empty(&self) -> bool {
        match self {
            Self::Literal(_) | Self::Class { .. } | Self::Start | Self::End => false,
            Self::Group(_, branches) => branches.iter().any(|branch| branch.iter().all(Self::can_be_empty)),
            Self::Repeat { node, least, .. } => *least == 0 || node.can_be_empty(),
        }
    }

    /// Whether it asks for this very character somewhere. A negated class takes the character's escape too.
    pub fn names(&self, letter: char) -> bool {
        match self {
            Self::Literal(own) => *own == letter,
            Self::Class { negated, ranges } => {
                !negated && ranges.iter().any(|(first, last)| (*first..=*last).contains(&letter))
            }
            Self::Start | Self::End => false,
            Self::Group(_, branches) => branches.iter().flatten().any(|node| node.names(letter)),
            Self::Repeat { node, .. } => node.names(letter),
        }
    }

    pub fn contains(&self, wanted: &Self) -> bool {
        match self {
            Self::Group(_, branches) => branches.iter().flatten().any(|node| node.contains(wanted)),
            Self::Repeat { node, .. } => node.contains(wanted),
            _ => self == wanted,
        }
    }
}
