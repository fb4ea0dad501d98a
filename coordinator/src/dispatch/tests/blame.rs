use evoherd_shared::scores::Status;

use super::*;

/// A rig whose custom lane has had a score, from a worker that has left.
pub(super) fn with_witness() -> Rig {
    let mut rig = Rig::with(CUSTOM, 1);
    let worker = rig.join(1);
    let sent = rig.assign_one();
    rig.score(&sent, 0.1);
    rig.depart(worker);
    rig
}

/// One simulation that a worker was given: a job, or None for a witness.
type Try = (WorkerId, Option<u32>);

/// Lets workers answer for some seconds, and gives all that they tried.
fn serve(rig: &mut Rig, seconds: u64, fails: impl Fn(Time, Try) -> bool) -> Vec<Try> {
    let (end, mut tried) = (rig.now + Duration::from_secs(seconds), Vec::new());
    while rig.now < end {
        let batches = rig.assign();
        rig.now += Duration::from_millis(50);
        for sent in batches {
            let jobs = sent
                .indexes
                .iter()
                .copied()
                .map(Some)
                .chain(sent.indexes.is_empty().then_some(None));
            let tries = Vec::from_iter(jobs.map(|job| (sent.worker, job)));
            let failed = (0..).zip(&tries).filter(|(_, each)| fails(rig.now, **each));
            rig.reply(
                &sent,
                failed.map(|(row, _)| failure(row)).collect(),
                Duration::from_millis(50),
            );
            tried.extend(tries);
        }
        rig.dispatcher.check();
    }
    tried
}

fn count(tried: &[Try], job: Option<u32>) -> usize {
    tried.iter().filter(|(_, own)| *own == job).count()
}

fn sick(rig: &Rig) -> Vec<WorkerId> {
    rig.dispatcher.ailing().flat_map(|ailing| ailing.sick).map(|(worker, _)| worker).collect()
}

#[test]
fn a_failing_genome_gets_three_tries_the_second_on_another_worker() {
    for workers in 1..=3 {
        let mut rig = Rig::with(CUSTOM, 6);
        (0..workers).for_each(|_| _ = rig.join(1));
        let tried = serve(&mut rig, 5, |_, (_, job)| job == Some(1));
        assert_eq!([0, 1, 2, 5].map(|job| count(&tried, Some(job))), [1, 3, 1, 1]);
        assert_eq!(rig.given_up(), [(1, "why")]);
        let own = Vec::from_iter(tried.iter().filter(|(_, job)| *job == Some(1)));
        assert_eq!(own[0].0 != own[1].0, workers > 1);
    }
}

#[test]
fn many_failures_share_two_witnesses() {
    let mut rig = with_witness();
    rig.open(CUSTOM, 40);
    rig.join(2);
    let tried = serve(&mut rig, 10, |_, (_, job)| job.is_some_and(|job| job % 5 == 4));
    assert_eq!((rig.given_up().len(), tried.len() - count(&tried, None)), (8, 32 + 3 * 8));
    assert!(count(&tried, None) <= 2, "{tried:?}");
}

#[test]
fn no_outage_of_any_length_or_start_fails_a_genome() {
    for (workers, start, length) in (1..=3).flat_map(|workers| {
        (0..6).flat_map(move |start| (1..60).map(move |length| (workers, start, length)))
    }) {
        let mut rig = with_witness();
        let ticket = rig.open(CUSTOM, 4);
        (0..workers).for_each(|_| _ = rig.join(1));
        let start = rig.now + Duration::from_millis(50 * start);
        let outage = start..start + Duration::from_millis(50 * length);
        serve(&mut rig, 8, |now, _| outage.contains(&now));
        assert!(rig.given_up().is_empty() && !rig.dispatcher.is_open(ticket), "{outage:?}");
    }
}

