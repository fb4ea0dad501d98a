//! The racer's yardsticks: the tests' plain stepper, and a bare loop over the genomes of a search.

#[path = "../../shared/tests/racer/stepper.rs"]
mod stepper;

use std::error::Error;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use evoherd_search::{METHODS, Recipe, Run};
use evoherd_shared::experiment::Source;
use evoherd_shared::problems::car::track_file;
use evoherd_shared::problems::racer::circuit::Circuit;
use evoherd_shared::problems::racer::drive::Rules;
use evoherd_shared::problems::racer::settings::Settings;
use evoherd_shared::problems::{self, Scorer};
use evoherd_shared::scores::ScoreTable;
use rayon::prelude::*;

use self::stepper::Stepper;

const LAPS: u32 = 100;

/// Drives the genome on stdin both ways, and prints the ticks a second of each, the plain one last.
pub fn against_stepper(track: &str) -> Result<(), Box<dyn Error>> {
    let stations = track_file::read(&std::fs::read_to_string(track)?, None)?.stations;
    let (circuit, settings) = (Circuit::new(&stations, 0.0)?, Settings::default());
    let rules = Rules::new(&settings);
    let genome = rules.space().read(&serde_json::from_reader(std::io::stdin())?)?;
    let (lap, trace) = rules.driver(&genome).trace(&circuit);
    if (lap, trace.path) != Stepper::new(&settings, &genome).drive(&circuit) {
        return Err("the simulation and the plain stepper differ".into());
    }
    let fast = || rules.driver(black_box(&genome)).drive(&circuit).ticks;
    let plain = || Stepper::new(&settings, black_box(&genome)).drive(&circuit).0.ticks;
    for drive in [&fast as &dyn Fn() -> u32, &plain] {
        let started = Instant::now();
        let ticks: u32 = (0..LAPS).map(|_| drive()).sum();
        println!("{:.0}", f64::from(ticks) / started.elapsed().as_secs_f64());
    }
    Ok(())
}

/// Searches untimed, to learn which simulations an experiment has, and then times only those.
pub fn bare(experiment: &str, overrides: &[&str]) -> Result<(), Box<dyn Error>> {
    let text = std::fs::read_to_string(experiment)?;
    let overrides = overrides.iter().map(|own| (*own).to_owned()).collect();
    let source = Source { label: experiment.into(), text, overrides, ..Source::default() };
    let plan = evoherd_search::resolve(&source, METHODS)?;
    let problem = problems::build(&plan.problems[0].table, &source.files)?;
    let Scorer::BuiltIn(simulation) = problem.scorer() else {
        return Err("the racer is built in".into());
    };
    let score = |(genome, seed): &(Vec<u8>, u32)| simulation.score(genome, *seed);
    let recipe = Arc::new(Recipe::new(problem.clone(), &plan.variants[0], METHODS)?);
    let mut all = Vec::new();
    for seed in &plan.seeds {
        let mut run = Run::new(recipe.clone(), *seed);
        while run.advance().is_none() {
            let question = run.question();
            let job = |index| (question.genome(index).to_vec(), question.seed(index).unwrap_or(0));
            let jobs = Vec::from_iter((0..question.simulations()).map(job));
            run.tell(&mut ScoreTable::of_scores(&jobs.par_iter().map(score).collect::<Vec<_>>()));
            all.extend(jobs);
        }
    }
    crate::rate(all.len(), || all.par_iter().map(|job| score(job).fitness()).sum::<f64>());
    Ok(())
}
