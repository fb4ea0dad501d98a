//! What each active experiment has done and cost.

use std::collections::BTreeMap;
use std::time::Duration;

use evoherd_shared::status::{Progress, State, Usage};

use super::Totals;
use super::runs::Step;
use super::time_limit::{Allowance, TimeLimit};
use crate::causes;
use crate::dispatch::Time;
use crate::store::{RunKey, RunRecord};

/// After each this many cache hits, a search that only time ends is checked for running idle.
const IDLE_HITS: u64 = 100_000;
const NOTHING_NEW: &str = "the search finds almost no genome that it has not scored, yet its history \
    fills the disk until stop.time is up; pause it, and add `stall` or `evaluations` under [stop]";

/// An experiment is active, which is waiting or running, exactly while it has an account here.
#[derive(Default)]
pub(super) struct Ledger {
    accounts: BTreeMap<u64, Account>,
    totals: Totals,
}

struct Account {
    /// Its counts of runs and evaluations are stale: those are in `standing`.
    progress: Progress,
    standing: Standing,
    /// When the time was last added to its usage.
    counted_to: Time,
    /// Why it must pause, though it has runs left.
    halted: Option<String>,
    /// Whether a client made it active, and not the coordinator's start.
    is_asked_for: bool,
    /// Since when every worker has been sick for it.
    outage_since: Option<Time>,
    time_limit: Option<TimeLimit>,
    /// The one of its tips that is not from a worker.
    slots_tip: Option<String>,
    /// How many runs have had their slice of time in this pass, and their shares of their budgets.
    resting: (u64, f64),
}

/// What an experiment's runs come to.
#[derive(Default)]
pub(super) struct Standing {
    runs: u64,
    /// The seconds of `stop.time`.
    time_limit: Option<f64>,
    runs_ended: u64,
    runs_failed: u64,
    evaluations: u64,
    failures: u64,
    /// The message of the failed run that is first in order.
    first_failure: Option<(RunKey, String)>,
}

impl Standing {
    pub(super) fn new(runs: u64, time_limit: Option<f64>) -> Self {
        Self { runs, time_limit, ..Self::default() }
    }

    pub(super) fn count_evaluations(&mut self, evaluations: u64, failures: u64) {
        self.evaluations += evaluations;
        self.failures += failures;
    }

    pub(super) fn count_ended(&mut self, key: RunKey, record: &RunRecord) {
        self.runs_ended += 1;
        if record.state == State::Failed {
            self.runs_failed += 1;
            if self.first_failure.as_ref().is_none_or(|(first, _)| key < *first) {
                self.first_failure = Some((key, record.message.clone().unwrap_or_default()));
            }
        }
    }
}

impl Ledger {
    pub(super) fn open(
        &mut self,
        progress: Progress,
        standing: Standing,
        is_asked_for: bool,
        now: Time,
    ) {
        let (runs, clock) = (standing.runs - standing.runs_ended, running_seconds(&progress.usage));
        let account = Account {
            time_limit: standing.time_limit.map(|limit| TimeLimit::new(limit, runs, clock)),
            resting: (0, 0.0),
            slots_tip: None,
            progress,
            standing,
            counted_to: now,
            halted: None,
            is_asked_for,
            outage_since: None,
        };
        let earlier = self.accounts.insert(account.progress.id, account);
        assert!(earlier.is_none(), "an experiment was made active twice");
    }

    pub(super) fn close(&mut self, id: u64) {
        self.accounts.remove(&id).expect("the experiment is active");
    }

    pub(super) fn is_active(&self, id: u64) -> bool {
        self.accounts.contains_key(&id)
    }

    pub(super) fn active(&self) -> impl ExactSizeIterator<Item = u64> {
        self.accounts.keys().copied()
    }

    /// Of these, only the counts of evaluations and simulations are the ledger's.
    pub(super) fn totals(&self) -> Totals {
        self.totals
    }

    pub(super) fn count_step(&mut self, id: u64, step: &Step) {
        self.account(id).standing.count_evaluations(step.evaluations, step.failures);
        self.totals.generations += step.generations;
        self.totals.evaluations += step.evaluations;
        self.totals.failures += step.failures;
    }

