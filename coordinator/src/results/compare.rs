//! Verdicts: each variant against its problem's leader, and each algorithm over all problems.

use evoherd_shared::experiment::Plan;
use evoherd_shared::outcome::{Comparison, Overall};

use super::quality::{Quality, on_one_scale};
use super::standings::Standings;
use super::variants_by_problem;
use crate::statistics::{SignedRank, holm, quartiles, ranks, signed_rank};

/// A corrected p-value below this is a clear difference.
pub const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// The comparison of each of one problem's variants that has a finished run, if it has a rival.
pub(super) fn within_problem(
    variants: &[usize],
    standings: &Standings<'_>,
    (is_race, quality): (bool, &str),
) -> Vec<(usize, Comparison)> {
    // Medians often tie at the optimum, and then the mean tells who gets there more often.
    let standing = |&variant: &usize| {
        let runs = standings.qualities(variant);
        let median = quartiles(&Vec::from_iter(runs.iter().map(|run| run.summarised())))?[1];
        let mean = |of: fn(&Quality) -> f64| {
            runs.iter().map(|run| of(run) / runs.len() as f64).sum::<f64>()
        };
        let race = is_race.then(|| {
            let times = Vec::from_iter(runs.iter().filter_map(|run| run.race));
            let mean = times.iter().sum::<u64>() as f64 / times.len().max(1) as f64;
            let median = standings.evaluations_to_target(variant)[1].unwrap_or(f64::INFINITY);
            (-median, times.len() as f64 / runs.len() as f64, -mean)
        });
        let means = (-mean(|run| run.shortfall), mean(|run| run.merit), -mean(|run| run.violation));
        Some((variant, (race, median, means)))
    };
    let entrants: Vec<_> = variants.iter().filter_map(standing).collect();
    let leader = entrants.iter().reduce(|held, next| if next.1 > held.1 { next } else { held });
    let Some(&(leader, _)) = leader.filter(|_| entrants.len() > 1) else { return Vec::new() };
    let entrants: Vec<_> = entrants.into_iter().map(|(variant, _)| variant).collect();
    let by = if is_race { Comparison::BY_TARGET } else { quality };
    let comparisons = against_leader(&entrants, leader, by, |variant| {
        let pairs = standings.of(variant).iter().zip(standings.of(leader));
        let leads =
            pairs.filter_map(|(own, leader)| Some((*own)?.quality.lead_over((*leader)?.quality)));
        on_one_scale(&Vec::from_iter(leads))
    });
    entrants.into_iter().zip(comparisons).collect()
}

/// One verdict for each algorithm, if the sweep changes both the problem and the algorithm.
///
/// Fitness on one problem says nothing of its size on another, so only the order within a contest
/// counts: one problem and one seed that every algorithm has finished.
pub(super) fn over_problems(plan: &Plan, standings: &Standings<'_>) -> Vec<Overall> {
    let groups = variants_by_problem(plan);
    let [first, _, ..] = &groups[..] else { return Vec::new() };
    let mut contests = Vec::new();
    for (problem, variants) in groups.iter().enumerate() {
        contests.extend((0..plan.seeds.len()).filter_map(|seed| {
            let runs = variants.iter().map(|&variant| Some(standings.of(variant)[seed]?.quality));
            Some(Contest { problem, seed, ranks: best_first(&runs.collect::<Option<Vec<_>>>()?) })
        }));
    }
    if first.len() < 2 || contests.is_empty() {
        return Vec::new();
    }
    let algorithms: Vec<_> = (0..first.len()).collect();
    let mean_rank = |&algorithm: &usize| {
        contests.iter().map(|contest| contest.ranks[algorithm]).sum::<f64>() / contests.len() as f64
    };
    let mean_ranks: Vec<_> = algorithms.iter().map(mean_rank).collect();
    let by_rank = |a: &usize, b: &usize| mean_ranks[*a].total_cmp(&mean_ranks[*b]);
    let leader = algorithms.iter().copied().min_by(by_rank).unwrap_or(0);

    // Contests that share a problem or a seed are not independent, so they make one pair.
    let by_problem = groups.len() >= plan.seeds.len();
    let by = if standings.races.contains(&true) {
        Comparison::BY_TARGET
    } else {
        standings.quality_name(0)
    };
    let comparisons = against_leader(&algorithms, leader, by, |algorithm| {
        let mut net_wins = vec![None; groups.len().max(plan.seeds.len())];
        for Contest { problem, seed, ranks } in &contests {
            let win = ranks[leader].total_cmp(&ranks[algorithm]) as i8;
            *net_wins[*if by_problem { problem } else { seed }].get_or_insert(0.0) +=
                f64::from(win);
        }
        net_wins.into_iter().flatten().collect()
    });

    let problems = contests.chunk_by(|a, b| a.problem == b.problem).count() as u64;
    let overall = |(algorithm, comparison): (usize, Comparison)| {
        let mut overall = Overall::default();
        overall.variant.clone_from(&plan.variants[first[algorithm]].values);
        overall.variant.retain(|key, _| !key.starts_with("problem."));
        overall.problems = problems;
        overall.paired_by = if by_problem { "problem" } else { "seed" }.to_owned();
        overall.mean_rank = mean_ranks[algorithm];
        overall.comparison = comparison;
        overall
    };
    comparisons.into_iter().enumerate().map(overall).collect()
}

struct Contest {
    problem: usize,
    seed: usize,
    /// The rank of each algorithm, from 1 for the best.
    ranks: Vec<f64>,
}

/// Each run's rank, from 1 for the best.
fn best_first(runs: &[Quality]) -> Vec<f64> {
    let mut sorted = runs.to_vec();
    sorted.sort_by(|a, b| b.compare(a));
    let beaten_by = |run| sorted.partition_point(|other| other.compare(run).is_gt()) as f64;
    ranks(&Vec::from_iter(runs.iter().map(beaten_by)))
}

/// `differences` gives an entrant's lead over the leader in each of their pairs.
fn against_leader(
    entrants: &[usize],
    leader: usize,
    by: &str,
    differences: impl Fn(usize) -> Vec<f64>,
) -> Vec<Comparison> {
    let (mut comparisons, mut tests) = (Vec::new(), Vec::<(usize, SignedRank)>::new());
    for (place, &entrant) in entrants.iter().enumerate() {
        let differences = differences(entrant);
        let mut comparison = Comparison::default();
        comparison.verdict = "leader".to_owned();
        comparison.leader = leader;
        comparison.by = by.to_owned();
        comparison.pairs = differences.len() as u64;
        if entrant != leader && differences.is_empty() {
            comparison.verdict = "no common seeds".to_owned();
        } else if entrant != leader {
            tests.push((place, signed_rank(&differences)));
        }
        comparisons.push(comparison);
    }
    let p_values = holm(&tests.iter().map(|(_, test)| test.p_value).collect::<Vec<_>>());
    for ((place, test), p_value) in tests.into_iter().zip(p_values) {
        let verdict = match (p_value < SIGNIFICANCE_LEVEL, test.effect > 0.0) {
            (false, _) => "no clear difference",
            (true, false) => "worse than the leader",
            (true, true) => "better than the leader",
        };
        let comparison = &mut comparisons[place];
        comparison.verdict = verdict.to_owned();
        comparison.p_value = Some(p_value);
        comparison.effect = Some(test.effect);
    }
    comparisons
}
