//! Which method a variant has, and the settings of a method that has its own.

use serde_json::{Map, Value};

use super::{check_common, check_population, stop};
use crate::algorithm::{ARCHIVE, ASYNCHRONOUS, Algorithm, COMMON_KEYS, GA_KEYS, NSGA2, Profile};
use crate::archive::Axes;
use crate::declared::Declared;
use crate::experiment::{Features, Variant};
use crate::method::{AUTO, Aim, Counting, MethodId, Own, Request, Settle};
use crate::problems::{Problem, Scorer, custom};
use crate::settings::{self, SettingError, did_you_mean, within};
use crate::stop::Stop;

const BUDGET: &str = "budget";
/// What a method plans for where only time ends the run.
const OPEN_BUDGET: u64 = 10_000;
/// An asynchronous run with no `population` has this part of its budget in flight, within these limits.
const FLIGHTS_IN_BUDGET: u64 = 100;
const USUAL_FLIGHT: [u64; 2] = [8, 64];

/// One variant's `[algorithm]` and `[stop]`, as the user gave them.
pub(in crate::experiment) struct Given<'a> {
    pub(in crate::experiment) algorithm: &'a Map<String, Value>,
    pub(in crate::experiment) stop: &'a Map<String, Value>,
    /// Whether the file has an `[algorithm]` key of the first release anywhere, or records lineage.
    pub(in crate::experiment) expects_ga: bool,
}

impl Given<'_> {
    /// The method of a variant that names none.
    pub(super) fn usual_kind(&self, problem: &dyn Problem, methods: &[MethodId]) -> &'static str {
        match self.aim(problem) {
            Aim::Best => {}
            Aim::Front if self.tunes_ga() => return NSGA2,
            Aim::Front | Aim::Archive => return AUTO,
        }
        let prefers_ga = match problem.scorer() {
            Scorer::BuiltIn(_) => problem.profile(Profile::default()).0.kind != AUTO,
            Scorer::Custom(_) => {
                self.is_first_releases_ga((&problem.worker_features(), problem.declared()), methods)
            }
        };
        let has_auto = methods.iter().any(|method| method.name == AUTO);
        if prefers_ga || self.tunes_ga() || !has_auto { "ga" } else { AUTO }
    }

    pub(super) fn aim(&self, problem: &dyn Problem) -> Aim {
        Aim::of(problem.declared(), self.algorithm.contains_key(ARCHIVE))
    }

    fn tunes_ga(&self) -> bool {
        GA_KEYS.iter().any(|key| self.algorithm.contains_key(*key))
    }

    /// Whether it is a search that the first release could run, and its user counts on that
    /// release's GA. Newer keys that have no bearing on the search, such as `measures` or
    /// `stop.time`, must not change the method.
    pub(in crate::experiment) fn is_first_releases_ga(
        &self,
        (features, declared): (&Features, &Declared),
        methods: &[MethodId],
    ) -> bool {
        let stops_by = |key: &str| self.stop.contains_key(key);
        let has_other_budget = ["evaluations", "time", "seconds"].into_iter().any(stops_by);
        declared.constraints.is_empty()
            && Aim::of(declared, self.algorithm.contains_key(ARCHIVE)) == Aim::Best
            && !features.contains(custom::GENES)
            && !self.algorithm.contains_key(ASYNCHRONOUS)
            && !own_keys(methods).any(|key| self.algorithm.contains_key(key))
            && (self.expects_ga || stops_by("generations") || !has_other_budget)
    }

    pub(super) fn check_keys(&self, methods: &[MethodId]) -> Result<(), SettingError> {
        let known = || COMMON_KEYS.into_iter().chain(GA_KEYS).chain(own_keys(methods));
        match self.algorithm.keys().find(|key| !known().any(|known| known == *key)) {
            Some(key) => {
                let nearest = did_you_mean(key, &Vec::from_iter(known()));
                Err(SettingError::new(key, format!("unknown key; {nearest}")))
            }
            None => Ok(()),
        }
    }

    /// The keys of `[algorithm]` that are among `keys`.
    pub(super) fn only(&self, keys: impl IntoIterator<Item = &'static str>) -> Map<String, Value> {
        let given = |key: &str| Some((key.to_owned(), self.algorithm.get(key)?.clone()));
        keys.into_iter().filter_map(given).collect()
    }
}

