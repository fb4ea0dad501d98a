//! Spans for a sample of generations, so that a fast run floods no collector.

use std::cell::Cell;
use std::time::Duration;

use evoherd_proto::trace;
use tracing::Span;

use crate::dispatch::Time;
use crate::store::RunKey;

/// The least time between two traced generations.
const PAUSE: Duration = Duration::from_millis(200);
/// The most batches of one generation that get a span.
const BATCHES: u32 = 200;

#[derive(Default)]
pub(super) struct Sampler {
    next: Time,
}

/// A generation that is being traced. Its span ends when it is dropped.
pub(super) struct Trace {
    _span: Span,
    traceparent: String,
    batches: Cell<u32>,
}

impl Sampler {
    pub(super) fn begin(
        &mut self,
        now: Time,
        experiment: u64,
        run: RunKey,
        generation: u64,
        simulations: usize,
    ) -> Option<Box<Trace>> {
        let carrier = trace::carrier().filter(|_| now >= self.next)?;
        self.next = now + PAUSE;
        // An unsigned field would be exported as a string.
        let span = tracing::info_span!(
            target: trace::TARGET,
            parent: None,
            "generation",
            otel.kind = "producer",
            experiment = experiment as i64,
            variant = i64::from(run.variant),
            seed = run.seed as i64,
            generation = generation as i64,
            simulations = simulations as i64,
        );
        let traceparent = (carrier.traceparent)(&span);
        Some(Box::new(Trace { _span: span, traceparent, batches: Cell::new(0) }))
    }
}

impl Trace {
    /// What the next of its batches carries to a worker.
    pub(super) fn for_batch(&self) -> String {
        let before = self.batches.replace(self.batches.get().saturating_add(1));
        if before < BATCHES { self.traceparent.clone() } else { String::new() }
    }
}
