//! Where the binary's logs go. The library installs no subscriber.

use std::io::{IsTerminal, stderr};

use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, fmt};

#[derive(Clone, Copy, Default, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

/// Logs to stderr whatever `RUST_LOG` asks for, or else `level` and above.
pub(crate) fn install(format: LogFormat, level: LevelFilter) {
    let filter = EnvFilter::builder().with_default_directive(level.into()).from_env_lossy();
    // Its complaint about a closed stderr would go to stderr, and panic.
    let logs = fmt::layer().with_writer(stderr).log_internal_errors(false);
    let logs = match format {
        LogFormat::Text if stderr().is_terminal() => logs.with_target(false).boxed(),
        LogFormat::Text => logs.with_target(false).with_ansi(false).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(logs.with_filter(filter)).init();
}
