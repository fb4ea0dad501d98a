//! The service that clients call.

use std::io;
use std::pin::Pin;

use evoherd_proto::v1::coordinator_service_server::CoordinatorService;
use evoherd_proto::{experiment_from_wire, v1};
use evoherd_shared::experiment::Source;
use evoherd_shared::limits;
use evoherd_shared::status::Steer;
use evoherd_shared::stop::Totals;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::{Request, Response, Status};

use super::pieces::{stream_results, stream_text};
use crate::Frontend;
use crate::engine::{Engine, Refusal};
use crate::results::{Format, Results, ResultsError, Rivals, Table};

type Answer<T> = Result<Response<T>, Status>;
type ResponseStream<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

pub(super) struct Clients {
    pub(super) engine: Engine,
    pub(super) frontend: Option<Frontend>,
}

impl Clients {
    async fn steer(&self, id: u64, steer: Steer) -> Result<Option<v1::Progress>, Status> {
        Ok(Some(self.engine.steer(experiment_from_wire(id), steer).await?.into()))
    }

    /// Streams what `write` makes of an experiment's results.
    async fn text<T: 'static>(
        &self,
        id: u64,
        write: impl FnOnce(&Results, &mut dyn io::Write) -> Result<(), ResultsError> + Send + 'static,
        wrap: fn(String) -> T,
    ) -> Answer<ResponseStream<T>> {
        let progress = self.engine.saved(experiment_from_wire(id)).await?;
        let text = stream_results(&self.engine, progress, write);
        Ok(Response::new(Box::pin(text.map(move |piece| Ok(wrap(piece?))))))
    }
}

#[tonic::async_trait]
impl CoordinatorService for Clients {
    type WatchStream = ReceiverStream<Result<v1::WatchResponse, Status>>;
    type GetOutcomeStream = ResponseStream<v1::GetOutcomeResponse>;
    type ListExperimentsStream = ResponseStream<v1::ListExperimentsResponse>;
    type ListWorkersStream = ResponseStream<v1::ListWorkersResponse>;
    type ExportStream = ResponseStream<v1::ExportResponse>;
    type ReportStream = ResponseStream<v1::ReportResponse>;
    type CompareStream = ResponseStream<v1::CompareResponse>;

    async fn submit(&self, request: Request<v1::SubmitRequest>) -> Answer<v1::SubmitResponse> {
        let mut request = request.into_inner();
        if request.key.len() > limits::NAME_BYTES {
            return Err(Status::invalid_argument(format!(
                "the key is over the limit of {} bytes",
                limits::NAME_BYTES
            )));
        }
        let key = Some(std::mem::take(&mut request.key)).filter(|key| !key.is_empty());
        let progress = self.engine.submit(key, Source::from(request)).await?;
        Ok(Response::new(v1::SubmitResponse { progress: Some(progress.into()) }))
    }

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Answer<Self::WatchStream> {
        let mut changes = self.engine.watch(experiment_from_wire(request.get_ref().id)).await?;
        // A slow reader misses steps in between, and holds up nobody.
        let (out, stream) = mpsc::channel(1);
        tokio::spawn(async move {
            while let Ok(place) = out.reserve().await {
                let progress = changes.borrow_and_update().clone();
                let active = progress.state.is_active();
                place.send(Ok(v1::WatchResponse { progress: Some(progress.into()) }));
                if !active {
                    return;
                }
                tokio::select! {
                    changed = changes.changed() => if changed.is_err() {
                        let _ = out.send(Err(Refusal::Stopped.into())).await;
                        return;
                    },
                    () = out.closed() => return,
                }
            }
        });
        Ok(Response::new(ReceiverStream::new(stream)))
    }

    async fn get_outcome(
        &self,
        request: Request<v1::GetOutcomeRequest>,
    ) -> Answer<Self::GetOutcomeStream> {
        self.text(
            request.get_ref().id,
            |results, out| results.write_outcome(out),
            |json| v1::GetOutcomeResponse { json },
        )
        .await
    }

    async fn list_experiments(
        &self,
        _: Request<v1::ListExperimentsRequest>,
    ) -> Answer<Self::ListExperimentsStream> {
        let each =
            self.engine.experiments().await?.into_iter().map(|progress| {
                Ok(v1::ListExperimentsResponse { progress: Some(progress.into()) })
            });
        Ok(Response::new(Box::pin(tokio_stream::iter(each))))
    }

