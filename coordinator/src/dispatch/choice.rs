//! Which workers get the work when there are more idle slots than jobs: the quickest.

use super::pace::SLOW_PACE;
use super::worker::Room;
use super::{Dispatcher, Time, WorkerId};

struct Idle {
    id: WorkerId,
    slots: usize,
    slowness: f64,
    /// How many answers it has given, if those may all have included the start of a program.
    few_answers: Option<usize>,
}

impl Dispatcher {
    /// Otherwise the first worker would get all of a small run, and never be compared with another.
    /// It chooses only while one lane has work, since a pace is known for one experiment at a time.
    pub(super) fn serve_quickest(&mut self, now: Time) {
        let mut waiting = self.shares.values().flat_map(|share| &share.ready);
        let (Some(&lane), None) = (waiting.next(), waiting.next()) else { return };
        let (lane, with_room) = (&self.lanes[&lane], &self.with_room[Room::Idle as usize]);
        if lane.queued >= self.idle_slots || with_room.len() < 2 {
            return;
        }
        let (experiment, jobs) = (lane.experiment, lane.queued);
        let paces = &self.shares[&experiment].paces;
        let able = with_room.iter().copied().filter(|id| {
            self.reserved != Some(*id) && !paces.slow.contains(id) && self.may_serve(*id, lane, now)
        });
        let mut idle = Vec::from_iter(able.map(|id| {
            let (worker, answers) =
                (&self.workers[&id], paces.get(id).map_or(0, |own| own.answers));
            let few_answers = (answers <= worker.greeting.slots).then_some(answers);
            Idle { id, slots: worker.idle_slots(), slowness: paces.slowness(id), few_answers }
        }));
        let due = idle.iter().filter(|own| paces.is_time_for_trial(own.slowness));
        let trial = due.filter_map(|own| Some((own.few_answers?, own.id))).min();
        keep_quickest(&mut idle, jobs);
        if let Some((_, id)) = trial
            && self.assign_to(id, Room::Idle, false, now)
        {
            self.shares.get_mut(&experiment).expect("its lane is open").paces.note_trial();
        }
        // One batch for each in turn, so that little work spreads over many.
        while !idle.is_empty() && !self.shares[&experiment].ready.is_empty() {
            idle.retain(|Idle { id, .. }| {
                !self.shares[&experiment].ready.is_empty()
                    && self.with_room[Room::Idle as usize].contains(id)
                    && self.assign_to(*id, Room::Idle, false, now)
            });
        }
    }
}

/// Keeps the quickest workers that have room for the jobs, and those that are about as quick.
fn keep_quickest(idle: &mut Vec<Idle>, jobs: usize) {
    let mut by_pace = Vec::from_iter(idle.iter().map(|own| (own.slowness, own.slots)));
    by_pace.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut slots = 0;
    let last_needed = by_pace.into_iter().find(|(_, more)| {
        slots += more;
        slots >= jobs
    });
    if let Some((slowness, _)) = last_needed {
        idle.retain(|own| own.slowness <= slowness * SLOW_PACE.exp());
    }
}
