//! The curves of some variants, each as a median with a quartile band.

use evoherd_coordinator::results::{Results, ResultsError, RunId};
use evoherd_shared::experiment::Plan;
use evoherd_shared::method::Aim;
use evoherd_shared::problems::Direction;
use evoherd_shared::status::State;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::quality::{Charts, Curve, aim_of, objective_of};
use crate::chart::lines::{self, Axes, Line, Scale};
use crate::chart::palette::{Colour, SERIES};
use crate::chart::{figure, swatch};
use crate::curves::{Curves, is_uneven};
use crate::growth::Growth;
use crate::parts::{card, label, table};
use crate::text;

pub(crate) const VARIANTS_ON_A_CHART: usize = SERIES.len();
/// The heights of charts.
pub(super) const TALL: u32 = 800;
pub(super) const BESIDE_TALL_REPLAY: u32 = 1100;
pub(crate) const SHORT: u32 = 600;
pub(super) const NOTHING_YET: &str = "No generation has been scored yet.";
pub(super) const NOISY_SCORES: &str =
    " These noisy scores include luck, so champions are scored again on fresh seeds.";
pub(super) const NO_DIVERSITY: &str = "Each generation had one genome, or only equal ones.";
const ONLY_FAILED_RUNS: &str = "Runs that have failed are not drawn.";
const TOO_FEW_FEASIBLE: &str = "Too few runs have found anything feasible to give a median.";

/// What a chart's x axis shows in place of generations.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum XAxis {
    Evaluations,
}

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    /// Variants with a front or an archive have no curve of it.
    Fitness,
    Diversity,
}

pub(crate) struct Analysis<'a> {
    results: &'a Results,
    plan: &'a Plan,
    variants: Vec<(usize, Curves)>,
    /// Those of the variants that hand in a front or an archive.
    growths: Vec<Curve>,
    x: Option<XAxis>,
    /// Whether the first tenth is left out, where a steep rise would flatten all the rest.
    pub(super) skips_start: bool,
    /// That of its fitness, if the visitor has chosen one.
    pub(super) scale: Option<Scale>,
    /// That of the chart of its best fitness.
    pub(super) height: u32,
}

impl<'a> Analysis<'a> {
    pub(crate) fn read(
        results: &'a Results,
        variants: &[usize],
        x: Option<XAxis>,
    ) -> Result<Self, ResultsError> {
        let (plan, mut growths) = (results.plan(), Vec::new());
        for (&variant, colour) in variants.iter().zip(SERIES) {
            if aim_of(plan, variant) != Aim::Best {
                let growth = Growth::of_variant(results, variant, variants.len())?;
                let name = text::variant(&plan.variants[variant].values);
                growths.push(Curve { variant, name, colour, growth });
            }
        }
        let read = |&variant| Ok((variant, Curves::read(results, variant, variants.len())?));
        let variants = variants.iter().map(read).collect::<Result<_, ResultsError>>()?;
        let mut analysis = Self {
            results,
            plan,
            variants,
            growths,
            x,
            skips_start: false,
            scale: None,
            height: TALL,
        };
        analysis.x = x.or((!analysis.has_generations()).then_some(XAxis::Evaluations));
        Ok(analysis)
    }

    /// Whether its curves can be drawn by generation.
    pub(super) fn has_generations(&self) -> bool {
        !self.variants.iter().any(|(variant, _)| is_uneven(&self.plan.variants[*variant]))
    }

    /// Whether some variant is judged by its best fitness, and not by a front or an archive.
    pub(crate) fn has_fitness(&self) -> bool {
        self.growths.len() < self.variants.len()
    }

    /// A typical run of each variant that hands in a front or an archive, with the variant's colour.
    pub(crate) fn typical_runs(&self) -> Vec<(RunId, Colour)> {
        self.growths.iter().filter_map(|own| Some((own.growth.typical()?.0, own.colour))).collect()
    }

