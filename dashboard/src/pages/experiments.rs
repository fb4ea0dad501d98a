//! The list of experiments.

use std::time::SystemTime;

use axum::extract::State;
use evoherd_shared::status::Progress;
use http::{HeaderMap, Uri};
use maud::{Markup, html};
use serde::Deserialize;

use crate::layout::{Page, Section};
use crate::parts::{Pager, badge, card, empty, meter, table};
use crate::{Dashboard, DashboardState, PageError, guard, query, text};

const EXPERIMENTS_ON_A_PAGE: usize = 50;

#[derive(Deserialize)]
pub(super) struct View {
    pub(super) page: Option<usize>,
}

pub(crate) async fn page(
    State(dashboard): DashboardState,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Page, PageError> {
    let view: View = query(&uri)?;
    let mut experiments = dashboard.engine.experiments().await?;
    experiments.reverse();
    let pager = Pager::new(view.page, EXPERIMENTS_ON_A_PAGE, experiments.len());
    let links = pager.links("experiments", |page| format!("/experiments?page={page}"));
    let run = command(&dashboard, "run car", &headers, &uri);
    let content = html! {
        h1 { "Experiments" }
        (card("experiments", "Newest first", links, list(&experiments[pager.range()], &run)))
    };
    Ok(dashboard.page(Section::Experiments, "Experiments", content))
}

/// A command that reaches this coordinator from where the visitor is.
pub(super) fn command(
    dashboard: &Dashboard,
    words: &str,
    headers: &HeaderMap,
    uri: &Uri,
) -> String {
    let Some(host) = guard::authority(headers, uri).filter(|_| !dashboard.is_read_only()) else {
        return format!("evoherd {words}");
    };
    let token = if dashboard.access.has_token() { "EVOHERD_TOKEN=… " } else { "" };
    format!("{token}evoherd {words} --coordinator {}://{host}", uri.scheme_str().unwrap_or("http"))
}

pub(super) fn list(experiments: &[Progress], run: &str) -> Markup {
    if experiments.is_empty() {
        return empty("There are no experiments yet. To start one:", Some(run));
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let rows = html! {
        @for each in experiments {
            tr id={ "experiment-" (each.id) } {
                td.words {
                    a href={ "/experiments/" (each.id) } { span.muted { (each.id) } " " bdi { (each.name) } }
                    @if !each.message.is_empty() { div.note { (text::line(&each.message, 160)) } }
                }
                td { (badge(each.state)) }
                td { (meter(each.done, "Progress")) (text::percent(done(each))) }
                td.number { (text::count(each.runs_ended)) " / " (text::count(each.runs)) }
                td.number { (text::count(each.evaluations)) }
                td.number.bad[each.failures > 0] { (text::count(each.failures)) }
                td.number { (text::duration(each.usage.seconds)) }
                td.number { (time_left(each)) }
                td.number { (age(now.saturating_sub(each.created))) }
            }
        }
    };
    let headings = [
        "Experiment",
        "State",
        "Progress",
        "#Runs ended",
        "#Evaluations",
        "#Failures",
        "#Time",
        "#Time left",
        "#Submitted",
    ];
    table(&headings, rows)
}

/// The share that is done, rounded down so that 100 % means finished.
pub(super) fn done(progress: &Progress) -> f64 {
    (100.0 * progress.done + 1e-9).floor() / 100.0
}

/// The time left if the rest goes at the pace so far, and no run stops early.
pub(super) fn time_left(progress: &Progress) -> String {
    let Progress { done, state, usage, .. } = *progress;
    if state == evoherd_shared::status::State::Running && done > 0.0 {
        text::duration((usage.seconds * (1.0 - done) / done).ceil())
    } else {
        text::NONE.to_owned()
    }
}

fn age(seconds: u64) -> String {
    match seconds {
        ..60 => "just now".to_owned(),
        60..3600 => format!("{} min ago", seconds / 60),
        3600..172_800 => format!("{} h ago", seconds / 3600),
        _ => format!("{} days ago", seconds / 86_400),
    }
}