/// The keys that only methods with settings of their own have.
fn own_keys(methods: &[MethodId]) -> impl Iterator<Item = &'static str> {
    methods.iter().flat_map(|method| method.keys).copied().chain([BUDGET])
}

/// The newest revision of the method that `algorithm.kind` names.
pub(super) fn newest<'a>(
    kind: &str,
    methods: &'a [MethodId],
) -> Result<&'a MethodId, SettingError> {
    let revisions = methods.iter().filter(|method| method.name == kind);
    revisions.max_by_key(|method| method.revision).ok_or_else(|| {
        let mut names = Vec::from_iter(methods.iter().map(|method| method.name));
        names.dedup();
        let cause = format!("unknown value `{kind}`; {}", did_you_mean(kind, &names));
        SettingError::new("algorithm.kind", cause)
    })
}

/// Resolves a variant whose method has settings of its own. `usual` and `budget` are the profile's.
pub(super) fn settle(
    problem: &dyn Problem,
    (usual, budget): (Algorithm, Stop),
    given: &Given<'_>,
    (settle, methods): (Settle, &[MethodId]),
) -> Result<(Algorithm, Stop), SettingError> {
    let in_algorithm = |error: SettingError| error.under("algorithm");
    // The profile's generations are of the GA's size, so what carries over is their cost.
    let cost = budget.generations.map(|last| u64::from(last.max(1)) * u64::from(usual.population));
    let budget = Stop { generations: None, evaluations: budget.evaluations.or(cost), ..budget };
    let stop_for = |population| {
        stop::resolve(budget.clone(), given.stop, population).map_err(|error| error.under("stop"))
    };
    let stop = stop_for(1)?;
    let mut algorithm = super::common(problem, &usual, given, []).map_err(in_algorithm)?;
    let counting = match (stop.generations, stop.stall) {
        (Some(_), _) => Counting::Generations,
        (None, Some(_)) => Counting::Stalls,
        (None, None) => Counting::Evaluations,
    };
    let is_sized = given.algorithm.contains_key("population") || stop.generations.is_some();
    let population = is_sized.then_some(algorithm.population);
    check_population(problem, population.unwrap_or(1), 1).map_err(in_algorithm)?;
    let planned = planned_budget(given, &stop, algorithm.population).map_err(in_algorithm)?;
    let own = given.only(methods.iter().flat_map(|method| method.keys).copied());
    let axes = algorithm.archive.as_ref().map(|table| Axes::read(table, problem.declared()));
    let axes = axes.transpose().map_err(|error| in_algorithm(error.under(ARCHIVE)))?;
    let archive = axes.as_ref();
    let (is_asynchronous, budget) = (algorithm.asynchronous, planned);
    let request =
        Request { problem, population, budget, counting, is_asynchronous, archive, given: &own };
    let mut settled = settle(&request).map_err(in_algorithm)?;
    let most = stop.evaluations.map_or(u32::MAX, |most| most.try_into().unwrap_or(u32::MAX));
    let flight = (planned / FLIGHTS_IN_BUDGET).clamp(USUAL_FLIGHT[0], USUAL_FLIGHT[1]) as u32;
    if is_asynchronous && population.is_none() && settled.population < flight {
        let population = Some(flight.min(most));
        settled = settle(&Request { population, ..request }).map_err(in_algorithm)?;
    }
    let is_chosen = settled.kind != algorithm.kind;
    algorithm.kind = settled.kind.to_owned();
    algorithm.population = population.unwrap_or(settled.population.min(most));
    algorithm.own = Some(Box::new(Own { budget: planned, is_chosen, settings: settled.settings }));
    check_population(problem, algorithm.population, 1).map_err(in_algorithm)?;
    let stop = stop_for(algorithm.population)?;
    check_common(problem, &algorithm, algorithm.room_for_known(&stop)).map_err(in_algorithm)?;
    Ok((algorithm, stop))
}

