use std::time::Duration;

use evoherd_proto::dial::Target;

use crate::Error;
use crate::cli::settings::DEFAULT_COORDINATOR;
use crate::cli::{Context, Exit, output};
use crate::client::Client;

const TIMEOUT: Duration = Duration::from_secs(3);

/// Asks a coordinator once whether it is serving, and exits with 0 or 1
///
/// It needs no token, and suits a container's health check.
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Health {
    /// The coordinator's address [default: http://127.0.0.1:7433]
    #[arg(long, value_name = "URL")]
    coordinator: Option<String>,
    /// The PEM certificate of the authority that signed an https coordinator's
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<String>,
}

impl Health {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let url = context.settings.coordinator.as_deref().unwrap_or(DEFAULT_COORDINATOR);
        let authority = context.settings.authority()?;
        let target = Target::new(url, None, authority.as_deref()).map_err(Error::target)?;
        let silent = |_| Error::Unreachable(format!("{url} did not answer in {TIMEOUT:?}"));
        let client = Client::new(&target, Duration::ZERO);
        tokio::time::timeout(TIMEOUT, client.check_health()).await.map_err(silent)??;
        output::lines("serving").map(|_| Exit::Done)
    }
}
