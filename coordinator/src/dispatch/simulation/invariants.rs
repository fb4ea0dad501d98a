//! What must hold after every step.

use std::time::Duration;

use super::world::World;
use crate::dispatch::lane::Lane;
use crate::dispatch::worker::Room;
use crate::dispatch::{Dispatcher, Job, Span};

/// The dispatcher's counts and indexes agree with its queues and leases.
pub(in crate::dispatch) fn check_books(dispatcher: &Dispatcher) {
    let Dispatcher { workers, lanes, shares, with_room, .. } = dispatcher;
    for (id, lane) in lanes {
        assert_eq!(lane.queued, queued(lane).map(|span| span.count as usize).sum::<usize>());
        assert!(queued(lane).all(|span| span.count > 0));
        let blamed = queued(lane).any(|span| span.losses > 0);
        assert!(!blamed || lane.evaluator().is_some(), "built-in work was blamed");
        let turns = shares[&lane.experiment].ready.iter().filter(|ready| *ready == id).count();
        assert_eq!(turns, usize::from(lane.queued > 0), "the turns of {id:?}");
    }
    assert_eq!(shares.values().map(|share| share.lanes).sum::<usize>(), lanes.len());
    assert!(shares.values().all(|share| share.used.is_finite()));
    for (id, worker) in workers {
        assert!(worker.leases.len() <= 2 * worker.slots, "{id:?} holds too much");
        for lease in &worker.leases {
            assert!(lease.count > 0);
            let suspect = lease.spans.iter().any(|span| span.losses >= 2);
            assert!(
                !suspect || (worker.leases.len(), lease.count) == (1, 1),
                "a suspect has company"
            );
        }
    }
    for room in [Room::Idle, Room::Ahead] {
        let expected = workers.iter().filter(|(_, worker)| worker.room() == Some(room));
        assert!(expected.map(|(id, _)| id).eq(&with_room[room as usize]));
    }
    assert_eq!(dispatcher.slots, workers.values().map(|worker| worker.slots).sum::<usize>());
    assert_eq!(
        dispatcher.idle_slots,
        workers.values().map(|worker| worker.idle_slots()).sum::<usize>()
    );
}

impl World {
    pub(super) fn check(&self) {
        check_books(&self.dispatcher);
        let Dispatcher { workers, lanes, reserved, .. } = &self.dispatcher;
        for experiment in &self.experiments {
            let Some(id) = experiment.lane else { continue };
            let lane = &lanes[&id];
            let leases = workers.values().flat_map(|worker| &worker.leases);
            let leased = leases.filter(|lease| lease.lane == id).flat_map(|lease| &lease.spans);
            let bit = |job: Job| 1_u64 << (16 * job.run + job.index);
            let held =
                queued(lane).chain(leased).flat_map(|span| span.jobs()).fold(0, |held, job| {
                    assert_eq!(held & bit(job), 0, "{job:?} is in two places");
                    held | bit(job)
                });
            let mut wanted = 0;
            for (run, followed) in (0..).zip(&experiment.runs) {
                for (index, &task) in (0..).zip(&followed.asked) {
                    wanted |= if followed.tasks[task].score.is_none() {
                        bit(Job { run, index })
                    } else {
                        0
                    };
                }
            }
            assert_eq!(held, wanted, "the jobs held are not those that lack a score");
            assert!(lane.tries.keys().all(|job| held & bit(*job) != 0), "tries outlive their job");
            let idle = workers.iter().any(|(id, worker)| {
                worker.idle_slots() > 0
                    && worker.accepts(&lane.requirement)
                    && *reserved != Some(*id)
            });
            assert!(lane.fresh.is_empty() || !idle, "a slot is idle beside work");
        }
        for id in workers.keys() {
            let since = self.peers[id.0 as usize].heard_at.max(self.stalled_until);
            assert!(
                self.now <= since + Duration::from_secs(10),
                "the silence of {id:?} goes unnoticed"
            );
        }
    }
}

fn queued(lane: &Lane) -> impl Iterator<Item = &Span> {
    lane.fresh.iter().chain(&lane.retries).chain(&lane.quarantine)
}
