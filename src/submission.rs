//! A handle on an experiment that a cluster has.

use evoherd_shared::experiment::Source;
use evoherd_shared::status::{ExperimentRef, Steer};

use crate::client::Client;
use crate::{Error, Outcome};

/// An experiment that was submitted. It goes on if this is dropped.
#[derive(Clone, Debug)]
pub struct Submission {
    client: Client,
    id: u64,
}

impl Submission {
    pub(crate) async fn new(client: &Client, source: &Source) -> Result<Self, Error> {
        Ok(Self { id: client.submit(source).await?.id, client: client.clone() })
    }

    /// Its number, as the `evoherd` commands take it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Waits until it has finished or failed, or is paused or cancelled, and gives its results.
    pub async fn wait(&self) -> Result<Outcome, Error> {
        self.client.watch(self.id, &|_| {}).await?;
        self.outcome().await
    }

    /// Its results so far.
    pub async fn outcome(&self) -> Result<Outcome, Error> {
        self.client.outcome(self.id).await
    }

    /// Saves it, and takes its work from the workers.
    pub async fn pause(&self) -> Result<(), Error> {
        self.steer(Steer::Pause).await
    }

    /// Goes on after a pause, to the results that it would have had without one.
    pub async fn resume(&self) -> Result<(), Error> {
        self.steer(Steer::Resume).await
    }

    /// Ends it for good, and keeps its results so far.
    pub async fn cancel(&self) -> Result<(), Error> {
        self.steer(Steer::Cancel).await
    }

    async fn steer(&self, steer: Steer) -> Result<(), Error> {
        self.client.steer(ExperimentRef::Id(self.id), steer).await.map(drop)
    }
}
