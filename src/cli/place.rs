//! Finding the coordinator that a command talks to: a cluster's, a folder's owner, or one of its own.

use std::cell::Cell;
use std::time::{Duration, Instant};

use evoherd_coordinator::{Mode, store};
use evoherd_proto::dial::Target;
use evoherd_shared::status::ExperimentRef;

use super::flags::PlaceFlags;
use super::output::note;
use super::settings::Settings;
use crate::Error;
use crate::client::{Client, random_key};
use crate::cluster::{self, FREE_PORT};

/// This is longer than a folder's owner takes to stop.
const OWNER_EXIT_TIMEOUT: Duration = Duration::from_secs(12);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Place<'a> {
    settings: &'a Settings,
    cluster: Option<Client>,
    /// The flags with which another command reaches the same place.
    flags: String,
}

/// What a command does to a folder that has no owner.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Read,
    Change,
}

impl<'a> Place<'a> {
    pub(super) fn new(settings: &'a Settings, given: &PlaceFlags) -> Result<Self, Error> {
        let url = settings.coordinator.as_deref().filter(|url| !url.is_empty());
        let target = url.map(|url| settings.target(url)).transpose()?;
        let flags = match (&target, &settings.data) {
            (Some(target), _) => format!(" --coordinator {}", quoted(target.url())),
            (None, Some(folder)) => format!(" --data {}", quoted(&folder.to_string_lossy())),
            (None, None) => String::new(),
        };
        if let (Some(target), Some(_)) = (&target, &given.data) {
            note(format_args!("--data is not used: this goes to the cluster at {}", target.url()));
        }
        let cluster = target.map(|target| Client::new(&target, settings.patience()));
        Ok(Self { settings, cluster, flags })
    }

    pub(super) fn is_cluster(&self) -> bool {
        self.cluster.is_some()
    }

    /// Whether a coordinator is running here.
    pub(super) fn is_served(&self) -> bool {
        self.is_cluster() || store::owner_of(self.settings.folder()).is_some()
    }

    /// Waits for a command that owns the folder to exit, if its experiment has stopped. It would
    /// accept more work, and pause it a moment later.
    pub(super) async fn wait_for_idle_owner_to_exit(&self) -> Result<(), Error> {
        let started = Instant::now();
        while !self.is_cluster()
            && started.elapsed() < OWNER_EXIT_TIMEOUT
            && let Some(owner) =
                store::owner_of(self.settings.folder()).filter(|owner| owner.embedded)
        {
            match Client::new(&self.target_of(&owner.url)?, Duration::ZERO).experiments().await {
                Ok(all) if all.iter().any(|progress| progress.state.is_active()) => break,
                Ok(_) | Err(Error::Unreachable(_)) => tokio::time::sleep(POLL_INTERVAL).await,
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// Whether this is a folder in which nothing has ever been run.
    pub(super) fn is_empty(&self) -> bool {
        !self.is_served() && !store::exists(self.settings.folder())
    }

    pub(super) fn refuse_empty(&self) -> Result<(), Error> {
        if self.is_empty() {
            Err(Error::Input(format!(
                "no experiment has been run in {}; give another folder with --data, or a cluster \
                 with --coordinator",
                self.settings.folder().display()
            )))
        } else {
            Ok(())
        }
    }

    /// A command line for the user to copy.
    pub(super) fn command(&self, command: &str, id: u64) -> String {
        match &self.settings.client_command {
            Some(client) => format!("{client} {command} {id}"),
            None => format!("evoherd {command} {id}{}", self.flags),
        }
    }

    /// Does `work`, and starts it again if a folder's owner leaves meanwhile.
    pub(super) async fn ask<T>(
        &self,
        need: Need,
        work: impl AsyncFn(&Client) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Some(client) = &self.cluster {
            return work(client).await;
        }
        let mut silent_since = None;
        while let Some(owner) = store::owner_of(self.settings.folder()) {
            let client = Client::new(&self.target_of(&owner.url)?, Duration::ZERO);
            let result = work(&client).await;
            if client.was_answered() {
                silent_since = None;
            }
            match result {
                Err(Error::Unreachable(cause)) => {
                    let waited = silent_since.get_or_insert_with(Instant::now).elapsed();
                    if waited > OWNER_EXIT_TIMEOUT.min(self.settings.patience()) {
                        let (process, folder) = (owner.process, self.settings.folder().display());
                        let cause = format!("process {process} owns {folder}, but {cause}");
                        return Err(Error::Unreachable(cause));
                    }
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
                result => return result,
            }
        }
        self.refuse_empty()?;
        let (mode, token) = match need {
            // A random token keeps everyone else out of this short-lived coordinator.
            Need::Read => (Mode::ReadOnly, Some(random_key())),
            Need::Change => (Mode::Embedded, self.settings.token()?),
        };
        let mut own = evoherd_coordinator::Settings::new(self.settings.folder(), mode);
        (own.listen, own.token) = (FREE_PORT.to_owned(), token);
        let (coordinator, client) = cluster::start_with_client(own).await?;
        let result = work(&client).await;
        drop(client);
        let stopped = cluster::stop(coordinator).await;
        result.and_then(|answer| stopped.map(|()| answer))
    }

    /// As [`Place::ask`], about one experiment: `last` is looked up once.
    pub(super) async fn ask_about<T>(
        &self,
        experiment: ExperimentRef,
        need: Need,
        work: impl AsyncFn(&Client, u64) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let experiment = Cell::new(experiment);
        self.ask(need, async |client| {
            let id = client.progress(experiment.get()).await?.id;
            experiment.set(ExperimentRef::Id(id));
            work(client, id).await
        })
        .await
    }

    fn target_of(&self, owner: &str) -> Result<Target, Error> {
        if owner.is_empty() {
            let folder = self.settings.folder().display();
            Err(Error::Unreachable(format!(
                "a process owns {folder}, but its owner.json does not say where it listens; give its address with --coordinator"
            )))
        } else if owner.starts_with("https:") {
            self.settings.target(owner)
        } else {
            Target::new(owner, self.settings.token()?.as_deref(), None).map_err(Error::target)
        }
    }
}

/// Quotes `word` so that a shell reads it as one word.
pub(super) fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}
