//! A worker of your own, with a Rust evaluator, for a stock coordinator:
//!
//! ```sh
//! evoherd coordinator &
//! cargo run --release --example rust_worker http://127.0.0.1:7433 &
//! evoherd run examples/rust_worker.toml --coordinator http://127.0.0.1:7433
//! ```

use std::f64::consts::TAU;

use evoherd::{EvaluationError, Evaluator, Genome, Params, Score, Worker};

/// The length of a round trip through cities that stand on a circle.
struct Tour;

impl Evaluator for Tour {
    fn evaluate(&self, genome: &Genome, _: u64, params: &Params) -> Result<Score, EvaluationError> {
        let radius = params["radius"].as_f64().ok_or("params.radius must be a number")?;
        let cities = genome.permutation()?;
        let chord =
            |gap: usize| 2.0 * radius * (TAU / 2.0 * gap as f64 / cities.len() as f64).sin();
        let legs = cities.iter().zip(cities.iter().cycle().skip(1));
        let length: f64 = legs.map(|(from, to)| chord(from.abs_diff(*to))).sum();
        let shortest = chord(1) * cities.len() as f64;
        Ok(Score::new(length).solved(length < shortest * 1.0001))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1).ok_or("give the coordinator's URL")?;
    let mut worker = Worker::new(url).evaluator("tour@1", Tour);
    if let Ok(token) = std::env::var("EVOHERD_TOKEN") {
        worker = worker.token(token);
    }
    Ok(worker.run_until(tokio::signal::ctrl_c()).await?)
}
