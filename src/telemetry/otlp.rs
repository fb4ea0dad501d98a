//! Exporting spans to an OpenTelemetry collector, as the standard `OTEL_*` variables say.

use std::collections::HashMap;
use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use evoherd_proto::trace::{self, Carrier};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use tokio::runtime::Runtime;
use tonic::transport::{Certificate, ClientTlsConfig};
use tracing::{Level, Span, Subscriber};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::registry::LookupSpan;

use super::environment::{self, is_true, setting, variable, word};

/// How long the last spans may delay an exit.
const FLUSH: Duration = Duration::from_secs(1);
const HEADER: &str = "traceparent";

type Failure = Box<dyn Error>;

/// The export of traces. Dropping it sends the last spans.
pub(crate) struct Export(SdkTracerProvider);

impl Export {
    /// Gives nothing unless the environment asks for traces.
    pub(crate) fn from_environment(service: &'static str) -> Result<Option<Self>, Failure> {
        let disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| is_true(&value));
        match variable("OTEL_TRACES_EXPORTER").map(word).as_deref() {
            _ if disabled => return Ok(None),
            Some("none") => return Ok(None),
            None if setting("ENDPOINT").is_none() => return Ok(None),
            None | Some("otlp") => {}
            Some(other) => Err(format!("OTEL_TRACES_EXPORTER is otlp or none, not {other:?}"))?,
        }
        let provider = SdkTracerProvider::builder()
            .with_sampler(environment::sampler()?)
            .with_resource(environment::resource(service)?)
            .with_batch_exporter(Exporter::new()?)
            .build();
        trace::set_carrier(Carrier { traceparent, adopt });
        Ok(Some(Self(provider)))
    }

    /// The layer that exports spans. It takes only our own, whatever `RUST_LOG` says.
    pub(crate) fn layer<S>(&self) -> impl Layer<S> + use<S>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer("evoherd"))
            .with_location(false)
            .with_target(false)
            .with_threads(false)
            .with_tracked_inactivity(false)
            .with_filter(Targets::new().with_target(trace::TARGET, Level::DEBUG))
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(FLUSH);
    }
}

fn traceparent(span: &Span) -> String {
    let (context, mut headers) = (span.context(), HashMap::new());
    if context.span().span_context().is_sampled() {
        TraceContextPropagator::new().inject_context(&context, &mut headers);
    }
    headers.remove(HEADER).unwrap_or_default()
}

fn adopt(span: &Span, traceparent: &str) {
    let headers = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
    let _ = span.set_parent(TraceContextPropagator::new().extract(&headers));
}

/// Sends spans from a runtime of its own, and says once, not every time, that it cannot.
#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    runtime: &'static Runtime,
    failing: AtomicBool,
}

impl Exporter {
    fn new() -> Result<Self, Failure> {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        // It is never dropped, because that would wait for a collector's name to resolve.
        let runtime = Box::leak(Box::new(
            runtime.worker_threads(1).thread_name("otlp").enable_all().build()?,
        ));
        let _inside = runtime.enter();
        Ok(Self { otlp: connect()?, runtime, failing: AtomicBool::new(false) })
    }
}

fn connect() -> Result<opentelemetry_otlp::SpanExporter, Failure> {
    let endpoint = setting("ENDPOINT").unwrap_or_default();
    let usual = if endpoint.contains(":4318") { "http/protobuf" } else { "grpc" };
    let insecure = setting("INSECURE").is_some_and(|value| is_true(&value));
    let tls = endpoint.starts_with("https://")
        || !(endpoint.is_empty() || endpoint.contains("://") || insecure);
    let (builder, timeout) = (opentelemetry_otlp::SpanExporter::builder(), environment::timeout()?);
    Ok(match (setting("PROTOCOL").map(word).as_deref().unwrap_or(usual), tls) {
        ("grpc", false) => builder.with_tonic().with_timeout(timeout).build()?,
        ("grpc", true) => {
            builder.with_tonic().with_timeout(timeout).with_tls_config(authority()?).build()?
        }
        ("http/protobuf", false) => {
            builder.with_http().with_timeout(timeout).with_protocol(Protocol::HttpBinary).build()?
        }
        ("http/protobuf", true) => {
            Err("http/protobuf needs an endpoint that starts with http://; for TLS, use grpc")?
        }
        (other, _) => {
            Err(format!("OTEL_EXPORTER_OTLP_PROTOCOL is grpc or http/protobuf, not {other:?}"))?
        }
    })
}

fn authority() -> Result<ClientTlsConfig, Failure> {
    let path = setting("CERTIFICATE").ok_or(
        "start the endpoint with http://, or for TLS set OTEL_EXPORTER_OTLP_CERTIFICATE to a file \
         of authorities, such as /etc/ssl/certs/ca-certificates.crt",
    )?;
    let pem = std::fs::read(&path).map_err(|error| format!("cannot read {path}: {error}"))?;
    Ok(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)))
}

impl SpanExporter for Exporter {
    /// The SDK calls this on a thread of its own, which may block.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let result = self.runtime.block_on(self.otlp.export(batch));
        match (&result, self.failing.swap(result.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => {
                tracing::warn!(%error, "the collector takes no traces; they are dropped until it does");
            }
            (Ok(()), true) => tracing::info!("the collector takes traces again"),
            _ => {}
        }
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
