//! CMA-ES: descents from one start after another, with scans between them.

mod descent;
mod discrete;
mod gaussian;
mod lagrangian;
mod model;
mod noise;
mod progress;
mod rates;
mod restarts;
mod samples;
mod scan;
mod settings;
mod surrogate;

use std::sync::Arc;

use evoherd_shared::method::MethodId;
use evoherd_shared::random::Generator;
use serde::{Deserialize, Serialize};

use crate::numbers::{Layout, add_scaled, scale};
use crate::strategy::{self, Strategy, grades, ranking};
use crate::{Grade, Method, Population, Setup};
use descent::{Descent, Start};
pub(crate) use gaussian::{Gaussian, Ranked};
use model::Form;
pub(crate) use rates::{Rates, usual_size};
use scan::Scan;
use settings::{Covariance, KEYS, NAME, Settings};
pub(crate) use settings::{Restarts, settle_with};

pub(crate) const METHOD: Method = Method {
    id: MethodId { keys: KEYS, settle: Some(settings::settle), ..MethodId::new(NAME, 1) },
    prepare: strategy::prepare::<Cma>,
    prepare_steady: None,
};

pub(crate) struct Rules {
    setup: Arc<Setup>,
    layout: Layout,
    settings: Settings,
    budget: u64,
    constraints: usize,
    is_full: bool,
    is_noisy: bool,
    /// The size of the smallest generations.
    least_size: usize,
    /// The fewest samples that are scored between two fits of a model.
    least_screened: usize,
}

#[derive(Serialize, Deserialize)]
struct Cma {
    stage: Stage,
    /// With noise, it is the latest estimate that got a score.
    best: Vec<u8>,
    best_grade: Grade,
    /// The lowest cost before this stage.
    rival: Option<f64>,
    /// The lowest cost that a scan has started from or ended with.
    scanned: Option<f64>,
    spent: Spent,
    /// How many large descents have begun.
    large: u32,
    /// How many descents have begun after the first.
    restarts: u32,
}

#[derive(Serialize, Deserialize)]
enum Stage {
    Small(Box<Descent>),
    Large(Box<Descent>),
    Scan(Scan),
}

/// Evaluations, by what they went to.
#[derive(Default, Serialize, Deserialize)]
struct Spent {
    small: u64,
    large: u64,
    scans: u64,
}

impl Rules {
    /// A scored genome's cost, and then its constraints.
    fn values(&self, round: &Population, index: usize) -> Option<impl Iterator<Item = f64>> {
        let row = round.scores.row(index);
        let cost = -self.setup.direction.merit(row.values[0]);
        let constraints = row.values[1..][..self.constraints].iter().copied();
        row.status.is_scored().then(|| [cost].into_iter().chain(constraints))
    }
}

impl Spent {
    fn total(&self) -> u64 {
        self.small + self.large + self.scans
    }
}

impl Strategy for Cma {
    type Rules = Rules;

    fn rules(setup: &Arc<Setup>) -> Result<Rules, String> {
        let (settings, budget): (Settings, _) = strategy::settings::read(setup)?;
        let layout = Layout::of(setup.space()).ok_or("cma-es needs genes that are numbers")?;
        let terms = Form::richest(&layout).map_or(0, |form| form.terms(&layout));
        let is_noisy = setup.problem.noise().is_some();
        // With noise, the estimate and the keeper take two places of a round.
        let least_size = match settings.restarts {
            Restarts::Alike => setup.population().saturating_sub(2 * usize::from(is_noisy)).max(4),
            _ => setup.population().max(usual_size(layout.genes().count())),
        };
        Ok(Rules {
            constraints: setup.problem.declared().constraints.len(),
            is_full: settings.covariance == Covariance::Full,
            // A large model takes so long to fit that several evaluations must share the time.
            least_screened: setup.population().max(terms.pow(3).div_ceil(2_000_000)),
            setup: setup.clone(),
            layout,
            settings,
            budget,
            is_noisy,
            least_size,
        })
    }

    fn first_size(rules: &Rules) -> usize {
        rules.least_size
    }

    fn adjust_first(rules: &Rules, place: usize, genome: &mut [u8]) {
        rules.layout.adjust_first(place, genome);
    }

