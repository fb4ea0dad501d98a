//! Spans for a sample of generations, so that a fast run floods no collector.

use std::collections::BTreeMap;
use std::time::Duration;

use evoherd_proto::trace;

use crate::dispatch::{Span, TicketId, Time};
use crate::store::RunKey;

/// The least time between two traced generations.
const PAUSE: Duration = Duration::from_millis(200);
/// The most batches of one generation that get a span.
const BATCHES: u32 = 200;

/// Whose ticket it is, as a trace names it.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Asker {
    pub(in crate::engine) experiment: u64,
    pub(in crate::engine) run: RunKey,
    pub(in crate::engine) generation: u64,
}

#[derive(Default)]
pub(super) struct Tracer {
    /// No generation is traced before this time.
    next: Time,
    traces: BTreeMap<TicketId, Trace>,
}

/// A generation that is being traced. Its span ends when it is dropped.
struct Trace {
    _span: tracing::Span,
    traceparent: String,
    batches: u32,
}

impl Tracer {
    pub(super) fn sample(&mut self, ticket: TicketId, asker: Asker, simulations: usize, now: Time) {
        let Some(carrier) = trace::carrier().filter(|_| now >= self.next) else { return };
        self.next = now + PAUSE;
        // An unsigned field would be exported as a string.
        let span = tracing::info_span!(
            target: trace::TARGET,
            parent: None,
            "generation",
            otel.kind = "producer",
            experiment = asker.experiment as i64,
            variant = i64::from(asker.run.variant),
            seed = asker.run.seed as i64,
            generation = asker.generation as i64,
            simulations = simulations as i64,
        );
        let traceparent = (carrier.traceparent)(&span);
        self.traces.insert(ticket, Trace { _span: span, traceparent, batches: 0 });
    }

    /// What a batch carries to a worker: the context of its first traced generation, if any.
    pub(super) fn for_batch(&mut self, spans: &[Span]) -> String {
        for span in spans {
            if let Some(trace) = self.traces.get_mut(&span.ticket)
                && trace.batches < BATCHES
            {
                trace.batches += 1;
                return trace.traceparent.clone();
            }
        }
        String::new()
    }

    /// Ends the spans of tickets that have closed.
    pub(super) fn end_closed(&mut self, is_open: impl Fn(TicketId) -> bool) {
        self.traces.retain(|ticket, _| is_open(*ticket));
    }
}
