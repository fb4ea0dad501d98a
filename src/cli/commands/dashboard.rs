use evoherd_coordinator::{Mode, store};

use crate::cli::flags::AdmissionFlags;
use crate::cli::interrupt::TIME_TO_STOP;
use crate::cli::{Context, Exit, output};
use crate::{Error, cluster};

/// Serves the dashboard for a data folder, changing nothing, and prints its address
///
/// A coordinator or a run that owns the folder has a live dashboard already. Then, without --listen,
/// this prints that address and exits.
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Dashboard {
    /// HOST:PORT; port 0 takes a free one [default: 127.0.0.1:7433]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The data folder [default: ./evoherd-data]
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// A file that holds the token, which any address but loopback needs; or set EVOHERD_TOKEN
    #[arg(long, value_name = "FILE")]
    token_file: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    admission: AdmissionFlags,
}

impl Dashboard {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let (folder, shown) = (context.settings.folder(), context.settings.folder().display());
        if let Some(store::Owner { process, url, .. }) = store::owner_of(folder) {
            output::note(format_args!(
                "Process {process} owns {shown}, and shows it live at {url}/"
            ));
            if self.listen.is_none() {
                return output::lines(format_args!("{url}/")).map(|_| Exit::Done);
            }
        } else if !store::exists(folder) {
            let cause = format!("no experiment has been run in {shown}; give another with --data");
            return Err(Error::Input(cause));
        }
        let interrupt = context.interrupt.catch(TIME_TO_STOP);
        let coordinator = cluster::start(context.settings.server(Mode::ReadOnly)?).await?;
        output::note(format_args!("Showing {shown}. Ctrl-C stops."));
        let _ = output::lines(format_args!("{}/", coordinator.url()))?;
        interrupt.cancelled().await;
        cluster::stop(coordinator).await.map(|()| Exit::Done)
    }
}
