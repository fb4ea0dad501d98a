//! CMA-MAE: several CMA-ES rank their samples by what they add to the archive.
//!
//! After Fontaine and Nikolaidis, "Covariance Matrix Adaptation MAP-Annealing", 2023. A share of each
//! round is bred as by MAP-Elites, which fills the gaps between the emitters' trails.

mod emitter;
mod thresholds;

use std::collections::BTreeSet;
use std::sync::Arc;

use evoherd_shared::method::{Aim, MethodId, Request, Settled};
use evoherd_shared::problems::Direction;
use evoherd_shared::random::Generator;
use evoherd_shared::settings::{SettingError, within};
use serde::{Deserialize, Serialize};

use crate::cma::{Rates, usual_size};
use crate::map_elites::{self, Breeder, Explorer, FIRST_OWN_PART, Told, any_elite};
use crate::numbers::Layout;
use crate::strategy::saving::{decode, encode, part};
use crate::strategy::settings::{self, batch_size, check_share, overlay, settled};
use crate::variation::Variation;
use crate::{Archive, Grade, Method, Parts, Placing, Setup};
use emitter::Emitter;
use thresholds::Thresholds;

const NAME: &str = "cma-mae";
const KEYS: &[&str] = &["emitters", "step_size", "learning_rate", "bred_share"];
pub(crate) const METHOD: Method = Method {
    id: MethodId {
        keys: KEYS,
        settle: Some(settle),
        aims: &[Aim::Archive],
        ..MethodId::new(NAME, 1)
    },
    prepare: map_elites::prepare::<CmaMae>,
    prepare_steady: None,
};

const MOST_EMITTERS: u32 = 100;
/// By default there is an emitter for each so many evaluations a number.
const BUDGET_FOR_NUMBER: u64 = 2000;
/// Beyond this many numbers, an emitter learns only their scales.
const MOST_FOR_FULL: usize = 50;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    emitters: u32,
    step_size: f64,
    learning_rate: f64,
    bred_share: f64,
}

pub(crate) struct Rules {
    setup: Arc<Setup>,
    layout: Layout,
    variation: Variation,
    settings: Settings,
    rates: Rates,
    is_full: bool,
    /// A round has this many emitters with this many samples each, and then the bred children.
    at_once: usize,
    samples: usize,
    bred: usize,
}

#[derive(Clone)]
struct CmaMae {
    turn: Turn,
    /// One that has stopped starts again from an elite when its turn comes.
    emitters: Vec<Option<Emitter>>,
    unsaved: BTreeSet<usize>,
    thresholds: Thresholds,
}

#[derive(Clone, Serialize, Deserialize)]
struct Turn {
    breeder: Breeder,
    /// The emitters of the proposed round.
    sampling: Vec<usize>,
}

pub(crate) fn settle(request: &Request<'_>) -> Result<Settled, SettingError> {
    let Some(numbers) =
        Layout::of(request.problem.space()).map(|own| own.numbers()).filter(|own| *own > 0)
    else {
        let cause =
            "`cma-mae` needs a gene that is a number; `auto` and `map-elites` take any genome";
        return Err(SettingError::new("kind", cause));
    };
    let cells = request.archive.map_or(1, |axes| axes.cells());
    let usual = Settings {
        emitters: (request.budget / (BUDGET_FOR_NUMBER * numbers as u64)).clamp(1, 15) as u32,
        step_size: 0.025,
        learning_rate: (cells as f64 / request.budget as f64).clamp(0.01, 0.5),
        bred_share: 0.7,
    };
    let settings = overlay(&usual, request)?;
    within("emitters", settings.emitters, 1..=MOST_EMITTERS)?;
    check_share("step_size", settings.step_size)?;
    within("learning_rate", settings.learning_rate, 0.0..=1.0)?;
    within("bred_share", settings.bred_share, 0.0..=0.9)?;
    let round = (least_samples(numbers) as f64 / (1.0 - settings.bred_share)) as usize;
    let usual = round.max(batch_size(request.problem, request.budget).unwrap_or(1));
    Ok(settled(NAME, request.population.map_or(usual, |given| given as usize), &settings))
}

