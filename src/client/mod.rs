//! The clients' gRPC service. Every call may be repeated, so each rides out a restart.

mod download;
mod retry;

use std::fmt;
use std::time::Duration;

use evoherd_proto::dial::{Connection, Target};
use evoherd_proto::v1::coordinator_service_client::CoordinatorServiceClient;
use evoherd_proto::{CLIENT_MESSAGE_BYTES, experiment_to_wire, v1};
use evoherd_shared::experiment::Source;
use evoherd_shared::status::{ExperimentRef, Progress, State, Steer, WorkerStatus};
use evoherd_shared::stop::Totals;
use serde::de::DeserializeOwned;
use tonic::{Status, Streaming};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

pub(crate) use download::Download;
use retry::Retry;

use crate::Error;

/// The most cancelled experiments that one key is looked for behind.
const MOST_CANCELLED: u32 = 100;

#[derive(Clone)]
pub(crate) struct Client {
    connection: Connection,
    retry: Retry,
}

/// A text that the coordinator sends in pieces.
#[derive(Clone, Copy)]
pub(crate) enum Text {
    Outcome,
    Export(v1::Table, v1::Format),
    Report,
}

impl Client {
    /// `patience` is how long it keeps trying once it has lost the coordinator.
    pub(crate) fn new(target: &Target, patience: Duration) -> Self {
        Self { connection: target.connection(), retry: Retry::new(target.url(), patience) }
    }

    pub(crate) fn was_answered(&self) -> bool {
        self.retry.answers() > 0
    }

    pub(crate) async fn check_health(&self) -> Result<(), Error> {
        let check = || async {
            let mut health = HealthClient::new(self.connection.clone());
            match health.check(HealthCheckRequest::default()).await?.into_inner().status() {
                ServingStatus::Serving => Ok(()),
                _ => Err(Status::unavailable("it is not serving")),
            }
        };
        self.retry.run(check).await
    }

    pub(crate) async fn submit(&self, source: &Source) -> Result<Progress, Error> {
        self.submit_as(source, random_key()).await
    }

    /// Goes on with the experiment that was submitted under `key`, or else submits this one. A
    /// cancelled experiment cannot go on, so another takes its place.
    pub(crate) async fn submit_or_resume(
        &self,
        source: &Source,
        key: &str,
    ) -> Result<Progress, Error> {
        for cancelled in 0..MOST_CANCELLED {
            let progress = self.submit_as(source, format!("{key}-{cancelled}")).await?;
            match progress.state {
                State::Cancelled => {}
                State::Paused | State::Failed => {
                    return self.steer(ExperimentRef::Id(progress.id), Steer::Resume).await;
                }
                _ => return Ok(progress),
            }
        }
        Err(Error::Input(format!("it has been cancelled {MOST_CANCELLED} times; delete those")))
    }

    async fn submit_as(&self, source: &Source, key: String) -> Result<Progress, Error> {
        // A coordinator that has answered once is worth waiting for, should the submission break.
        self.check_health().await?;
        let request = v1::SubmitRequest::new(source, key);
        let submit =
            || async { present(self.api().submit(request.clone()).await?.into_inner().progress) };
        self.retry.run(submit).await.map_err(|error| match error {
            Error::Input(cause) if cause.contains("problem.reading: unknown key") => Error::Input(
                "the coordinator is of the first release, which would misread this experiment's \
                 files or refuse them; upgrade it, or save them in the plainest form that the \
                 manual shows, with no row or column numbers"
                    .to_owned(),
            ),
            other => other,
        })
    }

    /// The answer gives the id for further calls, since the newest experiment may change meanwhile.
    pub(crate) async fn progress(&self, experiment: ExperimentRef) -> Result<Progress, Error> {
        let id = experiment_to_wire(experiment);
        let first = || async {
            next_progress(&mut self.api().watch(v1::WatchRequest { id }).await?.into_inner()).await
        };
        self.retry.run(first).await
    }

    /// Shows each change, until the experiment is no longer waiting or running.
    pub(crate) async fn watch(
        &self,
        id: u64,
        show: &(dyn Fn(&Progress) + Sync),
    ) -> Result<Progress, Error> {
        let watch = || async {
            let mut stream = self.api().watch(v1::WatchRequest { id }).await?.into_inner();
            loop {
                let progress = next_progress(&mut stream).await?;
                self.retry.answered();
                if !progress.state.is_active() {
                    return Ok(progress);
                }
                show(&progress);
            }
        };
        self.retry.run(watch).await
    }

