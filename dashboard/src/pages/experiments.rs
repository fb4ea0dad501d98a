//! The list of experiments.

use std::cmp::Reverse;
use std::time::SystemTime;

use axum::extract::State;
use evoherd_shared::status::{self, Progress};
use http::{HeaderMap, Uri};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use crate::layout::{Page, Section};
use crate::parts::{Pager, badge, card, empty, meter, prose, switch, table};
use crate::{Dashboard, DashboardState, PageError, guard, query, text};

const EXPERIMENTS_ON_A_PAGE: usize = 50;

#[derive(Clone, Deserialize, Serialize)]
struct View {
    page: Option<usize>,
    /// Words that an experiment's number, name and state must have between them.
    search: Option<String>,
    order: Option<Order>,
}

/// With none of these, the newest come first.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Order {
    Name,
    Evaluations,
    Failures,
    Time,
}

const ORDERS: [(&str, Option<Order>); 5] = [
    ("Newest", None),
    ("Name", Some(Order::Name)),
    ("Evaluations", Some(Order::Evaluations)),
    ("Failures", Some(Order::Failures)),
    ("Time", Some(Order::Time)),
];

impl View {
    fn address(self) -> String {
        format!("/experiments?{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }

    fn select(&self, experiments: &mut Vec<Progress>) {
        let search = self.search.as_deref().unwrap_or_default().to_lowercase();
        experiments.retain(|own| {
            let known = format!("{} {} {}", own.id, own.name, own.state).to_lowercase();
            search.split_whitespace().all(|word| known.contains(word))
        });
        experiments.reverse();
        match self.order {
            None => {}
            Some(Order::Name) => experiments.sort_by_cached_key(|own| own.name.to_lowercase()),
            Some(Order::Evaluations) => experiments.sort_by_key(|own| Reverse(own.evaluations)),
            Some(Order::Failures) => experiments.sort_by_key(|own| Reverse(own.failures)),
            Some(Order::Time) => {
                experiments.sort_by(|a, b| b.usage.seconds.total_cmp(&a.usage.seconds))
            }
        }
    }
}

pub(crate) async fn page(
    State(dashboard): DashboardState,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Page, PageError> {
    let (view, mut experiments) = (query::<View>(&uri)?, dashboard.engine.experiments().await?);
    let (shared, run) = (dashboard.clone(), command(&dashboard, "run racer", &headers, &uri));
    let render = move || {
        if experiments.is_empty() {
            return Ok(card("experiments", "None yet", "", brief_list(&shared, &[], &run)));
        }
        view.select(&mut experiments);
        let pager = Pager::new(view.page, EXPERIMENTS_ON_A_PAGE, experiments.len());
        let shown = &experiments[pager.range()];
        let links =
            pager.links("experiments", |page| View { page: Some(page), ..view.clone() }.address());
        let content = html! {
            @if shown.is_empty() { (empty("No experiment matches.", None)) } @else {
                (list(&shared, shown, Some(&shared.bests.of(shared.engine.folder(), shown))))
                form #compare action="/compare" { button { "Compare those that are ticked" } }
            }
        };
        let title = text::counted(experiments.len() as u64, "experiment");
        Ok(card("experiments", &title, html! { (tools(&view)) (links) }, content))
    };
    let content = html! {
        div.heading {
            h1 { "Experiments" }
            @if dashboard.is_shared() { div.actions { a.button href="/submit" { "New experiment" } } }
        }
        (dashboard.renders.pages.run(render).await?)
    };
    Ok(dashboard.page(Section::Experiments, "Experiments", content))
}

fn tools(view: &View) -> Markup {
    let choice = |(name, order): (&'static str, Option<Order>)| {
        (name, View { order, page: None, ..view.clone() }.address(), view.order == order)
    };
    html! {
        form #search action="/experiments" role="search" {
            input type="search" name="search" value=[&view.search] placeholder="Name or state"
                aria-label="Search";
            @if let Some(order) = view.order {
                input type="hidden" name="order" value=(text::value(&serde_json::json!(order), 20));
            }
        }
        (switch(&ORDERS.map(choice)))
    }
}

/// A command that reaches this coordinator from where the visitor is.
pub(super) fn command(
    dashboard: &Dashboard,
    words: &str,
    headers: &HeaderMap,
    uri: &Uri,
) -> String {
    if let Some(client) = dashboard.engine.client_command() {
        return format!("{client} {words}");
    }
    let Some(host) = guard::authority(headers, uri).filter(|_| !dashboard.is_read_only()) else {
        return format!("evoherd {words}");
    };
    let token = if dashboard.access.has_token() { "EVOHERD_TOKEN=… " } else { "" };
    format!("{token}evoherd {words} --coordinator {}://{host}", uri.scheme_str().unwrap_or("http"))
}

/// The list as the cluster's page has it. `run` is a command that starts an experiment.
pub(super) fn brief_list(dashboard: &Dashboard, experiments: &[Progress], run: &str) -> Markup {
    if experiments.is_empty() {
        return empty("There are no experiments yet. To start one:", Some(run));
    }
    list(dashboard, experiments, None)
}

/// With each one's best result, they can also be ticked for a comparison.
fn list(dashboard: &Dashboard, experiments: &[Progress], bests: Option<&[Markup]>) -> Markup {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let rows = html! {
        @for (place, each) in experiments.iter().enumerate() {
            tr id={ "experiment-" (each.id) } {
                td.words {
                    @if bests.is_some() {
                        input type="checkbox" form="compare" name="id" value=(each.id)
                            aria-label={ "Compare experiment " (each.id) };
                    }
                    a href={ "/experiments/" (each.id) } { span.muted { (each.id) } " " bdi { (each.name) } }
                    @if !each.message.is_empty() { div.note { (prose(&text::line(&each.message, 240))) } }
                }
                td { (badge(each.state)) }
                @if let Some(bests) = bests { td.number { (bests[place]) } }
                td { (meter(each.done, "Progress")) (text::percent(done(each))) }
                td.number { (text::count(each.runs_ended)) " / " (text::count(each.runs)) }
                td.number { (text::count(each.evaluations)) }
                td.number.bad[each.failures > 0] { (text::count(each.failures)) }
                td.number { (text::duration(each.usage.seconds)) }
                td.number { (time_left(each, dashboard.sampler.pace(each.id))) }
                td.number { (age(now.saturating_sub(each.created))) }
            }
        }
    };
    let mut headings = vec!["Experiment", "State"];
    headings.extend(bests.map(|_| "#Best"));
    headings.extend(["Progress", "#Runs ended", "#Evaluations", "#Failures"]);
    headings.extend(["#Time", "#Time left", "#Submitted"]);
    table(&headings, rows)
}

/// The share that is done, rounded down so that 100 % means finished.
pub(super) fn done(progress: &Progress) -> f64 {
    (100.0 * progress.done + 1e-9).floor() / 100.0
}

/// The time left if the rest goes at this pace, and no run stops early.
pub(super) fn time_left(progress: &Progress, pace: Option<f64>) -> String {
    let pace = pace.filter(|_| progress.state == status::State::Running);
    pace.map_or(text::NONE.to_owned(), |pace| text::duration(((1.0 - progress.done) / pace).ceil()))
}

fn age(seconds: u64) -> String {
    match seconds {
        ..60 => "just now".to_owned(),
        60..3600 => format!("{} min ago", seconds / 60),
        3600..172_800 => format!("{} h ago", seconds / 3600),
        _ => format!("{} days ago", seconds / 86_400),
    }
}
