//! Reading the line that holds a fitness.

use evoherd_shared::evaluator::Score;
use evoherd_shared::limits::clip;
use serde::Deserialize;
use serde_json::Value;

use super::output::{LINE_BYTES, printable};

const KEY: &[u8] = b"\"fitness\"";
const ERROR_BYTES: usize = 1000;

/// A score, or why the evaluator gave none.
pub(super) type Answer = Result<Score, String>;

/// The keys of an answer that are read. Any others are ignored.
#[derive(Deserialize)]
struct Fields {
    fitness: Value,
    #[serde(default)]
    solved: Value,
    #[serde(default)]
    error: Value,
    #[serde(default)]
    id: Value,
}

/// The answer and the id that it repeats, unless the line is just part of the log.
pub(super) fn read(line: &[u8]) -> Option<(Answer, Option<u64>)> {
    if !(line.starts_with(b"{") && line.windows(KEY.len()).any(|window| window == KEY)) {
        return None;
    }
    Some(match serde_json::from_slice::<Fields>(line) {
        Ok(fields) => (fields.score(), fields.id.as_u64()),
        Err(_) if line.len() >= LINE_BYTES => {
            (Err("the answer is over 1 MiB long".to_owned()), None)
        }
        Err(error) => (Err(malformed(line, &error)), None),
    })
}

/// A line that is only a number, as a run-once program may end with.
pub(super) fn read_number(line: &[u8]) -> Option<f64> {
    str::from_utf8(line).ok()?.parse().ok()
}

pub(super) fn finite(fitness: f64) -> Answer {
    if fitness.is_finite() {
        Ok(Score::new(fitness))
    } else {
        Err(format!("the fitness is {fitness}"))
    }
}

fn malformed(line: &[u8], error: &serde_json::Error) -> String {
    let text = printable(&line[..line.len().min(ERROR_BYTES)]);
    let advice = if ["NaN", "nan", "Infinity", "inf"].iter().any(|word| text.contains(word)) {
        "; JSON has no NaN or infinity"
    } else {
        ""
    };
    format!("the answer is malformed ({error}{advice}): {}", clip(&text, ERROR_BYTES))
}

impl Fields {
    fn score(&self) -> Answer {
        let shown = |value: &Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            clip(&printable(text.as_bytes()), ERROR_BYTES).to_owned()
        };
        let fitness = match (&self.fitness, &self.error) {
            (Value::Null, Value::Null) => return Err("the fitness is null".to_owned()),
            (Value::Null, error) => return Err(shown(error)),
            (fitness, _) => fitness.as_f64().ok_or_else(|| {
                format!("the fitness must be a number, not {}", shown(&fitness.to_string().into()))
            })?,
        };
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
