//! Plans, progress and genomes are stored as JSON, so that they can gain keys.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;
use super::format2::{Key, unreadable};

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only text keys")
}

pub(super) fn from_json<T: DeserializeOwned>(key: Key, text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|error| unreadable(key, error))
}
