//! An experiment as one file, which needs no coordinator and no network.

use std::io::Write;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use evoherd_coordinator::results::{Results, ResultsError};
use evoherd_shared::method::Aim;
use maud::{Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};

use crate::assets::{ICON, SCRIPT, STYLE};
use crate::pages::analysis::{Analysis, SHORT, VARIANTS_ON_A_CHART};
use crate::pages::quality::aim_of;
use crate::pages::{comparison, details, experiment, failures};
use crate::parts::card;
use crate::solutions::{self, Keeper, Shelf};
use crate::{layout, replay, text};

/// The variants that get curves, and those that get a row.
const MOST_DRAWN: usize = 10 * VARIANTS_ON_A_CHART;
const MOST_LISTED: usize = 2000;

pub(crate) fn write_report(results: &Results, out: &mut dyn Write) -> Result<(), ResultsError> {
    let hash = |content: &str| BASE64_STANDARD.encode(digest(&SHA256, content.as_bytes()));
    let (script, style) = (hash(&SCRIPT), hash(&STYLE));
    let assets = html! {
        meta http-equiv="Content-Security-Policy" content={
            "default-src 'none'; script-src 'sha256-" (script) "'; style-src 'sha256-" (style) "'; "
            "img-src data:; form-action 'none'; base-uri 'none'"
        };
        link rel="icon" href={ "data:image/svg+xml;base64," (BASE64_STANDARD.encode(ICON)) };
        style { (PreEscaped(&*STYLE)) }
        script type="module" { (PreEscaped(&*SCRIPT)) }
    };
    let body = html! {
        body {
            header.top { div.bar { span.brand { (layout::brand()) } span.muted { "Report" } } }
            main { (content(results)?) }
            footer { "evoherd " (env!("CARGO_PKG_VERSION")) }
        }
    };
    Ok(out.write_all(layout::document(&results.plan().name, assets, body).as_bytes())?)
}

fn content(results: &Results) -> Result<Markup, ResultsError> {
    let (progress, plan, outcome) = (results.progress(), results.plan(), results.overview()?);
    let listed = Vec::from_iter(0..plan.variants.len().min(MOST_LISTED));
    let groups = listed[..listed.len().min(MOST_DRAWN)].chunks(VARIANTS_ON_A_CHART);
    let analyses = groups.map(|variants| Analysis::read(results, variants, None));
    let analyses = analyses.collect::<Result<Vec<_>, _>>()?;
    let best = outcome.champion.as_ref().map(|champion| details::key_of(plan, champion.run));
    // A front or an archive has its replays beside its figure.
    let alone = best.filter(|run| aim_of(plan, run.variant as usize) == Aim::Best);
    let replay = alone.map(|run| replay::embedded(results, run)).transpose()?.flatten();
    let solutions = best.map(|run| {
        let origin = html! { span.note { "the best run: " (details::run_name(plan, run)) } };
        let rivals = analyses.first().map(Analysis::typical_runs).unwrap_or_default();
        solutions::section(results, (run, origin), &rivals, Keeper::Report(Shelf::default()))
    });
    let first = |most: usize| {
        format!("the first {most} of {} variants", text::count(plan.variants.len() as u64))
    };
    let cut = html! {
        @if plan.variants.len() > MOST_LISTED {
            span.note { (first(MOST_LISTED)) "; the summary export has all" }
        }
    };
    Ok(html! {
        div.heading { (experiment::heading(progress)) }
        (experiment::status(progress, None))
        (details::warnings(&outcome.warnings))
        (details::notes(&outcome.notes))
        div.columns {
            @for (number, analysis) in (1..).zip(&analyses) {
                (analysis.progress(&format!("-{number}"), html! {})?)
            }
            @if let Some(player) = replay { (card("replay", "Replay", "", player)) }
        }
        @if plan.variants.len() > MOST_DRAWN { p.note { "The curves are of " (first(MOST_DRAWN)) "." } }
        (solutions.transpose()?.unwrap_or_default())
        (card("comparison", comparison::title(plan), cut, comparison::variants(plan, &outcome, &listed, |_| None, |_| plan.seeds.len())))
        (comparison::overall(&outcome))
        (failures::of_experiment(results, false)?)
        @for (number, analysis) in (1..).zip(&analyses) {
            div.columns {
                (analysis.mean(&format!("-{number}"), SHORT))
                (analysis.diversity(&format!("-{number}")))
            }
        }
        @if let Some(run) = best {
            (details::champion(results, run, html! { span.muted { (details::run_name(plan, run)) } })?)
        }
        (details::settings(&outcome, &listed))
    })
}
