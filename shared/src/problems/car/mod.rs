use super::Kind;
use crate::settings::SettingError;

pub const KIND: Kind = Kind {
    name: "car",
    revision: 1,
    file_keys: &[],
    build: |_, _| Err(SettingError::new("kind", "not built yet")),
};