    pub(super) fn count_ended(&mut self, id: u64, key: RunKey, record: &RunRecord) {
        self.account(id).standing.count_ended(key, record);
    }

    pub(super) fn count_resting(&mut self, id: u64, part_done: f64) {
        let (runs, parts) = &mut self.account(id).resting;
        (*runs, *parts) = (*runs + 1, *parts + part_done);
    }

    /// Whether some runs rest, and all the others have ended.
    pub(super) fn is_pass_over(&self, id: u64) -> bool {
        let Account { standing, resting: (resting, _), .. } = &self.accounts[&id];
        *resting > 0 && standing.runs_ended + resting == standing.runs
    }

    /// The seconds that the experiment has run, if they are limited.
    pub(super) fn clock(&self, id: u64) -> Option<f64> {
        let account = &self.accounts[&id];
        account.time_limit.as_ref().map(|_| running_seconds(&account.progress.usage))
    }

    /// However short its time, an experiment gets to score one generation.
    pub(super) fn is_out_of_time(&self, id: u64) -> bool {
        let Account { time_limit, progress, standing, .. } = &self.accounts[&id];
        let is_up = |limit: &TimeLimit| limit.is_up(running_seconds(&progress.usage));
        standing.evaluations > 0 && time_limit.as_ref().is_some_and(is_up)
    }

    pub(super) fn allowance(&mut self, id: u64, active_runs: u64) -> Allowance {
        if self.is_out_of_time(id) {
            return Allowance::Spent;
        }
        let Account { time_limit, standing, .. } = self.account(id);
        let waiting = standing.runs - standing.runs_ended - active_runs;
        time_limit.as_mut().map_or(Allowance::Unlimited, |limit| limit.slice(active_runs, waiting))
    }

    pub(super) fn count_cache_hits(&mut self, id: u64, hits: u64) {
        let Account { progress: Progress { usage, .. }, time_limit, .. } = self.account(id);
        let has_passed_mark = usage.cache_hits % IDLE_HITS + hits >= IDLE_HITS;
        if has_passed_mark && time_limit.is_some() && usage.cache_hits > 100 * usage.simulations {
            self.warn(id, NOTHING_NEW.to_owned());
        }
        self.account(id).progress.usage.cache_hits += hits;
        self.totals.cache_hits += hits;
    }

    pub(super) fn count_simulations(&mut self, id: u64, simulations: u64, slot_seconds: f64) {
        let usage = &mut self.account(id).progress.usage;
        usage.simulations += simulations;
        usage.slot_seconds += slot_seconds;
        self.totals.simulations += simulations;
        self.totals.slot_seconds += slot_seconds;
    }

    pub(super) fn count_witness(&mut self, id: u64, slot_seconds: f64) {
        self.account(id).progress.usage.witnesses += 1;
        self.totals.witnesses += 1;
        self.count_simulations(id, 0, slot_seconds);
    }

    /// Shows a failed try at once, if it is the first of its cause.
    pub(super) fn note_failure(&mut self, id: u64, worker: &str, cause: &str) {
        if causes::note(&mut self.account(id).progress.failure_causes, cause) {
            tracing::warn!(experiment = id, worker, cause, "a simulation failed");
        }
    }

    pub(super) fn warn(&mut self, id: u64, warning: String) {
        let warnings = &mut self.account(id).progress.warnings;
        if warnings.len() < causes::MOST && !warnings.contains(&warning) {
            tracing::warn!(experiment = id, warning, "the results have a warning");
            warnings.push(warning);
        }
    }

    /// Workers may fill only half the list, which leaves room for the coordinator's own warnings.
    pub(super) fn warn_for_worker(&mut self, id: u64, warning: String) {
        if self.account(id).progress.warnings.len() < causes::MOST / 2 {
            self.warn(id, warning);
        }
    }

    /// An experiment earns one tip from its workers, however many it has.
    pub(super) fn note_tip(&mut self, id: u64, tip: String) {
        let Account { progress, slots_tip, .. } = self.account(id);
        if progress.tips.iter().all(|own| Some(own) == slots_tip.as_ref()) {
            progress.tips.push(tip);
        }
    }

