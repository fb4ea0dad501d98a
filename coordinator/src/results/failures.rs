//! Failed evaluations, by their cause.

use serde_json::Value;

use super::{Results, ResultsError, RunId};
use crate::causes::essence;

/// How many failures are read to find the causes.
const MOST_READ: u32 = 2000;

/// Failures whose messages differ only in numbers or in the log between their ends.
pub struct FailureGroup {
    pub count: u64,
    /// These are of its first failure.
    pub run: RunId,
    pub generation: u64,
    pub genome: Value,
    pub message: String,
}

impl FailureGroup {
    pub fn has_cause_of(&self, message: &str) -> bool {
        essence(&self.message).eq(essence(message))
    }
}

impl Results {
    /// The first failures of one run, or else of all, with the most frequent cause first.
    pub fn failure_groups(&self, run: Option<RunId>) -> Result<Vec<FailureGroup>, ResultsError> {
        let records = match run {
            Some(run) => self.reader.failures_of_run((self.progress.id, run.into()), MOST_READ)?,
            None => self.reader.failures(self.progress.id, MOST_READ)?,
        };
        let mut groups = Vec::<(String, FailureGroup)>::new();
        for (key, record) in records.into_iter().filter(|(key, _)| self.index_of(*key).is_some()) {
            let cause = String::from_iter(essence(&record.message));
            if let Some((_, group)) = groups.iter_mut().find(|(known, _)| *known == cause) {
                group.count += 1;
                continue;
            }
            let group = FailureGroup {
                count: 1,
                run: RunId { variant: key.variant, seed: key.seed },
                generation: record.generation,
                genome: record.genome,
                message: record.message,
            };
            groups.push((cause, group));
        }
        groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.count));
        Ok(groups.into_iter().map(|(_, group)| group).collect())
    }
}
