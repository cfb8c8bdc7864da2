//! JSON as Go's decoder reads it: field names in any letter case, the last duplicate wins, and `null` sets nothing.

use std::cell::RefCell;
use std::fmt;

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};

use super::grammar::{Grammar, ValueError, quote};
use super::spelling::nearest;

/// A document with its fields in the order in which they were written.
#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Scalar(serde_json::Value),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

/// The grammar of JSON values, with an example of the expected shape.
pub(super) struct Like(pub &'static str);

impl Grammar for Like {
    type Value = Json;

    fn read(&self, text: &str) -> Result<Json, ValueError> {
        serde_json::from_str(text).map_err(|error| {
            ValueError::new(format!("this is not valid JSON: {error}"), format!("write {}", self.describe()))
        })
    }

    fn describe(&self) -> String {
        format!("JSON such as `{}`", self.0)
    }
}

impl Json {
    /// Also returns a warning for each field that `T` does not have.
    pub(super) fn decode<T: DeserializeOwned>(&self) -> (Result<T, Error>, Vec<ValueError>) {
        let unknown = RefCell::default();
        (T::deserialize(Decoder { json: self, unknown: &unknown }), unknown.take())
    }

    fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(serde_json::Value::Null))
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),+) => {$(
        fn $method<E>(self, value: $type) -> Result<Json, E> {
            Ok(Json::Scalar(value.into()))
        }
    )+};
}

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Scalar(serde_json::Value::Null))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Json::Array)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut fields: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect::<Result<_, _>>().map(Json::Object)
    }
}

/// More would only repeat the news.
const MOST_UNKNOWN_FIELDS: usize = 10;

#[derive(Clone, Copy)]
struct Decoder<'de> {
    json: &'de Json,
    unknown: &'de RefCell<Vec<ValueError>>,
}

impl<'de> Decoder<'de> {
    fn of(self, json: &'de Json) -> Self {
        Self { json, ..self }
    }

    fn note_unknown(self, field: &str, known: &[&str]) {
        let mut unknown = self.unknown.borrow_mut();
        if unknown.len() < MOST_UNKNOWN_FIELDS {
            let fix =
                nearest(field, known.iter().copied()).map_or("remove it".into(), |meant| format!("write {meant:?}"));
            unknown.push(ValueError::new(format!("the field {} is not known, so it has no effect", quote(field)), fix));
        }
    }
}

impl<'de> IntoDeserializer<'de> for Decoder<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Decoder<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.json {
            Json::Scalar(value) => value.deserialize_any(visitor).map_err(Error::custom),
            Json::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(|item| self.of(item)))),
            Json::Object(fields) => visitor
                .visit_map(MapDeserializer::new(fields.iter().map(|(name, value)| (name.as_str(), self.of(value))))),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.json.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.json {
            Json::Object(_) => Err(Error::custom("expected a list in square brackets, found an object")),
            json if json.is_null() => visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<Self>())),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let written = match self.json {
            Json::Object(fields) => fields.as_slice(),
            json if json.is_null() => &[],
            Json::Array(_) => return Err(Error::custom("expected an object in braces, found a list")),
            Json::Scalar(_) => return Err(Error::custom("expected an object in braces")),
        };
        for (field, _) in written.iter().filter(|(field, _)| !names.iter().any(|name| name.eq_ignore_ascii_case(field)))
        {
            self.note_unknown(field, names);
        }
        let last = |name: &'static str| {
            let (_, value) = written.iter().rfind(|(field, _)| field.eq_ignore_ascii_case(name))?;
            (!value.is_null()).then(|| (name, self.of(value)))
        };
        visitor.visit_map(JsonFields(names.iter().copied().filter_map(last).collect()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct map enum identifier ignored_any
    }
}

/// A struct's fields; an error names the field that it comes from.
struct JsonFields<'de>(Vec<(&'static str, Decoder<'de>)>);

impl<'de> de::MapAccess<'de> for JsonFields<'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        self.0.last().map(|(name, _)| seed.deserialize((*name).into_deserializer())).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let (name, value) = self.0.pop().ok_or_else(|| Error::custom("a value without a field"))?;
        seed.deserialize(value).map_err(|error| Error::custom(format_args!("{name}: {error}")))
    }
}
