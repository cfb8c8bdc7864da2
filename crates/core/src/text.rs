//! Strings and string maps that are shared between the objects that repeat them.

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::Hash;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::{Deserialize, Deserializer, Serialize, de};

/// Hands out one allocation per distinct value.
pub(crate) struct Interner<T: ?Sized>(LazyLock<Mutex<HashSet<Arc<T>>>>);

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub(crate) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub(crate) fn share<V: Borrow<T> + Into<Arc<T>>>(&self, value: V) -> Arc<T> {
        let mut values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = values.get(value.borrow()) {
            return known.clone();
        }
        // Unused values go just before the set would grow, so churn leaves its size flat.
        if values.len() == values.capacity() {
            values.retain(|known| Arc::strong_count(known) > 1);
            let room = values.len() / 4 + 16;
            values.reserve(room);
        }
        let value: Arc<T> = value.into();
        values.insert(value.clone());
        value
    }
}

static TEXTS: Interner<str> = Interner::new();
static MAPS: Interner<[(Text, Text)]> = Interner::new();

/// An immutable string that is cheap to clone and stored once however many objects hold it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Text(Arc<str>);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(TEXTS.share(Box::<str>::from(text)))
    }
}

impl From<&Text> for String {
    fn from(text: &Text) -> Self {
        text.as_str().to_owned()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl PartialEq<String> for Text {
    fn eq(&self, other: &String) -> bool {
        self.as_str() == other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(TEXTS.share(Box::<str>::deserialize(deserializer)?)))
    }
}

/// Labels, annotations or a Service's selector, sorted by key. The pods of one ReplicaSet share one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StringMap(Arc<[(Text, Text)]>);

impl StringMap {
    pub fn get(&self, key: &str) -> Option<&str> {
        let index = self.0.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok()?;
        self.0.get(index).map(|(_, value)| value.as_str())
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    /// Whether every pair of `other` is here too, as a Service's selector demands.
    pub fn includes(&self, other: &Self) -> bool {
        other.iter().all(|(key, value)| self.get(key) == Some(value))
    }

    /// Whether `selector` selects these labels. An unknown operator selects nothing.
    pub fn matches(&self, selector: &LabelSelector) -> bool {
        let equal = selector.match_labels.iter().flatten().all(|(key, value)| self.get(key) == Some(value));
        equal
            && selector.match_expressions.iter().flatten().all(|term| {
                let value = self.get(&term.key);
                let listed = term.values.iter().flatten().any(|candidate| Some(candidate.as_str()) == value);
                match term.operator.as_str() {
                    "In" => listed,
                    "NotIn" => !listed,
                    "Exists" => value.is_some(),
                    "DoesNotExist" => value.is_none(),
                    _ => false,
                }
            })
    }

    fn share(pairs: BTreeMap<Text, Text>) -> Self {
        Self(MAPS.share(Vec::from_iter(pairs)))
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for StringMap {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        Self::share(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl<'de> Deserialize<'de> for StringMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MapVisitor)
    }
}

/// A second copy of the whole manifest, which kubectl leaves on what it applies.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

struct MapVisitor;

impl<'de> de::Visitor<'de> for MapVisitor {
    type Value = StringMap;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of strings")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<StringMap, A::Error> {
        let mut pairs = BTreeMap::new();
        while let Some(key) = map.next_key::<Text>()? {
            if key == LAST_APPLIED {
                map.next_value::<de::IgnoredAny>()?;
            } else {
                pairs.insert(key, map.next_value()?);
            }
        }
        Ok(StringMap::share(pairs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn churn_does_not_grow_a_pool() {
        let pool = Interner::<str>::new();
        let kept = pool.share(Box::from("kept"));
        for n in 0..100_000 {
            pool.share(n.to_string());
        }
        assert!(pool.0.lock().unwrap().capacity() < 200);
        assert!(Arc::ptr_eq(&kept, &pool.share(Box::from("kept"))));
    }

    #[test]
    fn selectors_follow_kubernetes() {
        let labels = StringMap::from_iter([("tier", "web"), ("app", "shop")]);
        let selects = |selector: &str| labels.matches(&serde_saphyr::from_str(selector).unwrap());
        assert!(selects("{}"));
        assert!(selects("{matchLabels: {app: shop}, matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}"));
        assert!(selects("matchExpressions: [{key: tier, operator: In, values: [db, web]}]"));
        assert!(!selects("matchLabels: {app: other}"));
        assert!(!selects("matchExpressions: [{key: tier, operator: DoesNotExist}]"));
        assert!(!selects("matchExpressions: [{key: tier, operator: Like}]"));
    }
}
