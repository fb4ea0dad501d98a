use evoherd_proto::SILENCE;

use super::*;

#[test]
fn a_broken_streams_batches_are_queued_again_at_once() {
    let mut rig = Rig::with(BUILT_IN, 2);
    let first = rig.join(2);
    assert_eq!(rig.assign().len(), 2);
    let second = rig.join(2);
    assert_eq!(rig.assign(), []);
    rig.depart(first);
    let again: Vec<_> = rig.assign().into_iter().map(|sent| (sent.worker, sent.indexes)).collect();
    assert_eq!(again, [(second, vec![0]), (second, vec![1])]);
    assert!(matches!(rig.events[..], [Command::Lost { count: 1, .. }, Command::Lost { .. }]));
}

#[test]
fn silence_is_noticed_within_ten_seconds_and_a_long_simulation_is_not_silence() {
    let mut rig = Rig::with(CUSTOM, 2);
    let (silent, busy) = (rig.join(1), rig.join(1));
    let sent = rig.assign();
    rig.wait(7, &[busy]);
    assert!(rig.assign().is_empty() && rig.events.is_empty());
    rig.wait(2, &[busy]);
    rig.assign();
    assert_eq!(rig.events.pop(), Some(Command::Remove { worker: silent }));
    rig.wait(3600, &[busy]);
    assert!(rig.score(&sent[1], 0.0).is_some());
    assert_eq!(rig.assign_one().indexes, sent[0].indexes);
    assert!(matches!(rig.events[..], [Command::Lost { worker, .. }] if worker == silent));
}

#[test]
fn a_coordinator_that_stood_still_does_not_take_workers_for_silent() {
    let mut rig = Rig::with(CUSTOM, 1);
    let worker = rig.join(1);
    rig.assign_one();
    rig.now += Duration::from_secs(60);
    rig.wait(5, &[]);
    assert!(rig.assign().is_empty() && rig.events.is_empty());
    rig.wait(5, &[]);
    assert!(rig.dispatcher.worker(worker).is_none());
}

#[test]
fn a_batch_that_heartbeats_leave_out_is_sent_again_and_its_late_score_dropped() {
    let mut rig = Rig::with(CUSTOM, 1);
    let worker = rig.join(1);
    let lost = rig.assign_one();
    for _ in 0..4 {
        rig.dispatcher.handle_heartbeat(worker, &BTreeSet::new(), BatchId(0), rig.now);
        rig.wait(2, &[]);
    }
    let again = rig.assign_one();
    assert_eq!(rig.events[0], Command::Withdraw { worker, batch: lost.batch });
    assert_eq!(rig.score(&lost, 0.1), None);
    assert!(rig.score(&again, 0.1).is_some());
}

#[test]
fn only_the_first_answer_from_the_batchs_own_worker_counts() {
    let mut rig = Rig::with(BUILT_IN, 1);
    let (_, other) = (rig.join(1), rig.join(1));
    let sent = rig.assign_one();
    assert_eq!(rig.score(&Sent { worker: other, ..sent.clone() }, 0.1), None);
    assert_eq!(rig.score(&sent, 0.1).unwrap().scored.len(), 1);
    assert_eq!(rig.score(&sent, 0.1), None);
    rig.fail(&sent);
    rig.dispatcher.handle_batch_returned(sent.worker, sent.batch, rig.now);
    assert!(rig.assign().is_empty() && rig.events.is_empty());
}

#[test]
fn an_answer_of_the_wrong_size_is_refused_and_loses_no_work() {
    let mut rig = Rig::with(BUILT_IN, 1);
    let worker = rig.join(1);
    let batch = rig.assign_one().batch;
    let answer = Answer { waited: Time::MAX, ..answer(2, Vec::new(), Time::MAX) };
    let refusal = rig.dispatcher.handle_answer(worker, batch, &answer, rig.now);
    assert_eq!(refusal, Err(WrongSize { sent: 1, answered: 2 }));
    assert_eq!(rig.assign_one().indexes, [0]);
}

/// Has one worker after another take the lane's first batch and be lost, until none is sent.
fn losses_borne(rig: &mut Rig, before_loss: impl Fn(&mut Rig, &Sent)) -> usize {
    let lose_one = |_: &usize| {
        let worker = rig.join(1);
        rig.wait(1, &[worker]);
        let Some(mut sent) = rig.assign().into_iter().next() else { return false };
        if sent.indexes.is_empty() {
            rig.score(&sent, 0.1);
            sent = rig.assign_one();
        }
        before_loss(rig, &sent);
        rig.depart(worker);
        true
    };
    (0..20).take_while(lose_one).count()
}

#[test]
fn a_genome_that_takes_workers_down_fails_after_two_losses_and_three_alone() {
    for has_witness in [false, true] {
        let mut rig = if has_witness { blame::with_witness() } else { Rig::new() };
        rig.open(CUSTOM, 1);
        assert_eq!(losses_borne(&mut rig, |_, _| {}), 5);
        assert_eq!(
            rig.given_up(),
            [(0, "its worker was lost 3 times while this was its only work")]
        );
    }
}

