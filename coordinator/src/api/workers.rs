//! The service that workers call: one task for each stream.

use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use evoherd_proto::v1::work_request::Message;
use evoherd_proto::v1::worker_service_server::WorkerService;
use evoherd_proto::v1::{self, work_response};
use evoherd_proto::{HEARTBEAT, PROTOCOL_VERSION, SILENCE, Traffic};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};

use crate::engine::{Applicant, Engine, Heard, Stream, StreamId};

/// A worker of the first release takes only a whole message as a sign of life.
const FILE_PIECE_BYTES: usize = 32 << 10;

type Outbound = mpsc::Sender<Result<v1::WorkResponse, Status>>;

pub(super) struct Workers(pub(super) Engine);

#[tonic::async_trait]
impl WorkerService for Workers {
    type WorkStream = Responses;

    async fn work(
        &self,
        request: Request<Streaming<v1::WorkRequest>>,
    ) -> Result<Response<Self::WorkStream>, Status> {
        let address =
            request.extensions().get::<SocketAddr>().map(ToString::to_string).unwrap_or_default();
        let traffic = request.extensions().get::<Traffic>().cloned().unwrap_or_default();
        let mut inbound = request.into_inner();
        let hello = receive_hello(&mut inbound, &traffic).await?;
        let held = hello.held.len();
        let applicant = Applicant::new(hello, address).map_err(Status::invalid_argument)?;
        // Room for each slot's batches, for withdrawing those and the held ones, and for large files.
        let (outbound, queue) = mpsc::channel(8 * applicant.greeting.slots + held + 512);
        let dismissed = CancellationToken::new();
        let stream =
            Stream { outbound: outbound.clone(), _connected: dismissed.clone().drop_guard() };
        let id = self.0.join(applicant, stream).await?;
        let engine = self.0.clone();
        tokio::spawn(async move {
            tokio::select! {
                forwarded = forward_messages(&engine, id, &mut inbound, &traffic) => if let Err(status) = forwarded {
                    let _ = outbound.try_send(Err(status));
                },
                () = send_heartbeats(&outbound) => {}
                () = dismissed.cancelled() => return,
            }
            engine.leave(id).await;
        });
        Ok(Response::new(Responses { queue, rest_of_chunk: None }))
    }
}

/// What is queued for a worker, with files cut into small pieces.
pub(super) struct Responses {
    queue: mpsc::Receiver<Result<v1::WorkResponse, Status>>,
    rest_of_chunk: Option<v1::FileChunk>,
}

impl tokio_stream::Stream for Responses {
    type Item = Result<v1::WorkResponse, Status>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        use work_response::Message::FileChunk;
        let mut chunk = match self.rest_of_chunk.take() {
            Some(rest) => rest,
            None => match ready!(self.queue.poll_recv(context)) {
                Some(Ok(v1::WorkResponse { message: Some(FileChunk(chunk)) })) => chunk,
                other => return Poll::Ready(other),
            },
        };
        if chunk.data.len() > FILE_PIECE_BYTES {
            let data = chunk.data.split_off(FILE_PIECE_BYTES);
            self.rest_of_chunk = Some(v1::FileChunk { hash: chunk.hash.clone(), data });
        }
        Poll::Ready(Some(Ok(FileChunk(chunk).into())))
    }
}

async fn receive_hello(
    inbound: &mut Streaming<v1::WorkRequest>,
    traffic: &Traffic,
) -> Result<v1::Hello, Status> {
    let first = loop {
        match timeout(SILENCE, inbound.message()).await {
            Ok(first) => break first?,
            Err(_) if traffic.take() => {}
            Err(_) => return Err(Status::unavailable("no Hello came")),
        }
    };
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
    traffic: &Traffic,
) -> Result<(), Status> {
    let mut looks = interval(HEARTBEAT);
    looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut heard_any = true;
    loop {
        tokio::select! {
            request = inbound.message() => {
                let Some(request) = request? else { return Ok(()) };
                // A kind of message from a later release is passed over.
                let Some(message) = request.message else { continue };
                heard_any = true;
                engine.hear(id, message.try_into().map_err(Status::invalid_argument)?).await?;
            }
            _ = looks.tick() => {
                if traffic.take() && !heard_any {
                    engine.hear(id, Heard::Sending).await?;
                }
                heard_any = false;
            }
        }
    }
}

/// Heartbeats start here, so that a busy engine delays none. Ends when the stream does.
async fn send_heartbeats(outbound: &Outbound) {
    while timeout(HEARTBEAT, outbound.closed()).await.is_err() {
        let _ = outbound
            .try_send(Ok(work_response::Message::Heartbeat(v1::Heartbeat::default()).into()));
    }
}
