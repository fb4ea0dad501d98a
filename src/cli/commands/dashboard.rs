use evoherd_coordinator::{Mode, store};

use crate::cli::flags::ServerFlags;
use crate::cli::interrupt::TIME_TO_STOP;
use crate::cli::{Context, Exit, output};
use crate::{Error, cluster};

/// Serves the dashboard for a data folder, changing nothing, and prints its address
///
/// A coordinator or a run that owns the folder has a live dashboard already. Then, without --listen,
/// this prints that address and exits.
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Dashboard {
    #[command(flatten)]
    #[serde(flatten)]
    server: ServerFlags,
}

impl Dashboard {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let (folder, shown) = (context.settings.folder(), context.settings.folder().display());
        if let Some(store::Owner { process, url, .. }) = store::owner_of(folder) {
            output::note(format_args!(
                "Process {process} owns {shown}, and shows it live at {url}/"
            ));
            if self.server.listen.is_none() {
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
