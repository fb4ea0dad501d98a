//! A variant's genes: how much each matters to a value, and where the search took it.

use axum::extract::{Path, State};
use evoherd_coordinator::results::{GeneStudy, Importance, Results, ResultsError};
use evoherd_shared::limits::STUDIED_GENES;
use http::Uri;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::analysis::NOTHING_YET;
use crate::chart::figure;
use crate::chart::gene::{self, Subject};
use crate::chart::lines::Scale;
use crate::layout::{Page, Section};
use crate::parts::{Pager, card, chooser, empty, meter, switch, table};
use crate::{DashboardState, PageError, number, query, renders, text};

const GENES_ON_A_PAGE: usize = 10;
/// A model that explains less than this has not found what matters.
const LEAST_EXPLAINED: f64 = 0.5;
/// Among more genes than this, some follow the search's progress by chance, and so explain much.
const MANY_GENES: usize = 20;
const LEAST_EXPLAINED_BY_MANY: f64 = 0.9;

#[derive(Clone, Copy, Deserialize, Serialize)]
struct View {
    /// The value's place among the problem's objectives, constraints and measures.
    value: Option<usize>,
    page: Option<usize>,
    scale: Option<Scale>,
}

impl View {
    fn address(self) -> String {
        format!("?{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }
}

pub(super) fn address(id: u64, variant: usize) -> String {
    format!("/experiments/{id}/genes/{variant}")
}

pub(crate) async fn page(
    State(dashboard): DashboardState,
    Path((id, variant)): Path<(String, String)>,
    uri: Uri,
) -> Result<Page, PageError> {
    let (view, variant, progress) =
        (query(&uri)?, number(&variant)?, dashboard.progress(&id).await?);
    let render = move |results: &Results| stored(results, variant, view);
    let content = renders::stored(&dashboard, &uri, &progress, render).await?;
    Ok(dashboard.page(Section::Experiments, &format!("Genes · {}", progress.name), content))
}

fn stored(results: &Results, variant: u32, view: View) -> Result<Markup, ResultsError> {
    let (id, plan, column) = (results.progress().id, results.plan(), view.value.unwrap_or(0));
    let (study, variant) = (results.gene_study(variant, column)?, variant as usize);
    let names = Vec::from_iter(plan.problem_of(variant).declared.names());
    let value = *names
        .get(column)
        .ok_or_else(|| ResultsError::Refused("there is no such value".to_owned()))?;
    let values = names.iter().enumerate().map(|(place, name)| {
        (text::line(name, 40), View { value: Some(place), page: None, ..view }.address())
    });
    let variants = plan.variants.iter().enumerate();
    let variants = variants.map(|(place, own)| (text::variant(&own.values), address(id, place)));
    Ok(html! {
        div.heading #heading {
            h1 { a href={ "/experiments/" (id) } { bdi { (plan.name) } } " / genes" }
            div.actions { (chooser("variants", variants, variant)) (chooser("values", values, column)) }
        }
        @match study {
            None => (card("genes", "Genes", "", empty(&format!(
                "Only genomes of up to {STUDIED_GENES} genes or bits are studied, and no permutation."
            ), None))),
            Some(study) if study.points.is_empty() => {
                (card("genes", "Genes", "", empty(why_empty(results, &study), None)))
            }
            Some(study) => (sections(&study, value, view)),
        }
    })
}

fn why_empty(results: &Results, study: &GeneStudy) -> &'static str {
    if !study.left_out.is_empty() {
        "Every sampled individual failed, was infeasible or lacks this value."
    } else if results.progress().evaluations == 0 {
        NOTHING_YET
    } else {
        "This variant has no sample. Its first seeds may not have started, a large sweep samples only \
         its first variants, and the first release kept samples only for replays."
    }
}

fn sections(study: &GeneStudy, value: &str, view: View) -> Markup {
    let mut ranked = Vec::from_iter(0..study.genes.len());
    if let Some(Importance { shares, .. }) = &study.importance {
        ranked.sort_by(|a, b| shares[*b].total_cmp(&shares[*a]));
    }
    let pager = Pager::new(view.page, GENES_ON_A_PAGE, ranked.len());
    let (shown, scale) = (&ranked[pager.range()], view.scale.unwrap_or(Scale::Linear));
    let choice = |name, own| (name, View { scale: Some(own), ..view }.address(), own == scale);
    let tools = html! {
        (pager.links("genes", |page| View { page: Some(page), ..view }.address()))
        @if study.points.iter().all(|point| point.value >= 0.0) {
            (switch(&[choice("Linear plots", Scale::Linear), choice("Log plots", Scale::Log)]))
        }
    };
    let value = &text::line(value, 40);
    let has_zeros = scale == Scale::Log && study.points.iter().any(|point| point.value == 0.0);
    let zeros =
        if has_zeros { "A logarithmic scale has no place for the values of 0." } else { "" };
    html! {
        (card("importance", &format!("What matters to {value}"), tools, importance(study, value, shown)))
        @for &index in shown {
            @let (name, gene) = &study.genes[index];
            @let (subject, title) = (Subject { name, gene, index }, text::line(name, 40));
            @let against = gene::against(subject, value, study, scale);
            @let over_time = gene::over_time(subject, &study.points).ok_or("It has no finite value.");
            div.columns id={ "gene-" (index) } {
                (figure((&format!("against-{index}"), &format!("{value} by {title}")), "", Ok(against), zeros))
                (figure((&format!("spread-{index}"), &format!("{title} over the generations")), "", over_time, ""))
            }
        }
    }
}

fn importance(study: &GeneStudy, value: &str, shown: &[usize]) -> Markup {
    let individuals = text::counted(study.points.len() as u64, "individual");
    let sample = format!("{individuals} of {}", text::counted(study.runs as u64, "run"));
    let Some(Importance { shares, floor, explained }) = &study.importance else {
        return empty(
            &format!("The sample has {sample}, which are too few or too alike to tell."),
            None,
        );
    };
    let rows = html! {
        @for &index in shown {
            tr {
                td.words { a href={ "#gene-" (index) } { bdi { (text::line(&study.genes[index].0, 60)) } } }
                td.number { @match shares[index] {
                    share @ ..0.0995 => (format!("{:.1} %", 100.0 * share)),
                    share => (text::percent(share)),
                } }
                @if shares[index] > *floor { td { (meter(shares[index], "Share")) } }
                @else { td.muted { "no clear effect" } }
            }
        }
    };
    let least = if shares.len() > MANY_GENES { LEAST_EXPLAINED_BY_MANY } else { LEAST_EXPLAINED };
    html! {
        @if *explained < least {
            p.notice { "The model explains too little of " (value) " to rank these genes, so do not trust the shares." }
        }
        @if !study.left_out.is_empty() {
            p.notice #left-out {
                "Some individuals failed, were infeasible or have no " (value) ". The shares leave them out, so "
                "a gene that only causes that shows no effect. Look for where their red marks gather below."
            }
        }
        (table(&["Gene", "#Share", "Effect"], rows))
        p.note {
            "A model (a trend and a random forest) was fitted to " (sample) ". It explains " (text::percent(*explained))
            " of the variance in those that it had not seen. A gene's effect is how much the model's "
            "answer changes when only that gene is drawn again, anywhere in the genes' ranges. So a wider "
            "range has more effect, the worst values count most, and what the search never tried is a guess."
        }
    }
}