#[test]
fn workers_that_die_of_every_genome_fail_none() {
    let mut rig = blame::with_witness();
    rig.open(CUSTOM, 1);
    for _ in 0..20 {
        let worker = rig.join(1);
        rig.wait(1, &[worker]);
        rig.assign_one();
        rig.depart(worker);
    }
    assert_eq!(rig.given_up(), []);
}

#[test]
fn built_in_work_drains_and_returns_are_never_blamed() {
    assert_eq!(losses_borne(&mut Rig::with(BUILT_IN, 1), |_, _| {}), 20);
    let drain = |rig: &mut Rig, sent: &Sent| rig.dispatcher.handle_drain(sent.worker);
    assert_eq!(losses_borne(&mut Rig::with(CUSTOM, 1), drain), 20);
    let hand_back = |rig: &mut Rig, sent: &Sent| {
        rig.dispatcher.handle_batch_returned(sent.worker, sent.batch, rig.now)
    };
    assert_eq!(losses_borne(&mut Rig::with(CUSTOM, 1), hand_back), 20);
}

#[test]
fn workers_that_leave_a_frozen_coordinator_cost_no_genome_anything() {
    for ticks_first in [0, 1] {
        let freeze = |rig: &mut Rig, _: &Sent| {
            rig.now += SILENCE;
            rig.wait(ticks_first, &[]);
        };
        assert_eq!(losses_borne(&mut Rig::with(CUSTOM, 1), freeze), 20);
    }
}

#[test]
fn work_that_merely_waited_is_not_blamed() {
    let mut rig = Rig::with(CUSTOM, 1000);
    let worker = rig.join(1);
    let first = rig.assign_one();
    rig.score(&first, 0.001);
    let [started, waiting] = rig.assign().try_into().unwrap();
    rig.depart(worker);
    let losses = |sent: &Sent| {
        let mut queued = rig.dispatcher.lanes[&CUSTOM].fresh.iter();
        queued.find(|span| span.start == sent.indexes[0]).unwrap().losses
    };
    assert_eq!((losses(&started), losses(&waiting)), (1, 0));
}

#[test]
fn a_suspect_waits_for_a_worker_to_empty_and_is_its_only_work() {
    let mut rig = Rig::with(CUSTOM, 1);
    for _ in 0..2 {
        let worker = rig.join(1);
        rig.assign_one();
        rig.depart(worker);
    }
    rig.open(BUILT_IN, 100);
    let worker = rig.join(2);
    let [first, second] = rig.assign().try_into().unwrap();
    rig.wait(1, &[worker]);
    rig.score(&first, 1.0);
    assert_eq!(rig.assign(), []);
    rig.score(&second, 1.0);
    let suspect = rig.assign_one();
    assert_eq!(suspect.lane, CUSTOM);
    assert!(rig.score(&suspect, 1.0).is_some());
    assert_eq!(rig.assign().len(), 2);
}

#[test]
fn many_workers_that_die_together_fail_no_genome() {
    let mut rig = Rig::with(CUSTOM, 1);
    let workers: Vec<_> = (0..20).map(|_| rig.join(1)).collect();
    rig.wait(5, &workers);
    for worker in workers {
        rig.assign();
        rig.depart(worker);
    }
    let worker = rig.join(1);
    rig.wait(1, &[worker]);
    assert_eq!(rig.assign_one().indexes, [0]);
}

#[test]
fn a_draining_worker_gets_nothing_more_and_its_scores_count() {
    let mut rig = Rig::with(BUILT_IN, 9);
    let worker = rig.join(1);
    let sent = rig.assign_one();
    rig.dispatcher.handle_drain(worker);
    assert!(rig.score(&sent, 0.1).is_some());
    assert_eq!(rig.assign(), []);
    assert_eq!(rig.dispatcher.capacity().slots(&grid(1)), 0);
}

#[test]
fn a_worker_gets_only_the_revisions_and_evaluators_that_it_offers() {
    let mut rig = Rig::with(BUILT_IN, 1);
    rig.open(CUSTOM, 1);
    rig.join_offering(4, vec![grid(2), evaluator("game@2"), evaluator("grid")]);
    assert_eq!(rig.assign(), []);
    assert_eq!(rig.dispatcher.backlog().0, 2);
}

#[test]
fn a_closed_lanes_batch_is_withdrawn_and_keeps_its_slot_until_it_is_answered() {
    let mut rig = Rig::new();
    let (ticket, worker) = (rig.open(CUSTOM, 5), rig.join(1));
    let sent = rig.assign_one();
    rig.dispatcher.cancel(&[ticket]);
    rig.dispatcher.close_lane(CUSTOM);
    rig.open(BUILT_IN, 1);
    assert_eq!(rig.assign(), []);
    assert_eq!(rig.events, [Command::Withdraw { worker, batch: sent.batch }]);
    assert_eq!(rig.score(&sent, 0.1), None);
    assert_eq!(rig.assign_one().lane, BUILT_IN);
}
