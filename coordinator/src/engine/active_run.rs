//! A run in memory: its generation in progress, and what it has yet to save.

use std::sync::Arc;

use evoherd_shared::status::State;

use super::experiment::part_done;
use super::journal::Journal;
use super::scoresheet::{FAILURES_KEPT, Scoresheet};
use super::trace::Trace;
use crate::dispatch::Time;
use crate::evolution::{End, Recipe, Run};
use crate::store::{
    Change, FailureRecord, PartialScores, Reader, RunKey, RunRecord, StoreError, Timing,
};

pub(super) struct ActiveRun {
    pub(super) key: RunKey,
    pub(super) run: Run,
    pub(super) sheet: Scoresheet,
    journal: Journal,
    pub(super) timing: Timing,
    /// When its question was queued, if it has asked one.
    pub(super) asked_at: Option<Time>,
    /// From the store, for its first question.
    pub(super) stored_scores: Option<PartialScores>,
    pub(super) trace: Option<Box<Trace>>,
    /// Whether the store lacks its checkpoint.
    moved_on: bool,
    /// Whether the store has partial scores of it.
    left_scores: bool,
}

/// What one step added.
#[derive(Default)]
pub(super) struct Step {
    pub(super) generations: u64,
    pub(super) evaluations: u64,
    pub(super) failures: u64,
    /// Of the journal.
    pub(super) bytes: usize,
    pub(super) end: Option<End>,
}

impl ActiveRun {
    pub(super) fn new(key: RunKey, recipe: Arc<Recipe>, journal: Journal) -> Self {
        Self::with(key, Run::new(recipe, key.seed), journal)
    }

    pub(super) fn restore(
        key: RunKey,
        recipe: Arc<Recipe>,
        journal: Journal,
        reader: &Reader,
        id: u64,
    ) -> Result<Self, StoreError> {
        let record = reader.run(id, key)?;
        let run = Run::restore(recipe, key.seed, reader.checkpoint(id, key, &record)?);
        let stored_scores = reader.partial_scores(id, key)?;
        Ok(Self {
            moved_on: false,
            timing: record.timing,
            left_scores: stored_scores.is_some(),
            stored_scores,
            ..Self::with(key, run, journal)
        })
    }

    fn with(key: RunKey, run: Run, journal: Journal) -> Self {
        let (sheet, timing) = Default::default();
        Self {
            key,
            run,
            sheet,
            journal,
            timing,
            asked_at: None,
            stored_scores: None,
            trace: None,
            moved_on: true,
            left_scores: false,
        }
    }

    /// About how much memory a run takes: two generations, and what it knows of each individual.
    pub(super) fn bytes(recipe: &Recipe) -> usize {
        let samples = recipe.noise.map_or(1, |noise| noise.samples as usize);
        2048 + recipe.population() * (2 * recipe.stride + 80 + 13 * samples)
    }

    pub(super) fn done(&self) -> f64 {
        let recipe = self.run.recipe();
        part_done(
            self.run.checkpoint().tally.scored,
            recipe.stop.budget(recipe.algorithm.population),
        )
    }

    /// Tells the run its scores, if it has asked, and has it prepare the next question. It touches
    /// nothing else, so many runs can step at once.
    pub(super) fn step(&mut self) -> Step {
        let mut step = Step::default();
        if self.asked_at.is_some() {
            self.note_failures();
            self.sheet.complete();
            if let Some(row) = self.run.tell(&self.sheet.fitness, &self.sheet.solved) {
                step.generations = 1;
                step.evaluations = self.run.recipe().population() as u64;
                step.failures = row.failures.into();
                step.bytes = self.journal.note(&self.run, row);
            }
            self.moved_on = true;
        }
        step.end = self.run.advance();
        step
    }

    fn note_failures(&mut self) {
        if self.sheet.failures.is_empty() {
            return;
        }
        let (question, tally) = (self.run.question(), &self.run.checkpoint().tally);
        let room = (FAILURES_KEPT as u64).saturating_sub(tally.failures) as usize;
        // A champion's retest counts with the generation that it came from.
        let generation = if question.key == tally.scored { tally.scored } else { tally.scored - 1 };
        self.journal.failures.extend(self.sheet.failures.iter().take(room).map(
            |(&position, message)| FailureRecord {
                generation,
                position,
                genome: self.run.recipe().problem.write_genome(question.genome(position as usize)),
                message: message.clone(),
            },
        ));
    }

    /// Adds what the store lacks of a run that goes on.
    pub(super) fn save(&mut self, store_seconds: f64, changes: &mut Vec<Change>) {
        if self.moved_on {
            self.write(State::Running, None, store_seconds, changes);
        }
        if std::mem::take(&mut self.sheet.changed) {
            self.left_scores = true;
            changes.push(Change::PartialScores {
                run: self.key,
                scores: Some(self.sheet.partial_scores(self.run.question().key)),
            });
        }
    }

    pub(super) fn finish(
        mut self,
        end: End,
        store_seconds: f64,
        changes: &mut Vec<Change>,
    ) -> RunRecord {
        let state = if end == End::Failed { State::Failed } else { State::Finished };
        self.write(state, Some(end), store_seconds, changes)
    }

    fn write(
        &mut self,
        state: State,
        end: Option<End>,
        store_seconds: f64,
        changes: &mut Vec<Change>,
    ) -> RunRecord {
        self.timing.store += store_seconds;
        let checkpoint = self.run.checkpoint();
        let mut record = RunRecord {
            state,
            tally: checkpoint.tally.clone(),
            timing: self.timing,
            ..RunRecord::default()
        };
        match end {
            Some(End::Stopped(rule)) => record.stopped_by = Some(rule),
            Some(End::Failed) => {
                let cause = self.sheet.failures.values().next().map_or("", String::as_str);
                record.message = Some(format!(
                    "every evaluation of generation {} failed: {cause}",
                    record.tally.scored.saturating_sub(1)
                ));
            }
            None => {}
        }
        changes.push(Change::run(self.key, &record, checkpoint));
        self.journal.drain(self.key, checkpoint.tally.scored, changes);
        if std::mem::take(&mut self.left_scores) {
            changes.push(Change::PartialScores { run: self.key, scores: None });
        }
        self.moved_on = false;
        record
    }
}
