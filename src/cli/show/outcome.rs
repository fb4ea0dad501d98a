//! An experiment's results in a screen or two, however large it is.

use evoherd_shared::experiment::{label, plain};

use super::summary;
use super::words::{count, counted, duration, indent, line, number, percent};
use crate::{Best, Outcome, RunOutcome, State};

const FAILURES_SHOWN: usize = 3;
const GENOME_WIDTH: usize = 400;
const LABEL_WIDTH: usize = 200;

/// `export` is the command that exports this experiment, less its table.
pub(in crate::cli) fn describe(outcome: &Outcome, export: &str) -> String {
    let figures = match &outcome.runs[..] {
        [run] => only_run(run, outcome.settings["problem"]["kind"] == "custom"),
        _ => summary::variants(outcome, export),
    };
    let parts = [
        heading(outcome),
        figures,
        summary::overall(outcome),
        failures(outcome),
        champion(outcome),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn heading(outcome: &Outcome) -> String {
    let Outcome { id, name, state, message, runs, usage, .. } = outcome;
    let finished = runs.iter().filter(|run| run.state == State::Finished).count() as u64;
    let all = counted(runs.len() as u64, "run");
    let (time, mut text) = (duration(usage.seconds), format!("Experiment {id} ({name}) "));
    text += &match state {
        State::Finished => format!("finished: {all} in {time}"),
        State::Failed => format!("failed: {} of {all} finished in {time}", count(finished)),
        _ => format!("is {state}: {} of {all} finished in {time}", count(finished)),
    };
    // The causes of a failure have a part of their own.
    if *state != State::Failed {
        text += &indent(message);
    }
    let evaluations = runs.iter().map(|run| run.evaluations).sum();
    let mut costs =
        vec![counted(evaluations, "evaluation"), counted(usage.simulations, "simulation")];
    if usage.cache_hits > 0 {
        let share = usage.cache_hits as f64 / evaluations.max(usage.cache_hits) as f64;
        costs.push(format!("{} cache hits", percent(share)));
    }
    if usage.retries > 0 {
        costs.push(format!("{} retried", count(usage.retries)));
    }
    if usage.slot_seconds > 0.0 && usage.seconds > 0.0 {
        costs.push(match usage.slot_seconds / usage.seconds {
            ..0.1 => "under 0.1 slots busy".to_owned(),
            mean => format!("{mean:.1} slots busy"),
        });
    }
    format!("{text}\n{}", costs.join(", "))
}

fn only_run(run: &RunOutcome, custom: bool) -> String {
    let generation = run.generations;
    let end = match run.stopped_by {
        Some(rule) => {
            let rule = plain(&evoherd_shared::settings::write(&rule));
            format!("stop.{rule} ended it at generation {generation}")
        }
        None if run.evaluations == 0 => return String::new(),
        None => format!("its last generation is {generation}"),
    };
    match run.solved_at {
        Some(first) => format!("Solved in generation {first}; {end}."),
        // A user's problem may have no such thing as a solution.
        None if custom => format!("No solution was reported; {end}."),
        None => format!("Not solved; {end}."),
    }
}

fn failures(outcome: &Outcome) -> String {
    let mut parts = Vec::new();
    let failed = Vec::from_iter(outcome.runs.iter().filter(|run| run.state == State::Failed));
    if let Some(first) = failed.first() {
        let (runs, cause) = (counted(failed.len() as u64, "run"), first.message.as_deref());
        let cause = indent(cause.unwrap_or_default());
        parts.push(format!("{runs} failed. The first was {}:{cause}", name(first)));
    } else if outcome.state == State::Failed {
        parts.push(outcome.message.clone());
    }
    if !outcome.failures.is_empty() {
        let total: u64 = outcome.runs.iter().map(|run| run.failures).sum();
        let total = counted(total.max(outcome.failures.len() as u64), "evaluation");
        let mut text = format!("{total} failed and ranked last, such as:");
        let mut seen = std::collections::HashSet::new();
        let distinct = outcome.failures.iter().filter(|failure| seen.insert(&failure.message));
        for failure in distinct.take(FAILURES_SHOWN) {
            let run = outcome.runs.get(failure.run).map(name).unwrap_or_default();
            let genome = line(&plain(&failure.genome), GENOME_WIDTH);
            let (generation, cause) = (failure.generation, indent(&failure.message));
            text += &indent(&format!("{genome} in generation {generation} of {run}{cause}"));
        }
        parts.push(text);
    }
    parts.join("\n\n")
}

fn champion(outcome: &Outcome) -> String {
    let Some(champion) = &outcome.champion else { return String::new() };
    let Some(run @ RunOutcome { best: Some(best), .. }) = outcome.runs.get(champion.run) else {
        return String::new();
    };
    let Best { genome, fitness, generation, .. } = best;
    let scope = if summary::has_many_problems(outcome) { " of the first problem" } else { "" };
    format!(
        "Champion{scope}: fitness {}, from generation {generation} of {}\n  {}{}",
        number(*fitness),
        name(run),
        line(&plain(genome), GENOME_WIDTH),
        indent(&champion.description)
    )
}

fn name(run: &RunOutcome) -> String {
    if run.variant.is_empty() {
        format!("seed {}", run.seed)
    } else {
        format!("seed {} with {}", run.seed, line(&label(&run.variant), LABEL_WIDTH))
    }
}
