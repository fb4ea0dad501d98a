//! The styles and scripts, which are in the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use xxhash_rust::xxh3::xxh3_64;

use crate::PageError;
use crate::chart::palette;

/// Each module comes after those that it imports. An import is one line, and no two modules have a
/// top-level name in common.
const MODULES: [&str; 16] = [
    include_str!("assets/morph.js"),
    include_str!("assets/live.js"),
    include_str!("assets/forms.js"),
    include_str!("assets/charts.js"),
    include_str!("assets/legend.js"),
    include_str!("assets/stage.js"),
    include_str!("assets/track.js"),
    include_str!("assets/car.js"),
    include_str!("assets/laps.js"),
    include_str!("assets/racer.js"),
    include_str!("assets/grid.js"),
    include_str!("assets/tiletroop.js"),
    include_str!("assets/player.js"),
    include_str!("assets/marks.js"),
    include_str!("assets/solutions.js"),
    include_str!("assets/main.js"),
];

const SHEETS: [&str; 5] = [
    include_str!("assets/page.css"),
    include_str!("assets/controls.css"),
    include_str!("assets/figures.css"),
    include_str!("assets/solutions.css"),
    include_str!("assets/media.css"),
];

pub(super) const ICON: &str = include_str!("assets/icon.svg");

/// The modules joined into one, because a report is one file and has nothing to import from.
pub(super) static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    lines.filter(|line| !line.starts_with("import ")).flat_map(|line| [line, "\n"]).collect()
});

/// All style sheets as one. Carriage returns are removed, because a browser drops them before it
/// checks the hash in a report's policy.
pub(super) static STYLE: LazyLock<String> =
    LazyLock::new(|| SHEETS.concat().replace('\r', "") + &palette::dark_theme());

static VERSION: LazyLock<u64> =
    LazyLock::new(|| xxh3_64([&SCRIPT, &STYLE, ICON].concat().as_bytes()));

/// The address changes with the content, so a browser may keep what it gets.
pub(super) fn address(name: &str) -> String {
    format!("/assets/{name}?{:x}", *VERSION)
}

pub(super) async fn serve(Path(name): Path<String>) -> Result<Response, PageError> {
    let (kind, content): (_, &str) = match name.as_str() {
        "dashboard.js" => ("text/javascript; charset=utf-8", &SCRIPT),
        "dashboard.css" => ("text/css; charset=utf-8", &STYLE),
        "icon.svg" => ("image/svg+xml", ICON),
        _ => return Err(PageError::no_page()),
    };
    let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=31536000, immutable")];
    Ok((headers, content).into_response())
}
