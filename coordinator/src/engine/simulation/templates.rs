//! The kinds of experiment that a schedule chooses among.

use std::sync::Arc;

use evoherd_search::{Method, resolve};
use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::problems::{self, Problem};

const CUSTOM: &str = "problem.kind = 'custom'\nproblem.evaluator = 'game'";
const WIDE: &str = "problem.genome = { kind = 'bits', length = 48 }";
const WHOLE: &str = "problem.constraints = ['a', 'b']\nproblem.measures = ['c']\nproblem.batch = 3";
const REALS: &str = "problem.genome = { kind = 'reals', length = 2, min = 0.0, max = 1.0 }";
/// It also bounds a first generation that is widened.
const FEW: &str = "stop.evaluations = 14";
const FRONT: &str = "problem.objectives = { f = 'maximize', g = 'maximize' }";
const ARCHIVE: &str = "algorithm.archive.c = { min = -4, max = 3, cells = 4 }";
const AS_THEY_COME: &str = "algorithm.asynchronous = true";
/// The place of the noisy study among the templates.
pub(super) const NOISY: usize = 3;
/// A study that is extended is submitted with one generation fewer.
pub(super) const GENERATIONS: u32 = 2;

pub(super) struct Templates {
    pub(super) methods: Vec<Method>,
    pub(super) plans: Vec<(Plan, Vec<Arc<dyn Problem>>)>,
}

impl Templates {
    pub(super) fn new() -> Self {
        let methods = super::methods();
        let texts = [
            "problem.kind = 'onemax'\nalgorithm.population = 7\nsweep.problem.bits = [40, 48]"
                .into(),
            format!("{CUSTOM}\n{WIDE}\nalgorithm.population = 5\nrecord = 'lineage'"),
            // So few genomes are possible that the cache knows most.
            format!(
                "{CUSTOM}\nproblem.genome = {{ kind = 'bits', length = 4 }}\nalgorithm.population = 6"
            ),
            format!(
                "{CUSTOM}\n{WIDE}\nproblem.noisy = true\nproblem.samples = 2
                 problem.champion_samples = 3\nalgorithm.population = 3"
            ),
            format!(
                "{CUSTOM}\n{WIDE}\nalgorithm = {{ kind = 'toy', population = 4 }}\nstop.evaluations = 14"
            ),
            format!(
                "{CUSTOM}\n{REALS}\n{FEW}\nalgorithm = {{ kind = 'cma-es', population = 1, surrogate = true }}"
            ),
            format!("{CUSTOM}\n{REALS}\n{FEW}\nalgorithm = {{ kind = 'de', population = 4 }}"),
            format!(
                "{CUSTOM}\n{REALS}\n{FEW}\nalgorithm = {{ kind = 'gradient-es', population = 3 }}"
            ),
            format!(
                "{CUSTOM}\n{WIDE}\n{FEW}\nalgorithm = {{ kind = 'annealing', population = 2 }}"
            ),
            format!(
                "{CUSTOM}\n{WHOLE}\n{WIDE}\nalgorithm = {{ kind = 'ga', population = 7 }}\nrecord = 'lineage'"
            ),
            format!(
                "{CUSTOM}\n{WHOLE}\n{REALS}\n{FEW}\nproblem.noisy = true\nproblem.samples = 2
                 problem.champion_samples = 3\nalgorithm = {{ kind = 'auto', population = 3 }}"
            ),
            format!("{CUSTOM}\n{FRONT}\n{WHOLE}\n{WIDE}\nalgorithm = {{ kind = 'nsga2', population = 4 }}"),
            format!(
                "{CUSTOM}\n{FRONT}\n{REALS}\n{FEW}
                 algorithm = {{ kind = 'pareto', population = 3, members = 4, keep = 2 }}"
            ),
            format!(
                "{CUSTOM}\n{FRONT}\n{REALS}\n{FEW}\nproblem.noisy = true\nproblem.champion_samples = 2
                 algorithm = {{ kind = 'pareto', population = 2, members = 3, keep = 3 }}"
            ),
            format!(
                "{CUSTOM}\n{WHOLE}\n{WIDE}\n{FEW}\n{ARCHIVE}\nalgorithm.kind = 'map-elites'
                 algorithm.population = 3"
            ),
            format!(
                "{CUSTOM}\n{WHOLE}\n{REALS}\n{FEW}\n{ARCHIVE}\nalgorithm.kind = 'cma-mae'
                 algorithm.population = 4"
            ),
            format!("{CUSTOM}\n{WIDE}\n{AS_THEY_COME}\nalgorithm.population = 4\nrecord = 'lineage'"),
            format!(
                "{CUSTOM}\n{REALS}\n{AS_THEY_COME}\nalgorithm.population = 3\nproblem.noisy = true
                 problem.samples = 2\nproblem.champion_samples = 2"
            ),
            format!("{CUSTOM}\n{WHOLE}\n{REALS}\n{AS_THEY_COME}\n{ARCHIVE}\nalgorithm.population = 4"),
            format!(
                "problem.kind = 'custom'\n{WIDE}\nalgorithm.population = 2
                 sweep.problem.evaluator = ['rare', 'game']"
            ),
        ];
        let plan = |text: String| {
            let overrides = vec![format!("stop.generations={GENERATIONS}")];
            let plan = resolve(&Source { text, overrides, ..Source::default() }, &methods).unwrap();
            let tables = plan.problems.iter().map(|problem| &problem.table);
            let built = tables.map(|table| problems::build(table, &Default::default()).unwrap());
            let built = built.collect();
            (plan, built)
        };
        Self { plans: texts.map(plan).into(), methods }
    }
}
