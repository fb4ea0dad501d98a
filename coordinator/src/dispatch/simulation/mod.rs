//! Real runs, scored through the dispatcher by imitated workers, under seeded schedules of faults.
//!
//! `SCHEDULE=N cargo test -p evoherd-coordinator fault_schedules` replays one and prints its steps.

mod faults;
mod invariants;
mod peer;
mod runs;
mod world;

use rayon::prelude::*;

pub(super) use invariants::check_books;
use world::World;

const SCHEDULES: u64 = 10_000;

#[test]
fn fault_schedules_end_with_the_digests_of_runs_without_faults() {
    let recipes = runs::Recipes::new();
    if let Ok(seed) = std::env::var("SCHEDULE") {
        World::new(seed.parse().expect("a schedule's number"), &recipes, true).play();
        return;
    }
    let play = |seed| {
        let play = std::panic::AssertUnwindSafe(|| World::new(seed, &recipes, false).play());
        std::panic::catch_unwind(play).map_err(|_| seed)
    };
    let seen: Result<Vec<_>, _> = (0..SCHEDULES).into_par_iter().map(play).collect();
    let seen = seen.unwrap_or_else(|seed| panic!("replay the failure with SCHEDULE={seed}"));
    // A simulation whose faults stopped happening would pass for the wrong reason.
    for sight in Sight::ALL {
        let count = seen.iter().filter(|seen| seen.contains(&sight)).count();
        println!("{sight:?}: {count} schedules");
        assert!(count >= 100, "only {count} schedules met {sight:?}");
    }
}

/// What a schedule may bring about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sight {
    LostBatch,
    Withdrawal,
    Silence,
    DroppedScores,
    Return,
    Retry,
    FailedGenome,
    Poison,
    BrokenEvaluator,
    SentAhead,
    PackedRuns,
    Pause,
    Restart,
}

impl Sight {
    const ALL: [Self; 13] = [
        Self::LostBatch,
        Self::Withdrawal,
        Self::Silence,
        Self::DroppedScores,
        Self::Return,
        Self::Retry,
        Self::FailedGenome,
        Self::Poison,
        Self::BrokenEvaluator,
        Self::SentAhead,
        Self::PackedRuns,
        Self::Pause,
        Self::Restart,
    ];
}
