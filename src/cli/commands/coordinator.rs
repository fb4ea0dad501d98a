use evoherd_coordinator::Mode;

use crate::cli::flags::ServerFlags;
use crate::cli::interrupt::TIME_TO_STOP;
use crate::cli::{Context, Exit, sockets};
use crate::{Error, cluster};

/// Serves a cluster: it breeds and stores, and has workers simulate
///
/// It goes on with every experiment that was running in its folder. On SIGTERM or Ctrl-C it saves,
/// and exits within 10 s.
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Coordinator {
    #[command(flatten)]
    #[serde(flatten)]
    server: ServerFlags,
    /// The PEM certificate chain to serve TLS with
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<String>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE")]
    tls_key: Option<String>,
    /// The most that the store may hold; there, experiments pause as on a full disk
    #[arg(long, value_name = "BYTES")]
    store_limit: Option<u64>,
}

impl Coordinator {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let interrupt = context.interrupt.catch(TIME_TO_STOP);
        sockets::allow_many();
        let coordinator = cluster::start(context.settings.server(Mode::Serve)?).await?;
        let (address, folder) = (coordinator.address(), context.settings.folder());
        tracing::info!(%address, url = coordinator.url(), ?folder, "listening");
        let crashed = interrupt.run_until_cancelled(coordinator.crashed()).await.is_some();
        cluster::stop(coordinator).await?;
        if crashed {
            return Err(Error::Failed("the coordinator met a fault; start it again".to_owned()));
        }
        tracing::info!("saved and stopped");
        Ok(Exit::Done)
    }
}
