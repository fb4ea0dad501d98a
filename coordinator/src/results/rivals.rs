//! Experiments on one problem, compared as if their variants were one sweep's.
//!
//! Only one is open at a time, since readers that each held some memory could wait for each other.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evoherd_shared::experiment::{Plan, Variant, plain};
use evoherd_shared::limits::{COMPARED, RUNS, clip};
use evoherd_shared::outcome::Summary;
use evoherd_shared::problems::{Kind, custom, reading};
use evoherd_shared::status::{Progress, State};
use evoherd_shared::stop::Stop;
use serde::Serialize;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::standings::Standings;
use super::yardstick::{Extents, Yardstick};
use super::{Results, ResultsError, summary};

/// Keys of `[problem]` that change no objective or constraint.
const HARMLESS_KEYS: [&str; 5] = ["batch", "measures", "timeout_s", custom::COPIES, reading::KEY];
/// It marks the key of a file, whose value is only a hash.
const CONTENT: &str = "the content of";
const UNEQUAL_COST: f64 = 1.1;
const KIND: &str = "algorithm.kind";
/// The most settings that are added to a variant's label. One profile changes a dozen.
const MOST_DIFFERENCES: usize = 4;

/// It serialises as what `evoherd compare --json` prints.
#[derive(Serialize)]
pub struct Rivals {
    pub experiments: Vec<Entrant>,
    pub warnings: Vec<String>,
    /// One for each variant of each experiment, in order.
    pub summary: Vec<Summary>,
    /// A sweep that has all those variants.
    #[serde(skip)]
    pub plan: Plan,
}

#[derive(Serialize)]
pub struct Entrant {
    pub id: u64,
    pub name: String,
    pub state: State,
    /// How many of the summaries are its own.
    pub variants: usize,
}

impl Rivals {
    pub fn read(folder: &Path, experiments: &[Progress]) -> Result<Self, ResultsError> {
        let ids = BTreeSet::from_iter(experiments.iter().map(|own| own.id));
        if ids.len() < experiments.len() || !(2..=COMPARED).contains(&ids.len()) {
            return Err(refuse(format!("name from 2 to {COMPARED} different experiments")));
        }
        let open = |progress: &Progress| Results::open(folder, progress.clone());
        let first = open(&experiments[0])?;
        let (identity, mut extents) = (first.identity()?, Extents::default());
        let plan = Plan { seeds: Vec::new(), variants: Vec::new(), ..first.plan.clone() };
        let terms = Terms::of(&first);
        drop(first);
        let mut rivals = Self { experiments: vec![], warnings: vec![], summary: vec![], plan };
        for progress in experiments {
            let results = open(progress)?;
            check_same((experiments[0].id, &identity), (progress.id, &results.identity()?))?;
            extents.merge(results.extents()?);
            rivals.warnings.extend(terms.differences(&Terms::of(&results)));
            rivals.enter(&results)?;
        }
        label_differences(&mut rivals.plan.variants);
        let yardsticks = Yardstick::of_each_problem(&rivals.plan, &extents);
        let mut joined = Standings::empty(&rivals.plan, &yardsticks);
        let mut first_variant = 0;
        for (progress, entrant) in experiments.iter().zip(&rivals.experiments) {
            let results = open(progress)?;
            results.yardsticks.get_or_init(|| yardsticks.clone());
            let own = Standings::read(&results)?;
            joined.adopt((&own, &results.plan), (&rivals.plan, first_variant));
            first_variant += entrant.variants;
            let warnings = results.warnings(&own)?.into_iter();
            rivals
                .warnings
                .extend(warnings.map(|text| format!("experiment {}: {text}", entrant.id)));
        }
        rivals.summary = summary::summarise(&rivals.plan, &joined);
        Ok(rivals)
    }

    fn enter(&mut self, results: &Results) -> Result<(), ResultsError> {
        let (Progress { id, name, state, .. }, plan) = (&results.progress, &results.plan);
        if *state != State::Finished {
            self.warnings.push(format!("experiment {id} is {state}; only its finished runs count"));
        }
        let seeds = BTreeSet::from_iter(self.plan.seeds.iter().chain(&plan.seeds).copied());
        self.plan.seeds = seeds.into_iter().collect();
        if (self.plan.variants.len() + plan.variants.len()) * self.plan.seeds.len() > RUNS {
            return Err(refuse(format!(
                "all their variants with all their seeds are over {RUNS} runs"
            )));
        }
        for mut variant in plan.variants.iter().cloned() {
            let own = [("experiment".to_owned(), json!(id)), ("name".to_owned(), json!(name))];
            variant.values = own.into_iter().chain(variant.values).collect();
            self.plan.variants.push(variant);
        }
        let variants = plan.variants.len();
        self.experiments.push(Entrant { id: *id, name: name.clone(), state: *state, variants });
        Ok(())
    }
}

/// Adds to each variant's values the settings that tell it from the variants of other experiments.
///
/// Methods have different keys and defaults, so only variants of one method are compared in those.
fn label_differences(variants: &mut [Variant]) {
    let mut stops = Differences::default();
    let mut methods = BTreeMap::<String, Differences>::new();
    for variant in &*variants {
        let (method, experiment) = (variant.algorithm.kind.clone(), &variant.values["experiment"]);
        methods.entry(method).or_default().note(experiment, variant.algorithm.table());
        stops.note(experiment, json!(variant.stop));
    }
    for variant in variants {
        let Variant { algorithm, stop, values, .. } = variant;
        let kind = (methods.len() > 1).then(|| (KIND.to_owned(), json!(algorithm.kind)));
        let settings = methods[&algorithm.kind].select("algorithm", algorithm.table());
        let all = kind.into_iter().chain(settings).chain(stops.select("stop", json!(stop)));
        let new = all.filter(|(key, _)| !values.contains_key(key)).take(MOST_DIFFERENCES);
        let mut new = Map::from_iter(new);
        values.append(&mut new);
    }
}

