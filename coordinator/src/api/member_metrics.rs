//! The metrics of each active experiment and each worker.

use std::fmt;

use evoherd_shared::status::WorkerStatus;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

use crate::SLOW_SPEED;
use crate::engine::ActiveExperiment;

const MOST_WORKERS: usize = 100;
const NAME_LETTERS: usize = 60;

type Labels = Vec<(&'static str, String)>;
/// A metric's name, help and type, and its value for one member.
type Family<T> = (&'static str, &'static str, MetricType, fn(&T) -> Option<f64>);

#[derive(Debug)]
pub(super) struct Members {
    experiments: Vec<(Labels, ActiveExperiment)>,
    workers: Vec<(Labels, WorkerStatus)>,
}

const OF_EXPERIMENT: [Family<ActiveExperiment>; 4] = [
    ("experiment_done_ratio", "The share of its budget that is done", Gauge, |own| Some(own.done)),
    ("experiment_evaluations", "Its evaluations", Counter, |own| Some(own.evaluations as f64)),
    ("experiment_failures", "Those that were given up", Counter, |own| Some(own.failures as f64)),
    ("experiment_slot_seconds", "Time that slots spent on it", Counter, |own| {
        Some(own.slot_seconds)
    }),
];

const OF_WORKER: [Family<WorkerStatus>; 4] = [
    ("worker_speed_ratio", "A slot's speed, where 1 is usual", Gauge, |own| own.speed),
    ("worker_sick", "1 if it is sick", Gauge, |own| Some(u8::from(!own.sick.is_empty()).into())),
    ("worker_simulations", "Scores that it computed", Counter, |own| Some(own.simulations as f64)),
    ("worker_failed_tries", "Tries that failed on it", Counter, |own| {
        Some(own.failed_tries as f64)
    }),
];

impl Members {
    pub(super) fn new(experiments: Vec<ActiveExperiment>, mut workers: Vec<WorkerStatus>) -> Self {
        // In a large cluster, those in trouble are the ones to keep.
        workers.sort_by_key(|own| {
            (own.sick.is_empty(), own.speed.is_none_or(|speed| speed >= SLOW_SPEED))
        });
        let of_experiment = |own: ActiveExperiment| (vec![("experiment", own.id.to_string())], own);
        let of_worker = |own: WorkerStatus| {
            (vec![("worker", label(&own.name)), ("id", own.id.to_string())], own)
        };
        Self {
            experiments: experiments.into_iter().map(of_experiment).collect(),
            workers: workers.into_iter().take(MOST_WORKERS).map(of_worker).collect(),
        }
    }
}

/// A name with nothing that a query or the text format would have to escape.
fn label(name: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.:".contains(letter);
    name.chars().take(NAME_LETTERS).map(|own| if is_plain(own) { own } else { '_' }).collect()
}

impl Collector for Members {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        encode(&mut encoder, &OF_EXPERIMENT, &self.experiments)?;
        encode(&mut encoder, &OF_WORKER, &self.workers)
    }
}

fn encode<T>(
    encoder: &mut DescriptorEncoder<'_>,
    families: &[Family<T>],
    members: &[(Labels, T)],
) -> fmt::Result {
    for (name, help, kind, value_of) in families {
        let mut family = encoder.encode_descriptor(name, help, None, *kind)?;
        for (labels, member) in members {
            match (value_of(member), kind) {
                (None, _) => {}
                (Some(value), Counter) => {
                    ConstCounter::new(value).encode(family.encode_family(labels)?)?
                }
                (Some(value), _) => ConstGauge::new(value).encode(family.encode_family(labels)?)?,
            }
        }
    }
    Ok(())
}
