//! `/metrics`, for Prometheus. A scrape has a bounded number of series, however large the cluster.

use std::fmt;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use evoherd_shared::status::WorkerStatus;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode, Uri};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use super::access::Access;
use super::member_metrics::Members;
use crate::engine::{Cluster, Engine};

pub(super) fn router(engine: Engine, access: Access) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state((engine, access))
}

async fn scrape(
    State((engine, access)): State<(Engine, Access)>,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    if !access.admits_bearer(&headers) {
        let advice = "send the token as the header `Authorization: Bearer TOKEN`\n";
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response();
    }
    // HTTP/2 names the host in the address.
    let host = uri.host().or_else(|| headers.get(HOST)?.to_str().ok());
    if !host.is_some_and(|host| access.allows_host(host)) {
        let advice = "this host name is not allowed; give it to --allow-host, or set a token\n";
        return (StatusCode::FORBIDDEN, advice).into_response();
    }
    match tokio::try_join!(engine.cluster(), engine.workers()).map(write) {
        Ok(Ok(page)) => {
            ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE), (CACHE_CONTROL, "no-store")], page)
                .into_response()
        }
        Ok(Err(fmt::Error)) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        Err(refusal) => (StatusCode::SERVICE_UNAVAILABLE, format!("{refusal}\n")).into_response(),
    }
}

fn write((cluster, workers): (Cluster, Vec<WorkerStatus>)) -> Result<String, fmt::Error> {
    let (mut registry, mut page) = (Registry::with_prefix("evoherd"), String::new());
    let members = Members::new(cluster.active.clone(), workers);
    registry.register_collector(Box::new(cluster));
    registry.register_collector(Box::new(members));
    // Every scraper reads this format, and `promtool` finds fault with OpenMetrics.
    prometheus_text::encode(&mut page, &registry).map(|()| page)
}

impl Collector for Cluster {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let gauges = [
            ("workers", "Connected workers", self.workers as f64),
            ("sick_workers", "Workers that fail whatever the genome", self.sick_workers as f64),
            ("slots", "Slots of the connected workers", self.slots as f64),
            ("busy_slots", "Slots that hold a batch", self.busy_slots as f64),
            (
                "queued_simulations",
                "Simulations that no worker has yet",
                self.queued_simulations as f64,
            ),
            ("queued_seconds", "Slot time that the queue is expected to take", self.queued_seconds),
            ("active_runs", "Runs in memory", self.active_runs as f64),
            (
                "waiting_runs",
                "Runs of active experiments that have not started",
                self.waiting_runs as f64,
            ),
            ("uptime_seconds", "Time since the coordinator started", self.seconds),
        ];
        for (name, help, value) in gauges {
            ConstGauge::new(value).encode(encoder.encode_descriptor(
                name,
                help,
                None,
                MetricType::Gauge,
            )?)?;
        }
        let totals = &self.totals;
        let counters = [
            ("evaluations", "Individuals that were given a fitness", totals.evaluations as f64),
            ("generations", "Generations that were scored", totals.generations as f64),
            ("simulations", "Scores that workers computed", totals.simulations as f64),
            (
                "witnesses",
                "Simulations that show whether a worker is well",
                totals.witnesses as f64,
            ),
            ("copies", "Late simulations that were sent to a second worker", totals.copies as f64),
            ("cache_hits", "Evaluations that needed no simulation", totals.cache_hits as f64),
            (
                "retries",
                "Simulations queued again after a failure or a loss",
                totals.retries as f64,
            ),
            ("failures", "Evaluations that were given up", totals.failures as f64),
            ("batches", "Batches sent to workers", totals.batches as f64),
            ("lost_batches", "Batches that were never answered", totals.lost_batches as f64),
            ("lost_workers", "Workers that went without draining", totals.lost_workers as f64),
            ("slot_seconds", "Time that slots spent simulating", totals.slot_seconds),
            ("commits", "Transactions of the store", totals.commits as f64),
            ("commit_seconds", "Time spent in the store's transactions", totals.commit_seconds),
        ];
        for (name, help, value) in counters {
            ConstCounter::new(value).encode(encoder.encode_descriptor(
                name,
                help,
                None,
                MetricType::Counter,
            )?)?;
        }
        let mut experiments = encoder.encode_descriptor(
            "experiments",
            "Experiments in each state",
            None,
            MetricType::Gauge,
        )?;
        self.experiments.iter().try_for_each(|(state, count)| {
            let labels = [("state", state.to_string())];
            ConstGauge::new(*count as f64).encode(experiments.encode_family(&labels)?)
        })
    }
}
