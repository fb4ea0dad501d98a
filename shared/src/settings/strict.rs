//! A deserializer that keeps the path to a fault and words it for someone who writes TOML.

use std::fmt::Display;

use serde::de::{self, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_json::Value;

use super::{SettingError, did_you_mean};

pub(super) struct Strict<'a>(pub(super) &'a Value);

impl<'de> de::Deserializer<'de> for Strict<'de> {
    type Error = SettingError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(whole)) => visitor.visit_i64(whole),
                _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(items) => {
                let mut list = List { items, taken: 0 };
                let value = visitor.visit_seq(&mut list)?;
                if list.taken == items.len() {
                    Ok(value)
                } else {
                    Err(de::Error::custom(format!(
                        "expected {} items, found {}",
                        list.taken,
                        items.len()
                    )))
                }
            }
            Value::Object(entries) => {
                visitor.visit_map(Table { entries: entries.iter(), current: None })
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, SettingError> {
        // Serde would otherwise fill the fields from a list, by position.
        match self.0 {
            Value::Array(_) => Err(de::Error::invalid_type(Unexpected::Seq, &"a table")),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, SettingError> {
        match self.0 {
            Value::String(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            _ => Err(de::Error::custom(format!("expected one of: {}", names.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

struct List<'a> {
    items: &'a [Value],
    taken: usize,
}

impl<'de> de::SeqAccess<'de> for List<'de> {
    type Error = SettingError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, SettingError> {
        let index = self.taken;
        let Some(item) = self.items.get(index) else { return Ok(None) };
        self.taken += 1;
        seed.deserialize(Strict(item)).map(Some).map_err(|error| error.under(index))
    }
}

struct Table<'a> {
    entries: serde_json::map::Iter<'a>,
    current: Option<(&'a String, &'a Value)>,
}

impl<'de> de::MapAccess<'de> for Table<'de> {
    type Error = SettingError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, SettingError> {
        self.current = self.entries.next();
        let Some((key, _)) = self.current else { return Ok(None) };
        seed.deserialize(key.as_str().into_deserializer())
            .map(Some)
            .map_err(|error: SettingError| error.under(key))
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<T::Value, SettingError> {
        let (key, value) = self.current.expect("serde asks for a key before its value");
        seed.deserialize(Strict(value)).map_err(|error| error.under(key))
    }
}

impl de::Error for SettingError {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new("", cause.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more",
            "i8" | "i16" | "i32" | "i64" => "a whole number",
            "f64" => "a number",
            "a boolean" => "true or false",
            "a string" => "text in quotes",
            "a sequence" => "a list",
            other if other == "a map" || other.starts_with("struct ") => "a table",
            other => other,
        };
        let found = match found {
            Unexpected::Bool(flag) => flag.to_string(),
            Unexpected::Unsigned(number) => number.to_string(),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Float(number) => format!("{number:?}"),
            Unexpected::Str(text) => format!("the text {:?}", crate::limits::clip(text, 60)),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Unsigned(number) => {
                Self::custom(format!("{number} is over the limit for this setting"))
            }
            _ => Self::invalid_type(found, expected),
        }
    }

    fn unknown_variant(name: &str, known: &[&str]) -> Self {
        Self::custom(format!("unknown value `{name}`; {}", did_you_mean(name, known)))
    }

    fn unknown_field(key: &str, known: &[&str]) -> Self {
        Self::custom(format!("unknown key; {}", did_you_mean(key, known)))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(key, "this key is needed")
    }
}
