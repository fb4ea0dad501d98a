//! The real engine and the real store's tables, under seeded schedules of faults. Only the workers,
//! the clients, the clock and the disk are imitated.
//!
//! `SCHEDULE=N cargo test -p evoherd-coordinator fault_schedules -- --nocapture` replays one and
//! prints its steps.

mod client;
mod faults;
mod network;
mod peer;
mod promises;
mod study;
mod templates;
mod toy;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use evoherd_search::Method;
use rayon::prelude::*;

use crate::store::MemoryStore;
use templates::Templates;
use world::World;

const SCHEDULES: u64 = 10_000;

fn methods() -> Vec<Method> {
    [evoherd_search::METHODS, &[toy::METHOD]].concat()
}

#[test]
fn fault_schedules_end_with_the_results_of_runs_without_faults() {
    let templates = Templates::new();
    if let Ok(seed) = std::env::var("SCHEDULE") {
        let seed = seed.parse().expect("a schedule's number");
        World::new(seed, &templates, &mut MemoryStore::new(), true).play();
        return;
    }
    let play = |store: &mut MemoryStore, seed| {
        store.clear();
        catch_unwind(AssertUnwindSafe(|| World::new(seed, &templates, store, false).play()))
            .map_err(|_| seed)
    };
    let seen: Result<Vec<_>, _> =
        (0..SCHEDULES).into_par_iter().map_init(MemoryStore::new, play).collect();
    let seen = seen.unwrap_or_else(|seed| panic!("replay the failure with SCHEDULE={seed}"));
    let mut counts = BTreeMap::from_iter(Sight::ALL.iter().map(|sight| (*sight, 0)));
    seen.iter().flatten().for_each(|sight| *counts.entry(*sight).or_default() += 1);
    println!("{counts:#?}");
    // A simulation whose faults stopped happening would pass for the wrong reason.
    for (sight, count) in counts {
        assert!(count >= 100, "only {count} schedules met {sight:?}");
    }
}

macro_rules! sights {
    ($($name:ident),* $(,)?) => {
        /// What a schedule may bring about.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        enum Sight {
            $($name),*
        }

        impl Sight {
            const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

sights![
    LostBatch,
    Withdrawal,
    Silence,
    StuckWorker,
    DroppedScores,
    Return,
    Retry,
    FailedGenome,
    FailedRun,
    Poison,
    Infeasible,
    SickWorker,
    RecoveredWorker,
    Outage,
    Witness,
    Spare,
    SpareInVain,
    RetriedRun,
    CutStream,
    KeptWork,
    HandedInAfterRestart,
    SlowLink,
    SentAhead,
    CacheHit,
    Pause,
    Extension,
    RepeatedSubmission,
    Crash,
    CrashDuringWrite,
    OrderlyRestart,
    FailedWrite,
    StoredScores,
    RestoredRun,
    RestoredToy,
    WaitForMemory,
    Eviction,
    TimeUp,
    TimeUpBeforeStart,
    NewPass,
    PauseBehindFailedWrite,
    Copy,
    SlowWorker,
    BredElsewhere,
    Cohort,
    FailureInCohort,
    RecalledTurn,
    RestoredFlight,
];
