//! One stream to the coordinator, from Hello to its end.

use std::time::Duration;

use evoherd_proto::dial::Target;
use evoherd_proto::v1::work_request::Message as Request;
use evoherd_proto::v1::work_response::Message as Response;
use evoherd_proto::v1::worker_service_client::WorkerServiceClient;
use evoherd_proto::{HEARTBEAT, RECEIPT_BYTES, RECEIPTS, SILENCE, Traffic, WORK_MESSAGE_BYTES, v1};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::definition::Definitions;
use crate::hand::Hand;
use crate::slots::Slots;

/// How long started work may take to finish once the worker is leaving.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(6);
const TICK: Duration = Duration::from_millis(500);
/// A long Hello gets the time that it takes at this many bytes a second.
const SLOWEST_LINK: usize = 16 << 10;

pub(crate) enum Ending {
    Left,
    Broken(Status),
}

pub(crate) struct Session {
    inbound: Streaming<v1::WorkResponse>,
    outbound: mpsc::Sender<v1::WorkRequest>,
    traffic: Traffic,
    keeps_held: bool,
    definitions: Definitions,
    /// The id of the last batch that has arrived, or 0.
    last_received: u64,
    /// The bytes of the genomes that have arrived since the last receipt, if it sends receipts.
    unreceipted: Option<usize>,
}

impl Session {
    pub(crate) async fn open(target: &Target, hello: v1::Hello) -> Result<Self, Status> {
        // Room for a receipt and an answer to each batch, and for the answers that are sent again.
        let capacity = 2 * Slots::capacity(hello.slots) + hello.held.len();
        let (outbound, requests) = mpsc::channel(capacity);
        let patience = SILENCE + Duration::from_secs((hello.encoded_len() / SLOWEST_LINK) as u64);
        let sends_receipts = hello.features.iter().any(|feature| feature == RECEIPTS);
        send(&outbound, Request::Hello(hello))?;
        let connection = target.connection();
        let traffic = connection.traffic();
        let mut client =
            WorkerServiceClient::new(connection).max_decoding_message_size(WORK_MESSAGE_BYTES);
        let greet = async {
            let mut inbound = client.work(ReceiverStream::new(requests)).await?.into_inner();
            match inbound.message().await?.and_then(|response| response.message) {
                Some(Response::Welcome(welcome)) => Ok((inbound, welcome)),
                _ => Err(Status::unavailable("the coordinator sent no welcome")),
            }
        };
        let (inbound, welcome) = timeout(patience, greet).await.map_err(|_| silent())??;
        Ok(Self {
            inbound,
            outbound,
            traffic,
            keeps_held: welcome.keeps_held,
            definitions: Definitions::default(),
            last_received: 0,
            unreceipted: sends_receipts.then_some(0),
        })
    }

    pub(crate) async fn serve(
        mut self,
        hand: &mut Hand<'_>,
        idle_exit: Option<Duration>,
    ) -> Ending {
        if let Err(status) = self.work(hand, idle_exit).await {
            hand.detach();
            return Ending::Broken(status);
        }
        hand.give_up();
        // The coordinator ends its side once it has read all of ours.
        let Self { mut inbound, outbound, .. } = self;
        drop(outbound);
        let _ = timeout(Duration::from_secs(1), async {
            while let Ok(Some(_)) = inbound.message().await {}
        })
        .await;
        Ending::Left
    }

    async fn work(
        &mut self,
        hand: &mut Hand<'_>,
        idle_exit: Option<Duration>,
    ) -> Result<(), Status> {
        if !self.keeps_held {
            hand.give_up();
        }
        hand.attach().into_iter().try_for_each(|answer| send(&self.outbound, answer))?;
        let leaving = hand.leaving().clone();
        let mut told_to_leave = std::pin::pin!(leaving.cancelled());
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // Silence is counted in ticks, so that a worker that was itself frozen does not blame its peer.
        let (mut quiet, mut last_heartbeat, mut deadline) = (Duration::ZERO, Instant::now(), None);
        loop {
            tokio::select! {
                done = hand.next_done() => {
                    if let Some(answer) = hand.hand_in(done) {
                        send(&self.outbound, answer)?;
                    }
                }
                response = self.inbound.message() => {
                    let response = response?.ok_or_else(|| Status::unavailable("the coordinator ended the stream"))?;
                    self.handle(response, hand)?;
                }
                () = &mut told_to_leave, if deadline.is_none() => {
                    tracing::info!(batches = hand.unanswered().len(), "leaving");
                    deadline = Some(Instant::now() + DRAIN_TIMEOUT);
                    send(&self.outbound, Request::Drain(v1::Drain {}))?;
                }
                _ = ticks.tick() => {
                    quiet += TICK;
                    if self.traffic.take() {
                        hand.age_answers(std::mem::take(&mut quiet));
                    } else if quiet >= SILENCE {
                        return Err(silent());
                    }
                    if last_heartbeat.elapsed() >= HEARTBEAT - TICK {
                        last_heartbeat = Instant::now();
                        self.send_heartbeat(hand)?;
                    }
                    if hand.is_idle_for(idle_exit) {
                        leaving.cancel();
                    }
                }
            }
            let is_over = |deadline| hand.unanswered().len() == 0 || Instant::now() >= deadline;
            if deadline.is_some_and(is_over) {
                return Ok(());
            }
        }
    }

    fn handle(&mut self, response: v1::WorkResponse, hand: &mut Hand<'_>) -> Result<(), Status> {
        match response.message {
            Some(Response::Batch(batch)) => self.receive(batch, hand)?,
            Some(Response::FileChunk(chunk)) => {
                self.definitions.append(chunk).map_err(Status::aborted)?;
            }
            Some(Response::Problem(problem)) => {
                self.definitions.define(problem).map_err(Status::aborted)?;
            }
            Some(Response::Forget(forget)) => self.definitions.forget(&forget),
            Some(Response::Withdraw(withdraw)) => hand.withdraw(withdraw.batch_id),
            Some(Response::Welcome(_) | Response::Heartbeat(_)) | None => {}
        }
        Ok(())
    }

    fn receive(&mut self, batch: v1::Batch, hand: &mut Hand<'_>) -> Result<(), Status> {
        let definition = self.definitions.get(batch.problem_id).map_err(Status::aborted)?;
        let batch_id = batch.id;
        self.last_received = batch_id;
        self.unreceipted = self.unreceipted.map(|bytes| bytes + batch.genomes.len());
        let is_taken = hand.take(batch, definition);
        if self.unreceipted.is_some_and(|bytes| bytes >= RECEIPT_BYTES) {
            self.unreceipted = Some(0);
            send(&self.outbound, Request::Received(v1::Received { batch_id }))?;
        }
        if !is_taken {
            send(&self.outbound, Request::Returned(v1::Returned { batch_id }))?;
        }
        Ok(())
    }

    fn send_heartbeat(&self, hand: &Hand<'_>) -> Result<(), Status> {
        let (batch_ids, last_received) = (hand.unanswered().collect(), self.last_received);
        send(&self.outbound, Request::Heartbeat(v1::Heartbeat { batch_ids, last_received }))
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
