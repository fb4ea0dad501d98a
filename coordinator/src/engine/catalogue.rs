//! Every experiment: what clients are told of it, and the change that it is in the middle of.

use std::collections::{BTreeMap, VecDeque};

use evoherd_shared::random::derive_seed;
use evoherd_shared::status::{ExperimentRef, Progress, State};

use super::Refusal;
use super::effects::{CallId, Effects, Request};
use super::saver::WriteId;
use crate::store::{Reader, StoreError};

/// The most calls that may wait for one experiment's transition to end.
const WAITING_CALLS: usize = 1024;

#[derive(Default)]
pub(super) struct Catalogue {
    entries: BTreeMap<u64, Entry>,
    /// The experiment that was submitted under each key.
    keys: BTreeMap<String, u64>,
    /// The highest id ever given.
    last_id: u64,
}

/// What a store holds when a coordinator starts.
pub(super) struct Listing {
    pub(super) experiments: Vec<Progress>,
    keys: Vec<(String, u64)>,
    last_id: u64,
}

struct Entry {
    /// None until its submission is on disk. It shows no end or pause that the store lacks, unless
    /// the store has failed.
    shown: Option<Progress>,
    /// What a restart would find.
    stored: Progress,
    transition: Option<Transition>,
    /// Calls that came during the transition, oldest first.
    waiting: VecDeque<(CallId, Request)>,
}

/// A change of one experiment that waits for another thread. An experiment has one at a time.
pub(super) struct Transition {
    /// The call to answer when it ends, if a client asked for it.
    pub(super) call: Option<CallId>,
    pub(super) awaited: Awaited,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Awaited {
    Write(WriteId, AfterWrite),
    /// The experiment is read from the store, and then becomes active.
    Load,
    /// Its plan is being given higher totals.
    Extension,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AfterWrite {
    /// The experiment has stayed active, and the caller only waited for the disk.
    Answer,
    /// It is shown as it was stored.
    Show,
    ShowAndLoad,
    Unlist,
}

impl Listing {
    /// With nobody to run them, unfinished experiments show as paused.
    pub(super) fn read(reader: &Reader, attended: bool) -> Result<Self, StoreError> {
        let mut experiments = reader.experiments()?;
        for progress in experiments.iter_mut().filter(|each| each.state.is_active() && !attended) {
            (progress.state, progress.message) = (State::Paused, String::new());
        }
        Ok(Self { experiments, keys: reader.keys()?, last_id: reader.last_id()? })
    }
}

impl Catalogue {
    /// Lists what a store holds, in place of what was listed. No experiment may be in transition.
    pub(super) fn relist(&mut self, listing: Listing, effects: &mut impl Effects) {
        let earlier = std::mem::take(&mut self.entries);
        (self.keys, self.last_id) = (listing.keys.into_iter().collect(), listing.last_id);
        for progress in listing.experiments {
            self.entries.insert(progress.id, Entry::new(progress.clone()));
            self.show(progress, effects);
        }
        for id in earlier.into_keys().filter(|id| !self.entries.contains_key(id)) {
            effects.announce(id, None);
        }
    }

    pub(super) fn next_id(&self) -> u64 {
        self.last_id + 1
    }

    pub(super) fn submitted_as(&self, key: &str) -> Option<u64> {
        self.keys.get(key).copied()
    }

    /// Adds an experiment with [`Catalogue::next_id`], which nobody sees until it is shown.
    pub(super) fn add(&mut self, key: Option<String>, progress: Progress) {
        self.last_id = progress.id;
        self.keys.extend(key.map(|key| (key, progress.id)));
        self.entries.insert(progress.id, Entry::new(progress));
    }

    /// Gives the calls that were waiting for it.
    pub(super) fn remove(&mut self, id: u64, effects: &mut impl Effects) -> Vec<CallId> {
        let entry = self.entries.remove(&id).expect("the experiment is listed");
        self.keys.retain(|_, own| *own != id);
        if entry.shown.is_some() {
            effects.announce(id, None);
        } else if id == self.last_id {
            // Nobody has heard of this id, so the next submission may have it.
            self.last_id -= 1;
        }
        entry.waiting.into_iter().map(|(call, _)| call).collect()
    }

    pub(super) fn find(&self, experiment: ExperimentRef) -> Result<&Progress, Refusal> {
        match experiment {
            ExperimentRef::Newest => self.all_shown().next_back(),
            ExperimentRef::Id(id) => self.entries.get(&id).and_then(|entry| entry.shown.as_ref()),
        }
        .ok_or_else(|| Refusal::missing(experiment))
    }

    /// Oldest first.
    pub(super) fn all_shown(&self) -> impl DoubleEndedIterator<Item = &Progress> {
        self.entries.values().filter_map(|entry| entry.shown.as_ref())
    }

    pub(super) fn show(&mut self, progress: Progress, effects: &mut impl Effects) {
        effects.announce(progress.id, Some(&progress));
        let entry = self.entry(progress.id);
        entry.shown = Some(progress);
    }

    /// Names an experiment across restarts. Another store's experiment may have the same id, but was
    /// not made in the same second.
    pub(super) fn lasting_name(&self, id: u64) -> u64 {
        derive_seed([id, self.stored(id).created])
    }

    pub(super) fn stored(&self, id: u64) -> &Progress {
        &self.entries[&id].stored
    }

    pub(super) fn note_stored(&mut self, progress: Progress) {
        let entry = self.entry(progress.id);
        entry.stored = progress;
    }

    /// The experiments that are active, or on their way to be.
    pub(super) fn claimants(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().filter(|(_, entry)| entry.claims_a_place()).map(|(id, _)| *id)
    }

    pub(super) fn awaited(&self, id: u64) -> Option<Awaited> {
        Some(self.entries.get(&id)?.transition.as_ref()?.awaited)
    }

    pub(super) fn begin(&mut self, id: u64, call: Option<CallId>, awaited: Awaited) {
        let earlier = self.entry(id).transition.replace(Transition { call, awaited });
        assert!(earlier.is_none(), "an experiment began two transitions");
    }

    pub(super) fn end(&mut self, id: u64) -> Transition {
        self.entry(id).transition.take().expect("the experiment is in transition")
    }

    /// Puts a call in line behind the experiment's transition, and behind earlier calls.
    pub(super) fn enqueue(
        &mut self,
        id: u64,
        call: CallId,
        request: Request,
    ) -> Result<(), Refusal> {
        let waiting = &mut self.entry(id).waiting;
        if waiting.len() >= WAITING_CALLS {
            return Err(Refusal::Busy(id));
        }
        waiting.push_back((call, request));
        Ok(())
    }

    /// The next call in line, unless the experiment is in transition or gone.
    pub(super) fn next_call(&mut self, id: u64) -> Option<(CallId, Request)> {
        self.entries.get_mut(&id).filter(|entry| entry.transition.is_none())?.waiting.pop_front()
    }

    fn entry(&mut self, id: u64) -> &mut Entry {
        self.entries.get_mut(&id).expect("the experiment is listed")
    }
}

impl Entry {
    fn new(stored: Progress) -> Self {
        Self { shown: None, stored, transition: None, waiting: VecDeque::new() }
    }

    fn claims_a_place(&self) -> bool {
        let awaited = self.transition.as_ref().map(|transition| transition.awaited);
        self.shown.as_ref().is_some_and(|shown| shown.state.is_active())
            || matches!(
                awaited,
                Some(
                    Awaited::Load | Awaited::Extension | Awaited::Write(_, AfterWrite::ShowAndLoad)
                )
            )
    }
}
