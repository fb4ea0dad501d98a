//! One process writes a folder. It holds an OS lock, which ends with it, and records its address.
//!
//! Both the folder and the record are locked. The folder's lock survives the record's deletion, and
//! the first release knows only the record's.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::StoreError;

const FILE: &str = "owner.json";
/// Other commands take the lock for an instant, to see whether anyone has it.
const PATIENCE: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(10);
/// How often an owner looks whether its record has been deleted. It is well within `PATIENCE`.
const UPKEEP: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Owner {
    pub process: u32,
    /// Empty if the owner could not record it.
    pub url: String,
    /// It is a command that leaves when its one experiment stops.
    #[serde(default)]
    pub embedded: bool,
}

/// Dropping it lets go of the folder.
pub(crate) struct Ownership(Option<(Sender<()>, JoinHandle<()>)>);

impl Ownership {
    pub(crate) fn take(folder: &Path, url: &str, embedded: bool) -> Result<Self, StoreError> {
        let fault = |error| StoreError::Folder(folder.to_owned(), error);
        let refusal = |error| match error {
            TryLockError::Error(error) => fault(error),
            TryLockError::WouldBlock => StoreError::Owned(in_use(folder)),
        };
        std::fs::create_dir_all(folder).map_err(fault)?;
        let directory = File::open(folder).map_err(fault)?;
        // Some file systems cannot lock a folder, and then the record's lock has to do.
        if let Err(held @ TryLockError::WouldBlock) = lock(&directory) {
            return Err(refusal(held));
        }
        let owner = Owner { process: std::process::id(), url: url.to_owned(), embedded };
        let record = write_record(folder, &owner).map_err(refusal)?;
        let ((stop, stopped), path) = (channel(), folder.to_owned());
        let keep = move || {
            let mut _record = record;
            while stopped.recv_timeout(UPKEEP) == Err(RecvTimeoutError::Timeout) {
                if !path.join(FILE).exists()
                    && is_same(&directory, &path)
                    && let Ok(record) = write_record(&path, &owner)
                {
                    _record = record;
                }
            }
        };
        let thread = std::thread::Builder::new().name("owner".to_owned()).spawn(keep);
        Ok(Self(Some((stop, thread.map_err(fault)?))))
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// The running process that owns the folder, if there is one.
pub fn owner_of(folder: &Path) -> Option<Owner> {
    let locked = |path: &Path| {
        let file = File::open(path).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)).then_some(file)
    };
    let deadline = Instant::now() + PATIENCE;
    loop {
        match locked(&folder.join(FILE)).map(serde_json::from_reader) {
            Some(Ok(owner)) => return Some(owner),
            None if locked(folder).is_none() => return None,
            _ if Instant::now() < deadline => std::thread::sleep(RETRY),
            _ => return Some(Owner::default()),
        }
    }
}

fn lock(file: &File) -> Result<(), TryLockError> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(RETRY),
            result => return result,
        }
    }
}

/// Gives the file, which is locked.
fn write_record(folder: &Path, owner: &Owner) -> Result<File, TryLockError> {
    let opened = File::options().create(true).truncate(false).write(true).open(folder.join(FILE));
    let mut file = opened.map_err(TryLockError::Error)?;
    lock(&file)?;
    // It goes over the old record, so that it needs no new block on a full disk.
    let record = super::json::to_json(owner);
    file.write_all(record.as_bytes())
        .and_then(|()| file.set_len(record.len() as u64))
        .map_err(TryLockError::Error)?;
    Ok(file)
}

/// Whether the path still leads to this folder, and not to another that has taken its name.
fn is_same(directory: &File, path: &Path) -> bool {
    let identity = |found: io::Result<Metadata>| found.ok().map(|own| (own.dev(), own.ino()));
    identity(directory.metadata()) == identity(path.metadata())
}

fn in_use(folder: &Path) -> String {
    let (Owner { process, url, .. }, folder) =
        (owner_of(folder).unwrap_or_default(), folder.display());
    if url.is_empty() {
        return format!(
            "{folder} is in use by another process. Wait for it to end or use another --data folder"
        );
    }
    format!(
        "{folder} is in use by process {process}, at {url}. Wait for it to end or use another --data folder; \
         if it is `evoherd coordinator`, add --coordinator {url}"
    )
}
