//! The standard `OTEL_*` variables, where the SDK reads them otherwise than their specification says.

use std::time::Duration;

use evoherd_proto::trace;
use opentelemetry::trace::{Link, SpanKind, TraceId};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::TelemetryResourceDetector;
use opentelemetry_sdk::trace::{Sampler, SamplingResult, ShouldSample};
use percent_encoding::percent_decode_str;

const USUAL_TIMEOUT: Duration = Duration::from_secs(10);
/// A time-out of 0 means none, but every wait has a bound.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// The user's sampler, except that it keeps every failure unless it keeps nothing at all.
#[derive(Clone, Debug)]
pub(super) struct KeepingFailures {
    usual: Sampler,
    is_off: bool,
}

impl ShouldSample for KeepingFailures {
    fn should_sample(
        &self,
        parent: Option<&Context>,
        trace_id: TraceId,
        name: &str,
        kind: &SpanKind,
        attributes: &[KeyValue],
        links: &[Link],
    ) -> SamplingResult {
        let is_kept = name == trace::FAILURE && !self.is_off;
        let sampler = if is_kept { &Sampler::AlwaysOn } else { &self.usual };
        sampler.should_sample(parent, trace_id, name, kind, attributes, links)
    }
}

pub(super) fn sampler() -> Result<KeepingFailures, String> {
    let name = variable("OTEL_TRACES_SAMPLER").map_or("parentbased_always_on".to_owned(), word);
    let of_roots = name.strip_prefix("parentbased_");
    let sampler = match of_roots.unwrap_or(&name) {
        "always_on" => Sampler::AlwaysOn,
        "always_off" => Sampler::AlwaysOff,
        "traceidratio" => Sampler::TraceIdRatioBased(ratio()?),
        _ => {
            return Err(format!(
                "OTEL_TRACES_SAMPLER is always_on, always_off or traceidratio, or one of them \
                 after parentbased_, not {name:?}"
            ));
        }
    };
    let is_off = matches!(sampler, Sampler::AlwaysOff);
    let usual = if of_roots.is_some() { Sampler::ParentBased(Box::new(sampler)) } else { sampler };
    Ok(KeepingFailures { usual, is_off })
}

fn ratio() -> Result<f64, String> {
    let Some(text) = variable("OTEL_TRACES_SAMPLER_ARG") else { return Ok(1.0) };
    let ratio = text.trim().parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
    ratio.ok_or_else(|| format!("OTEL_TRACES_SAMPLER_ARG is a number from 0 to 1, not {text:?}"))
}

pub(super) fn timeout() -> Result<Duration, String> {
    match setting("TIMEOUT").as_deref().map(|text| (text.trim().parse(), text)) {
        None => Ok(USUAL_TIMEOUT),
        Some((Ok(0), _)) => Ok(LONGEST_TIMEOUT),
        Some((Ok(milliseconds), _)) => Ok(Duration::from_millis(milliseconds).min(LONGEST_TIMEOUT)),
        Some((Err(_), text)) => {
            Err(format!("OTEL_EXPORTER_OTLP_TIMEOUT is a number of milliseconds, not {text:?}"))
        }
    }
}

/// What the environment says of this process, and our own values where it says nothing.
pub(super) fn resource(service: &'static str) -> Result<Resource, String> {
    let host = gethostname::gethostname().to_string_lossy().into_owned();
    let ours = [
        KeyValue::new("service.name", service),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("host.name", host),
        KeyValue::new("process.pid", i64::from(std::process::id())),
    ];
    let listed = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let entries = listed.split(',').filter(|entry| !entry.trim().is_empty());
    let named = variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name));
    Ok(Resource::builder_empty()
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_attributes(ours)
        .with_attributes(entries.map(attribute).collect::<Result<Vec<_>, _>>()?)
        .with_attributes(named)
        .build())
}

fn attribute(entry: &str) -> Result<KeyValue, String> {
    let decoded = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let wrong = || format!("OTEL_RESOURCE_ATTRIBUTES is a list of KEY=VALUE, but has {entry:?}");
    let (key, value) = entry.split_once('=').ok_or_else(wrong)?;
    Ok(KeyValue::new(decoded(key), decoded(value)))
}

/// An exporter's setting: the one for traces, or else the one for every signal.
pub(super) fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// An empty variable counts as not set.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// One of a setting's fixed values, which may be written in any case.
pub(super) fn word(value: String) -> String {
    value.trim().to_lowercase()
}

pub(super) fn is_true(value: &str) -> bool {
    value.eq_ignore_ascii_case("true")
}
