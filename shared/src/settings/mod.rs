//! Reading settings strictly, with errors that name the key.

mod strict;

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A fault in one setting. The experiment adds the file and the line.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{key}: {cause}")]
pub struct SettingError {
    /// The dotted key, with an index for an item of a list: `obstacles.2.radius`.
    pub key: String,
    pub cause: String,
}

impl SettingError {
    pub fn new(key: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { key: key.into(), cause: cause.into() }
    }

    /// The same fault, as seen from the table or list that holds `parent`.
    #[must_use]
    pub fn under(self, parent: impl Display) -> Self {
        let key =
            if self.key.is_empty() { parent.to_string() } else { format!("{parent}.{}", self.key) };
        Self { key, ..self }
    }
}

/// Reads `value` with no coercion but that of a whole number to a real. Give structs
/// `#[serde(deny_unknown_fields)]`; an unknown key or name then gets the nearest right spelling.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T, SettingError> {
    T::deserialize(strict::Strict(value))
}

/// The inverse of [`read`].
pub fn write(settings: &impl Serialize) -> Value {
    serde_json::to_value(settings).expect("settings have only text keys")
}

/// Refuses a `value` outside `range`.
pub fn within<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), SettingError> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(SettingError::new(
            key,
            format!("must be from {} to {}, not {value}", range.start(), range.end()),
        ))
    }
}

/// Names the nearest of `known` to `word`, or lists them all if none is near.
pub fn did_you_mean(word: &str, known: &[impl AsRef<str>]) -> String {
    let word = crate::limits::clip(word, 100).to_lowercase();
    let likeness = |name: &&str| strsim::jaro_winkler(&word, name);
    let names = || known.iter().map(AsRef::as_ref);
    match names().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(&nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("expected one of: {}", names().take(40).collect::<Vec<_>>().join(", ")),
        None => "nothing is expected here".to_owned(),
    }
}
