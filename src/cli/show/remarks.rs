//! Warnings, tips and the causes of failed tries, said on stderr as they arise.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use evoherd_shared::status::Progress;

use super::words::hang;
use crate::cli::output::note;

/// A coordinator lists far fewer, so only a faulty one meets this bound.
const MOST_SAID: usize = 1000;

/// Says each text once, however often it is given.
#[derive(Default)]
pub(in crate::cli) struct Remarks {
    /// Whether each text was printed, or only skipped.
    said: Mutex<HashMap<String, bool>>,
}

impl Remarks {
    /// Says what is new in `progress`.
    pub(in crate::cli) fn say(&self, progress: &Progress) {
        self.say_warnings(&progress.warnings);
        self.say_causes(&progress.failure_causes);
        self.say_tips(&progress.tips);
    }

    pub(in crate::cli) fn say_tips(&self, tips: &[String]) {
        self.say_each(tips.iter().map(|text| tip(text)));
    }

    pub(in crate::cli) fn say_warnings(&self, warnings: &[String]) {
        self.say_each(warnings.iter().map(|text| warning(text)));
    }

    pub(in crate::cli) fn say_causes(&self, causes: &[String]) {
        self.say_each(causes.iter().map(|cause| failed_try(cause)));
    }

    /// Keeps quiet about the causes and tips that an experiment has had so far.
    pub(in crate::cli) fn skip_earlier(&self, progress: &Progress) {
        let causes = progress.failure_causes.iter().map(|cause| failed_try(cause));
        let tips = progress.tips.iter().map(|text| tip(text));
        self.said().extend(causes.chain(tips).take(MOST_SAID).map(|text| (text, false)));
    }

    pub(in crate::cli) fn has_printed_tip(&self, text: &str) -> bool {
        self.said().get(&tip(text)) == Some(&true)
    }

    fn said(&self) -> MutexGuard<'_, HashMap<String, bool>> {
        self.said.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn say_each(&self, texts: impl Iterator<Item = String>) {
        let mut said = self.said();
        for text in texts {
            if said.len() < MOST_SAID && !said.contains_key(&text) {
                said.insert(text.clone(), true);
                note(text);
            }
        }
    }
}

fn failed_try(cause: &str) -> String {
    format!("A try failed: {}", hang(cause))
}

fn tip(text: &str) -> String {
    format!("Tip: {}", hang(text))
}

pub(super) fn warning(text: &str) -> String {
    format!("Warning: {}", hang(text))
}
