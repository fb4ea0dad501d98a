//! Spans for a sample of generations and of failed tries, so that a fast run floods no collector.
//!
//! At every moment a traced generation is in its `queue`, has a `trip` under way or is in its `rest`,
//! so its children account for all of its time.
//! An unsigned field would be exported as a string, so none is.

use std::collections::BTreeMap;

use evoherd_proto::trace::{self, TARGET};
use evoherd_shared::limits::clip;
use evoherd_shared::problems::Problem;
use slotmap::SecondaryMap;
use tracing::field::Empty;

use crate::dispatch::{Answer, BatchId, FailedJob, Span, TicketId, Time};
use crate::store::RunKey;

/// Many runs end their generations together, so the bursts are large.
const GENERATIONS: Rate = Rate { burst: 100.0, each_second: 5.0 };
const FAILURES: Rate = Rate { burst: 500.0, each_second: 10.0 };
/// The most generations that are traced at one time.
const OPEN_TRACES: usize = 256;
/// The most batches of one generation that get a span of their own.
const TRIPS: u32 = 200;
const GENOME_BYTES: usize = 4096;

/// Whose ticket it is, as a trace names it.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Asker {
    pub(in crate::engine) experiment: u64,
    pub(in crate::engine) run: RunKey,
    pub(in crate::engine) generation: u64,
}

/// It holds nothing unless spans are exported.
#[derive(Default)]
pub(super) struct Tracer {
    askers: SecondaryMap<TicketId, Asker>,
    traces: BTreeMap<TicketId, Trace>,
    generations: Allowance,
    failures: Allowance,
}

/// A generation that is being traced. Its spans end when they are dropped, the generation's last.
struct Trace {
    queue: Option<tracing::Span>,
    /// The batches that are away.
    trips: BTreeMap<BatchId, Trip>,
    rest: Option<Rest>,
    span: tracing::Span,
    traceparent: String,
    batches: u32,
}

struct Trip {
    /// It is disabled if the rest stands for it.
    span: tracing::Span,
    worker: String,
}

/// One span for all the batches that get none of their own.
struct Rest {
    span: tracing::Span,
    /// Whose batch came back last.
    worker: String,
}

struct Rate {
    burst: f64,
    each_second: f64,
}

#[derive(Default)]
struct Allowance {
    used: f64,
    counted_at: Time,
}

