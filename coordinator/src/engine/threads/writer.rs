//! The thread that writes, so that no run waits for the disk.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::Input;
use crate::engine::effects::Event;
use crate::store::{Change, StoreError, Writer};

const LULL: Duration = Duration::from_millis(1);

type Group = Vec<(u64, Change)>;

/// Dropping it waits for the store to close. The engine's inbox must have closed first.
pub(super) struct WriterThread(Option<(SyncSender<Group>, JoinHandle<()>)>);

impl WriterThread {
    pub(super) fn start(
        folder: &Path,
        limit: Option<u64>,
        inputs: mpsc::Sender<Input>,
    ) -> Result<Self, StoreError> {
        let mut writer = Writer::open(folder)?;
        limit.map_or(Ok(()), |bytes| writer.limit(bytes))?;
        let (groups, inbox) = sync_channel::<Group>(1);
        let write = move || {
            while let Some(group) = next_group(&inbox, &mut writer) {
                let started = Instant::now();
                // The engine waits for an answer, so even a panic must give one.
                let result = catch_unwind(AssertUnwindSafe(|| writer.commit(group)));
                let result = result.unwrap_or(Err(StoreError::Stopped)).map(|()| started.elapsed());
                let _ = inputs.blocking_send(Input::Event(Event::Written(result)));
            }
        };
        let thread = std::thread::Builder::new().name("store".to_owned()).spawn(write);
        let thread = thread.map_err(|error| StoreError::Folder(folder.to_owned(), error))?;
        Ok(Self(Some((groups, thread))))
    }

    pub(super) fn write(&self, changes: Group) {
        let (groups, _) = self.0.as_ref().expect("it has not been dropped");
        groups.try_send(changes).expect("the store is given one group at a time");
    }
}

/// Folds the log only in a lull, since an experiment's last group follows close on the one before.
fn next_group(inbox: &Receiver<Group>, writer: &mut Writer) -> Option<Group> {
    inbox.recv_timeout(LULL).ok().or_else(|| {
        writer.fold_log();
        inbox.recv().ok()
    })
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        if let Some((groups, thread)) = self.0.take() {
            drop(groups);
            let _ = thread.join();
        }
    }
}
