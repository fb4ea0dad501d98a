//! A new experiment from a text, which may begin as a copy of a stored one's.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::response::Redirect;
use base64::prelude::{BASE64_STANDARD, Engine};
use evoherd_coordinator::results::Results;
use evoherd_shared::experiment::Source;
use evoherd_shared::limits::{EXPERIMENT_BYTES, SUBMISSION_BYTES};
use http::{StatusCode, Uri};
use maud::html;
use serde::Deserialize;

use crate::layout::{Page, Section};
use crate::{Dashboard, DashboardState, PageError, query, text};

/// Files come in Base64, and a text's special characters as escapes.
pub(crate) const BODY_BYTES: usize = SUBMISSION_BYTES / 3 * 4 + 2 * EXPERIMENT_BYTES;
const FIRST_TEXT: &str = "name = \"racer\"\nseeds = 1\n\n[problem]\nkind = \"racer\"\n\n\
                          [algorithm]\npopulation = 192\n\n[stop]\nevaluations = 100000\n";

#[derive(Deserialize)]
struct View {
    /// The experiment to clone.
    from: Option<u64>,
}

/// What `assets/forms.js` sends.
#[derive(Deserialize)]
struct Form {
    text: String,
    /// There is one on each line.
    overrides: String,
    /// The number of the experiment whose files serve where none is sent, or nothing.
    from: String,
    files: BTreeMap<String, String>,
}

pub(crate) async fn page(State(dashboard): DashboardState, uri: Uri) -> Result<Page, PageError> {
    let View { from } = query(&uri)?;
    if dashboard.is_read_only() {
        return Err(PageError::no_page());
    }
    let source = match from {
        Some(id) => stored(&dashboard, &id.to_string()).await?,
        None => Source { text: FIRST_TEXT.to_owned(), ..Source::default() },
    };
    let kept = Vec::from_iter(source.files.iter().map(|(name, _)| text::line(name, 80)));
    let title =
        from.map_or("New experiment".to_owned(), |id| format!("A clone of experiment {id}"));
    let content = html! {
        h1 { (title) }
        form.card.fields #submit data-keep method="post" action="/submit" {
            input type="hidden" name="from" value=[from];
            // A browser drops the first line end of a text area.
            label { "The experiment file" textarea name="text" rows="20" spellcheck="false" { "\n" (source.text) } }
            label {
                span { "Overrides, one on each line, as " code { "--set" } " takes them" }
                textarea name="overrides" rows="3" spellcheck="false" { (source.overrides.join("\n")) }
            }
            label { "The input files that it names" input type="file" name="files" multiple; }
            @if !kept.is_empty() { p.note { "Unless you choose others, it gets the stored " (kept.join(", ")) "." } }
            div { button.primary { "Submit" } }
        }
    };
    Ok(dashboard.page(Section::Experiments, &title, content))
}

pub(crate) async fn submit(
    State(dashboard): DashboardState,
    body: Bytes,
) -> Result<Redirect, PageError> {
    let form: Form = serde_json::from_slice(&body).map_err(refuse)?;
    let earlier = match form.from.as_str() {
        "" => Source { label: "experiment".to_owned(), ..Source::default() },
        id => stored(&dashboard, id).await?,
    };
    let source = dashboard.renders.pages.run(move || Ok(gather(form, earlier))).await??;
    let progress = dashboard.engine.submit(None, source).await?;
    Ok(Redirect::to(&format!("/experiments/{}", progress.id)))
}

async fn stored(dashboard: &Arc<Dashboard>, id: &str) -> Result<Source, PageError> {
    let (progress, folder) = (dashboard.progress(id).await?, dashboard.engine.folder().to_owned());
    dashboard.renders.pages.run(move || Results::open(&folder, progress)?.source()).await
}

/// A browser gives a file's name without its folder, so that is what the text's paths are matched by.
fn gather(form: Form, earlier: Source) -> Result<Source, PageError> {
    let overrides = form.overrides.lines().map(str::trim).filter(|line| !line.is_empty());
    let overrides = overrides.map(str::to_owned).collect();
    let mut source =
        Source { label: earlier.label, text: form.text, overrides, ..Source::default() };
    let mut users = BTreeMap::new();
    for input in source.inputs().map_err(refuse)? {
        let last = input.name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        let content = match (form.files.get(&last), earlier.files.get(&input.name)) {
            (Some(sent), _) => {
                if let Some(other) = users.insert(last.clone(), input.name.clone()) {
                    let both = format!("{other} and {}", input.name);
                    return Err(refuse(format!("{both} cannot be told apart here; rename one")));
                }
                BASE64_STANDARD.decode(sent).map_err(refuse)?.into()
            }
            (None, Some(content)) => content.clone(),
            (None, None) => return Err(refuse(format!("{}: choose the file {last}", input.place))),
        };
        source.files.insert(input.name, content);
    }
    Ok(source)
}

fn refuse(cause: impl ToString) -> PageError {
    PageError::new(StatusCode::BAD_REQUEST, text::line(&cause.to_string(), 2000))
}
