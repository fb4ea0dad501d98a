use std::sync::Arc;

use evoherd_shared::algorithm::{Crossover, Mutation};
use evoherd_shared::evaluator::Score;
use evoherd_shared::experiment::{Source, plain};
use evoherd_shared::genome::{Genome, bits};
use evoherd_shared::problems::{self, Simulation};
use evoherd_shared::random::Generator;
use evoherd_shared::settings;
use evoherd_shared::stop::StoppedBy;

use super::*;

const ONEMAX: &str = "problem = { kind = 'onemax', bits = 30 }";

fn recipe(text: &str, overrides: &[&str]) -> Arc<Recipe> {
    let overrides = overrides.iter().map(|each| each.to_string()).collect();
    let plan = Source { text: text.to_owned(), overrides, ..Source::default() }.resolve().unwrap();
    let problem = problems::build(&plan.problems[0].table, &Default::default()).unwrap();
    Arc::new(
        Recipe::new(problem, plan.variants[0].algorithm.clone(), plan.variants[0].stop.clone())
            .unwrap(),
    )
}

fn custom(keys: &str) -> String {
    format!("problem = {{ kind = 'custom', evaluator = 'test', {keys} }}")
}

struct Function<'a, F>(&'a Recipe, F);

impl<F: Fn(Genome<'_>, u32) -> f64 + Sync> Simulation for Function<'_, F> {
    fn score(&self, genome: &[u8], seed: u32) -> Score {
        self.0
            .problem
            .check(genome)
            .unwrap_or_else(|cause| panic!("{cause}, with {:?}", self.0.algorithm));
        Score::new(self.1(self.0.space().view(genome), seed))
    }
}

fn finish(
    recipe: &Arc<Recipe>,
    seed: u64,
    fitness: impl Fn(Genome<'_>, u32) -> f64 + Sync,
) -> (End, Tally) {
    let mut run = Run::new(recipe.clone(), seed);
    (run.finish_with(&Function(recipe, fitness)), run.checkpoint().tally.clone())
}

fn ones(genome: Genome<'_>, _: u32) -> f64 {
    genome.bits().unwrap().into_iter().filter(|bit| *bit).count() as f64
}

/// Scores the next generation by its ones.
fn step(run: &mut Run) -> Generation {
    assert_eq!(run.advance(), None);
    let question = run.question();
    let fitness: Vec<f64> = question
        .genomes
        .chunks(question.stride)
        .map(|genome| bits::count_ones(genome).into())
        .collect();
    run.tell(&fitness, &vec![false; fitness.len()]).unwrap()
}

#[test]
fn every_operator_keeps_every_genome_valid_at_every_population_size() {
    let problems = [
        custom("genome = { kind = 'bits', length = 1 }"),
        custom("genome = { kind = 'bits', length = 2 }"),
        custom("genome = { kind = 'bits', length = 67 }"),
        custom("genome = { kind = 'integers', length = 5, min = -2, max = 3 }"),
        custom(
            "genome = { kind = 'integers', min = [4, -9007199254740992], max = [4, 9007199254740992] }",
        ),
        custom("genome = { kind = 'reals', length = 1, min = 0.1, max = 0.3 }"),
        custom("genome = { kind = 'reals', min = [-8e307, 1, 0], max = [8e307, 1, 5e-324] }"),
        custom("genome = { kind = 'reals', length = 3, min = 1e-300, max = 1e300, log = true }"),
        custom("genome = { kind = 'permutation', length = 1 }"),
        custom("genome = { kind = 'permutation', length = 9 }"),
        custom(
            "genes = { a = { kind = 'bool' }, b = { kind = 'choice', values = [1] }, c = { kind = 'choice', values = [1, 'x', 3] }, d = { kind = 'real', min = 1, max = 2 } }",
        ),
        "problem.kind = 'car'".to_owned(),
        "problem.kind = 'grid'".to_owned(),
        "problem.kind = 'tiletroop'".to_owned(),
    ];
    let (mut generator, mut tried) = (Generator::new(18), 0);
    for text in &problems {
        let problem = recipe(text, &[]).problem.clone();
        let (space, own) = (problem.space(), problem.own_operators().1);
        for crossover in Crossover::ALL.into_iter().filter(|each| each.suits(space)) {
            for mutation in Mutation::ALL.into_iter().filter(|each| each.suits(space)).chain(own) {
                for population in [2, 3, 4 + generator.below(12)] {
                    let elites = generator.below(population);
                    let selection = [
                        "roulette",
                        "tournament",
                        "random-salvationist",
                        "rank",
                        "stochastic-universal",
                    ];
                    let overrides = [
                        format!("algorithm.population={population}"),
                        format!("algorithm.elites={elites}"),
                        format!("algorithm.survivors={}", generator.below(population - elites + 1)),
                        format!("algorithm.selection={}", selection[generator.below(5)]),
                        format!(
                            "algorithm.pairing={}",
                            ["random", "line-breeding"][generator.below(2)]
                        ),
                        format!("algorithm.crossover={}", plain(&settings::write(&crossover))),
                        format!(
                            "algorithm.mask='{}'",
                            "10".repeat(space.length()).split_at(space.length()).0
                        ),
                        format!("algorithm.mutation={}", plain(&settings::write(&mutation))),
                        format!("algorithm.mutation_rate={}", [0.3, 1.0][generator.below(2)]),
                        "stop.generations=10".to_owned(),
                    ];
                    let recipe = recipe(text, &overrides.each_ref().map(String::as_str));
                    let (_, tally) = finish(&recipe, generator.word(), |genome, _| {
                        genome.to_json().to_string().len() as f64
                    });
                    assert_eq!(tally.evaluations, 11 * population as u64);
                    tried += 1;
                }
            }
        }
    }
    assert!(tried > 500, "only {tried} combinations");
}

#[test]
fn each_stop_rule_ends_a_run() {
    let stop = |rule: &str, fitness: fn(Genome<'_>, u32) -> f64| {
        let (end, tally) = finish(&recipe(ONEMAX, &["algorithm.population=20", rule]), 1, fitness);
        (end, tally.scored, tally.evaluations, tally.best.unwrap().fitness)
    };
    assert!(matches!(
        stop("stop.generations=0", ones),
        (End::Stopped(StoppedBy::Generations), 1, 20, _)
    ));
    assert!(matches!(
        stop("stop.evaluations=119", ones),
        (End::Stopped(StoppedBy::Evaluations), 5, 100, _)
    ));
    assert!(matches!(
        stop("stop.evaluations=120", ones),
        (End::Stopped(StoppedBy::Evaluations), 6, 120, _)
    ));
    assert!(matches!(
        stop("stop.target=27", ones),
        (End::Stopped(StoppedBy::Target), ..100, _, 27.0..)
    ));
    assert!(matches!(stop("stop.stall=4", |_, _| 1.0), (End::Stopped(StoppedBy::Stall), 5, _, _)));
    assert_eq!(finish(&recipe(ONEMAX, &[]), 1, |_, _| FAILED).0, End::Failed);
}

#[test]
fn a_restored_run_goes_on_as_the_unbroken_one() {
    let recipe = recipe(ONEMAX, &[]);
    let (mut unbroken, mut broken) = (Run::new(recipe.clone(), 5), Run::new(recipe.clone(), 5));
    for _ in 0..10 {
        assert_eq!(step(&mut unbroken), step(&mut broken));
        broken = Run::restore(recipe.clone(), 5, broken.checkpoint().clone());
    }
    assert_eq!(unbroken.checkpoint(), broken.checkpoint());
}

#[test]
fn variants_share_first_populations_and_known_genomes_lead_them() {
    let first = |overrides: &[&str]| {
        let mut run = Run::new(recipe(ONEMAX, overrides), 3);
        step(&mut run);
        run.checkpoint().genomes.clone()
    };
    assert_eq!(first(&[]), first(&["algorithm.kind=random", "algorithm.selection=rank"]));
    let seeded = first(&[&format!("algorithm.initial=['{}']", "1".repeat(30))]);
    assert_eq!((&seeded[..4], &seeded[4..]), (&[0xFF, 0xFF, 0xFF, 0xFC][..], &first(&[])[4..]));
}

#[test]
fn descent_accounts_for_every_bit() {
    for pairing in ["algorithm.pairing=random", "algorithm.pairing=line-breeding"] {
        let settings = [
            "algorithm.population=21",
            "algorithm.elites=2",
            "algorithm.survivors=2",
            "algorithm.mutation_rate=0.01",
            pairing,
        ];
        let mut run = Run::new(recipe(ONEMAX, &settings), 9);
        step(&mut run);
        let before = run.checkpoint().clone();
        step(&mut run);
        let word = |genomes: &[u8], index: usize| u32::from_be_bytes(genomes.as_chunks().0[index]);
        for (index, descent) in
            run.descent().iter().enumerate().filter(|(_, descent)| !descent.mutated)
        {
            let child = word(&run.checkpoint().genomes, index);
            let foreign = descent.parents().iter().fold(u32::MAX, |bits, parent| {
                bits & (child ^ word(&before.genomes, *parent as usize))
            });
            assert_eq!(foreign, 0, "{descent:?}");
        }
        let count =
            |origin| run.descent().iter().filter(|descent| descent.origin == origin).count();
        assert_eq!((count(Origin::Elite), count(Origin::Survivor)), (2, 2));
        assert!(count(Origin::Crossover) > 10);
        let best = run.descent()[0].parents()[0];
        assert_eq!(before.fitness[best as usize], before.tally.best.unwrap().fitness);
        let mut crossed =
            run.descent().iter().filter(|descent| descent.origin == Origin::Crossover);
        assert_eq!(
            crossed.all(|descent| descent.parents().contains(&best)),
            pairing.ends_with("breeding")
        );
    }
}

#[test]
fn flip_changes_each_bit_at_its_rate() {
    let recipe = recipe(ONEMAX, &["algorithm.population=20000", "algorithm.mutation_rate=0.05"]);
    let mut run = Run::new(recipe.clone(), 1);
    run.advance();
    let (mut genomes, mut descent) = (vec![0; 80_000], run.descent().to_vec());
    mutation::mutate(&recipe, &mut genomes, &mut descent, &mut Generator::new(4));
    for bit in 0..30 {
        let flips = genomes.chunks(4).filter(|genome| bits::get(genome, bit)).count();
        assert!((880..1120).contains(&flips), "bit {bit} flipped {flips} times");
    }
    assert!(
        genomes
            .chunks(4)
            .zip(descent)
            .all(|(genome, descent)| descent.mutated == (genome != [0; 4]))
    );
}

#[test]
fn history_leaves_failures_out_and_survives_huge_scores() {
    let row = |fitness: [f64; 4]| {
        let known = "algorithm.initial=['0000', '1111', '1110', '1111']";
        let mut run =
            Run::new(recipe(ONEMAX, &["problem.bits=4", "algorithm.population=4", known]), 1);
        run.advance();
        run.tell(&fitness, &[false; 4]).unwrap()
    };
    let spread = (8.0_f64 / 3.0).sqrt();
    let expected = Generation {
        evaluations: 4,
        failures: 1,
        best_so_far: 5.0,
        best: 5.0,
        mean: 3.0,
        worst: 1.0,
        spread,
        diversity: 5.0 / 16.0,
    };
    assert_eq!(row([FAILED, 5.0, 1.0, 3.0]), expected);
    let huge = row([f64::MAX, f64::MAX, f64::MIN, f64::MIN]);
    assert_eq!((huge.mean, huge.spread), (0.0, f64::MAX));
}

#[test]
fn a_noisy_run_scores_elites_afresh_and_retests_its_champion() {
    let text = custom(
        "noisy = true, samples = 2, champion_samples = 2000, genome = { kind = 'bits', length = 8 }",
    );
    let seeds = std::sync::Mutex::new(Vec::new());
    let (_, tally) = finish(
        &recipe(&text, &["algorithm.population=10", "stop.generations=20"]),
        1,
        |_, seed| {
            seeds.lock().unwrap().push(seed);
            Generator::new(seed.into()).unit()
        },
    );
    let distinct: std::collections::BTreeSet<_> = seeds.into_inner().unwrap().into_iter().collect();
    assert_eq!((distinct.len(), tally.evaluations), (210 * 2 + 2000, 210));
    assert!(distinct.iter().all(|seed| *seed < 1 << 31));
    let best = tally.best.unwrap();
    assert_eq!(best.generation, 20);
    assert!(best.fitness > 0.6 && (best.reported() - 0.5).abs() < 0.03, "{best:?}");
}

fn median_of_ten(text: &str, fitness: impl Fn(Genome<'_>, u32) -> f64 + Sync) -> f64 {
    let recipe = recipe(text, &["problem.direction=minimize", "stop.evaluations=100000"]);
    let mut bests: Vec<f64> =
        (1..=10).map(|seed| finish(&recipe, seed, &fitness).1.best.unwrap().fitness).collect();
    bests.sort_by(f64::total_cmp);
    (bests[4] + bests[5]) / 2.0
}

#[test]
fn default_operators_minimise_rastrigin() {
    let median = median_of_ten(
        &custom("genome = { kind = 'reals', length = 10, min = -5.12, max = 5.12 }"),
        |genome, _| {
            genome
                .reals()
                .unwrap()
                .iter()
                .map(|x| 10.0 + x * x - 10.0 * libm::cos(std::f64::consts::TAU * x))
                .sum()
        },
    );
    assert!(median < 0.1, "{median}");
}

#[test]
fn default_operators_find_the_tour_of_a_circle() {
    let chords: Vec<f64> =
        (0..50).map(|gap| 2.0 * libm::sin(std::f64::consts::PI * f64::from(gap) / 50.0)).collect();
    let median =
        median_of_ten(&custom("genome = { kind = 'permutation', length = 50 }"), |genome, _| {
            let tour = genome.permutation().unwrap();
            (0..50).map(|stop| chords[tour[stop].abs_diff(tour[(stop + 1) % 50])]).sum()
        });
    assert!(median < 1.01 * 50.0 * chords[1], "{median}");
}
