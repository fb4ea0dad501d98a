//! The promises that every method with settings of its own keeps.

use std::collections::BTreeSet;

use evoherd_shared::random::derive_seed;
use xxhash_rust::xxh3::xxh3_64;

use super::*;

pub(super) const REALS: &str = "genome = { kind = 'reals', length = 4, min = -1.0, max = 1.0 }";
pub(super) const MIXED: &str = "genes = { a = { kind = 'real', min = 0.1, max = 9.0, log = true }, \
    b = { kind = 'integer', min = 1, max = 4096, log = true }, c = { kind = 'bool' }, \
    d = { kind = 'choice', values = [1, 2, 3] }, e = { kind = 'integer', min = 3, max = 3 }, \
    f = { kind = 'real', min = 0.0, max = 1.0, step = 0.1 } }";
pub(super) const ONE: &str = "genome = { kind = 'reals', length = 1, min = -1.0, max = 1.0 }";
const PARTLY_FIXED: &str = "genome = { kind = 'reals', min = [1.0, 0.0], max = [1.0, 2.0] }";
pub(super) const FIXED: &str = "genome = { kind = 'integers', length = 2, min = 5, max = 5 }";
const FEW_INTEGERS: &str = "genome = { kind = 'integers', length = 2, min = 0, max = 2 }";
pub(super) const ORDER: &str = "genome = { kind = 'permutation', length = 9 }";
const SHORT_ORDER: &str = "genome = { kind = 'permutation', length = 2 }";
pub(super) const BITS: &str = "genome = { kind = 'bits', length = 30 }";
pub(super) const ONE_BIT: &str = "genome = { kind = 'bits', length = 1 }";

/// Each method's settings, with the genomes that it takes.
const CASES: [(&str, &[&str]); 7] = [
    ("kind = 'auto'", &[REALS, MIXED, ONE, PARTLY_FIXED, FIXED, FEW_INTEGERS, ORDER]),
    ("kind = 'auto', population = 7", &[REALS, MIXED, FEW_INTEGERS, BITS]),
    ("kind = 'cma-es', surrogate = false", &[REALS, MIXED, ONE, FEW_INTEGERS]),
    ("kind = 'cma-es', covariance = 'diagonal'", &[REALS, MIXED]),
    ("kind = 'de'", &[REALS, MIXED, ONE, PARTLY_FIXED, FIXED, FEW_INTEGERS]),
    ("kind = 'gradient-es'", &[REALS, ONE, PARTLY_FIXED]),
    ("kind = 'annealing'", &[ORDER, SHORT_ORDER, BITS, ONE_BIT, MIXED, FIXED]),
];

pub(super) fn recipes(more: &str, evaluations: u32) -> impl Iterator<Item = Arc<Recipe>> {
    CASES.into_iter().flat_map(move |(algorithm, genomes)| {
        genomes.iter().map(move |genome| {
            let problem = custom(&format!("direction = 'minimize', {genome}{more}"));
            let rest = format!("algorithm = {{ {algorithm} }}\nstop.evaluations = {evaluations}");
            recipe(&format!("{problem}\n{rest}"), &[])
        })
    })
}

/// A weighted sum of the genes, whose lowest point is on the bounds.
pub(super) fn slope(recipe: &Recipe, genome: &[u8]) -> f64 {
    let genes = match recipe.setup.space().view(genome).to_json() {
        serde_json::Value::Object(named) => named.into_values().collect(),
        list => list.as_array().unwrap().clone(),
    };
    (1..).zip(genes).map(|(weight, gene)| f64::from(weight) * gene.as_f64().unwrap_or(0.5)).sum()
}

/// Scores the next question. NaN is a failure. It checks what every round must be.
pub(super) fn advance(run: &mut Run, mut score: impl FnMut(&[u8], u32) -> Vec<f64>) -> bool {
    if run.advance().is_some() {
        return false;
    }
    let (question, setup) = (run.question(), &run.recipe().setup);
    let mut scores = ScoreTable::new(setup.problem.declared().columns());
    for index in 0..question.simulations() {
        setup.problem.check(question.genome(index)).unwrap();
        let values = score(question.genome(index), question.seed(index).unwrap_or(0));
        let status = if values[0].is_nan() { Status::Failed } else { Status::Scored };
        scores.push(Row { status, values: &values });
    }
    let is_retest = matches!(question.id, QuestionId::Retest(_));
    assert!(is_retest || scores.len() >= setup.population(), "{:?}", setup.algorithm.own);
    run.tell(&mut scores);
    true
}

