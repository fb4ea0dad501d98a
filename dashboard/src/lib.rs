//! The pages that a coordinator serves, and the report that is made of the same parts.
//!
//! Every page is rendered whole on the server. Its script fetches it again and changes what differs.
//! `docs/dashboard.md` describes what users see.

mod assets;
mod bests;
mod chart;
mod curves;
mod download;
mod error;
mod growth;
mod guard;
mod layout;
mod pages;
mod parts;
mod renders;
mod replay;
mod report;
mod samples;
mod session;
mod solutions;
mod text;
mod traces;

use std::num::NonZeroU64;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use evoherd_coordinator::{Access, Engine, Frontend};
use evoherd_shared::status::{ExperimentRef, Progress};

use error::PageError;

/// What a coordinator needs to serve these pages and to make reports.
pub const FRONTEND: Frontend = Frontend { router, write_report: report::write_report };

/// Every form but that of a new experiment is small.
const BODY_BYTES: usize = 16 << 10;

struct Dashboard {
    engine: Engine,
    access: Access,
    sessions: session::Sessions,
    renders: renders::Renders,
    recent: solutions::Recent,
    sampler: samples::Sampler,
    bests: bests::Bests,
}

type DashboardState = axum::extract::State<Arc<Dashboard>>;

fn router(engine: Engine, access: Access) -> Router {
    let dashboard = Arc::new(Dashboard {
        sampler: samples::Sampler::start(engine.clone()),
        sessions: session::Sessions::new(),
        renders: renders::Renders::new(),
        recent: solutions::Recent::default(),
        bests: bests::Bests::default(),
        engine,
        access,
    });
    Router::new()
        .route("/", get(pages::cluster::page))
        .route("/experiments", get(pages::experiments::page))
        .route("/experiments/{id}", get(pages::experiment::page))
        .route("/experiments/{id}/{action}", post(pages::actions::steer))
        .route("/experiments/{id}/genes", get(pages::experiment::open_best_genes))
        .route("/experiments/{id}/genes/{variant}", get(pages::genes::page))
        .route("/compare", get(pages::compare::page))
        .route(
            "/submit",
            get(pages::submit::page)
                .post(pages::submit::submit)
                .layer(DefaultBodyLimit::max(pages::submit::BODY_BYTES)),
        )
        .route("/experiments/{id}/files/{name}", get(download::file))
        .route("/experiments/{id}/runs/{variant}/{seed}", get(pages::run::page))
        .route("/experiments/{id}/runs/{variant}/{seed}/replay", get(replay::serve))
        .route(
            "/experiments/{id}/runs/{variant}/{seed}/solutions/{key}",
            get(solutions::view::page),
        )
        .route_layer(from_fn_with_state(dashboard.clone(), guard::require_token))
        .route("/assets/{name}", get(assets::serve))
        .route("/session", get(session::is_open))
        .route("/sign-in", get(session::open_by_link).post(session::open))
        .route("/sign-out", post(session::close))
        .fallback(async || PageError::no_page())
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(from_fn_with_state(dashboard.clone(), guard::check_site))
        .with_state(dashboard)
}

/// The query of a request, such as `?page=2`.
fn query<T: serde::de::DeserializeOwned>(uri: &http::Uri) -> Result<T, PageError> {
    serde_urlencoded::from_str(uri.query().unwrap_or_default()).map_err(|error| {
        PageError::new(
            http::StatusCode::BAD_REQUEST,
            format!("the address has a bad query: {error}"),
        )
    })
}

/// A number in a path. Anything else there names no page.
fn number<T: std::str::FromStr>(text: &str) -> Result<T, PageError> {
    text.parse().map_err(|_| PageError::no_page())
}

impl Dashboard {
    /// The experiment that a path names, by its number or as `last`.
    async fn progress(&self, id: &str) -> Result<Progress, PageError> {
        let experiment = if id == "last" {
            ExperimentRef::Newest
        } else {
            ExperimentRef::Id(number::<NonZeroU64>(id)?.get())
        };
        Ok(self.engine.progress(experiment).await?)
    }
}