#[test]
fn a_worker_that_has_never_scored_is_checked_at_once_when_it_fails_a_last_try() {
    let mut rig = with_witness();
    rig.open(CUSTOM, 2);
    // It keeps the first job, so that other evidence might yet come.
    rig.join(1);
    rig.assign_one();
    let earlier = [rig.join(1), rig.join(1)];
    for _ in 0..2 {
        rig.now += Duration::from_millis(100);
        let sent = rig.assign_one();
        rig.fail(&sent);
    }
    rig.now += Duration::from_secs(2);
    let first_witness = rig.assign_one();
    rig.score(&first_witness, 0.1);
    earlier.into_iter().for_each(|worker| rig.dispatcher.handle_drain(worker));
    let newcomer = rig.join(1);
    rig.now += Duration::from_secs(1);
    let last_try = rig.assign_one();
    assert_eq!((last_try.worker, &last_try.indexes[..]), (newcomer, &[1][..]));
    rig.fail(&last_try);

    let witness = rig.assign_one();
    assert!(witness.indexes.is_empty());
    rig.fail(&witness);
    assert_eq!((sick(&rig), rig.given_up()), (vec![newcomer], vec![]));
}

#[test]
fn a_sick_worker_gets_only_witnesses_at_growing_intervals_until_it_is_well() {
    let mut rig = with_witness();
    rig.open(CUSTOM, 10_000);
    let (ill, _) = (rig.join(1), rig.join(1));
    serve(&mut rig, 1, |_, (worker, _)| worker == ill);
    assert_eq!(sick(&rig), [ill]);
    let mut later = serve(&mut rig, 10, |_, (worker, _)| worker == ill);
    later.retain(|(worker, _)| *worker == ill);
    assert!((3..=4).contains(&later.len()) && count(&later, None) == later.len(), "{later:?}");
    assert!(rig.dispatcher.ailing().all(|ailing| !ailing.is_outage));
    let recovered = serve(&mut rig, 31, |_, _| false);
    assert!(recovered.iter().any(|(worker, job)| *worker == ill && job.is_some()));
    assert_eq!((sick(&rig), rig.given_up()), (vec![], vec![]));
}

#[test]
fn a_script_that_fails_on_the_witness_alone_does_not_bench_every_worker_for_good() {
    let mut rig = with_witness();
    let ticket = rig.open(CUSTOM, 20);
    rig.join(1);
    serve(&mut rig, 2, |_, _| true);
    serve(&mut rig, 60, |_, (_, job)| job.is_none());
    assert!(rig.given_up().is_empty() && !rig.dispatcher.is_open(ticket));
}

#[test]
fn a_problem_with_no_witness_waits_out_the_outage_that_its_sibling_sees() {
    let mut rig = with_witness();
    rig.dispatcher.open_lane(LaneId(3), setup(2, evaluator("game"), 8));
    let tickets = [CUSTOM, LaneId(3)].map(|lane| rig.open(lane, 3));
    rig.join(1);
    serve(&mut rig, 300, |_, _| true);
    serve(&mut rig, 60, |_, _| false);
    assert!(rig.given_up().is_empty() && tickets.iter().all(|each| !rig.dispatcher.is_open(*each)));
}

#[test]
fn sickness_belongs_to_a_problem_and_not_to_its_evaluator() {
    let mut rig = with_witness();
    rig.open(CUSTOM, 20);
    let worker = rig.join(1);
    serve(&mut rig, 5, |_, _| true);
    assert!(rig.dispatcher.ailing().all(|ailing| ailing.is_outage) && sick(&rig) == [worker]);
    rig.dispatcher.open_lane(LaneId(3), setup(3, evaluator("game"), 8));
    rig.open(LaneId(3), 1);
    assert_eq!(rig.assign_one().lane, LaneId(3));
}

