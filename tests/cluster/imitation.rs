//! A worker that says whatever a test tells it to.

use evoherd_proto::v1::work_response::Message as Response;
use evoherd_proto::{PROTOCOL_VERSION, v1};
use evoherd_shared::problems::KINDS;
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Status, Streaming};

use crate::stage::Stage;

/// A `WorkRequest` whose parts need not be well formed.
#[derive(Message)]
pub(crate) struct Raw {
    #[prost(bytes, optional, tag = 1)]
    pub(crate) hello: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = 3)]
    pub(crate) scores: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = 99)]
    pub(crate) from_a_later_release: Option<Vec<u8>>,
}

impl From<v1::Scores> for Raw {
    fn from(scores: v1::Scores) -> Self {
        Self { scores: Some(scores.encode_to_vec()), ..Self::default() }
    }
}

impl From<v1::Hello> for Raw {
    fn from(hello: v1::Hello) -> Self {
        Self { hello: Some(hello.encode_to_vec()), ..Self::default() }
    }
}

pub(crate) fn hello() -> v1::Hello {
    let problems = KINDS.iter().map(|kind| (kind.name.to_owned(), kind.revision)).collect();
    v1::Hello { protocol_version: PROTOCOL_VERSION, slots: 1, problems, ..v1::Hello::default() }
}

pub(crate) struct Imitation<'a> {
    stage: &'a Stage,
    outbound: mpsc::Sender<Raw>,
    inbound: Streaming<v1::WorkResponse>,
}

impl<'a> Imitation<'a> {
    pub(crate) fn open(stage: &'a Stage, first: impl Into<Raw>) -> Result<Self, Status> {
        let (outbound, requests) = mpsc::channel(16);
        outbound.try_send(first.into()).unwrap();
        let inbound =
            call(stage, None, "/evoherd.v1.WorkerService/Work", ReceiverStream::new(requests))?;
        // Scores for no batch are a sign of life, so a slow test is not taken for a silent worker.
        let beating = outbound.downgrade();
        stage.runtime.spawn(async move {
            while let Some(outbound) = beating.upgrade() {
                let _ = outbound.send(v1::Scores::default().into()).await;
                drop(outbound);
                tokio::time::sleep(evoherd_proto::HEARTBEAT).await;
            }
        });
        Ok(Self { stage, outbound, inbound })
    }

    pub(crate) fn send(&self, message: impl Into<Raw>) {
        self.outbound.blocking_send(message.into()).unwrap();
    }

    /// Answers every batch until `wait` returns.
    pub(crate) fn answer_during<T: Send>(
        &mut self,
        wait: impl FnOnce() -> T + Send,
        answer: impl Fn(&v1::Batch) -> v1::Scores,
    ) -> T {
        std::thread::scope(|scope| {
            let waiting = scope.spawn(wait);
            // The coordinator's heartbeats end each wait for a message.
            while !waiting.is_finished() {
                let response = self.stage.runtime.block_on(self.inbound.message());
                if let Some(Response::Batch(batch)) = response.unwrap().unwrap().message {
                    self.send(answer(&batch));
                }
            }
            waiting.join().unwrap()
        })
    }

    /// The next batch, or the status that ended the stream.
    pub(crate) fn batch(&mut self) -> Result<v1::Batch, Status> {
        let next = async {
            while let Some(response) = self.inbound.message().await? {
                if let Some(Response::Batch(batch)) = response.message {
                    return Ok(batch);
                }
            }
            Err(Status::ok("the stream ended"))
        };
        let patience = std::time::Duration::from_secs(120);
        self.stage.runtime.block_on(async { tokio::time::timeout(patience, next).await }).unwrap()
    }
}

/// Any call, with any messages.
pub(crate) fn call<In: Message + 'static, Out: Message + Default + 'static>(
    stage: &Stage,
    token: Option<&str>,
    path: &str,
    messages: impl tokio_stream::Stream<Item = In> + Send + 'static,
) -> Result<Streaming<Out>, Status> {
    let mut grpc = tonic::client::Grpc::new(stage.connection(token));
    stage.runtime.block_on(async {
        grpc.ready().await.unwrap();
        let codec = tonic_prost::ProstCodec::default();
        Ok(grpc.streaming(Request::new(messages), path.parse().unwrap(), codec).await?.into_inner())
    })
}
