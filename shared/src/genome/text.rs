//! Genomes as people and JSON write them.

use serde_json::Value;

use super::{Space, bits, places};
use crate::settings::did_you_mean;

impl Space {
    /// `"0b0101…"` for bits, an object for named genes, and otherwise an array.
    pub fn write(&self, genome: &[u8]) -> Value {
        match self {
            Self::Bits { length } => bits::write(genome, *length).into(),
            Self::Genes { genes, names } => {
                let values =
                    genes.iter().zip(genome.as_chunks().0).map(|(gene, cell)| gene.write(*cell));
                if names.is_empty() {
                    values.collect()
                } else {
                    Value::Object(names.iter().cloned().zip(values).collect())
                }
            }
            Self::Permutation { .. } => places(genome).collect(),
        }
    }

    /// Reads what [`Space::write`] gives, or a string that holds it as JSON.
    pub fn read(&self, value: &Value) -> Result<Vec<u8>, String> {
        let genome = match (self, value) {
            (Self::Bits { length }, Value::String(text)) if !text.trim_start().starts_with('[') => {
                bits::read(text, *length)?
            }
            (_, Value::String(text)) => {
                return match serde_json::from_str(text) {
                    Ok(value @ (Value::Array(_) | Value::Object(_))) => self.read(&value),
                    _ => Err(self.expected()),
                };
            }
            (Self::Genes { names, .. }, Value::Object(values)) if !names.is_empty() => {
                if let Some(stray) = values.keys().find(|key| !names.contains(key)) {
                    return Err(format!(
                        "there is no gene {stray}; {}",
                        did_you_mean(stray, names)
                    ));
                }
                let value_of = |name: &String| {
                    values.get(name).cloned().ok_or_else(|| format!("gene {name} is missing"))
                };
                self.pack(&names.iter().map(value_of).collect::<Result<Vec<_>, _>>()?)?
            }
            (_, Value::Array(values)) => self.pack(values)?,
            _ => return Err(self.expected()),
        };
        self.check(&genome)?;
        Ok(genome)
    }

    fn pack(&self, values: &[Value]) -> Result<Vec<u8>, String> {
        if values.len() != self.length() {
            return Err(format!("expected {} genes, found {}", self.length(), values.len()));
        }
        let mut genome = Vec::with_capacity(self.stride());
        match self {
            Self::Bits { length } => {
                genome.resize(length.div_ceil(8), 0);
                for (index, value) in values.iter().enumerate() {
                    match value.as_u64() {
                        Some(0) => {}
                        Some(1) => bits::flip(&mut genome, index),
                        _ => return Err(format!("a bit is 0 or 1, not {value}")),
                    }
                }
            }
            Self::Genes { genes, .. } => {
                for (index, (gene, value)) in genes.iter().zip(values).enumerate() {
                    genome.extend(
                        gene.read(value).ok_or_else(|| self.wrong_gene(index, gene, value))?,
                    );
                }
            }
            Self::Permutation { length } => {
                for value in values {
                    let place = value.as_u64().and_then(|place| u32::try_from(place).ok());
                    let wrong = || {
                        format!(
                            "a permutation holds whole numbers from 0 to {}, not {value}",
                            length - 1
                        )
                    };
                    genome.extend(place.ok_or_else(wrong)?.to_le_bytes());
                }
            }
        }
        Ok(genome)
    }

    fn expected(&self) -> String {
        match (self, self.names().first()) {
            (Self::Bits { length }, _) => {
                format!("expected {length} bits in quotes, such as \"0b0101…\" or \"0xC5…\"")
            }
            (_, Some(name)) => format!("expected a value for each gene, such as {{\"{name}\": …}}"),
            (_, None) => format!("expected a list of {} numbers, such as [1, 0, …]", self.length()),
        }
    }
}
