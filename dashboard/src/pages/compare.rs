//! Experiments on one problem, side by side.

use axum::extract::State;
use evoherd_coordinator::results::{Results, ResultsError, Rivals};
use evoherd_shared::limits::COMPARED;
use evoherd_shared::outcome::Outcome;
use evoherd_shared::status::Progress;
use http::Uri;
use maud::{Markup, html};

use super::analysis::{Analysis, NOTHING_YET, TALL, VARIANTS_ON_A_CHART, XAxis};
use super::quality::objective_of;
use super::{comparison, details};
use crate::chart::figure;
use crate::chart::lines::{self, Axes, Line};
use crate::chart::palette::SERIES;
use crate::layout::{Page, Section};
use crate::parts::card;
use crate::{DashboardState, PageError, query, text};

const MOST_LISTED: usize = 200;

pub(crate) async fn page(State(dashboard): DashboardState, uri: Uri) -> Result<Page, PageError> {
    let (pairs, mut experiments) = (query::<Vec<(String, String)>>(&uri)?, Vec::new());
    // One too many is enough to be refused.
    for (_, id) in pairs.iter().filter(|(key, _)| key == "id").take(COMPARED + 1) {
        experiments.push(dashboard.progress(id).await?);
    }
    experiments.sort_by_key(|own| own.id);
    let folder = dashboard.engine.folder().to_owned();
    let render = move || match Rivals::read(&folder, &experiments) {
        Ok(rivals) => content(rivals, &folder, &experiments),
        Err(ResultsError::Refused(cause)) => {
            Ok(html! { p.notice #fault { (text::sentence(&cause)) } })
        }
        Err(error) => Err(error),
    };
    let content = html! { h1 { "Comparison" } (dashboard.renders.pages.run(render).await?) };
    Ok(dashboard.page(Section::Experiments, "Comparison", content))
}

fn content(
    rivals: Rivals,
    folder: &std::path::Path,
    experiments: &[Progress],
) -> Result<Markup, ResultsError> {
    let Rivals { plan, summary, warnings, experiments: entrants } = rivals;
    let mut outcome = Outcome::default();
    outcome.summary = summary;
    // Each variant's experiment, and its place there.
    let origins = experiments.iter().zip(&entrants);
    let origins =
        origins.flat_map(|(progress, own)| (0..own.variants).map(move |place| (progress, place)));
    let origins = Vec::from_iter(origins);
    let mut shown = Vec::from_iter(0..plan.variants.len());
    comparison::sort_best_first(&mut shown, &plan, &outcome);
    shown.truncate(MOST_LISTED);
    let mut curves = Vec::new();
    for (&variant, colour) in shown.iter().zip(SERIES) {
        let (progress, place) = origins[variant];
        let results = Results::open(folder, progress.clone())?;
        let name = text::variant(&plan.variants[variant].values);
        let own = Analysis::read(&results, &[place], Some(XAxis::Evaluations))?.best_lines();
        curves.extend(own.into_iter().map(|line| Line { name: name.clone(), colour, ..line }));
    }
    let objective = objective_of(&plan, [0]);
    let (y, title) = (&format!("best {objective} so far"), format!("Best {objective} so far"));
    let chart = lines::chart(Axes { x: "evaluations", y, from_zero: false, height: TALL }, &curves);
    let note = format!(
        "Median and quartiles of each variant's runs. At most the best {VARIANTS_ON_A_CHART} variants are drawn."
    );
    let link = |variant: usize| Some(format!("/experiments/{}", origins[variant].0.id));
    let seeds = |variant: usize| {
        let progress = origins[variant].0;
        let entrant = entrants.iter().find(|own| own.id == progress.id);
        progress.runs as usize / entrant.map_or(1, |own| own.variants)
    };
    let cut = html! { @if origins.len() > MOST_LISTED { span.note { "the best " (MOST_LISTED) } } };
    Ok(html! {
        (details::warnings(&warnings))
        (card("comparison", "Verdicts", cut, comparison::variants(&plan, &outcome, &shown, link, seeds)))
        @if !curves.is_empty() { (figure(("fitness", &title), "", chart.ok_or(NOTHING_YET), &note)) }
    })
}
