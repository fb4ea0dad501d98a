//! OneMax in genetic_algorithm, the fastest library that we know, in one process.
//!
//! It has no packed bits, roulette or flip for each bit, so it runs the nearest algorithm that it
//! has: a tournament, one-point crossover, and exactly one flip in each child.

use genetic_algorithm::strategy::evolve::prelude::*;
use rayon::prelude::*;

#[derive(Clone, Debug)]
struct Ones;

impl Fitness for Ones {
    type Genotype = BinaryGenotype;

    fn calculate_for_chromosome(
        &mut self,
        chromosome: &FitnessChromosome<Self>,
        _: &BinaryGenotype,
    ) -> Option<FitnessValue> {
        Some(chromosome.genes.iter().map(|&bit| u16::from(bit)).sum::<u16>() as FitnessValue)
    }
}

/// The seeds are spread over every core.
pub fn many() -> FitnessValue {
    (0..1000).into_par_iter().map(|seed| evolve(30, 20, 100, 2, seed)).sum()
}

/// One seed after another, on one thread.
pub fn large() -> FitnessValue {
    (0..50).map(|seed| evolve(1000, 1000, 200, 3, seed)).sum()
}

fn evolve(
    bits: usize,
    population: usize,
    generations: usize,
    tournament: usize,
    seed: u64,
) -> FitnessValue {
    let genotype =
        BinaryGenotype::builder().with_genes_size(bits).with_genes_hashing(false).build().unwrap();
    let done = Evolve::builder()
        .with_genotype(genotype)
        .with_target_population_size(population)
        .with_max_generations(generations)
        .with_select(SelectTournament::new(0.5, 0.0, tournament))
        .with_crossover(CrossoverSinglePoint::new(1.0, 0.7))
        .with_mutate(MutateSingleGene::new(1.0))
        .with_fitness(Ones)
        .with_rng_seed_from_u64(seed)
        .call()
        .unwrap();
    assert_eq!(done.state.current_generation, generations);
    done.best_fitness_score().unwrap()
}
