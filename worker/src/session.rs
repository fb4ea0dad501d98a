//! One stream to the coordinator, from Hello to its end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use evoherd_proto::dial::Target;
use evoherd_proto::v1::work_request::Message as Request;
use evoherd_proto::v1::work_response::Message as Response;
use evoherd_proto::v1::worker_service_client::WorkerServiceClient;
use evoherd_proto::{HEARTBEAT, SILENCE, WORK_MESSAGE_BYTES, v1};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

use crate::definition::Definitions;
use crate::slots::{Job, Slots};

/// How long started work may take to finish once the worker is leaving.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(6);
const TICK: Duration = Duration::from_millis(500);

pub(crate) enum Ending {
    Left,
    Broken(Status),
}

pub(crate) struct Session {
    inbound: Streaming<v1::WorkResponse>,
    outbound: mpsc::Sender<v1::WorkRequest>,
    definitions: Definitions,
    /// The batches in hand, each with the token that withdraws it.
    held: Held,
    capacity: usize,
}

/// Withdraws every batch when the session ends, however it ends.
#[derive(Default)]
struct Held(HashMap<u64, CancellationToken>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.values().for_each(CancellationToken::cancel);
    }
}

impl Session {
    pub(crate) async fn open(target: &Target, hello: v1::Hello) -> Result<Self, Status> {
        let capacity = Slots::capacity(hello.slots);
        let (outbound, requests) = mpsc::channel(2 * capacity);
        send(&outbound, Request::Hello(hello))?;
        let mut client = WorkerServiceClient::new(target.connection())
            .max_decoding_message_size(WORK_MESSAGE_BYTES);
        let greet = async {
            let mut inbound = client.work(ReceiverStream::new(requests)).await?.into_inner();
            match inbound.message().await?.and_then(|response| response.message) {
                Some(Response::Welcome(_)) => Ok(inbound),
                _ => Err(Status::unavailable("the coordinator sent no welcome")),
            }
        };
        let inbound = timeout(SILENCE, greet).await.map_err(|_| silent())??;
        Ok(Self {
            inbound,
            outbound,
            definitions: Definitions::default(),
            held: Held::default(),
            capacity,
        })
    }

    pub(crate) async fn serve(
        mut self,
        slots: &Slots,
        drain: &CancellationToken,
        idle_exit: Option<Duration>,
        last_work: &mut Instant,
    ) -> Ending {
        if let Err(status) = self.work(slots, drain, idle_exit, last_work).await {
            return Ending::Broken(status);
        }
        // The coordinator ends its side once it has read all of ours.
        let Self { mut inbound, outbound, held, .. } = self;
        drop((outbound, held));
        let _ = timeout(Duration::from_secs(1), async {
            while let Ok(Some(_)) = inbound.message().await {}
        })
        .await;
        Ending::Left
    }

    async fn work(
        &mut self,
        slots: &Slots,
        drain: &CancellationToken,
        idle_exit: Option<Duration>,
        last_work: &mut Instant,
    ) -> Result<(), Status> {
        let (done, mut answers) = mpsc::channel(self.capacity);
        let leaving = drain.child_token();
        let mut told_to_leave = std::pin::pin!(leaving.cancelled());
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // Silence is counted in ticks, so that a worker that was itself frozen does not blame its peer.
        let (mut quiet, mut last_heartbeat, mut deadline) = (Duration::ZERO, Instant::now(), None);
        loop {
            tokio::select! {
                Some((batch_id, answer)) = answers.recv() => {
                    self.held.0.remove(&batch_id);
                    *last_work = Instant::now();
                    send(&self.outbound, answer)?;
                }
                response = self.inbound.message() => {
                    quiet = Duration::ZERO;
                    let response = response?.ok_or_else(|| Status::unavailable("the coordinator ended the stream"))?;
                    if let Some(batch) = self.handle(response).map_err(Status::aborted)? {
                        self.start(batch, slots, &leaving, &done)?;
                    }
                }
                () = &mut told_to_leave, if deadline.is_none() => {
                    tracing::info!(batches = self.held.0.len(), "leaving");
                    deadline = Some(Instant::now() + DRAIN_TIMEOUT);
                    send(&self.outbound, Request::Drain(v1::Drain {}))?;
                }
                _ = ticks.tick() => {
                    quiet += TICK;
                    if quiet >= SILENCE {
                        return Err(silent());
                    }
                    if last_heartbeat.elapsed() >= HEARTBEAT - TICK {
                        last_heartbeat = Instant::now();
                        send(&self.outbound, Request::Heartbeat(v1::Heartbeat { batch_ids: self.held.0.keys().copied().collect(), last_received: 0 }))?;
                    }
                    if !self.held.0.is_empty() {
                        *last_work = last_heartbeat;
                    } else if idle_exit.is_some_and(|limit| last_work.elapsed() >= limit) {
                        leaving.cancel();
                    }
                }
            }
            if deadline.is_some_and(|deadline| self.held.0.is_empty() || Instant::now() >= deadline)
            {
                return Ok(());
            }
        }
    }

    /// Applies a message, and gives the batch if it is one.
    fn handle(&mut self, response: v1::WorkResponse) -> Result<Option<v1::Batch>, String> {
        match response.message {
            Some(Response::Batch(batch)) => return Ok(Some(batch)),
            Some(Response::FileChunk(chunk)) => self.definitions.append(chunk)?,
            Some(Response::Problem(problem)) => self.definitions.define(problem)?,
            Some(Response::Forget(forget)) => self.definitions.forget(&forget),
            Some(Response::Withdraw(withdraw)) => {
                self.held.0.get(&withdraw.batch_id).into_iter().for_each(CancellationToken::cancel)
            }
            Some(Response::Welcome(_) | Response::Heartbeat(_)) | None => {}
        }
        Ok(None)
    }

    fn start(
        &mut self,
        batch: v1::Batch,
        slots: &Slots,
        leaving: &CancellationToken,
        done: &mpsc::Sender<(u64, Request)>,
    ) -> Result<(), Status> {
        let definition =
            Arc::clone(self.definitions.get(batch.problem_id).map_err(Status::aborted)?);
        let (batch_id, withdrawn) = (batch.id, CancellationToken::new());
        self.held.0.insert(batch_id, withdrawn.clone());
        let job = Job {
            batch,
            definition,
            arrived: std::time::Instant::now(),
            withdrawn,
            leaving: leaving.clone(),
            done: done.clone(),
        };
        if !slots.offer(job) {
            self.held.0.remove(&batch_id);
            send(&self.outbound, Request::Returned(v1::Returned { batch_id }))?;
        }
        Ok(())
    }
}

fn send(outbound: &mpsc::Sender<v1::WorkRequest>, request: Request) -> Result<(), Status> {
    outbound
        .try_send(request.into())
        .map_err(|_| Status::unavailable("the coordinator has stopped reading"))
}

fn silent() -> Status {
    Status::unavailable(format!("the coordinator has been silent for {} s", SILENCE.as_secs()))
}