    /// The curves of what the variants are compared by. The first figure gets the `tools`, and
    /// `suffix` tells apart the figures of a page that has several analyses.
    pub(crate) fn progress(&self, suffix: &str, tools: Markup) -> Result<Markup, ResultsError> {
        let (mut tools, mut figures) = (Some(tools), Vec::new());
        if self.has_fitness() {
            figures.push(self.best_so_far(suffix, tools.take().unwrap_or_default()));
        }
        for aim in [Aim::Front, Aim::Archive] {
            let curves = self.growths.iter().filter(|own| aim_of(self.plan, own.variant) == aim);
            let curves = Vec::from_iter(curves);
            if curves.is_empty() {
                continue;
            }
            let runs = curves.iter().map(|own| (own.growth.runs(), own.growth.is_sample));
            let (method, Self { results, skips_start, .. }) = (self.method(runs), self);
            let skips_start = *skips_start;
            let charts =
                Charts { results, aim, curves, suffix, height: SHORT, skips_start, method };
            figures.extend([charts.quality(tools.take().unwrap_or_default())?, charts.extent()]);
        }
        Ok(html! { @for figure in figures { (figure) } })
    }

    /// Whether its fitness may be an error, which is minimised toward 0.
    pub(super) fn may_be_an_error(&self) -> bool {
        let is_positive = |curves: &Curves| curves.best_so_far().iter().all(|(_, ys)| ys[1] >= 0.0);
        self.has_fitness()
            && self.by_fitness().all(|(variant, curves)| {
                self.plan.problem_of(*variant).direction == Direction::Minimize
                    && is_positive(curves)
            })
    }

    /// The best fitness so far of each variant that is judged by that.
    pub(super) fn best_lines(&self) -> Vec<Line> {
        self.lines(Quantity::Fitness, Curves::best_so_far)
    }

    /// How the variants of one problem stand at the last point that all have reached.
    pub(super) fn standings(&self) -> Markup {
        let mut lines = self.best_lines();
        lines.retain(|line| !line.points.is_empty());
        let Some((first, _)) = self.by_fitness().next().filter(|_| lines.len() > 1) else {
            return html! {};
        };
        let ends = lines.iter().filter_map(|line| Some(line.points.last()?.0));
        let (at, direction) =
            (ends.fold(f64::INFINITY, f64::min), self.plan.problem_of(*first).direction);
        let reached = |line: &Line| Some(line.points.iter().rfind(|(x, _)| *x <= at)?.1);
        let mut rows = Vec::from_iter(lines.iter().filter_map(|line| Some((line, reached(line)?))));
        rows.sort_by(|(_, a), (_, b)| direction.merit(b[1]).total_cmp(&direction.merit(a[1])));
        let rows = html! {
            @for (line, [low, median, high]) in rows {
                tr {
                    td.words { (swatch(line.colour)) (label(&line.name)) }
                    td.number { b { (text::figure(median)) } }
                    td.number { (text::figure(low)) " to " (text::figure(high)) }
                }
            }
        };
        let when = match self.x {
            Some(XAxis::Evaluations) => format!("after {}", text::counted(at as u64, "evaluation")),
            None => format!("in generation {}", text::count(at as u64)),
        };
        let note =
            html! { span.note { (when) ", of the runs that have begun; this is no verdict" } };
        card(
            "standings",
            "Standings",
            note,
            table(&["Variant", "#Median so far", "#Quartiles"], rows),
        )
    }

    fn best_so_far(&self, suffix: &str, tools: Markup) -> Markup {
        let is_minimised = |(variant, _): &(usize, _)| {
            self.plan.problem_of(*variant).direction == Direction::Minimize
        };
        let better = if self.by_fitness().all(is_minimised) { " Lower is better." } else { "" };
        let name = objective_of(self.plan, self.by_fitness().map(|own| own.0));
        let y = format!("best {name} so far");
        let chart = self.chart(&y, Quantity::Fitness, self.height, Curves::best_so_far);
        let mut note = self.method_of_fitness() + better;
        if self.by_fitness().any(|(_, curves)| curves.starts_late()) {
            note += " A curve starts once most of its runs have found something feasible.";
        }
        let is_noisy =
            |(variant, _): &(usize, _)| self.plan.problem_of(*variant).champion_samples().is_some();
        if self.by_fitness().any(is_noisy) {
            note += NOISY_SCORES;
        }
        figure((&format!("fitness{suffix}"), &format!("Best {name} so far")), tools, chart, &note)
    }

    /// It is empty if all variants have fronts or archives, where a mean says nothing of progress.
    pub(crate) fn mean(&self, suffix: &str, height: u32) -> Markup {
        if !self.has_fitness() {
            return html! {};
        }
        let name = objective_of(self.plan, self.by_fitness().map(|own| own.0));
        let mean = |curves: &Curves| curves.of(|row| row.mean);
        figure(
            (&format!("mean{suffix}"), &format!("Mean {name} of the population")),
            "",
            self.chart(&format!("mean {name}"), Quantity::Fitness, height, mean),
            &self.method_of_fitness(),
        )
    }

