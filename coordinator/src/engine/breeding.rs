//! Moving on the runs that have all their scores.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::LazyLock;

use rayon::prelude::*;

use super::active_run::{ActiveRun, Step};
use super::cache::ByHash;
use super::reactor::Reactor;
use crate::dispatch::{LaneId, Time};
use crate::store::Change;

/// One thread's work between two looks at the workers, in [`ActiveRun::bytes`].
const TURN_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Breeder {
    turn: Vec<Turn>,
    /// Where each genome of a generation first stands.
    firsts: ByHash<u32>,
    /// Started when one thread first falls behind.
    pool: Option<rayon::ThreadPool>,
}

struct Turn {
    lane: LaneId,
    number: u32,
    run: Box<ActiveRun>,
    step: Step,
}

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2));

impl Reactor {
    /// Steps some ready runs, and says whether there were any.
    pub(super) fn breed(&mut self) -> bool {
        if self.ready.is_empty() {
            return false;
        }
        // A part of the runs at a time, so that the others can be on the wire meanwhile.
        let active: usize = self.active.values().map(|experiment| experiment.bytes).sum();
        let room = (active / 3).clamp(TURN_BYTES / 4, TURN_BYTES * *THREADS);
        let (mut turn, mut bytes) = (std::mem::take(&mut self.breeder.turn), 0);
        while (bytes < room || turn.len() < *THREADS)
            && let Some((lane, number)) = self.ready.pop_front()
        {
            // The experiment may have been paused since.
            if let Some(run) = self
                .problems
                .get_mut(&lane)
                .and_then(|problem| problem.runs[number as usize].take())
            {
                bytes += ActiveRun::bytes(run.run.recipe());
                turn.push(Turn { lane, number, run, step: Step::default() });
            }
        }
        if turn.is_empty() {
            return false;
        }
        let started = self.now();
        let step = |each: &mut Turn| each.step = each.run.step();
        match self.breeder.pool(bytes >= TURN_BYTES && turn.len() > 1) {
            Some(pool) => pool.install(|| turn.par_iter_mut().for_each(step)),
            None => turn.iter_mut().for_each(step),
        }
        let (now, mut left) = (self.now(), BTreeSet::new());
        let seconds_for_byte = (now - started).as_secs_f64() / bytes as f64;
        for mut each in turn.drain(..) {
            each.run.timing.breeding +=
                seconds_for_byte * ActiveRun::bytes(each.run.run.recipe()) as f64;
            left.extend(self.place(each, now));
        }
        self.breeder.turn = turn;
        for (id, lane) in left {
            self.close_if_left(lane);
            self.go_on(id);
        }
        true
    }

    /// Queues a stepped run's question. If the run has ended, gives its experiment and lane.
    fn place(
        &mut self,
        Turn { lane, number, mut run, step }: Turn,
        now: Time,
    ) -> Option<(u64, LaneId)> {
        let problems = self.problems.len();
        let problem = self.problems.get_mut(&lane)?;
        let experiment = self.active.get_mut(&problem.experiment)?;
        experiment.progress.evaluations += step.evaluations;
        experiment.progress.failures += step.failures;
        self.totals.generations += step.generations;
        self.totals.evaluations += step.evaluations;
        self.totals.failures += step.failures;
        self.saver.unsaved_bytes += step.bytes;
        if let Some(end) = step.end {
            let (key, bytes) = (run.key, ActiveRun::bytes(run.run.recipe()));
            experiment.individuals -= run.run.recipe().population();
            let earlier = experiment.unsaved.len();
            let record = run.finish(end, self.saver.seconds_per_run(), &mut experiment.unsaved);
            self.saver.ended_bytes +=
                experiment.unsaved[earlier..].iter().map(Change::bytes).sum::<usize>();
            experiment.count_ended(key, &record);
            experiment.active_runs -= 1;
            experiment.bytes -= bytes;
            problem.release(number);
            return Some((problem.experiment, lane));
        }
        let ActiveRun { run: evolution, sheet, stored_scores, .. } = &mut *run;
        let cache = evolution.recipe().algorithm.cache.then(|| {
            problem.cache.share_with(problems);
            (&mut problem.cache, &mut self.breeder.firsts)
        });
        let hits = sheet.begin(&evolution.question(), stored_scores.take(), cache);
        experiment.progress.usage.cache_hits += hits;
        self.totals.cache_hits += hits;
        run.asked_at = Some(now);
        run.trace = None;
        match run.sheet.missing() {
            0 => self.ready.push_back((lane, number)),
            jobs => {
                run.trace = self.sampler.begin(
                    now,
                    problem.experiment,
                    run.key,
                    run.run.checkpoint().tally.scored,
                    jobs,
                );
                self.dispatcher.enqueue(lane, number, jobs as u32);
            }
        }
        problem.runs[number as usize] = Some(run);
        None
    }
}

impl Breeder {
    /// Half the cores breed. The others carry the traffic, or simulate.
    fn pool(&mut self, wanted: bool) -> Option<&rayon::ThreadPool> {
        if !wanted || *THREADS == 1 {
            return None;
        }
        if self.pool.is_none() {
            self.pool = rayon::ThreadPoolBuilder::new()
                .num_threads(*THREADS)
                .thread_name(|number| format!("breed-{number}"))
                .build()
                .ok();
        }
        self.pool.as_ref()
    }
}
