//! What each slot did in the last minute.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use crate::dispatch::{Time, WorkerId};

const SECONDS: f64 = 60.0;
/// Bars are merged so that there are about this many for all slots together.
const BARS: f64 = 20_000.0;
const FINEST: f64 = 0.2;
const BARS_IN_SLOT: usize = 600;
const DEPARTED: usize = 1000;

/// Times are in seconds since the coordinator started.
#[derive(Clone, Debug, Serialize)]
pub struct Timeline {
    pub now: f64,
    pub rows: Vec<TimelineWorker>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TimelineWorker {
    pub id: u64,
    pub name: String,
    pub slots: u32,
    pub joined: f64,
    pub left: Option<f64>,
    /// It went without a word.
    pub lost: bool,
    pub bars: Vec<Bar>,
}

/// A batch, or several that followed closely.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bar {
    pub slot: u32,
    pub start: f64,
    pub end: f64,
    /// The seconds of it that went into simulations.
    pub busy: f64,
    pub experiment: u64,
    pub batches: u32,
    pub simulations: u64,
    pub kind: BarKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BarKind {
    Done,
    /// Some of its simulations failed.
    Failed,
    Lost,
    Running,
}

impl Bar {
    pub(super) fn unanswered(
        kind: BarKind,
        experiment: u64,
        simulations: u32,
        sent_at: Time,
        now: Time,
    ) -> Self {
        let (start, end) = (sent_at.as_secs_f64(), now.as_secs_f64());
        Self {
            slot: 0,
            start,
            end,
            busy: end - start,
            experiment,
            batches: 1,
            simulations: simulations.into(),
            kind,
        }
    }
}

#[derive(Default)]
pub(super) struct Recorder {
    rows: BTreeMap<WorkerId, Row>,
    slots: usize,
    departed: VecDeque<WorkerId>,
}

#[derive(Clone)]
struct Row {
    worker: TimelineWorker,
    slots: Vec<VecDeque<Bar>>,
}

impl Recorder {
    pub(super) fn join(&mut self, id: WorkerId, name: &str, slots: u32, now: Time) {
        let worker = TimelineWorker {
            id: id.0,
            name: name.to_owned(),
            slots,
            joined: now.as_secs_f64(),
            left: None,
            lost: false,
            bars: Vec::new(),
        };
        self.slots += slots as usize;
        self.rows.insert(id, Row { worker, slots: vec![VecDeque::new(); slots as usize] });
    }

    /// It also knows a worker that has just left.
    pub(super) fn name(&self, id: WorkerId) -> &str {
        self.rows.get(&id).map_or("", |row| &row.worker.name)
    }

    pub(super) fn leave(&mut self, id: WorkerId, lost: bool, now: Time) {
        if let Some(Row { worker, slots }) = self.rows.get_mut(&id) {
            (worker.left, worker.lost) = (Some(now.as_secs_f64()), lost);
            self.slots -= slots.len();
            self.departed.push_back(id);
        }
    }

    pub(super) fn add(&mut self, id: WorkerId, bar: Bar) {
        let resolution = (self.slots as f64 * SECONDS / BARS).max(FINEST);
        if let Some(row) = self.rows.get_mut(&id) {
            row.add(bar, resolution);
        }
    }

    pub(super) fn add_unanswered(&mut self, id: WorkerId, bar: Bar) {
        if let Some(row) = self.rows.get_mut(&id) {
            row.add_unanswered(bar);
        }
    }

    pub(super) fn forget_old(&mut self, now: Time) {
        let is_old =
            |row: &Row| row.worker.left.is_some_and(|left| left < now.as_secs_f64() - SECONDS);
        while let Some(id) = self.departed.front()
            && (self.departed.len() > DEPARTED || self.rows.get(id).is_none_or(is_old))
        {
            self.rows.remove(id);
            self.departed.pop_front();
        }
    }

    /// `running` gives a worker's batches that have started.
    pub(super) fn timeline(&self, now: Time, running: impl Fn(WorkerId) -> Vec<Bar>) -> Timeline {
        let now = now.as_secs_f64();
        let rows = self.rows.iter().map(|(id, row)| {
            let mut row = row.clone();
            running(*id).into_iter().for_each(|bar| row.add_unanswered(bar));
            TimelineWorker {
                bars: row
                    .slots
                    .into_iter()
                    .flatten()
                    .filter(|bar| bar.end >= now - SECONDS)
                    .collect(),
                ..row.worker
            }
        });
        Timeline { now, rows: rows.collect() }
    }
}

impl Row {
    fn add(&mut self, mut bar: Bar, resolution: f64) {
        bar.slot %= self.worker.slots;
        let bars = &mut self.slots[bar.slot as usize];
        // An answer's arrival only roughly dates its work, and a slot does one thing at a time.
        bar.start = bars.back().map_or(bar.start, |last| bar.start.max(last.end));
        match bars.back_mut() {
            Some(last) if last.kind == bar.kind && bar.end - last.start < resolution => {
                last.end = bar.end;
                last.busy += bar.busy;
                last.batches += 1;
                last.simulations += bar.simulations;
            }
            _ => bars.push_back(bar),
        }
        while bars.len() > BARS_IN_SLOT
            || bars.front().is_some_and(|first| first.end < bar.end - SECONDS)
        {
            bars.pop_front();
        }
    }

    /// Only an answer names its slot, so this takes the one that has been quiet longest.
    fn add_unanswered(&mut self, bar: Bar) {
        let ends = (0..)
            .zip(&self.slots)
            .map(|(slot, bars)| (slot, bars.back().map_or(0.0, |last| last.end)));
        let slot = ends.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(slot, _)| slot);
        self.add(Bar { slot, ..bar }, 0.0);
    }
}