    fn by_fitness(&self) -> impl Iterator<Item = &(usize, Curves)> + Clone {
        self.variants.iter().filter(|(variant, _)| aim_of(self.plan, *variant) == Aim::Best)
    }

    pub(crate) fn diversity(&self, suffix: &str) -> Markup {
        let chart = self.chart("diversity", Quantity::Diversity, SHORT, |curves| {
            curves.of(|row| row.diversity)
        });
        let mut note =
            "The mean distance of the genomes to their generation's best, from 0 to 1.".to_owned();
        if !self.has_generations() {
            note += " It is 0 for a generation of one genome, however widely the method searches.";
        }
        figure((&format!("diversity{suffix}"), "Diversity"), "", chart, &note)
    }

    fn chart(
        &self,
        y: &str,
        quantity: Quantity,
        height: u32,
        band: impl Fn(&Curves) -> Vec<(u64, [f64; 3])>,
    ) -> Result<Markup, &'static str> {
        let from_zero = quantity == Quantity::Diversity;
        let (mut lines, scale) = (self.lines(quantity, band), self.scale.filter(|_| !from_zero));
        if self.skips_start {
            lines::skip_start(&mut lines);
        }
        let mut tops = lines.iter().flat_map(|line| &line.points).map(|(_, ys)| ys[2]).peekable();
        if quantity == Quantity::Diversity
            && !self.has_generations()
            && tops.peek().is_some()
            && tops.all(|top| top == 0.0)
        {
            return Err(NO_DIVERSITY);
        }
        let x = if self.x.is_some() { "evaluations" } else { "generation" };
        let has_runs = self.variants.iter().any(|(_, curves)| curves.runs() > 0);
        let why_empty = match self.results.progress().state {
            _ if has_runs => TOO_FEW_FEASIBLE,
            State::Failed => ONLY_FAILED_RUNS,
            _ => NOTHING_YET,
        };
        lines::chart_on(scale, Axes { x, y, from_zero, height }, &lines).ok_or(why_empty)
    }

    fn lines(
        &self,
        quantity: Quantity,
        band: impl Fn(&Curves) -> Vec<(u64, [f64; 3])>,
    ) -> Vec<Line> {
        let drawn = self.variants.iter().zip(SERIES).filter(|((variant, _), _)| {
            quantity == Quantity::Diversity || aim_of(self.plan, *variant) == Aim::Best
        });
        let lines = drawn.map(|((variant, curves), colour)| {
            let variant = &self.plan.variants[*variant];
            let across = |generation: u64| match self.x {
                Some(XAxis::Evaluations) if is_uneven(variant) => generation,
                Some(XAxis::Evaluations) => {
                    (generation + 1) * u64::from(variant.algorithm.population)
                }
                None => generation,
            };
            let points = band(curves).into_iter().map(|(at, ys)| (across(at) as f64, ys)).collect();
            Line { name: text::variant(&variant.values), colour, points }
        });
        lines.collect()
    }

    fn method_of_fitness(&self) -> String {
        self.method(self.by_fitness().map(|(_, curves)| (curves.runs(), curves.is_sample)))
    }

    /// Says which runs the curves are of, given each curve's runs and whether they are a sample.
    fn method(&self, curves: impl Iterator<Item = (usize, bool)> + Clone) -> String {
        let runs = || curves.clone().map(|(runs, _)| runs).filter(|runs| *runs > 0);
        let (fewest, most) = (runs().min().unwrap_or(0), runs().max().unwrap_or(0));
        let runs = if fewest == most {
            text::counted(most as u64, "run")
        } else {
            format!("{fewest} to {most} runs")
        };
        let each = if self.variants.len() > 1 { " for each variant" } else { "" };
        let seeds = text::count(self.plan.seeds.len() as u64);
        if curves.clone().any(|(_, is_sample)| is_sample) {
            format!("Median and quartiles of a sample: the first {runs} of {seeds}{each}.")
        } else if most > 1 {
            format!("Median and quartiles of {runs}{each}.")
        } else {
            format!("One run{each}.")
        }
    }
}
