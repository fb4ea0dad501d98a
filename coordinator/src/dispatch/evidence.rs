//! The known scores that a lane has to judge workers by.

use std::time::Duration;

use evoherd_shared::scores::ScoreTable;

use super::{Command, Dispatcher, Job, LaneId, LaneSetup, Time, WorkerId};

/// The witness is replaced by a newer score this often, so that an edited script does not bench
/// every worker for good.
const WITNESS_AGE: Duration = Duration::from_secs(1);
/// Beyond one witness for this many simulations, a lane asks for no more than safety needs.
const SIMULATIONS_FOR_WITNESS: u64 = 400;

/// A simulation whose answer is known, so that giving it to a worker shows whether that is well.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Witness {
    pub(crate) genome: Vec<u8>,
    pub(crate) seed: u32,
    /// It has one row, which is scored or infeasible.
    pub(crate) score: ScoreTable,
    /// The name of the worker that gave it, or nothing if that is not known.
    pub(crate) worker: String,
}

/// What a lane has to judge workers by.
pub(super) struct Evidence {
    /// The problem's first score ever, which audits compare with.
    pub(super) reference: Option<Witness>,
    /// The worker that gave it, if that was since the lane opened.
    pub(super) reference_giver: Option<WorkerId>,
    /// A score of a restored run.
    inherited: Option<Witness>,
    /// A score since the lane opened, and when it came.
    pub(super) recent: Option<(Witness, Time)>,
    /// Whether some worker has yet to be audited, because the experiment was resumed.
    pub(super) owes_audit: bool,
    /// Whether a failure here has ever turned out to be a machine's.
    pub(super) is_unreliable: bool,
    /// Whether a job has taken workers down while there was no witness.
    pub(super) has_killed: bool,
    /// How many last chances have been given for want of a witness.
    pub(super) last_chances: u32,
    /// How many first tries have failed since a job was last scored, or a failure taken back.
    pub(super) failed_in_a_row: u32,
    /// How many jobs have been given up as their genomes' fault.
    pub(super) blamed: u64,
    /// How many tries have been answered, and how many witnesses sent.
    pub(super) simulations: u64,
    pub(super) witnesses: u64,
}

impl Evidence {
    pub(super) fn new(setup: &LaneSetup) -> Self {
        Self {
            reference: setup.reference.clone(),
            reference_giver: None,
            inherited: None,
            recent: None,
            owes_audit: setup.is_asked_for,
            is_unreliable: false,
            has_killed: false,
            last_chances: 0,
            failed_in_a_row: 0,
            blamed: 0,
            simulations: 0,
            witnesses: 0,
        }
    }

    /// A simulator may call a genome infeasible without doing what is broken, so that is the
    /// witness only while there is no score.
    pub(super) fn witness(&self) -> Option<&Witness> {
        let recent = self.recent.as_ref().map(|(witness, _)| witness);
        let mut all =
            [recent, self.reference.as_ref(), self.inherited.as_ref()].into_iter().flatten();
        all.clone().find(|witness| is_scored(witness)).or_else(|| all.next())
    }

    pub(super) fn has_score(&self) -> bool {
        self.witness().is_some_and(is_scored)
    }

    /// Whether witnesses have used up their part, in a lane where no machine has been caught failing.
    pub(super) fn must_save_witnesses(&self) -> bool {
        self.witnesses * SIMULATIONS_FOR_WITNESS >= self.simulations
            && self.has_score()
            && !self.is_unreliable
    }

    /// Whether a failure has been a genome's own, so that the next may well be too.
    pub(super) fn expects_bad_genomes(&self) -> bool {
        self.blamed > 0 && self.has_score()
    }
}

impl Dispatcher {
    pub(crate) fn lacks_witness(&self, lane: LaneId) -> bool {
        !self.lanes[&lane].evidence.has_score()
    }

    /// Takes a score that a restored run has brought.
    pub(crate) fn inherit_witness(&mut self, id: LaneId, witness: Witness, now: Time) {
        let lane = self.lane(id);
        let was_blind = lane.evidence.witness().is_none();
        if lane.is_custom() && lane.evidence.reference.is_none() && is_scored(&witness) {
            lane.evidence.reference = Some(witness.clone());
            self.commands.push(Command::KeepReference { lane: id, witness: witness.clone() });
        }
        self.lane(id).evidence.inherited = Some(witness);
        self.note_new_witness(id, was_blind, now);
    }

    /// Keeps a job's answer as the lane's witness, if it needs a newer one.
    pub(super) fn keep_witness(
        &mut self,
        (worker, id): (WorkerId, LaneId),
        job: Job,
        (scores, row): (&ScoreTable, usize),
        now: Time,
    ) {
        let (lane, row) = (&self.lanes[&id], scores.row(row));
        let is_wanted = match &lane.evidence.recent {
            Some((held, _)) if is_scored(held) != row.status.is_scored() => !is_scored(held),
            Some((_, at)) => now >= *at + WITNESS_AGE,
            None => true,
        };
        let Some(open) = self.tickets.get(job.ticket).filter(|_| is_wanted) else { return };
        let mut score = ScoreTable::new(scores.columns());
        score.push(row);
        let witness = Witness {
            genome: open.ticket.genome(job.index).to_vec(),
            seed: open.ticket.seed(job.index),
            score,
            worker: self
                .workers
                .get(&worker)
                .map(|own| own.greeting.name.clone())
                .unwrap_or_default(),
        };
        let was_blind = lane.evidence.witness().is_none();
        if lane.is_custom() && lane.evidence.reference.is_none() && is_scored(&witness) {
            let evidence = &mut self.lane(id).evidence;
            (evidence.reference, evidence.owes_audit) = (Some(witness.clone()), false);
            evidence.reference_giver = Some(worker);
            self.commands.push(Command::KeepReference { lane: id, witness: witness.clone() });
        }
        self.lane(id).evidence.recent = Some((witness, now));
        self.note_new_witness(id, was_blind, now);
    }

    /// Jobs that were parked for want of any witness can now be judged.
    fn note_new_witness(&mut self, id: LaneId, was_blind: bool, now: Time) {
        self.troubled.insert(id);
        let lane = &self.lanes[&id];
        let share = self.shares.get_mut(&lane.experiment).expect("an open lane has a share");
        share.has_scored |= lane.evidence.has_score();
        if was_blind {
            Vec::from_iter(self.lanes[&id].parked.keys().copied())
                .into_iter()
                .for_each(|job| self.unpark(id, job, now));
        }
    }
}

pub(super) fn is_scored(witness: &Witness) -> bool {
    witness.score.row(0).status.is_scored()
}