    /// Notes how many slots can serve it now. `tip` says how it could use more of them, if it could.
    pub(super) fn note_slots(&mut self, id: u64, slots: u32, tip: impl Fn(u32) -> Option<String>) {
        let Account { progress, slots_tip, .. } = self.account(id);
        let earlier = progress.usage.slots;
        if slots > earlier {
            progress.usage.slots = slots;
            // Workers join one by one, so it is given only for the first that leaves slots idle.
            if let Some(tip) = tip(slots).filter(|_| tip(earlier).is_none()) {
                progress.tips.push(slots_tip.insert(tip).clone());
            }
        }
    }

    /// Gives how long the experiment's outage has lasted, if it is in one.
    pub(super) fn note_outage(&mut self, id: u64, is_outage: bool, now: Time) -> Option<Duration> {
        let since = &mut self.account(id).outage_since;
        *since = is_outage.then(|| since.unwrap_or(now));
        since.map(|since| now.saturating_sub(since))
    }

    pub(super) fn usage(&self, id: u64) -> Usage {
        self.accounts[&id].progress.usage
    }

    pub(super) fn is_asked_for(&self, id: u64) -> bool {
        self.accounts[&id].is_asked_for
    }

    pub(super) fn count_retries(&mut self, id: u64, retries: u64) {
        self.account(id).progress.usage.retries += retries;
        self.totals.retries += retries;
    }

    pub(super) fn count_copies(&mut self, id: u64, copies: u64) {
        self.account(id).progress.usage.copies += copies;
        self.totals.copies += copies;
    }

    /// Its progress, with the clock brought up to date. `parts_done` is the sum, over the runs that
    /// are active or pending, of the share of its budget that each has used.
    pub(super) fn progress(
        &mut self,
        id: u64,
        state: State,
        parts_done: f64,
        now: Time,
    ) -> Progress {
        let Account { progress, standing, counted_to, time_limit, resting, .. } = self.account(id);
        let passed = now.saturating_sub(std::mem::replace(counted_to, now)).as_secs_f64();
        progress.usage.seconds += passed;
        if state == State::Waiting {
            progress.usage.waiting_seconds += passed;
        }
        let Standing { runs, runs_ended, evaluations, failures, .. } = *standing;
        let clock = running_seconds(&progress.usage);
        let time_used = time_limit.as_ref().map_or(0.0, |limit| limit.share_used(clock));
        let budget_used = (runs_ended as f64 + parts_done + resting.1) / runs as f64;
        let done = budget_used.max(time_used).clamp(0.0, 1.0);
        Progress { state, runs, runs_ended, evaluations, failures, done, ..progress.clone() }
    }

    pub(super) fn halt(&mut self, id: u64, message: String) {
        self.account(id).halted = Some(message);
    }

    /// Whether it is active, and has not been halted.
    pub(super) fn goes_on(&self, id: u64) -> bool {
        self.accounts.get(&id).is_some_and(|account| account.halted.is_none())
    }

    /// Its last state and message, once every run has ended or it has been halted.
    pub(super) fn ending(&self, id: u64) -> Option<(State, String)> {
        let Account { standing, halted, .. } = &self.accounts[&id];
        if let Some(message) = halted {
            return Some((State::Paused, message.clone()));
        }
        let Standing { runs, runs_ended, runs_failed, first_failure, .. } = standing;
        (runs_ended == runs).then(|| match first_failure {
            None => (State::Finished, String::new()),
            Some((_, message)) if *runs == 1 => (State::Failed, message.clone()),
            Some((_, message)) => (
                State::Failed,
                format!("{runs_failed} of {runs} runs failed; in the first, {message}"),
            ),
        })
    }

    fn account(&mut self, id: u64) -> &mut Account {
        self.accounts.get_mut(&id).expect("the experiment is active")
    }
}

fn running_seconds(usage: &Usage) -> f64 {
    usage.seconds - usage.waiting_seconds
}
