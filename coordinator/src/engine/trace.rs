//! Spans for a sample of generations, so that a fast run floods no collector.

use std::time::Duration;

use crate::dispatch::Time;
use crate::store::RunKey;

/// The least time between two traced generations.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Sampler {
    next: Time,
}

/// A generation that is being traced. Its span ends when it is dropped.
pub(super) struct Trace {
    _span: tracing::Span,
    /// What its batches carry to the workers.
    pub(super) traceparent: String,
}

impl Sampler {
    pub(super) fn begin(
        &mut self,
        now: Time,
        experiment: u64,
        run: RunKey,
        generation: u64,
    ) -> Option<Box<Trace>> {
        if now < self.next {
            return None;
        }
        self.next = now + PAUSE;
        let span = tracing::info_span!(parent: None, "generation", experiment, variant = run.variant, seed = run.seed, generation);
        (!span.is_disabled()).then(|| Box::new(Trace { _span: span, traceparent: String::new() }))
    }
}
