/// One test of a rule. A request must pass all of a rule's conditions, and any one value of each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Condition {
    Host(Patterns),
    Path(Patterns),
    Header {
        name: String,
        patterns: Patterns,
    },
    Method(Vec<String>),
    Query(Vec<QueryPair>),
    SourceIp(Vec<String>),
    /// A condition or transform that this version cannot read. Only ever read from AWS, and refused if sent.
    Unknown(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Patterns {
    /// With the wildcards `*` and `?`.
    pub values: Vec<String>,
    pub regexes: Vec<String>,
}

impl Patterns {
    pub fn plain(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { values: values.into_iter().map(Into::into).collect(), regexes: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueryPair {
    pub key: Option<String>,
    pub value: String,
}