#[test]
fn every_method_spends_its_budget_on_any_scores() {
    type Shape = fn(f64, u64) -> f64;
    let shapes: [Shape; 7] = [
        |_, _| 0.0,
        |slope, _| slope.floor().min(1.0),
        |slope, _| (slope * 1e305).clamp(f64::MIN, f64::MAX),
        |_, hash| if hash % 2 == 0 { f64::MAX } else { f64::MIN },
        |slope, _| slope * 1e-310,
        |slope, hash| if hash % 10 == 0 { slope } else { NO_VALUE },
        |slope, _| slope,
    ];
    for more in ["", ", constraints = ['g']", ", noisy = true"] {
        for (recipe, shape) in
            recipes(more, 400).flat_map(|own| shapes.map(|shape| (own.clone(), shape)))
        {
            let (mut run, mut has_scored) = (Run::new(recipe.clone(), 1), false);
            let width = recipe.setup.problem.declared().columns().width();
            while advance(&mut run, |genome, _| {
                let value = shape(slope(&recipe, genome), xxh3_64(genome));
                has_scored |= !value.is_nan();
                [value, -value][..width].to_vec()
            }) {}
            let (tally, what) =
                (&run.checkpoint().tally, (&recipe.setup.algorithm.own, recipe.setup.space()));
            assert_eq!(tally.failed_whole && tally.best.is_none(), !has_scored, "{what:?}");
            assert!(!has_scored || (330..=400).contains(&tally.evaluations), "{tally:?} {what:?}");
        }
    }
}

#[test]
fn a_fork_asks_what_its_run_will_and_leaves_it_as_it_was() {
    let plain = ["ga", "random"].map(|kind| {
        let rest =
            format!("algorithm = {{ kind = '{kind}', population = 9 }}\nstop.evaluations = 200");
        recipe(&format!("{}\n{rest}", custom(REALS)), &[])
    });
    let forms = ["", ", noisy = true"].into_iter();
    let others = forms.flat_map(|more| recipes(more, 200).chain(many::recipes(more, 200)));
    for recipe in others.chain(plain) {
        let score = |genome: &[u8], seed: u32| many::waves(&recipe, genome, seed);
        let (mut alone, mut run) = (Run::new(recipe.clone(), 2), Run::new(recipe.clone(), 2));
        while advance(&mut alone, score) {}
        loop {
            let mut fork = run.fork().unwrap();
            assert_eq!(advance(&mut fork, score), advance(&mut run, score));
            assert_eq!(fork.checkpoint().tally.digest, run.checkpoint().tally.digest);
            if fork.advance().is_some() {
                break;
            }
        }
        assert_eq!(run.checkpoint().tally.digest, alone.checkpoint().tally.digest);
    }
}

#[test]
fn a_run_restored_at_any_save_goes_on_as_the_unbroken_one() {
    for more in ["", ", constraints = ['g']", ", noisy = true"] {
        for recipe in recipes(more, 500) {
            let width = recipe.setup.problem.declared().columns().width();
            let score = |genome: &[u8], seed: u32| {
                let (slope, hash) =
                    (slope(&recipe, genome), derive_seed([xxh3_64(genome), seed.into()]));
                let value = if hash % 9 == 8 {
                    NO_VALUE
                } else {
                    libm::cos(slope) + (hash % 7) as f64 / 99.0
                };
                [value, value - 0.5][..width].to_vec()
            };
            let (mut unbroken, mut broken) =
                (Run::new(recipe.clone(), 2), Run::new(recipe.clone(), 2));
            let (mut parts, mut luck) = (Parts::new(), Generator::new(3));
            while advance(&mut unbroken, score) {
                assert!(advance(&mut broken, score));
                if luck.chance(0.5) && broken.checkpoint().tally.generations > 0 {
                    parts.extend(broken.changed_parts());
                    if luck.chance(0.2) {
                        let (checkpoint, solutions) =
                            (broken.checkpoint().clone(), broken.solutions());
                        broken =
                            Run::restore(recipe.clone(), 2, checkpoint, solutions, &parts).unwrap();
                    }
                }
            }
            assert_eq!(unbroken.checkpoint().tally, broken.checkpoint().tally);
            assert_eq!(unbroken.solutions(), broken.solutions());
        }
    }
}

