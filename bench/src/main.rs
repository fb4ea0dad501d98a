//! The Rust peers and yardsticks. Each prints its figure last, and start-up is not timed.
//!
//! ```text
//! peers many | large           genetic_algorithm; individuals a second
//! peers plain-car TRACK        the car as a plain loop on one thread; genomes a second
//! peers bare-car TRACK COUNT   evoherd's own simulation on every core; genomes a second
//! peers plain-racer TRACK      the racer and its plain stepper, on the genome on stdin; ticks a second
//! peers bare-racer FILE SET…   an experiment's simulations on every core; simulations a second
//! peers delays SETTINGS        the seconds that onemax sleeps for each genome on stdin
//! ```

mod library;
mod plain_car;
mod racer;

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use evoherd_shared::files::Files;
use evoherd_shared::problems::{self, Scorer};
use evoherd_shared::random::Generator;
use rayon::prelude::*;
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["many"] => rate(20 * 100 * 1000, library::many),
        ["large"] => rate(1000 * 200 * 50, library::large),
        ["plain-car", track] => plain_car(track)?,
        ["bare-car", track, count] => bare_car(track, count.parse()?)?,
        ["plain-racer", track] => racer::against_stepper(track)?,
        ["bare-racer", experiment, ref overrides @ ..] => racer::bare(experiment, overrides)?,
        ["delays", settings] => delays(settings)?,
        _ => return Err("bench/src/main.rs lists the arguments".into()),
    }
    Ok(())
}

fn rate<T>(count: usize, work: impl FnOnce() -> T) {
    let started = Instant::now();
    black_box(work());
    println!("{:.0}", count as f64 / started.elapsed().as_secs_f64());
}

fn plain_car(track: &str) -> Result<(), Box<dyn Error>> {
    const COUNT: usize = 4000;
    let track = plain_car::Track::parse(&std::fs::read_to_string(track)?);
    let mut generator = Generator::new(1);
    rate(COUNT, || (0..COUNT).map(|_| track.drive(generator.below(1 << 24) as u32)).sum::<f64>());
    Ok(())
}

fn bare_car(track: &str, count: usize) -> Result<(), Box<dyn Error>> {
    let mut files = Files::default();
    files.insert(track, std::fs::read(track)?);
    let problem = problems::build(&json!({ "kind": "car", "track": track }), &files)?;
    let Scorer::BuiltIn(simulation) = problem.scorer() else {
        return Err("the car is built in".into());
    };
    let mut genomes = vec![0; 3 * count];
    Generator::new(1).fill(&mut genomes);
    rate(count, || {
        genomes.par_chunks(3).map(|genome| simulation.score(genome, 0).fitness()).sum::<f64>()
    });
    Ok(())
}

fn delays(settings: &str) -> Result<(), Box<dyn Error>> {
    let problem = problems::build(&serde_json::from_str(settings)?, &Files::default())?;
    for line in std::io::stdin().lines() {
        let details = problem.details(&problem.read_genome(&line?.into())?, 0);
        println!("{}", details["delay_ms"].as_f64().ok_or("the problem has no delay")? / 1000.0);
    }
    Ok(())
}
