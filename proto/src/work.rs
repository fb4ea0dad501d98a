//! Conversions for a worker's stream.

use bytes::Bytes;
use evoherd_shared::evaluator::Score;
use evoherd_shared::experiment::Requirement;
use evoherd_shared::genome::Space;
use evoherd_shared::limits::{self, clip};

use crate::v1::{
    Failure, Hello, Packing, Scores, WorkRequest, WorkResponse, work_request, work_response,
};

/// The most evaluators or problems that one worker may offer.
const MOST_OFFERS: usize = 256;
/// The room for all of one batch's failure messages.
const FAILURE_BYTES: usize = limits::MIB;

impl From<work_request::Message> for WorkRequest {
    fn from(message: work_request::Message) -> Self {
        Self { message: Some(message) }
    }
}

impl From<work_response::Message> for WorkResponse {
    fn from(message: work_response::Message) -> Self {
        Self { message: Some(message) }
    }
}

impl From<&Space> for Packing {
    fn from(space: &Space) -> Self {
        match space {
            Space::Bits { .. } => Self::Bits,
            Space::Genes { .. } => Self::Genes,
            Space::Permutation { .. } => Self::Permutation,
        }
    }
}

impl Hello {
    /// What the worker offers, or why its greeting is refused.
    pub fn offers(&self) -> Result<Vec<Requirement>, String> {
        if !(1..=limits::SLOTS).contains(&self.slots) {
            return Err(format!("a worker has 1 to {} slots, not {}", limits::SLOTS, self.slots));
        }
        if self.problems.len().max(self.evaluators.len()) > MOST_OFFERS {
            return Err(format!(
                "a worker offers at most {MOST_OFFERS} evaluators and {MOST_OFFERS} problems"
            ));
        }
        let mut names =
            self.problems.keys().chain(&self.evaluators).chain([&self.name, &self.version]);
        if names.any(|name| name.len() > limits::NAME_BYTES || name.contains(char::is_control)) {
            return Err(format!("a name is one line of at most {} bytes", limits::NAME_BYTES));
        }
        let problems = self.problems.iter().map(|(kind, revision)| Requirement::BuiltIn {
            kind: kind.clone(),
            revision: *revision,
        });
        Ok(problems.chain(self.evaluators.iter().cloned().map(Requirement::Evaluator)).collect())
    }
}

impl Scores {
    /// `scores` has a place for every genome, failed or not.
    pub fn new(batch_id: u64, scores: &[Score], mut failures: Vec<Failure>) -> Self {
        let room = (FAILURE_BYTES / failures.len().max(1)).min(limits::MESSAGE_BYTES);
        failures
            .iter_mut()
            .for_each(|failure| failure.message.truncate(clip(&failure.message, room).len()));
        let solved: Vec<u8> = if scores.iter().any(Score::is_solved) {
            scores.iter().map(|score| score.is_solved().into()).collect()
        } else {
            Vec::new()
        };
        let objectives = Self::pack(scores.iter().map(Score::fitness));
        Self { batch_id, objectives, solved: solved.into(), failures, ..Self::default() }
    }

    pub fn pack(objectives: impl IntoIterator<Item = f64>) -> Bytes {
        Vec::from_iter(objectives.into_iter().map(f64::to_le_bytes)).into_flattened().into()
    }

    pub fn count(&self) -> usize {
        self.objectives.len() / size_of::<f64>()
    }

    /// The fitness of each genome, from the one at `first` on.
    #[inline]
    pub fn fitness(&self, first: usize) -> impl Iterator<Item = f64> {
        self.objectives.as_chunks().0[first..].iter().map(|bytes| f64::from_le_bytes(*bytes))
    }

    /// Checks a peer's scores. Afterwards a fitness is NaN exactly where `failures`, which is in
    /// order, has an entry.
    pub fn normalise(&mut self) -> Result<(), String> {
        let (count, bytes) = (self.count(), self.objectives.len());
        if bytes != count * size_of::<f64>() {
            return Err(format!("`objectives` has {bytes} bytes, and a double has 8"));
        }
        if !self.solved.is_empty() && self.solved.len() != count {
            return Err(format!("`solved` has {} bytes for {count} genomes", self.solved.len()));
        }
        // Counting can be vectorised, which stopping at the first cannot.
        if self.failures.is_empty()
            && self.fitness(0).filter(|each| each.is_finite()).count() == count
        {
            return Ok(());
        }
        let mut objectives = Vec::from_iter(self.fitness(0));
        let unlisted = (0..).zip(&objectives).filter(|(_, fitness)| !fitness.is_finite());
        self.failures.extend(unlisted.map(|(index, fitness)| Failure {
            index,
            message: format!("the fitness is {fitness}"),
            never_answered: false,
        }));
        // The sort is stable, so the worker's own message is the one that stays.
        self.failures.sort_by_key(|failure| failure.index);
        self.failures.dedup_by_key(|failure| failure.index);
        for failure in &mut self.failures {
            let outside = || format!("a failure names genome {} of {count}", failure.index);
            *objectives.get_mut(failure.index as usize).ok_or_else(outside)? = f64::NAN;
            failure.message = clip(&failure.message, limits::MESSAGE_BYTES).to_owned();
        }
        self.objectives = Self::pack(objectives);
        Ok(())
    }
}