#[test]
fn a_large_state_is_seldom_written_whole() {
    let problem = custom("genome = { kind = 'reals', length = 150, min = -1.0, max = 1.0 }");
    let settings = ["algorithm.kind=cma-es", "algorithm.covariance=full", "stop.evaluations=9000"];
    let recipe = recipe(&problem, &settings);
    let mut run = Run::new(recipe.clone(), 1);
    let sizes = Vec::from_iter((0..60).map(|_| {
        advance(&mut run, |genome, _| vec![slope(&recipe, genome)]);
        run.changed_parts().values().map(Vec::len).sum::<usize>()
    }));
    let whole = sizes.iter().filter(|bytes| **bytes > 90_000).count();
    assert_eq!((whole, sizes.iter().filter(|bytes| **bytes < 500).count()), (3, 57));
}

#[test]
fn an_outage_in_a_small_first_generation_changes_nothing() {
    for recipe in recipes("", 200) {
        let finish = |mut outage: usize| {
            let mut run = Run::new(recipe.clone(), 4);
            while advance(&mut run, |genome, _| {
                vec![if outage > 0 { NO_VALUE } else { slope(&recipe, genome) }]
            }) {
                outage = outage.saturating_sub(1);
            }
            run.checkpoint().tally.clone()
        };
        assert_eq!(finish(0), finish(1));
        let failed = finish(2);
        assert!(failed.failed_whole && (failed.generations, failed.failures) == (1, 100));
    }
}

#[test]
fn a_later_generation_that_fails_whole_ends_the_run_only_if_that_is_in_doubt() {
    let recipe = recipes("", 200).next().unwrap();
    let mut run = Run::new(recipe.clone(), 4);
    advance(&mut run, |genome, _| vec![slope(&recipe, genome)]);
    assert!(advance(&mut run, |_, _| vec![NO_VALUE]));
    let before = run.checkpoint().tally.clone();
    run.doubt_failures();
    assert!(advance(&mut run, |_, _| vec![NO_VALUE]));
    assert_eq!(run.advance(), Some(End::Failed));
    assert_eq!(run.checkpoint().tally.clone().without_failure(), before);
}

#[test]
fn known_genomes_are_scored_first_however_small_the_population() {
    let known = "algorithm.initial=[[0.5, 0.5, 0.5, 0.5], [0, 0, 0, 0], [1, 1, 1, 1]]";
    for kind in ["auto", "cma-es", "de", "gradient-es", "annealing"] {
        let kind = format!("algorithm.kind={kind}");
        let recipe = recipe(&custom(REALS), &[&kind, known, "stop.evaluations=50"]);
        let mut run = Run::new(recipe.clone(), 1);
        run.advance();
        assert!(
            run.question().genomes.starts_with(&recipe.setup.initial)
                && recipe.setup.initial.len() == 96
        );
    }
}

#[test]
fn annealing_scores_no_genome_twice_while_there_are_others() {
    let tiny = "genome = { kind = 'bits', length = 6 }";
    for (genome, population, budget) in
        [(ORDER, 1, 3000), (ORDER, 16, 3000), (BITS, 1, 3000), (BITS, 9, 3000), (tiny, 1, 64)]
    {
        let settings =
            [format!("algorithm.population={population}"), format!("stop.evaluations={budget}")];
        let recipe =
            recipe(&custom(genome), &["algorithm.kind=annealing", &settings[0], &settings[1]]);
        let (mut run, mut seen) = (Run::new(recipe.clone(), 1), BTreeSet::new());
        while advance(&mut run, |genome, _| {
            assert!(seen.insert(genome.to_vec()), "{genome:?} was scored before");
            vec![slope(&recipe, genome)]
        }) {}
        assert!(seen.len() + population > budget);
    }
}

#[test]
fn a_noisy_generation_shares_its_seeds_and_the_mean_is_the_champion() {
    let problem = custom(&format!("noisy = true, samples = 2, {REALS}"));
    let recipe = recipe(&problem, &["stop.evaluations=300"]);
    let (mut run, mut all) = (Run::new(recipe.clone(), 1), BTreeSet::new());
    for _ in 0..5 {
        let (mut seeds, mut place) = (BTreeSet::new(), 0.0);
        // One sample of each round is lucky, and nothing is ever lucky twice.
        advance(&mut run, |_, seed| {
            place += 1.0;
            seeds.insert(seed);
            vec![if place == 9.0 { 1.0 } else { 0.0 }]
        });
        assert_eq!(seeds.len(), 2);
        all.extend(seeds);
    }
    assert_eq!(all.len(), 10);
    let (champion, mean) =
        (run.checkpoint().tally.best.clone().unwrap(), run.last_told().genome(0, 32));
    assert_eq!((&champion.genome[..], &run.solutions().genomes[..32]), (mean, mean));
}
