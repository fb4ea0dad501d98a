//! Warnings and the causes of failed tries, said on stderr as they arise.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use evoherd_shared::status::Progress;

use super::words::hang;
use crate::cli::output::note;

/// A coordinator lists far fewer, so only a faulty one meets this bound.
const MOST_SAID: usize = 1000;

/// Says each text once, however often it is given.
#[derive(Default)]
pub(in crate::cli) struct Remarks {
    said: Mutex<HashSet<String>>,
}

impl Remarks {
    /// Says what is new in `progress`.
    pub(in crate::cli) fn say(&self, progress: &Progress) {
        self.say_warnings(&progress.warnings);
        self.say_causes(&progress.failure_causes);
    }

    pub(in crate::cli) fn say_warnings(&self, warnings: &[String]) {
        self.say_each(warnings.iter().map(|text| warning(text)));
    }

    pub(in crate::cli) fn say_causes(&self, causes: &[String]) {
        self.say_each(causes.iter().map(|cause| failed_try(cause)));
    }

    /// Keeps quiet about these causes.
    pub(in crate::cli) fn skip_causes(&self, causes: &[String]) {
        self.said().extend(causes.iter().take(MOST_SAID).map(|cause| failed_try(cause)));
    }

    fn said(&self) -> MutexGuard<'_, HashSet<String>> {
        self.said.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn say_each(&self, texts: impl Iterator<Item = String>) {
        let mut said = self.said();
        for text in texts {
            if said.len() < MOST_SAID && said.insert(text.clone()) {
                note(text);
            }
        }
    }
}

fn failed_try(cause: &str) -> String {
    format!("A try failed: {}", hang(cause))
}

pub(super) fn warning(text: &str) -> String {
    format!("Warning: {}", hang(text))
}
