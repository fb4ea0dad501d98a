//! An experiment's results in a screen or two, however large it is.

use evoherd_shared::declared::FITNESS;
use evoherd_shared::experiment::{label, plain};

use super::words::{count, counted, duration, hang, indent, line, number, percent};
use super::{front, remarks, summary};
use crate::{Best, Outcome, RunOutcome, State, Summary};

const FAILURES_SHOWN: usize = 3;
const INPUTS_SHOWN: usize = 15;
const GENOME_WIDTH: usize = 400;
const VALUES_WIDTH: usize = 1000;
const LABEL_WIDTH: usize = 200;

/// `export` is the command that exports this experiment, less its table. `causes` are those of
/// failed tries.
pub(in crate::cli) fn describe(outcome: &Outcome, causes: &[String], export: &str) -> String {
    let figures = match &outcome.runs[..] {
        [run] => only_run(run, outcome.summary.first()),
        _ => summary::variants(outcome, &format!("{export} --table summary")),
    };
    let parts = [
        heading(outcome),
        inputs(outcome),
        figures,
        summary::overall(outcome),
        failures(outcome),
        failed_tries(causes),
        champion(outcome, export),
        solution(outcome),
        Vec::from_iter(outcome.notes.iter().map(|text| format!("Note: {}", hang(text)))).join("\n"),
        // They come last, where the end of a long text is still on the screen.
        Vec::from_iter(outcome.warnings.iter().map(|text| remarks::warning(text))).join("\n"),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub(in crate::cli) fn describe_comparison(compared: &Outcome) -> String {
    let table = Some(summary::variants(compared, "--json")).filter(|table| !table.is_empty());
    let table = table.unwrap_or_else(|| "No run of these experiments has finished.".to_owned());
    let warnings = compared.warnings.iter().map(|text| format!("\n\n{}", remarks::warning(text)));
    table + &String::from_iter(warnings)
}

fn inputs(outcome: &Outcome) -> String {
    let shown = outcome.inputs.iter().take(INPUTS_SHOWN);
    let mut lines = Vec::from_iter(shown.map(|input| format!("Read {}", line(input, 600))));
    if let more @ 1.. = outcome.inputs.len().saturating_sub(INPUTS_SHOWN) {
        lines.push(format!("… and {} more, which --json lists", count(more as u64)));
    }
    lines.join("\n")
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
    if let infeasible @ 1.. = runs.iter().map(|run| run.infeasible).sum() {
        costs[0] += &format!(" ({} infeasible)", count(infeasible));
    }
    if usage.cache_hits > 0 {
        let share = usage.cache_hits as f64 / evaluations.max(usage.cache_hits) as f64;
        costs.push(format!("{} cache hits", percent(share)));
    }
    if usage.retries > 0 {
        costs.push(format!("{} retried", count(usage.retries)));
    }
    if usage.copies > 0 {
        costs.push(format!("{} copied", count(usage.copies)));
    }
    match usage.witnesses {
        0 => {}
        1 => costs.push("1 witness".to_owned()),
        witnesses => costs.push(format!("{} witnesses", count(witnesses))),
    }
    if usage.slot_seconds > 0.0 && usage.seconds > 0.0 {
        costs.push(match usage.slot_seconds / usage.seconds {
            ..0.1 => "under 0.1 slots busy".to_owned(),
            mean => format!("{mean:.1} slots busy"),
        });
    }
    format!("{text}\n{}", costs.join(", "))
}

fn only_run(run: &RunOutcome, summary: Option<&Summary>) -> String {
    let generation = run.generations;
    let end = match run.stopped_by {
        Some(rule) => {
            let rule = plain(&evoherd_shared::settings::write(&rule));
            format!("stop.{rule} ended it at generation {generation}")
        }
        None if run.evaluations == 0 => return String::new(),
        None => format!("its last generation is {generation}"),
    };
    let feasible = run.best.as_ref().map(|best| best.feasible);
    let has_target = summary.is_some_and(|summary| summary.target.is_some());
    let result = match (run.solved_at, run.evaluations_to_target) {
        (Some(first), _) => format!("Solved in generation {first}"),
        (_, Some(taken)) => format!("The target was reached in {}", counted(taken, "evaluation")),
        _ if feasible == Some(false) => "The champion is infeasible".to_owned(),
        _ if feasible.is_none() && run.infeasible > 0 => "Nothing feasible was found".to_owned(),
        _ if has_target => "The target was not reached".to_owned(),
        _ if summary.is_some_and(|own| own.solvable && front::quality_name(own).is_none()) => {
            "Not solved".to_owned()
        }
        _ if run.stopped_by.is_some() => return format!("The run has finished: {end}."),
        _ => return format!("The run has not finished: {end}."),
    };
    format!("{result}; {end}.")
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

fn failed_tries(causes: &[String]) -> String {
    if causes.is_empty() {
        return String::new();
    }
    let causes = String::from_iter(causes.iter().map(|cause| indent(&hang(cause))));
    format!("The first failed try of each cause:{causes}")
}

fn champion(outcome: &Outcome, export: &str) -> String {
    let Some(champion) = &outcome.champion else { return String::new() };
    let Some(run @ RunOutcome { best: Some(best), .. }) = outcome.runs.get(champion.run) else {
        return String::new();
    };
    let scope = if summary::has_many_problems(outcome) { " of the first problem" } else { "" };
    let one =
        format!("Champion{scope}: {}{}", individual(best, run), indent(&champion.description));
    let summary = outcome.summary.iter().find(|summary| summary.variant == run.variant);
    let many = front::describe((run, &name(run)), &champion.highlights, summary);
    match many.filter(|_| best.feasible || run.coverage > Some(0.0)) {
        Some(many) if champion.highlights.is_empty() => {
            format!("{many}\nFor all: {export} --table solutions\n\n{one}")
        }
        Some(many) => format!("{many}\nFor all: {export} --table solutions"),
        None => one,
    }
}

/// The solution of the champion's run, if that is another genome. If that run has none, it is the
/// first solution of any run.
fn solution(outcome: &Outcome) -> String {
    let leading = outcome.champion.as_ref().and_then(|champion| outcome.runs.get(champion.run));
    let champion = leading.and_then(|run| Some(&run.best.as_ref()?.genome));
    let mut runs = leading.into_iter().chain(&outcome.runs);
    match runs.find_map(|run| Some((run, run.solution.as_ref()?))) {
        Some((run, solution)) if Some(&solution.genome) != champion => {
            format!("Solution: {}", individual(solution, run))
        }
        _ => String::new(),
    }
}

fn individual(best: &Best, run: &RunOutcome) -> String {
    let remark = best.qualification().map(|words| format!(" ({words})")).unwrap_or_default();
    let objective = best.values.keys().next().map_or(FITNESS, String::as_str);
    let mut text = format!(
        "{}{} {}{remark}, from generation {} of {}",
        if best.feasible { "" } else { "infeasible, with " },
        line(objective, LABEL_WIDTH),
        number(best.fitness),
        best.generation,
        name(run),
    );
    text += &format!("\n  {}", line(&plain(&best.genome), GENOME_WIDTH));
    let values =
        best.declared_values().filter(|(name, _)| *name != objective).map(|(name, value)| {
            let is_broken = best.broken.iter().any(|broken| broken == name);
            let value = value.map_or("none".to_owned(), number);
            format!("{name} {value}{}", if is_broken { " (broken)" } else { "" })
        });
    text + &indent(&line(&Vec::from_iter(values).join(", "), VALUES_WIDTH))
}

fn name(run: &RunOutcome) -> String {
    if run.variant.is_empty() {
        format!("seed {}", run.seed)
    } else {
        format!("seed {} with {}", run.seed, line(&label(&run.variant), LABEL_WIDTH))
    }
}