impl Tracer {
    pub(super) fn sample(&mut self, ticket: TicketId, asker: Asker, simulations: usize, now: Time) {
        let Some(carrier) = trace::carrier() else { return };
        self.askers.insert(ticket, asker);
        if self.traces.len() >= OPEN_TRACES || !self.generations.take(&GENERATIONS, now) {
            return;
        }
        let span = tracing::info_span!(
            target: TARGET,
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
        if !traceparent.is_empty() {
            let trips = BTreeMap::new();
            let mut trace = Trace { queue: None, trips, rest: None, span, traceparent, batches: 0 };
            trace.wait_if_idle();
            self.traces.insert(ticket, trace);
        }
    }

    /// Notes that a batch leaves. Gives what it carries: the context of its first traced generation.
    pub(super) fn send(&mut self, batch: BatchId, worker: &str, spans: &[Span]) -> String {
        let mut traceparent = None;
        if self.traces.is_empty() {
            return String::new();
        }
        for span in spans {
            let Some(trace) = self.traces.get_mut(&span.ticket) else { continue };
            if trace.trips.contains_key(&batch) {
                continue;
            }
            let trip = if trace.batches < TRIPS {
                trace.batches += 1;
                traceparent.get_or_insert_with(|| trace.traceparent.clone());
                let own = spans.iter().filter(|other| other.ticket == span.ticket);
                tracing::info_span!(
                    target: TARGET,
                    parent: &trace.span,
                    "trip",
                    worker,
                    simulations = spans.iter().map(|span| i64::from(span.count)).sum::<i64>(),
                    own_simulations = own.map(|span| i64::from(span.count)).sum::<i64>(),
                    ending = Empty,
                    waited_seconds = Empty,
                    busy_seconds = Empty,
                )
            } else {
                trace.rest.get_or_insert_with(|| Rest {
                    span: tracing::info_span!(target: TARGET, parent: &trace.span, "rest", worker = Empty),
                    worker: String::new(),
                });
                tracing::Span::none()
            };
            trace.trips.insert(batch, Trip { span: trip, worker: worker.to_owned() });
            trace.queue = None;
        }
        traceparent.unwrap_or_default()
    }

    pub(super) fn answer(&mut self, batch: BatchId, answer: &Answer) {
        for trip in self.traces.values().filter_map(|trace| trace.trips.get(&batch)) {
            trip.span.record("waited_seconds", answer.waited.as_secs_f64());
            trip.span.record("busy_seconds", answer.busy.as_secs_f64());
        }
        self.end_trip(batch, "answered");
    }

    pub(super) fn end_trip(&mut self, batch: BatchId, ending: &str) {
        for trace in self.traces.values_mut() {
            let Some(trip) = trace.trips.remove(&batch) else { continue };
            trip.span.record("ending", ending);
            if let Some(rest) = &mut trace.rest {
                rest.worker = trip.worker;
            }
        }
    }

    /// Adds an event to the generations that have work in a batch. Its level keeps it out of the log.
    pub(super) fn note(&self, batch: BatchId, event: &str, worker: &str, simulations: u32) {
        let simulations = i64::from(simulations);
        for trace in self.traces.values().filter(|trace| trace.trips.contains_key(&batch)) {
            tracing::debug!(target: TARGET, parent: &trace.span, worker, simulations, "{event}");
        }
    }

    /// A failed try is a span whether or not its generation is traced.
    pub(super) fn fail(
        &mut self,
        failed: &FailedJob,
        worker: &str,
        message: &str,
        problem: &dyn Problem,
        now: Time,
    ) {
        let Some(asker) = self.askers.get(failed.ticket) else { return };
        if !self.failures.take(&FAILURES, now) {
            return;
        }
        let genome = evoherd_shared::experiment::plain(&problem.write_genome(&failed.genome));
        let _span = tracing::info_span!(
            target: TARGET,
            parent: self.traces.get(&failed.ticket).and_then(|trace| trace.span.id()),
            trace::FAILURE,
            otel.status_description = message,
            experiment = asker.experiment as i64,
            variant = i64::from(asker.run.variant),
            seed = asker.run.seed as i64,
            generation = asker.generation as i64,
            worker,
            genome = clip(&genome, GENOME_BYTES),
            simulation_seed = i64::from(failed.seed),
            "try" = i64::from(failed.tries),
        );
    }

    /// Ends the spans of tickets that have closed, and has those with no batch away wait again.
    pub(super) fn end_closed(&mut self, is_open: impl Fn(TicketId) -> bool) {
        self.traces.retain(|ticket, _| is_open(*ticket));
        self.traces.values_mut().for_each(Trace::wait_if_idle);
    }
}

impl Trace {
    fn wait_if_idle(&mut self) {
        if self.trips.is_empty() && self.queue.is_none() && self.rest.is_none() {
            self.queue = Some(tracing::info_span!(target: TARGET, parent: &self.span, "queue"));
        }
    }
}

impl Drop for Rest {
    fn drop(&mut self) {
        self.span.record("worker", self.worker.as_str());
    }
}

impl Allowance {
    fn take(&mut self, rate: &Rate, now: Time) -> bool {
        let passed = now.saturating_sub(std::mem::replace(&mut self.counted_at, now));
        self.used = (self.used - rate.each_second * passed.as_secs_f64()).max(0.0);
        let has_room = self.used + 1.0 <= rate.burst;
        self.used += f64::from(u8::from(has_room));
        has_room
    }
}
