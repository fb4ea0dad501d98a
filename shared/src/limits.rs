//! The bounds on what users and peers may send. `docs/security.md` lists them.

pub const MIB: usize = 1 << 20;

pub const POPULATION: u32 = 1_000_000;
pub const GENOME_BYTES: usize = MIB;
pub const POPULATION_BYTES: usize = 256 * MIB;
/// The limit on population times samples.
pub const SIMULATIONS_IN_GENERATION: u64 = 4_000_000;
pub const RUNS: usize = 100_000;
pub const FILE_BYTES: usize = 32 * MIB;
/// The limit on an experiment's text, overrides and input files together.
pub const SUBMISSION_BYTES: usize = 48 * MIB;
/// The limit on an experiment's text and overrides.
pub const EXPERIMENT_BYTES: usize = 4 * MIB;
/// The limit on the settings of all variants together, written as JSON.
pub const RESOLVED_BYTES: usize = 64 * MIB;
/// The limit on one problem's settings as JSON, which a worker gets in one message.
pub const PROBLEM_BYTES: usize = 3 * MIB;
pub const NAME_BYTES: usize = 200;
/// The limit on a problem's constraints, and on its measures.
pub const DECLARED_NAMES: usize = 256;
pub const OBJECTIVES: usize = 16;
/// The limits on the measures that span an archive, and on its cells.
pub const ARCHIVE_AXES: usize = 4;
pub const ARCHIVE_CELLS: u32 = 1_000_000;
/// The limit on `algorithm.keep`.
pub const SOLUTIONS: u32 = 1000;
/// A run keeps no more solutions than fit in this, with their values.
pub const SOLUTIONS_BYTES: usize = 16 * MIB;
/// The limit on the `files` of one problem.
pub const PROBLEM_FILES: usize = 1000;
/// The limit on a worker's warnings about one problem, and on the bytes of a warning or a tip.
pub const NOTICES: usize = 5;
pub const NOTICE_BYTES: usize = 1000;
/// The limit on the packed genomes of one request to a simulator that takes a `batch`.
pub const REQUEST_BYTES: usize = 2 * MIB;
/// A problem with more genes keeps no sample of its individuals for their study.
pub const STUDIED_GENES: usize = 256;
/// The limit on the experiments of one comparison.
pub const COMPARED: usize = 20;
pub const SLOTS: u32 = 4096;
/// The limit on a failure's message, with the last lines that its evaluator wrote.
pub const MESSAGE_BYTES: usize = 4096;

/// Cuts `text` to at most `bytes`, between characters.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