    fn start(rules: &Rules, first: &Population, _: &mut Generator) -> Self {
        let (setup, grades) = (&rules.setup, grades(first, &rules.setup));
        let ranking = ranking(&grades);
        let genome = |rank: usize| first.genome(ranking[rank], setup.stride);
        let mut start = Start {
            point: rules.layout.read(genome(0)),
            deviation: rules.settings.step_size,
            lead: 0.0,
            generation_size: rules.least_size,
            has_surrogate: rules.settings.surrogate,
        };
        let scored = first.scores.statuses().iter().filter(|status| status.is_scored()).count();
        if ranking[0] < setup.algorithm.initial.len() {
            // A known genome that wins is probably near something good.
            (start.deviation, start.lead) = (start.deviation / 4.0, 0.5);
        } else if scored == ranking.len() && scored > 3 {
            scale(&mut start.point.shares, 0.0);
            let weights = Rates::new(1, scored, false).weights;
            for (rank, weight) in weights.into_iter().enumerate().filter(|own| own.1 > 0.0) {
                add_scaled(
                    &mut start.point.shares,
                    weight,
                    &rules.layout.read(genome(rank)).shares,
                );
            }
        }
        let mut descent = Descent::new(rules, start);
        descent.inherit(rules, first, &ranking);
        Self {
            stage: Stage::Small(Box::new(descent)),
            best: genome(0).to_vec(),
            best_grade: grades[ranking[0]],
            rival: None,
            scanned: None,
            spent: Spent { small: ranking.len() as u64, ..Spent::default() },
            large: 0,
            restarts: 0,
        }
    }

    fn propose(&mut self, rules: &Rules, genomes: &mut Vec<u8>, generator: &mut Generator) {
        while genomes.is_empty() {
            match &mut self.stage {
                Stage::Scan(scan) => scan.propose(rules, genomes, generator),
                Stage::Small(descent) if rules.is_noisy => {
                    noise::propose(
                        rules,
                        descent,
                        (&self.best, self.spent.small),
                        genomes,
                        generator,
                    );
                }
                Stage::Small(descent) | Stage::Large(descent) => {
                    if !descent.is_over(rules, self.rival) {
                        descent.propose(rules, genomes, generator);
                    }
                }
            }
            if genomes.is_empty() {
                self.stage = self.next_stage(rules, generator);
                self.restarts += u32::from(!matches!(self.stage, Stage::Scan(_)));
                self.rival = self.best_grade.merit().map(|merit| -merit);
            }
        }
    }

    fn learn(&mut self, rules: &Rules, round: &Population, _: &mut Generator) {
        let (count, mut has_gained) = (round.scores.len(), false);
        for index in 0..count {
            let grade = Grade::of_row(&round.scores, index, rules.setup.direction);
            let is_best = if rules.is_noisy {
                index == 0 && grade.has_values()
            } else {
                grade > self.best_grade
            };
            if is_best {
                (self.best_grade, has_gained) = (grade, true);
                round.genome(index, rules.setup.stride).clone_into(&mut self.best);
            }
        }
        let (descent, spent) = match &mut self.stage {
            Stage::Small(descent) => (descent, &mut self.spent.small),
            Stage::Large(descent) => (descent, &mut self.spent.large),
            Stage::Scan(scan) => {
                self.spent.scans += count as u64;
                return scan.learn(rules, round);
            }
        };
        *spent += count as u64;
        descent.learn(rules, round, self.best_grade.has_values().then_some(&self.best));
        if has_gained {
            descent.note_gain();
        }
    }

    fn figures(&self, _: &Rules) -> Vec<(&'static str, f64)> {
        let mut figures = match &self.stage {
            Stage::Small(descent) | Stage::Large(descent) => {
                vec![("step size", descent.step_size()), ("samples", descent.size() as f64)]
            }
            Stage::Scan(_) => Vec::new(),
        };
        figures.push(("restarts", self.restarts.into()));
        figures
    }

    fn bytes(&self) -> usize {
        self.best.len()
            + match &self.stage {
                Stage::Small(descent) | Stage::Large(descent) => descent.bytes(),
                Stage::Scan(scan) => scan.bytes(),
            }
    }
}