    async fn list_workers(
        &self,
        _: Request<v1::ListWorkersRequest>,
    ) -> Answer<Self::ListWorkersStream> {
        let each = self
            .engine
            .workers()
            .await?
            .into_iter()
            .map(|worker| Ok(v1::ListWorkersResponse { worker: Some(worker.into()) }));
        Ok(Response::new(Box::pin(tokio_stream::iter(each))))
    }

    async fn pause(&self, request: Request<v1::PauseRequest>) -> Answer<v1::PauseResponse> {
        Ok(Response::new(v1::PauseResponse {
            progress: self.steer(request.get_ref().id, Steer::Pause).await?,
        }))
    }

    async fn resume(&self, request: Request<v1::ResumeRequest>) -> Answer<v1::ResumeResponse> {
        Ok(Response::new(v1::ResumeResponse {
            progress: self.steer(request.get_ref().id, Steer::Resume).await?,
        }))
    }

    async fn extend(&self, request: Request<v1::ExtendRequest>) -> Answer<v1::ExtendResponse> {
        let v1::ExtendRequest { id, generations, seeds, evaluations, seconds } =
            request.into_inner();
        let totals = Totals { generations, evaluations, time: seconds, seeds };
        Ok(Response::new(v1::ExtendResponse {
            progress: self.steer(id, Steer::Extend(totals)).await?,
            took_every_total: true,
        }))
    }

    async fn cancel(&self, request: Request<v1::CancelRequest>) -> Answer<v1::CancelResponse> {
        Ok(Response::new(v1::CancelResponse {
            progress: self.steer(request.get_ref().id, Steer::Cancel).await?,
        }))
    }

    async fn delete(&self, request: Request<v1::DeleteRequest>) -> Answer<v1::DeleteResponse> {
        Ok(Response::new(v1::DeleteResponse {
            progress: self.steer(request.get_ref().id, Steer::Delete).await?,
        }))
    }

    async fn export(&self, request: Request<v1::ExportRequest>) -> Answer<Self::ExportStream> {
        let request = request.into_inner();
        let table = match request.table() {
            v1::Table::Runs => Table::Runs,
            v1::Table::Summary => Table::Summary,
            v1::Table::Generations => Table::Generations,
            v1::Table::Lineage => Table::Lineage,
            v1::Table::Solutions => Table::Solutions,
            v1::Table::Unspecified => {
                return Err(Status::invalid_argument(
                    "name a table: runs, summary, generations, lineage or solutions",
                ));
            }
        };
        let format = match v1::Format::try_from(request.format) {
            Ok(v1::Format::Unspecified | v1::Format::Csv) => Format::Csv,
            Ok(v1::Format::Jsonl) => Format::Jsonl,
            Err(_) => return Err(Status::invalid_argument("name a format: csv or jsonl")),
        };
        self.text(
            request.id,
            move |results, out| results.export(table, format, out),
            |text| v1::ExportResponse { text },
        )
        .await
    }

    async fn report(&self, request: Request<v1::ReportRequest>) -> Answer<Self::ReportStream> {
        let Some(frontend) = self.frontend else {
            return Err(Status::unimplemented(
                "this coordinator was built without the dashboard, which makes reports",
            ));
        };
        let piece = |html| v1::ReportResponse { html };
        self.text(request.get_ref().id, frontend.write_report, piece).await
    }

    async fn compare(&self, request: Request<v1::CompareRequest>) -> Answer<Self::CompareStream> {
        let mut experiments = Vec::new();
        // One too many is enough to be refused.
        for id in request.into_inner().ids.into_iter().take(limits::COMPARED + 1) {
            experiments.push(self.engine.saved(experiment_from_wire(id)).await?);
        }
        let text = stream_text(&self.engine, move |folder, out| {
            let rivals = Rivals::read(folder, &experiments)?;
            Ok(serde_json::to_writer(out, &rivals).map_err(io::Error::from)?)
        });
        Ok(Response::new(Box::pin(text.map(|piece| Ok(v1::CompareResponse { json: piece? })))))
    }
}
