//! The thread that writes, so that no run waits for the disk.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::dispatch::Time;
use crate::store::{Change, StoreError, Writer};

pub(super) type Group = Vec<(u64, Change)>;

/// It has at most one group in hand.
#[derive(Default)]
pub(super) struct Saver {
    thread: Option<Thread>,
    /// The experiments and the number of runs in the group that is being written.
    writing: Option<(BTreeSet<u64>, usize)>,
    /// When all experiments were last given to it.
    pub(super) last_round: Time,
    pub(super) last_took: Duration,
    seconds_per_run: f64,
    /// The history that runs have made since then.
    pub(super) unsaved_bytes: usize,
    /// What ended runs have left, and it has not been given.
    pub(super) ended_bytes: usize,
}

struct Thread {
    groups: SyncSender<Group>,
    results: Receiver<(Result<(), StoreError>, Duration)>,
    handle: JoinHandle<()>,
}

/// A group that was not written.
pub(super) struct Unwritten {
    pub(super) experiments: BTreeSet<u64>,
    pub(super) error: StoreError,
}

impl Saver {
    /// For a coordinator that only reads.
    pub(super) fn absent() -> Self {
        Self::default()
    }

    pub(super) fn start(folder: &Path, limit: Option<u64>) -> Result<Self, StoreError> {
        let mut writer = Writer::open(folder)?;
        limit.map_or(Ok(()), |bytes| writer.limit(bytes))?;
        let ((groups, inbox), (outbox, results)) = (sync_channel::<Group>(1), sync_channel(1));
        let write = move || {
            for group in inbox {
                let started = Instant::now();
                let result = writer.commit(&group);
                drop(group);
                let _ = outbox.send((result, started.elapsed()));
            }
        };
        let handle = std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(write)
            .map_err(|error| StoreError::Folder(folder.to_owned(), error))?;
        let mut saver = Self::default();
        saver.thread = Some(Thread { groups, results, handle });
        Ok(saver)
    }

    pub(super) fn is_busy(&self) -> bool {
        self.writing.is_some()
    }

    /// What saving one run has lately cost.
    pub(super) fn seconds_per_run(&self) -> f64 {
        self.seconds_per_run
    }

    /// The last group's result must have been taken.
    pub(super) fn write(&mut self, group: Group) {
        let runs = group.iter().filter(|(_, change)| matches!(change, Change::Run { .. })).count();
        self.writing = Some((group.iter().map(|(id, _)| *id).collect(), runs));
        if let Some(thread) = &self.thread {
            // If the thread has gone, so has the other end of `results`.
            let _ = thread.groups.send(group);
        }
    }

    /// How the group in hand went, if there is one and it is done.
    pub(super) fn result(&mut self, wait: bool) -> Option<Result<Duration, Unwritten>> {
        self.writing.as_ref()?;
        let received = match &self.thread {
            Some(thread) if wait => thread.results.recv().map_err(TryRecvError::from),
            Some(thread) => thread.results.try_recv(),
            None => Err(TryRecvError::Disconnected),
        };
        let (result, took) = match received {
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => (Err(StoreError::Stopped), Duration::ZERO),
            Ok(done) => done,
        };
        let (experiments, runs) = self.writing.take()?;
        self.last_took = took;
        if runs > 0 {
            self.seconds_per_run = took.as_secs_f64() / runs as f64;
        }
        Some(result.map(|()| took).map_err(|error| Unwritten { experiments, error }))
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        if let Some(Thread { groups, results, handle }) = self.thread.take() {
            drop((groups, results));
            let _ = handle.join();
        }
    }
}