fn least_samples(numbers: usize) -> usize {
    2 * usual_size(numbers)
}

impl Explorer for CmaMae {
    type Rules = Rules;

    fn rules(setup: &Arc<Setup>) -> Result<Rules, String> {
        let (settings, _): (Settings, _) = settings::read(setup)?;
        let layout = Layout::of(setup.space()).ok_or("`cma-mae` needs numbers")?;
        let (numbers, share) = (layout.numbers(), settings.bred_share);
        let sampled = (setup.population() as f64 * (1.0 - share)).round() as usize;
        let at_once = (sampled / least_samples(numbers)).clamp(1, settings.emitters as usize);
        let samples = (sampled / at_once).max(4);
        Ok(Rules {
            setup: setup.clone(),
            layout,
            variation: Variation::new(setup)?,
            settings,
            rates: Rates::new(numbers, samples, false),
            is_full: numbers <= MOST_FOR_FULL,
            at_once,
            samples,
            bred: setup.population().saturating_sub(at_once * samples),
        })
    }

    fn new(rules: &Rules) -> Self {
        Self {
            turn: Turn { breeder: Breeder::new(&rules.variation), sampling: Vec::new() },
            emitters: (0..rules.settings.emitters).map(|_| None).collect(),
            unsaved: BTreeSet::new(),
            thresholds: Thresholds::default(),
        }
    }

    fn propose(
        &mut self,
        rules: &Rules,
        archive: &Archive,
        genomes: &mut Vec<u8>,
        generator: &mut Generator,
    ) {
        let Turn { breeder, sampling } = &mut self.turn;
        let next = sampling.last().map_or(0, |last| last + 1);
        let (at_once, bred) = match archive.elites().len() {
            0 => (0, rules.setup.population()),
            _ => (rules.at_once, rules.bred),
        };
        *sampling = (next..next + at_once).map(|turn| turn % self.emitters.len()).collect();
        for &number in &*sampling {
            let start =
                || Emitter::new(rules, archive.elites().genome(any_elite(archive, generator)));
            self.emitters[number].get_or_insert_with(start).propose(rules, genomes, generator);
            self.unsaved.insert(number);
        }
        breeder.propose((&rules.setup, &rules.variation), archive, (bred, genomes), generator);
    }

    fn learn(&mut self, rules: &Rules, Told { placings, floor }: Told<'_>) {
        let placed = |placing: &Placing| placing.cell.zip(placing.grade.merit());
        for (number, placings) in self.turn.sampling.iter().zip(placings.chunks(rules.samples)) {
            let gain = |placing: &Placing| match placed(placing) {
                Some((cell, merit)) => {
                    Grade::new(merit - self.thresholds.of(cell, floor), 0.0, Direction::Maximize)
                }
                None if placing.cell.is_some() => placing.grade,
                None => Grade::FAILED,
            };
            let gains = Vec::from_iter(placings.iter().map(gain));
            self.emitters[*number].take_if(|emitter| !emitter.learn(rules, &gains));
            self.unsaved.insert(*number);
            for (cell, merit) in placings.iter().filter_map(placed) {
                self.thresholds.raise((cell, floor), merit, rules.settings.learning_rate);
            }
        }
        self.turn.breeder.learn(Told { placings, floor });
    }

    fn save(&mut self, changed: &mut Parts) {
        changed.insert(FIRST_OWN_PART, encode(&self.turn));
        for number in std::mem::take(&mut self.unsaved) {
            changed.insert(FIRST_OWN_PART + 1 + number as u32, encode(&self.emitters[number]));
        }
        self.thresholds.save(changed);
    }

    fn restore(&mut self, parts: &Parts) -> Result<(), String> {
        self.turn = decode(part(parts, FIRST_OWN_PART)?)?;
        for (emitter, number) in self.emitters.iter_mut().zip(FIRST_OWN_PART + 1..) {
            *emitter = parts.get(&number).map_or(Ok(None), |saved| decode(saved))?;
        }
        self.thresholds.restore(parts)
    }

    fn bytes(&self) -> usize {
        self.thresholds.bytes() + self.emitters.iter().flatten().map(Emitter::bytes).sum::<usize>()
    }
}
