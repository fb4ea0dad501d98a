//! Links to a viewer of the coordinator's traces.

use evoherd_coordinator::results::RunId;
use maud::{Markup, html};
use serde_json::json;

use crate::Dashboard;

const PLACEHOLDER: &str = "{experiment}";

impl Dashboard {
    /// It is empty unless the coordinator was told of a viewer.
    pub(super) fn traces_link(&self, id: u64, run: Option<RunId>) -> Markup {
        let address = self.engine.trace_viewer().map(|viewer| address(viewer, id, run));
        html! { @if let Some(address) = address { a.button #traces href=(address) { "Traces" } } }
    }
}

/// An address with no placeholder is taken for Jaeger's.
fn address(viewer: &str, id: u64, run: Option<RunId>) -> String {
    if viewer.contains(PLACEHOLDER) {
        return viewer.replace(PLACEHOLDER, &id.to_string());
    }
    let mut tags = json!({ "experiment": id.to_string() });
    if let Some(RunId { variant, seed }) = run {
        (tags["variant"], tags["seed"]) = (variant.to_string().into(), seed.to_string().into());
    }
    let query =
        [("service", "evoherd-coordinator"), ("lookback", "2d"), ("tags", &tags.to_string())];
    let query = serde_urlencoded::to_string(query).unwrap_or_default();
    format!("{}/search?{query}", viewer.trim_end_matches('/'))
}
