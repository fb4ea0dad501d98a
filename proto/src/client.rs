//! Conversions for the clients' service.

use bytes::Bytes;
use evoherd_shared::experiment::Source;
use evoherd_shared::files::Files;
use evoherd_shared::status::{ExperimentRef, Progress, Sickness, State, Usage, WorkerStatus};

use crate::v1;

const STATES: [(State, v1::State); 6] = [
    (State::Waiting, v1::State::Waiting),
    (State::Running, v1::State::Running),
    (State::Paused, v1::State::Paused),
    (State::Finished, v1::State::Finished),
    (State::Failed, v1::State::Failed),
    (State::Cancelled, v1::State::Cancelled),
];

/// The `id` by which a request asks for the newest experiment.
const NEWEST: u64 = 0;

/// The experiment that a request's `id` names.
pub fn experiment_from_wire(id: u64) -> ExperimentRef {
    if id == NEWEST { ExperimentRef::Newest } else { ExperimentRef::Id(id) }
}

/// The `id` by which a request names this experiment.
pub fn experiment_to_wire(experiment: ExperimentRef) -> u64 {
    match experiment {
        ExperimentRef::Newest => NEWEST,
        ExperimentRef::Id(id) => id,
    }
}

impl v1::SubmitRequest {
    pub fn new(source: &Source, key: String) -> Self {
        let files = source
            .files
            .iter()
            .map(|(name, content)| (name.to_owned(), Bytes::from_owner(content.clone())))
            .collect();
        Self {
            toml: source.text.clone(),
            overrides: source.overrides.clone(),
            files,
            label: source.label.clone(),
            key,
        }
    }
}

impl From<v1::SubmitRequest> for Source {
    fn from(request: v1::SubmitRequest) -> Self {
        let mut files = Files::default();
        request.files.into_iter().for_each(|(name, content)| files.insert(name, &*content));
        let label = if request.label.is_empty() { "experiment".to_owned() } else { request.label };
        Self { label, text: request.toml, overrides: request.overrides, files }
    }
}

impl From<Progress> for v1::Progress {
    fn from(progress: Progress) -> Self {
        let state = STATES
            .iter()
            .find(|(state, _)| *state == progress.state)
            .map_or(0, |(_, wire)| *wire as i32);
        let Progress {
            id,
            name,
            message,
            runs,
            runs_ended,
            done,
            evaluations,
            failures,
            usage,
            created,
            warnings,
            failure_causes,
            tips,
            ..
        } = progress;
        let Usage {
            seconds,
            simulations,
            cache_hits,
            retries,
            slot_seconds,
            witnesses,
            copies,
            waiting_seconds,
            slots,
            ..
        } = usage;
        Self {
            id,
            name,
            state,
            message,
            runs,
            runs_ended,
            done,
            evaluations,
            failures,
            simulations,
            cache_hits,
            retries,
            seconds,
            created,
            warnings,
            failure_causes,
            tips,
            slot_seconds,
            witnesses,
            copies,
            waiting_seconds,
            slots,
        }
    }
}

impl From<v1::Progress> for Progress {
    fn from(wire: v1::Progress) -> Self {
        // A state from a later release is one that this client cannot wait on.
        let state = STATES
            .iter()
            .find(|(_, state)| *state == wire.state())
            .map_or(State::Paused, |(state, _)| *state);
        let mut usage = Usage::default();
        (usage.slot_seconds, usage.witnesses) = (wire.slot_seconds, wire.witnesses);
        (usage.waiting_seconds, usage.slots, usage.copies) =
            (wire.waiting_seconds, wire.slots, wire.copies);
        (usage.seconds, usage.simulations, usage.cache_hits, usage.retries) =
            (wire.seconds, wire.simulations, wire.cache_hits, wire.retries);
        let v1::Progress {
            id,
            name,
            message,
            runs,
            runs_ended,
            done,
            evaluations,
            failures,
            created,
            warnings,
            failure_causes,
            tips,
            ..
        } = wire;
        Self {
            id,
            name,
            state,
            message,
            runs,
            runs_ended,
            done,
            evaluations,
            failures,
            usage,
            created,
            warnings,
            failure_causes,
            tips,
        }
    }
}

/// The two types have the same fields.
macro_rules! convert_worker {
    ($from:ty => $to:ty, $($sickness:ident)::+) => {
        impl From<$from> for $to {
            fn from(worker: $from) -> Self {
                Self {
                    id: worker.id,
                    name: worker.name,
                    address: worker.address,
                    version: worker.version,
                    slots: worker.slots,
                    busy: worker.busy,
                    simulations: worker.simulations,
                    utilisation: worker.utilisation,
                    speed: worker.speed,
                    failed_tries: worker.failed_tries,
                    draining: worker.draining,
                    evaluators: worker.evaluators,
                    broken: worker.broken,
                    sick: Vec::from_iter(worker.sick.into_iter().map(|each| $($sickness)::+ {
                        experiment: each.experiment,
                        problem: each.problem,
                        cause: each.cause,
                    })),
                }
            }
        }
    };
}

convert_worker!(WorkerStatus => v1::Worker, v1::Sickness);
convert_worker!(v1::Worker => WorkerStatus, Sickness);
