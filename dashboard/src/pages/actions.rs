//! What can be done to an experiment from its page.

use std::str::FromStr;

use axum::extract::{Path, State};
use axum::response::Redirect;
use evoherd_coordinator::{Mode, Refusal};
use evoherd_shared::status::{self, ExperimentRef, Progress, Steer};
use evoherd_shared::stop::{Totals, read_time};
use http::StatusCode;
use maud::{Markup, html};
use serde::Deserialize;

use crate::{Dashboard, DashboardState, PageError, text};

/// A field that is left empty is sent all the same.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Extension {
    generations: String,
    evaluations: String,
    time: String,
    seeds: String,
}

pub(crate) async fn steer(
    State(dashboard): DashboardState,
    Path((id, action)): Path<(String, String)>,
    form: String,
) -> Result<Redirect, PageError> {
    let steer = match action.as_str() {
        "pause" => Steer::Pause,
        "resume" => Steer::Resume,
        "cancel" => Steer::Cancel,
        "delete" => Steer::Delete,
        "extend" => {
            let refuse = |cause| PageError::new(StatusCode::BAD_REQUEST, cause);
            Steer::Extend(totals(&form).map_err(refuse)?)
        }
        _ => return Err(PageError::no_page()),
    };
    let Progress { id, state, .. } = dashboard.progress(&id).await?;
    // The engine has its own words for a folder that is only being looked at.
    if !dashboard.is_read_only() && !is_allowed(&dashboard, state, steer) {
        let cause = "these pages steer only the experiment that is running, and delete nothing";
        return Err(PageError::new(StatusCode::CONFLICT, cause.to_owned()));
    }
    dashboard.engine.steer(ExperimentRef::Id(id), steer).await.map_err(naming_fields)?;
    let next = if steer == Steer::Delete { String::new() } else { format!("/{id}") };
    Ok(Redirect::to(&format!("/experiments{next}")))
}

/// Whether these pages may do that to an experiment. An embedded cluster runs only its own.
fn is_allowed(dashboard: &Dashboard, state: status::State, steer: Steer) -> bool {
    match dashboard.engine.mode() {
        Mode::Serve => true,
        Mode::Embedded => state.is_active() && steer != Steer::Delete,
        Mode::ReadOnly => false,
    }
}

/// The coordinator names a total by its flag on the command line, and the form has fields instead.
fn naming_fields(refusal: Refusal) -> Refusal {
    let Refusal::Invalid(cause) = refusal else { return refusal };
    let labels = ["Generations", "Evaluations", "Time", "Seeds"];
    Refusal::Invalid(labels.iter().fold(cause, |cause, label| {
        cause.replace(&format!("--{}", label.to_lowercase()), &format!("“{label}”"))
    }))
}

fn totals(form: &str) -> Result<Totals, String> {
    let form: Extension = serde_urlencoded::from_str(form).map_err(|error| error.to_string())?;
    let totals = Totals {
        generations: whole_number("generations", &form.generations)?,
        evaluations: whole_number("evaluations", &form.evaluations)?,
        time: filled(&form.time).map(read_time).transpose()?,
        seeds: whole_number("seeds", &form.seeds)?,
    };
    if totals == Totals::default() {
        Err("give at least one new total".to_owned())
    } else {
        Ok(totals)
    }
}

fn filled(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|field| !field.is_empty())
}

fn whole_number<T: FromStr>(name: &str, field: &str) -> Result<Option<T>, String> {
    let wrong = |_| format!("the {name} must be a whole number, not `{}`", text::line(field, 40));
    filled(field).map(|field| field.parse().map_err(wrong)).transpose()
}

pub(super) fn buttons(dashboard: &Dashboard, progress: &Progress) -> Markup {
    use status::State::{Cancelled, Failed, Finished, Paused};
    let Progress { id, state, .. } = *progress;
    let address = |action| format!("/experiments/{id}/{action}");
    let may = |steer| is_allowed(dashboard, state, steer);
    let (toggle, action, name) = if state.is_active() {
        (Steer::Pause, "pause", "Pause")
    } else {
        (Steer::Resume, "resume", "Resume")
    };
    let confirmed = |action, name, warning, deed| {
        html! {
            details.menu id=(action) {
                summary.button { (name) }
                div {
                    p { (warning) }
                    form.action method="post" action=(address(action)) { button.danger { (deed) } }
                }
            }
        }
    };
    html! {
        @if !matches!(state, Finished | Cancelled) && may(toggle) {
            form.action #steer method="post" action=(address(action)) { button { (name) } }
        }
        @if (state.is_active() || state == Paused) && may(Steer::Cancel) {
            (confirmed("cancel", "Cancel…", "Its results so far are kept, but it cannot be resumed.",
                "Cancel the experiment"))
        }
        @if !matches!(state, Cancelled | Failed) && may(Steer::Extend(Totals::default())) {
            (extension(&address("extend")))
        }
        @if dashboard.is_shared() { a.button #clone href={ "/submit?from=" (id) } { "Clone" } }
        @if !state.is_active() && may(Steer::Delete) {
            (confirmed("delete", "Delete…", "All its results are removed for good.", "Delete the experiment"))
        }
    }
}

fn extension(address: &str) -> Markup {
    html! {
        details.menu #extend {
            summary.button { "Extend…" }
            div { form.action.fields method="post" action=(address) {
                p { "Give any new totals. They count what has been done." }
                label { "Generations" input type="number" name="generations" min="1"; }
                label { "Evaluations" input type="number" name="evaluations" min="1"; }
                label { "Time" input type="text" name="time" placeholder="such as 8h"; }
                label { "Seeds" input type="number" name="seeds" min="1"; }
                button.primary { "Extend the experiment" }
            } }
        }
    }
}
