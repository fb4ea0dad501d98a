//! One process writes a folder. It holds an OS lock, which ends with it, and records its address.

use std::fs::{File, TryLockError};
use std::io::{Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::StoreError;

const FILE: &str = "owner.json";
/// Other commands take the lock for an instant, to see whether anyone has it.
const PATIENCE: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Owner {
    pub process: u32,
    /// Empty if the owner could not record it.
    pub url: String,
    /// It is a command that leaves when its one experiment stops.
    #[serde(default)]
    pub embedded: bool,
}

pub(crate) struct Ownership(#[expect(dead_code, reason = "held for its lock")] File);

impl Ownership {
    pub(crate) fn take(folder: &Path, url: &str, embedded: bool) -> Result<Self, StoreError> {
        let fault = |error| StoreError::Folder(folder.to_owned(), error);
        std::fs::create_dir_all(folder).map_err(fault)?;
        let mut file = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(folder.join(FILE))
            .map_err(fault)?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(fault(error)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(RETRY)
                }
                Err(TryLockError::WouldBlock) => {
                    let Owner { process, url, .. } = owner_of(folder).unwrap_or_default();
                    return Err(StoreError::Owned(format!(
                        "{} is in use by process {process}, at {url}. Wait for it to end or use another --data folder; \
                         if it is `evoherd coordinator`, add --coordinator {url}",
                        folder.display()
                    )));
                }
            }
        }
        // Written over the old record, so that it needs no new block on a full disk.
        let record = super::json::to_json(&Owner {
            process: std::process::id(),
            url: url.to_owned(),
            embedded,
        });
        file.rewind()
            .and_then(|()| file.write_all(record.as_bytes()))
            .and_then(|()| file.set_len(record.len() as u64))
            .map_err(fault)?;
        Ok(Self(file))
    }
}

/// The running process that owns the folder, if there is one.
pub fn owner_of(folder: &Path) -> Option<Owner> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let file = File::open(folder.join(FILE)).ok()?;
        let Err(TryLockError::WouldBlock) = file.try_lock_shared() else { return None };
        match serde_json::from_reader(file) {
            Ok(owner) => return Some(owner),
            Err(_) if Instant::now() < deadline => std::thread::sleep(RETRY),
            Err(_) => return Some(Owner::default()),
        }
    }
}
