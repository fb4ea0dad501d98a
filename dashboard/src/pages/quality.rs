//! What pages say of the quality of fronts and archives, where other experiments have fitness.

use evoherd_coordinator::results::{QualityPoint, Results, ResultsError, RunId};
use evoherd_shared::declared::FITNESS;
use evoherd_shared::experiment::Plan;
use evoherd_shared::method::Aim;
use maud::{Markup, Render, html};
use serde_json::{Map, Value};

use super::analysis::NOTHING_YET;
use crate::chart::figure;
use crate::chart::lines::{self, Axes, Line};
use crate::chart::palette::Colour;
use crate::growth::Growth;
use crate::parts::tile;
use crate::text;

pub(crate) fn aim_of(plan: &Plan, variant: usize) -> Aim {
    plan.variants[variant].algorithm.aim(&plan.problem_of(variant).declared)
}

/// What these variants call their first objective, if they agree.
pub(crate) fn objective_of(plan: &Plan, variants: impl IntoIterator<Item = usize>) -> String {
    let mut names = variants.into_iter().map(|own| plan.problem_of(own).declared.first_name());
    let common = names.next().filter(|first| names.all(|name| name == *first));
    text::line(common.unwrap_or(FITNESS), 40)
}

/// What runs with this aim are compared by, within a sentence and at its start.
pub(crate) fn names(aim: Aim) -> [&'static str; 2] {
    match aim {
        Aim::Best => [FITNESS, "Fitness"],
        Aim::Front => ["hypervolume", "Hypervolume"],
        Aim::Archive => ["QD score", "QD score"],
    }
}

/// `cost = 12, mass = 3.5`
pub(super) fn reference(reference: &Map<String, Value>) -> String {
    let pairs = reference.iter().map(|(name, value)| {
        format!("{} = {}", text::line(name, 40), text::figure(value.as_f64()))
    });
    Vec::from_iter(pairs).join(", ")
}

/// A share that is not rounded to nothing, or to all.
pub(super) fn coverage(share: Option<f64>) -> String {
    let digits = |share: f64| if share > 0.999 { 6 } else { 3 };
    share.map_or(text::NONE.to_owned(), |own| text::significant(100.0 * own, digits(own)) + " %")
}

/// One line of a chart: a variant's runs, or one run.
pub(super) struct Curve {
    pub(super) variant: usize,
    pub(super) name: String,
    pub(super) colour: Colour,
    pub(super) growth: Growth,
}

/// The charts of some curves that have one aim.
pub(super) struct Charts<'a> {
    pub(super) results: &'a Results,
    pub(super) aim: Aim,
    pub(super) curves: Vec<&'a Curve>,
    /// Tells apart the figures of a page that has several of a kind.
    pub(super) suffix: &'a str,
    pub(super) height: u32,
    pub(super) skips_start: bool,
    /// Says which runs the curves are of.
    pub(super) method: String,
}

impl Charts<'_> {
    pub(super) fn quality(&self, tools: impl Render) -> Result<Markup, ResultsError> {
        let ([name, title], plan) = (names(self.aim), self.results.plan());
        let mut references = Vec::new();
        for curve in &self.curves {
            let run = RunId { variant: curve.variant as u32, seed: plan.seeds[0] };
            references.push(reference(&self.results.reference(run)?));
        }
        references.retain(|own| !own.is_empty());
        references.dedup();
        let (id, meaning) = match self.aim {
            Aim::Front => ("hypervolume", "It is the space that a front beats, counted from"),
            _ => ("qd-score", "It sums what each filled cell gains over"),
        };
        let mut note = format!("{} Higher is better.", self.method);
        match &references[..] {
            [] => {}
            [one] => note += &format!(" {meaning} {one}."),
            _ => note += &format!(" {meaning} each problem's own reference."),
        }
        let is_given = |own: &&Curve| !plan.problem_of(own.variant).declared.reference.is_empty();
        if self.results.progress().state.is_active() && !self.curves.iter().all(is_given) {
            note += " The reference follows the runs, and may still move.";
        }
        let chart = self.chart(name, false, |_, point| point.quality);
        Ok(figure((&format!("{id}{}", self.suffix), title), tools, chart, note.trim_start()))
    }

    /// The size of a front, or the coverage of an archive.
    pub(super) fn extent(&self) -> Markup {
        let (id, title, y) = match self.aim {
            Aim::Front => ("front-size", "Solutions in the front", "solutions"),
            _ => ("coverage", "Coverage, in % of the cells", "coverage in %"),
        };
        let plan = self.results.plan();
        let units = Vec::from_iter(
            self.curves
                .iter()
                .map(|curve| cells(plan, curve.variant).map_or(1.0, |cells| cells as f64 / 100.0)),
        );
        let chart = self.chart(y, true, |curve, point| point.solutions as f64 / units[curve]);
        figure((&format!("{id}{}", self.suffix), title), "", chart, &self.method)
    }

    fn chart(
        &self,
        y: &str,
        from_zero: bool,
        value: impl Fn(usize, &QualityPoint) -> f64,
    ) -> Result<Markup, &'static str> {
        let mut lines = Vec::from_iter(self.curves.iter().enumerate().map(|(index, curve)| {
            let points = curve.growth.band(|point| value(index, point));
            Line { name: curve.name.clone(), colour: curve.colour, points }
        }));
        if self.skips_start {
            lines::skip_start(&mut lines);
        }
        let axes = Axes { x: "evaluations", y, from_zero, height: self.height };
        lines::chart(axes, &lines).ok_or(NOTHING_YET)
    }
}

/// A run's quality and extent, as they were last measured.
pub(super) fn tiles(plan: &Plan, curve: &Curve, evaluations: u64) -> Markup {
    let last = curve.growth.typical().map(|(_, point)| point);
    let earlier = last.map(|point| point.evaluations).filter(|then| *then < evaluations);
    let when = earlier.map(|then| format!("after {}", text::counted(then, "evaluation")));
    let solutions = last.map_or(0, |point| point.solutions);
    html! {
        (tile(names(aim_of(plan, curve.variant))[1], text::figure(last.map(|point| point.quality)),
            when.as_deref().unwrap_or_default()))
        @match cells(plan, curve.variant) {
            Some(cells) => (tile("Coverage", coverage(Some(solutions as f64 / cells as f64)),
                format!("{} of {}", text::count(solutions), text::counted(cells, "cell")))),
            None => (tile("Solutions", text::count(solutions), when.unwrap_or_default())),
        }
    }
}

fn cells(plan: &Plan, variant: usize) -> Option<u64> {
    Some(plan.variants[variant].algorithm.axes(&plan.problem_of(variant).declared)?.cells() as u64)
}
