//! Values as bytes. SQLite checks its own structure but not what a row holds, so each has a checksum.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::StoreError;

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    let size = postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default());
    let mut bytes = vec![0; size.expect("stored types have known lengths") + 8];
    let (content, checksum) =
        bytes.split_last_chunk_mut::<8>().expect("there is room for the checksum");
    *checksum =
        xxh3_64(postcard::to_slice(value, content).expect("the size was measured")).to_le_bytes();
    bytes
}

pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, StoreError> {
    match bytes.split_last_chunk() {
        Some((content, checksum)) if xxh3_64(content).to_le_bytes() == *checksum => {
            postcard::from_bytes(content).map_err(|error| StoreError::Damaged(error.to_string()))
        }
        _ => Err(StoreError::Damaged("a row does not match its checksum".to_owned())),
    }
}

pub(super) fn checksum(content: &[u8]) -> i64 {
    xxh3_64(content).cast_signed()
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have only text keys")
}

pub(super) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|error| StoreError::Damaged(error.to_string()))
}