pub(super) fn check_asynchronous(
    given: &Given<'_>,
    method: &MethodId,
    methods: &[MethodId],
) -> Result<(), SettingError> {
    if method.can_be_asynchronous || given.algorithm.get(ASYNCHRONOUS).is_none_or(|on| *on != true)
    {
        return Ok(());
    }
    let able = methods.iter().filter(|own| own.can_be_asynchronous);
    let mut able = Vec::from_iter(able.map(|own| format!("`{}`", own.name)));
    able.dedup();
    let cause = format!(
        "`{}` learns only from whole generations; these can be asynchronous: {}",
        method.name,
        able.join(", ")
    );
    Err(SettingError::new(ASYNCHRONOUS, cause))
}

pub(in crate::experiment) fn asynchronous_warning(variants: &[Variant]) -> Option<String> {
    variants.iter().any(|variant| variant.algorithm.asynchronous).then(|| {
        "an asynchronous run depends on the order in which its scores arrive, so the same seed gives \
         another result each time, and genomes that are quick to score are favoured"
            .to_owned()
    })
}

fn planned_budget(given: &Given<'_>, stop: &Stop, population: u32) -> Result<u64, SettingError> {
    if let Some(value) = given.algorithm.get(BUDGET) {
        let budget = settings::read(value).map_err(|error| error.under(BUDGET))?;
        return within(BUDGET, budget, 1..=u64::MAX).map(|()| budget);
    }
    let in_generations = stop.generations.map(|last| (u64::from(last) + 1) * u64::from(population));
    Ok(in_generations.into_iter().chain(stop.evaluations).min().unwrap_or(OPEN_BUDGET))
}

/// Refuses a key that no method of the variants which have it takes. `given` is the file's own
/// `[algorithm]`. Where a sweep has several methods, each takes its own keys and leaves the others.
pub(in crate::experiment) fn check_taken(
    given: &Map<String, Value>,
    variants: &[Variant],
    methods: &[MethodId],
) -> Result<(), (usize, SettingError)> {
    for name in GA_KEYS.into_iter().chain(own_keys(methods)) {
        let key = format!("algorithm.{name}");
        let takes = |variant: &Variant| match &variant.algorithm.own {
            Some(own) => name == BUDGET || own.settings.contains_key(name),
            None => variant.algorithm.genetic_keys().contains(&name),
        };
        let has = |variant: &Variant| given.contains_key(name) || variant.values.contains_key(&key);
        let Some(first) = variants.iter().position(has) else { continue };
        if !variants.iter().any(|variant| has(variant) && takes(variant)) {
            let cause = not_taken(name, &variants[first].algorithm, methods);
            return Err((first, SettingError::new(key, cause)));
        }
    }
    Ok(())
}

fn not_taken(name: &str, algorithm: &Algorithm, methods: &[MethodId]) -> String {
    let has_it = |method: &&MethodId| match method.settle {
        Some(_) => name == BUDGET || method.keys.contains(&name),
        None => method.name == "ga" && GA_KEYS.contains(&name),
    };
    let mut owners =
        Vec::from_iter(methods.iter().filter(has_it).map(|own| format!("`{}`", own.name)));
    owners.dedup();
    let is_chosen = algorithm.own.as_ref().is_some_and(|own| own.is_chosen);
    let choice = if is_chosen { ", which `auto` chose," } else { "" };
    format!(
        "the method `{}`{choice} has no such setting; it belongs to {}",
        algorithm.kind,
        owners.join(", ")
    )
}