    pub(crate) async fn steer(
        &self,
        experiment: ExperimentRef,
        steer: Steer,
    ) -> Result<Progress, Error> {
        let before = self.progress(experiment).await?;
        let id = before.id;
        let call = || async {
            let mut api = self.api();
            present(match steer {
                Steer::Pause => api.pause(v1::PauseRequest { id }).await?.into_inner().progress,
                Steer::Resume => api.resume(v1::ResumeRequest { id }).await?.into_inner().progress,
                Steer::Cancel => api.cancel(v1::CancelRequest { id }).await?.into_inner().progress,
                Steer::Extend(Totals { generations, evaluations, time: seconds, seeds }) => {
                    let request =
                        v1::ExtendRequest { id, generations, seeds, evaluations, seconds };
                    let response = api.extend(request).await?.into_inner();
                    if !response.took_every_total && (evaluations.is_some() || seconds.is_some()) {
                        return Err(tonic::Status::failed_precondition(
                            "the coordinator's release knows neither --evaluations nor --time, \
                             and has raised only the other totals",
                        ));
                    }
                    response.progress
                }
                Steer::Delete => match api.delete(v1::DeleteRequest { id }).await {
                    // An earlier try removed it, and the answer was lost.
                    Err(status) if status.code() == tonic::Code::NotFound => {
                        return Ok(before.clone());
                    }
                    answer => answer?.into_inner().progress,
                },
            })
        };
        self.retry.run(call).await
    }

    pub(crate) async fn experiments(&self) -> Result<Vec<Progress>, Error> {
        let list = || async {
            let stream = self.api().list_experiments(v1::ListExperimentsRequest {}).await?;
            collect(stream.into_inner(), |item| item.progress.map(Into::into)).await
        };
        self.retry.run(list).await
    }

    pub(crate) async fn workers(&self) -> Result<Vec<WorkerStatus>, Error> {
        let list = || async {
            let stream = self.api().list_workers(v1::ListWorkersRequest {}).await?;
            collect(stream.into_inner(), |item| item.worker.map(Into::into)).await
        };
        self.retry.run(list).await
    }

    /// The outcome, or those of its fields that `T` has.
    pub(crate) async fn outcome<T: DeserializeOwned>(&self, id: u64) -> Result<T, Error> {
        let fetch = || async {
            let stream = self.api().get_outcome(v1::GetOutcomeRequest { id }).await?;
            collect::<_, _, String>(stream.into_inner(), |piece| Some(piece.json)).await
        };
        serde_json::from_str(&self.retry.run(fetch).await?)
            .map_err(|error| Error::Failed(format!("cannot read the results: {error}")))
    }

    /// The JSON of a comparison.
    pub(crate) async fn compare(&self, ids: &[u64]) -> Result<String, Error> {
        let fetch = || async {
            let stream = self.api().compare(v1::CompareRequest { ids: ids.to_vec() }).await?;
            collect(stream.into_inner(), |piece| Some(piece.json)).await
        };
        self.retry.run(fetch).await
    }

    /// Passes a text on as it arrives.
    pub(crate) async fn download(
        &self,
        id: u64,
        text: Text,
        to: &Download<'_>,
    ) -> Result<(), Error> {
        let fetch = || async {
            let mut api = self.api();
            match text {
                Text::Outcome => {
                    let stream = api.get_outcome(v1::GetOutcomeRequest { id }).await?;
                    to.receive(stream.into_inner(), |piece| piece.json).await
                }
                Text::Export(table, format) => {
                    let (table, format) = (table.into(), format.into());
                    let stream = api.export(v1::ExportRequest { id, table, format }).await?;
                    to.receive(stream.into_inner(), |piece| piece.text).await
                }
                Text::Report => {
                    let stream = api.report(v1::ReportRequest { id }).await?;
                    to.receive(stream.into_inner(), |piece| piece.html).await
                }
            }
        };
        self.retry.run(fetch).await?
    }

    fn api(&self) -> CoordinatorServiceClient<Connection> {
        CoordinatorServiceClient::new(self.connection.clone())
            .max_decoding_message_size(CLIENT_MESSAGE_BYTES)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.retry.url())
    }
}

pub(crate) fn random_key() -> String {
    format!("{:032x}", rand::random::<u128>())
}

fn present(progress: Option<v1::Progress>) -> Result<Progress, Status> {
    progress.map(Into::into).ok_or_else(|| Status::internal("its answer has no progress"))
}

async fn next_progress(stream: &mut Streaming<v1::WatchResponse>) -> Result<Progress, Status> {
    let ended = || Status::unavailable("it is stopping");
    present(stream.message().await?.ok_or_else(ended)?.progress)
}

async fn collect<M, T, C: Default + Extend<T>>(
    mut stream: Streaming<M>,
    content: impl Fn(M) -> Option<T>,
) -> Result<C, Status> {
    let mut all = C::default();
    while let Some(message) = stream.message().await? {
        all.extend(content(message));
    }
    Ok(all)
}
