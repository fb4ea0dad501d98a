//! The threads that do chores.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};
use evoherd_search::METHODS;
use tokio::sync::mpsc;

use super::Input;
use crate::engine::chores::Chore;
use crate::engine::effects::Event;
use crate::store::{Reader, StoreError};

/// Each queue has this many, so that one slow chore holds up no other experiment's.
const THREADS: usize = 2;

/// Dropping it waits for the chores that have begun. The engine's inbox must have closed first.
///
/// The queues need no bound of their own: an experiment has one transition at a time, and one
/// urgent chore.
pub(super) struct Helpers {
    /// The first is for urgent chores.
    queues: Vec<Sender<(u64, Chore)>>,
    threads: Vec<JoinHandle<()>>,
}

impl Helpers {
    pub(super) fn start(folder: &Path, inputs: &mpsc::Sender<Input>) -> Result<Self, StoreError> {
        let mut helpers = Self { queues: Vec::new(), threads: Vec::new() };
        for name in ["prepare", "load"] {
            let (queue, chores) = crossbeam_channel::unbounded();
            helpers.queues.push(queue);
            for _ in 0..THREADS {
                let (chores, reader, inputs) =
                    (chores.clone(), Reader::open(folder)?, inputs.clone());
                let builder = std::thread::Builder::new().name(name.to_owned());
                let thread = builder.spawn(move || serve(&chores, &reader, &inputs));
                helpers
                    .threads
                    .push(thread.map_err(|error| StoreError::Folder(folder.into(), error))?);
            }
        }
        Ok(helpers)
    }

    pub(super) fn start_chore(&self, id: u64, chore: Chore) {
        let queue = &self.queues[usize::from(!chore.is_urgent())];
        assert!(queue.send((id, chore)).is_ok(), "the helpers outlive the engine's loop");
    }
}

fn serve(chores: &Receiver<(u64, Chore)>, reader: &Reader, inputs: &mpsc::Sender<Input>) {
    for (id, chore) in chores.iter().take_while(|_| !inputs.is_closed()) {
        let input = match catch_unwind(AssertUnwindSafe(|| chore.run(id, reader, METHODS))) {
            Ok(done) => Input::Event(Event::Done(id, done)),
            // A broken invariant stops the engine, which would otherwise wait for ever.
            Err(panic) => Input::Call(Box::new(|_| resume_unwind(panic))),
        };
        let _ = inputs.blocking_send(input);
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        self.queues.clear();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
