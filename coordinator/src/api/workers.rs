//! The service that workers call: one task for each stream.

use std::net::SocketAddr;

use evoherd_proto::v1::work_request::Message;
use evoherd_proto::v1::worker_service_server::WorkerService;
use evoherd_proto::v1::{self, work_response};
use evoherd_proto::{HEARTBEAT, PROTOCOL_VERSION, SILENCE};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};

use crate::engine::{Applicant, Engine, Stream, StreamId};

type Outbound = mpsc::Sender<Result<v1::WorkResponse, Status>>;

pub(super) struct Workers(pub(super) Engine);

#[tonic::async_trait]
impl WorkerService for Workers {
    type WorkStream = ReceiverStream<Result<v1::WorkResponse, Status>>;

    async fn work(
        &self,
        request: Request<Streaming<v1::WorkRequest>>,
    ) -> Result<Response<Self::WorkStream>, Status> {
        let address =
            request.extensions().get::<SocketAddr>().map(ToString::to_string).unwrap_or_default();
        let mut inbound = request.into_inner();
        let hello = receive_hello(&mut inbound).await?;
        let applicant = Applicant::new(hello, address).map_err(Status::invalid_argument)?;
        // Room for each slot's batches and their withdrawal, and for the pieces of large files.
        let (outbound, responses) = mpsc::channel(8 * applicant.greeting.slots + 512);
        let dismissed = CancellationToken::new();
        let stream =
            Stream { outbound: outbound.clone(), _connected: dismissed.clone().drop_guard() };
        let id = self.0.join(applicant, stream).await?;
        let engine = self.0.clone();
        tokio::spawn(async move {
            tokio::select! {
                forwarded = forward_messages(&engine, id, &mut inbound) => if let Err(status) = forwarded {
                    let _ = outbound.try_send(Err(status));
                },
                () = send_heartbeats(&outbound) => {}
                () = dismissed.cancelled() => return,
            }
            engine.leave(id).await;
        });
        Ok(Response::new(ReceiverStream::new(responses)))
    }
}

async fn receive_hello(inbound: &mut Streaming<v1::WorkRequest>) -> Result<v1::Hello, Status> {
    let first = tokio::time::timeout(SILENCE, inbound.message())
        .await
        .map_err(|_| Status::unavailable("no Hello came"))??;
    match first.and_then(|request| request.message) {
        Some(Message::Hello(hello)) if hello.protocol_version == PROTOCOL_VERSION => Ok(hello),
        Some(Message::Hello(hello)) => Err(Status::failed_precondition(format!(
            "the worker speaks protocol {} and the coordinator protocol {PROTOCOL_VERSION}; run the same release on both",
            hello.protocol_version
        ))),
        _ => Err(Status::invalid_argument("the first message must be Hello")),
    }
}

async fn forward_messages(
    engine: &Engine,
    id: StreamId,
    inbound: &mut Streaming<v1::WorkRequest>,
) -> Result<(), Status> {
    while let Some(request) = inbound.message().await? {
        // A kind of message from a later release is passed over.
        let Some(message) = request.message else { continue };
        engine.hear(id, message.try_into().map_err(Status::invalid_argument)?).await?;
    }
    Ok(())
}

/// Heartbeats start here, so that a busy engine delays none. Ends when the stream does.
async fn send_heartbeats(outbound: &Outbound) {
    while tokio::time::timeout(HEARTBEAT, outbound.closed()).await.is_err() {
        let _ = outbound
            .try_send(Ok(work_response::Message::Heartbeat(v1::Heartbeat::default()).into()));
    }
}
