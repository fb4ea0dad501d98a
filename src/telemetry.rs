//! Where the binary's logs and spans go. The library installs no subscriber.

#[cfg(feature = "otlp")]
mod environment;
#[cfg(feature = "otlp")]
mod otlp;

use std::io::{IsTerminal, stderr};

use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, fmt};

/// Warnings and the causes of failures, which a command that embeds a cluster says in its own words.
const SAID_BY_COMMANDS: &str = "evoherd_coordinator::engine::ledger=error";

#[derive(Clone, Copy, Default, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

/// A guard that sends the last spans when it is dropped.
pub(crate) struct Telemetry {
    #[cfg(feature = "otlp")]
    _export: Option<otlp::Export>,
}

/// Logs to stderr whatever `RUST_LOG` asks for, or else `level` and above. Exports spans as
/// `service` if the environment names a collector.
#[cfg_attr(not(feature = "otlp"), expect(unused_variables))]
pub(crate) fn install(format: LogFormat, level: LevelFilter, service: &'static str) -> Telemetry {
    let mut filter = EnvFilter::builder().with_default_directive(level.into()).from_env_lossy();
    if level == LevelFilter::WARN && std::env::var_os(EnvFilter::DEFAULT_ENV).is_none() {
        filter = filter.add_directive(SAID_BY_COMMANDS.parse().expect("the directive is valid"));
    }
    // The layer would report a closed stderr on stderr, and panic.
    let logs = fmt::layer().with_writer(stderr).log_internal_errors(false);
    let logs = match format {
        LogFormat::Text if stderr().is_terminal() => logs.with_target(false).boxed(),
        LogFormat::Text => logs.with_target(false).with_ansi(false).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).boxed(),
    };
    let subscriber = tracing_subscriber::registry().with(logs.with_filter(filter));
    #[cfg(feature = "otlp")]
    {
        let export = otlp::Export::from_environment(service);
        subscriber.with(export.iter().flatten().next().map(otlp::Export::layer)).init();
        let export = export.inspect_err(|cause| tracing::error!("no traces are exported: {cause}"));
        Telemetry { _export: export.unwrap_or_default() }
    }
    #[cfg(not(feature = "otlp"))]
    {
        subscriber.init();
        Telemetry {}
    }
}
