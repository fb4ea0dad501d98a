//! One problem of one experiment, while runs are working on it. Its work is one lane.

use std::sync::Arc;

use bytes::Bytes;
use evoherd_proto::v1;
use evoherd_shared::experiment::{Plan, Requirement};
use evoherd_shared::problems::{self, Kind, Problem};

use super::active_run::ActiveRun;
use super::cache::Cache;
use super::experiment::Experiment;
use crate::dispatch::LaneId;
use crate::evolution::Recipe;

/// A built problem takes about this many times the memory of its files.
const FILE_GROWTH: usize = 4;

pub(super) struct OpenProblem {
    pub(super) experiment: u64,
    /// In the plan.
    pub(super) index: usize,
    pub(super) requirement: Requirement,
    pub(super) problem: Arc<dyn Problem>,
    pub(super) can_replay: bool,
    /// What a worker is sent before its first batch.
    pub(super) definition: v1::Problem,
    /// By hash.
    pub(super) files: Vec<(String, Bytes)>,
    pub(super) bytes: usize,
    pub(super) cache: Cache,
    /// By the number that the dispatcher knows them under. A run is absent while it breeds.
    pub(super) runs: Vec<Option<Box<ActiveRun>>>,
    free: Vec<u32>,
    /// Runs start in variant order, so the last recipe is the only one that is wanted again.
    recipe: Option<(u32, Arc<Recipe>)>,
}

impl OpenProblem {
    pub(super) fn new(lane: LaneId, experiment: &Experiment, index: usize) -> Result<Self, String> {
        let planned = &experiment.plan.problems[index];
        let problem = problems::build(&planned.table, &experiment.files)
            .map_err(|error| error.to_string())?;
        let kind = Kind::of(&planned.table).map_err(|error| error.to_string())?;
        let named = || {
            kind.file_names(&planned.table).filter_map(|name| {
                Some((name, experiment.hashes.get(name)?, experiment.files.get(name)?))
            })
        };
        let files: Vec<_> = named()
            .map(|(_, hash, content)| (hash.clone(), Bytes::from_owner(content.clone())))
            .collect();
        let space = problem.space();
        let definition = v1::Problem {
            id: lane.0,
            settings_json: planned.table.to_string(),
            files: named().map(|(name, hash, _)| (name.to_owned(), hash.clone())).collect(),
            packing: v1::Packing::from(space).into(),
            length: space.length() as u32,
            stride: space.stride() as u32,
        };
        let bytes = FILE_GROWTH
            * (definition.settings_json.len()
                + files.iter().map(|(_, content)| content.len()).sum::<usize>());
        Ok(Self {
            experiment: experiment.progress.id,
            index,
            requirement: planned.requirement.clone(),
            can_replay: problem.replay(&[]).is_some(),
            problem,
            definition,
            files,
            bytes,
            cache: Cache::default(),
            runs: Vec::new(),
            free: Vec::new(),
            recipe: None,
        })
    }

    /// What one simulation adds to a batch.
    pub(super) fn simulation_bytes(&self) -> usize {
        self.problem.space().stride() + self.problem.noise().map_or(0, |_| 5)
    }

    pub(super) fn recipe(&mut self, plan: &Plan, variant: u32) -> Result<Arc<Recipe>, String> {
        if let Some((_, recipe)) = self.recipe.as_ref().filter(|(last, _)| *last == variant) {
            return Ok(recipe.clone());
        }
        let settings = &plan.variants[variant as usize];
        let recipe = Arc::new(Recipe::new(
            self.problem.clone(),
            settings.algorithm.clone(),
            settings.stop.clone(),
        )?);
        self.recipe = Some((variant, recipe.clone()));
        Ok(recipe)
    }

    pub(super) fn insert(&mut self, run: ActiveRun) -> u32 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.runs.push(None);
            self.runs.len() as u32 - 1
        });
        self.runs[number as usize] = Some(Box::new(run));
        number
    }

    /// Frees the number of a run that has been taken out.
    pub(super) fn release(&mut self, number: u32) {
        self.free.push(number);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.free.len() == self.runs.len()
    }

    pub(super) fn run(&self, number: u32) -> Option<&ActiveRun> {
        self.runs.get(number as usize)?.as_deref()
    }
}
