use super::*;

/// Has every batch exit, until none is sent. Gives the jobs in the order that they were tried.
fn exit_on_all(rig: &mut Rig) -> Vec<u32> {
    let mut tried = Vec::new();
    while let batches = rig.assign()
        && !batches.is_empty()
    {
        for sent in batches {
            rig.fail(&sent, true);
            tried.extend(sent.indexes);
        }
    }
    tried
}

fn broken(rig: &Rig, worker: WorkerId) -> Option<&str> {
    rig.dispatcher.worker(worker).unwrap().broken.get("game").map(String::as_str)
}

#[test]
fn a_broken_evaluator_costs_no_genome_a_try_and_gets_no_more_work() {
    let mut rig = Rig::with(CUSTOM, 5);
    let worker = rig.join(1);
    assert_eq!(exit_on_all(&mut rig), [0, 1, 2]);
    assert_eq!(broken(&rig, worker), Some("why"));
    let reports = rig.events.iter().filter(|event| matches!(event, Command::Broken { .. }));
    assert_eq!(reports.count(), 1);
    assert!(!rig.dispatcher.can_serve(&evaluator("game")) && rig.dispatcher.can_serve(&grid(1)));

    rig.join(1);
    let mut tries = [0; 5];
    while let Some(sent) = rig.assign().pop() {
        tries[sent.indexes[0] as usize] += 1;
        rig.fail(&sent, false);
    }
    assert_eq!(tries, [3; 5]);
}

#[test]
fn many_samples_of_one_genome_are_one_genome_and_are_not_spent_on_a_broken_evaluator() {
    let mut rig = Rig::new();
    let (genomes, picks) = (Vec::from_iter(0..10).into(), (0..1000).map(|job| job / 100).collect());
    rig.dispatcher.open_ticket(CUSTOM, Ticket { genomes, stride: 1, picks, seeds: Vec::new() });
    let worker = rig.join(1);
    let mut exits = 0;
    while let Some(sent) = rig.assign().pop() {
        let failures = vec![Failure { position: 0, message: String::new(), never_answered: true }];
        let answer = Answer { count: 1, failures, waited: Time::ZERO, busy: Time::ZERO };
        rig.dispatcher.handle_answer(worker, sent.batch, answer, rig.now).unwrap();
        exits += 1;
    }
    assert_eq!((exits, rig.given_up()), (201, vec![]));
}

#[test]
fn too_few_genomes_to_tell_are_given_up_rather_than_tried_for_ever() {
    let mut rig = Rig::with(CUSTOM, 2);
    let worker = rig.join(1);
    assert_eq!(exit_on_all(&mut rig), [0, 1, 0, 1, 0, 1]);
    assert_eq!((rig.given_up().len(), broken(&rig, worker)), (2, None));
}

#[test]
fn a_genome_that_met_an_exit_waits_for_another_worker() {
    let mut rig = Rig::with(CUSTOM, 2);
    let (_, sound) = (rig.join(1), rig.join(1));
    let [exited, slow] = rig.assign().try_into().unwrap();
    rig.fail(&exited, true);
    assert_eq!(rig.assign(), []);
    rig.score(&slow, 5.0);
    let again = rig.assign_one();
    assert_eq!((again.worker, again.indexes), (sound, exited.indexes));
}

#[test]
fn exits_count_once_the_evaluator_has_answered() {
    let mut rig = Rig::with(CUSTOM, 2);
    rig.join(1);
    let mut tried = Vec::new();
    while let Some(sent) = rig.assign().pop() {
        match sent.indexes[0] {
            0 => rig.fail(&sent, tried.is_empty()),
            _ => drop(rig.score(&sent, 0.1)),
        }
        tried.extend(sent.indexes);
    }
    assert_eq!((tried, rig.given_up()), (vec![0, 1, 0, 0], vec![(0, "why")]));
}

#[test]
fn an_evaluator_that_has_answered_is_not_broken_in_whatever_order_that_is_heard() {
    for answered in 0..4 {
        let mut rig = Rig::with(CUSTOM, 4);
        let worker = rig.join(4);
        for (position, sent) in rig.assign().iter().enumerate() {
            if position == answered {
                rig.score(sent, 0.1);
            } else {
                rig.fail(sent, true);
            }
        }
        assert_eq!((rig.assign().len(), broken(&rig, worker)), (3, None));
    }
}

#[test]
fn genomes_known_to_be_bad_do_not_break_a_new_workers_evaluator() {
    let mut rig = Rig::with(CUSTOM, 4);
    let old = rig.join(4);
    let sent = rig.assign();
    rig.score(&sent[0], 0.1);
    sent[1..].iter().for_each(|sent| rig.fail(sent, false));
    rig.depart(old);
    let new = rig.join(1);
    exit_on_all(&mut rig);
    assert_eq!((broken(&rig, new), rig.given_up().len()), (None, 3));
}