/// The keys for which some experiments have other values than others.
#[derive(Default)]
struct Differences {
    /// For each experiment, all the values that its variants have for each key, as JSON.
    values: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
    keys: OnceCell<BTreeSet<String>>,
}

impl Differences {
    fn note(&mut self, experiment: &Value, table: Value) {
        let own = self.values.entry(experiment.to_string()).or_default();
        for (key, value) in table.as_object().into_iter().flatten().filter(is_brief) {
            own.entry(key.clone()).or_default().insert(value.to_string());
        }
    }

    /// A table's values for those keys, by dotted key. All tables must have been noted.
    fn select(&self, name: &str, table: Value) -> Vec<(String, Value)> {
        let keys = self.keys.get_or_init(|| {
            let differs = |key: &&String| {
                let mut each = self.values.values().map(|own| own.get(*key));
                each.next().is_some_and(|first| each.any(|other| other != first))
            };
            self.values.values().flat_map(BTreeMap::keys).filter(differs).cloned().collect()
        });
        let entries = table.as_object().into_iter().flatten().filter(is_brief);
        entries
            .filter(|(key, _)| keys.contains(*key))
            .map(|(key, value)| (format!("{name}.{key}"), value.clone()))
            .collect()
    }
}

/// A list of genomes is too long for a label.
fn is_brief((_, value): &(&String, &Value)) -> bool {
    !value.is_null() && !value.is_array()
}

/// What should be equal for a fair comparison.
struct Terms {
    id: u64,
    seeds: Vec<u64>,
    stops: BTreeSet<String>,
    /// The mean evaluations of a run, unless a run may stop early because it has succeeded.
    cost: Option<f64>,
}

impl Terms {
    fn of(Results { progress, plan, .. }: &Results) -> Self {
        let stops = || plan.variants.iter().map(|variant| &variant.stop);
        let is_open = |own: &Stop| own.target.is_none() && !own.solved;
        let is_known = progress.state == State::Finished && stops().all(is_open);
        Self {
            id: progress.id,
            seeds: plan.seeds.clone(),
            stops: stops().map(|stop| json!(stop).to_string()).collect(),
            cost: is_known.then(|| progress.evaluations as f64 / progress.runs as f64),
        }
    }

    fn differences(&self, other: &Self) -> Vec<String> {
        let (first, id, mut found) = (self.id, other.id, Vec::new());
        if self.seeds != other.seeds {
            found.push(format!(
                "experiment {id} has other seeds than experiment {first}, and a verdict rests only \
                 on the seeds that both sides have"
            ));
        }
        if self.stops != other.stops {
            found.push(format!("experiments {first} and {id} stop by different rules"));
        }
        if let Some((one, other)) = self.cost.zip(other.cost)
            && one.max(other) > UNEQUAL_COST * one.min(other)
        {
            found.push(format!(
                "a run took {one:.0} evaluations in experiment {first} and {other:.0} in experiment \
                 {id}, and a verdict takes no account of cost"
            ));
        }
        found
    }
}

impl Results {
    /// All that decides what its runs' qualities mean, by key. A file counts by its content.
    fn identity(&self) -> Result<Map<String, Value>, ResultsError> {
        let (id, problems) = (self.progress.id, &self.plan.problems);
        let [problem] = &problems[..] else {
            return Err(refuse(format!("experiment {id} sweeps {} problems", problems.len())));
        };
        let file_keys = Kind::of(&problem.table).map_or(&[][..], |kind| kind.file_keys);
        let mut identity = Map::new();
        for (key, value) in problem.table.as_object().into_iter().flatten() {
            let hash = |name| self.reader.file(id, name).map(|content| xxh3_64(&content));
            if file_keys.contains(&key.as_str()) {
                let hashes = Kind::names_in(value).map(hash).collect::<Result<Vec<_>, _>>()?;
                identity.insert(format!("{CONTENT} problem.{key}"), hashes.into());
            } else if !HARMLESS_KEYS.contains(&key.as_str()) {
                identity.insert(format!("problem.{key}"), value.clone());
            }
        }
        identity
            .insert("algorithm.archive".to_owned(), json!(self.plan.variants[0].algorithm.archive));
        identity
            .insert("what a worker must offer".to_owned(), problem.requirement.to_string().into());
        Ok(identity)
    }
}

type Identified<'a> = (u64, &'a Map<String, Value>);

fn check_same(
    (first, one): Identified<'_>,
    (id, other): Identified<'_>,
) -> Result<(), ResultsError> {
    let Some(key) = one.keys().chain(other.keys()).find(|key| one.get(*key) != other.get(*key))
    else {
        return Ok(());
    };
    let [one, other] = [one, other].map(|own| own.get(key).map_or("not set".to_owned(), plain));
    let values = if key.starts_with(CONTENT) {
        String::new()
    } else {
        format!(": {} against {}", clip(&one, 100), clip(&other, 100))
    };
    Err(refuse(format!("experiments {first} and {id} differ in {key}{values}")))
}

fn refuse(cause: String) -> ResultsError {
    ResultsError::Refused(format!("cannot compare them: {cause}"))
}