#[test]
fn with_no_witness_all_work_fails_together_after_its_tries() {
    let mut rig = Rig::with(CUSTOM, 5);
    rig.join(2);
    let tried = serve(&mut rig, 10, |_, _| true);
    assert_eq!([0, 4].map(|job| count(&tried, Some(job))), [3, 3]);
    let unconfirmed =
        |event: &&Command| matches!(event, Command::GiveUp { is_confirmed: false, .. });
    assert_eq!(rig.events.iter().filter(unconfirmed).count(), 5);
}

#[test]
fn with_no_witness_every_worker_gets_a_turn_and_a_sound_one_saves_the_work() {
    let mut rig = Rig::with(CUSTOM, 2);
    let workers = Vec::from_iter((0..9).map(|_| rig.join(1)));
    serve(&mut rig, 20, |_, (worker, _)| worker != workers[8]);
    assert!(rig.given_up().is_empty() && rig.dispatcher.open_tickets().is_empty());
}

#[test]
fn a_worker_that_cannot_start_the_work_is_sick_at_once_and_is_tried_with_real_work() {
    let mut rig = Rig::with(CUSTOM, 3);
    let worker = rig.join(1);
    for _ in 0..3 {
        let sent = rig.assign_one();
        rig.reply(&sent, vec![Failure { is_machine_fault: true, ..failure(0) }], Duration::ZERO);
        assert_eq!((rig.assign(), sick(&rig)), (vec![], vec![worker]));
        rig.wait(1, &[worker]);
    }
    assert!(rig.dispatcher.ailing().all(|ailing| ailing.has_never_started));
    serve(&mut rig, 1, |_, _| false);
    assert!(rig.given_up().is_empty() && rig.dispatcher.open_tickets().is_empty());
}

#[test]
fn an_infeasible_answer_does_not_show_that_a_worker_is_well() {
    let mut rig = with_witness();
    rig.open(CUSTOM, 1000);
    rig.join(1);
    // The simulator turns odd genomes down before it needs what is broken.
    for _ in 0..200 {
        for sent in rig.assign() {
            let mut answer = answer(1, vec![failure(0)], Duration::from_millis(100));
            if sent.indexes.first().is_some_and(|job| job % 2 == 1) {
                answer.failures.clear();
                answer.scores.set_without_values(0, Status::Infeasible);
            }
            rig.dispatcher.handle_answer(sent.worker, sent.batch, &answer, rig.now).unwrap();
        }
        rig.now += Duration::from_millis(100);
    }
    assert_eq!((rig.given_up(), sick(&rig).len()), (vec![], 1));
}

#[test]
fn a_second_worker_is_audited_once_when_that_costs_under_a_hundredth() {
    let mut rig = Rig::with(CUSTOM, 600);
    let (first, second) = (rig.join(1), rig.join(1));
    let tried = serve(&mut rig, 20, |_, _| false);
    let position =
        |worker| tried.iter().filter(|each| each.0 == worker).position(|each| each.1.is_none());
    assert_eq!((position(first), position(second), count(&tried, None)), (None, Some(128), 1));
}

#[test]
fn a_resumed_lane_is_audited_first_and_goes_on_whatever_the_witness_does() {
    for (earlier, witness_fails) in [(1.0, false), (2.0, false), (1.0, true)] {
        let (mut rig, lane) = (Rig::new(), LaneId(3));
        let score = ScoreTable::of_fitness([earlier]);
        let reference =
            Some(Witness { genome: vec![9; 4], seed: 0, score, worker: "old".to_owned() });
        let resumed = LaneSetup { reference, is_asked_for: true, ..setup(3, evaluator("game"), 8) };
        rig.dispatcher.open_lane(lane, resumed);
        let ticket = rig.open(lane, 5);
        rig.join(1);
        let tried = serve(&mut rig, 2, |_, (_, job)| witness_fails && job.is_none());
        assert!(tried[0].1.is_none() && !rig.dispatcher.is_open(ticket));
        let warnings =
            rig.events.iter().filter(|event| matches!(event, Command::Disagreement { .. }));
        assert_eq!(warnings.count(), usize::from(earlier != 1.0 || witness_fails));
    }
}
