//! Reading the line that holds a fitness.

use evoherd_shared::evaluator::Score;
use evoherd_shared::limits::clip;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::number;
use super::output::{LINE_BYTES, printable};

const FITNESS: &[u8] = b"\"fitness\"";
const FEASIBLE: &[u8] = b"\"feasible\"";
const ERROR_BYTES: usize = 1000;

/// A score, whose fitness may not be finite, or why the evaluator gave none.
pub(super) type Answer = Result<Score, String>;

/// The keys of an answer that are read. Any others are ignored.
#[derive(Deserialize)]
struct Fields {
    /// It is `None` only if the key is absent.
    #[serde(default, deserialize_with = "present")]
    fitness: Option<Value>,
    #[serde(default)]
    feasible: Value,
    #[serde(default)]
    solved: Value,
    #[serde(default)]
    error: Value,
    #[serde(default)]
    id: Value,
}

/// The answer and the id that it repeats, unless the line is just part of the log.
pub(super) fn read(line: &[u8]) -> Option<(Answer, Option<u64>)> {
    let mentions = |key: &[u8]| line.windows(key.len()).any(|window| window == key);
    let rest = line.strip_prefix(b"{")?.trim_ascii_start();
    let has_fitness = mentions(FITNESS);
    if !has_fitness && !mentions(FEASIBLE) {
        return None;
    }
    let fields = serde_json::from_slice::<Fields>(line).or_else(|error| {
        serde_json::from_slice(&number::quote_non_finite(line)).map_err(|_| error)
    });
    match fields {
        Ok(fields) if has_fitness || fields.is_infeasible() => {
            Some((fields.score(), fields.id.as_u64()))
        }
        Err(error) if has_fitness || rest.starts_with(FEASIBLE) => {
            Some((Err(malformed(line, &error)), None))
        }
        Ok(_) | Err(_) => None,
    }
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

fn malformed(line: &[u8], error: &serde_json::Error) -> String {
    if line.len() >= LINE_BYTES {
        return "the answer is over 1 MiB long".to_owned();
    }
    let text = printable(&line[..line.len().min(ERROR_BYTES)]);
    format!("the answer is malformed ({error}): {}", clip(&text, ERROR_BYTES))
}

impl Fields {
    /// Any other value is ignored, since a program may use the key for a purpose of its own.
    fn is_infeasible(&self) -> bool {
        self.feasible == false
            || self.feasible.as_f64() == Some(0.0)
            || self.feasible.as_str().is_some_and(|text| text.eq_ignore_ascii_case("false"))
    }

    fn has_error(&self) -> bool {
        !(self.error.is_null() || self.error == false || self.error == 0 || self.error == "")
    }

    fn score(&self) -> Answer {
        if self.is_infeasible() {
            return Ok(Score::infeasible());
        }
        let shown = |value: &Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            clip(&printable(text.as_bytes()), ERROR_BYTES).to_owned()
        };
        let non_finite = |value: &Value| value.as_str().and_then(number::read_non_finite);
        let fitness = match (&self.fitness, &self.error) {
            (None, _) => return Err("the answer has no `fitness` at its top level".to_owned()),
            (Some(Value::Null), Value::Null) => return Err("the fitness is null".to_owned()),
            (Some(Value::Null), error) => return Err(shown(error)),
            (Some(fitness), _) => {
                fitness.as_f64().or_else(|| non_finite(fitness)).ok_or_else(|| {
                    format!(
                        "the fitness must be a number, not {}",
                        shown(&fitness.to_string().into())
                    )
                })?
            }
        };
        // A handler that catches every exception tends to answer so, and that says nothing of the genome.
        if !fitness.is_finite() && self.has_error() {
            return Err(shown(&self.error));
        }
        let solved = match &self.solved {
            Value::Null => false,
            Value::Bool(solved) => *solved,
            // C and the shell have no booleans, so 0 and 1 are taken as well.
            other if *other == 0 || *other == 1 => *other == 1,
            other => {
                let found = shown(&other.to_string().into());
                return Err(format!("`solved` must be true or false, not {found}"));
            }
        };
        Ok(Score::new(fitness).solved(solved))
    }
}
