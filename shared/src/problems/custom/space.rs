//! Reading `problem.genome` and `[problem.genes]`.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::genome::{GENE_BYTES, Gene, PLACE_BYTES, Space};
use crate::limits;
use crate::settings::{self, SettingError, within};

/// Beyond this, integers lose digits as they pass through JSON and the operators.
const LARGEST_INTEGER: i64 = 1 << 53;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GenomeTable {
    kind: GenomeKind,
    length: Option<usize>,
    min: Option<Value>,
    max: Option<Value>,
    log: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum GenomeKind {
    Bits,
    Integers,
    Reals,
    Permutation,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GeneTable {
    kind: GeneKind,
    min: Option<Value>,
    max: Option<Value>,
    log: Option<bool>,
    values: Option<Vec<Value>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum GeneKind {
    Real,
    Integer,
    Choice,
    Bool,
}

pub(in crate::problems) fn bits(key: &str, length: usize) -> Result<Space, SettingError> {
    check_length(key, length, limits::GENOME_BYTES * 8)?;
    Ok(Space::Bits { length })
}

pub(super) fn read_genome(table: &Value) -> Result<Space, SettingError> {
    let GenomeTable { kind, length, min, max, log } = settings::read(table)?;
    let bounded = matches!(kind, GenomeKind::Integers | GenomeKind::Reals);
    refuse_unused(&[
        ("min", min.is_some() && !bounded),
        ("max", max.is_some() && !bounded),
        ("log", log.is_some() && kind != GenomeKind::Reals),
    ])?;
    let listed = [&min, &max].into_iter().find_map(|bound| Some(bound.as_ref()?.as_array()?.len()));
    let length =
        length.or(listed).ok_or_else(|| SettingError::new("length", "this key is needed"))?;
    match kind {
        GenomeKind::Bits => bits("length", length),
        GenomeKind::Permutation => {
            check_length("length", length, limits::GENOME_BYTES / PLACE_BYTES)?;
            Ok(Space::Permutation { length })
        }
        GenomeKind::Integers | GenomeKind::Reals => {
            check_length("length", length, limits::GENOME_BYTES / GENE_BYTES)?;
            let gene = |index| {
                let (min, max) =
                    (bound_at("min", &min, index, length)?, bound_at("max", &max, index, length)?);
                if kind == GenomeKind::Reals { real(min, max, log) } else { integer(min, max) }
            };
            Ok(Space::Genes {
                genes: (0..length).map(gene).collect::<Result<_, _>>()?,
                names: Vec::new(),
            })
        }
    }
}

pub(super) fn read_genes(tables: &Map<String, Value>) -> Result<Space, SettingError> {
    check_length("", tables.len(), limits::GENOME_BYTES / GENE_BYTES)?;
    let genes =
        tables.iter().map(|(name, table)| read_gene(table).map_err(|error| error.under(name)));
    Ok(Space::Genes {
        genes: genes.collect::<Result<_, _>>()?,
        names: tables.keys().cloned().collect(),
    })
}

fn read_gene(table: &Value) -> Result<Gene, SettingError> {
    let GeneTable { kind, min, max, log, values } = settings::read(table)?;
    let bounded = matches!(kind, GeneKind::Real | GeneKind::Integer);
    refuse_unused(&[
        ("min", min.is_some() && !bounded),
        ("max", max.is_some() && !bounded),
        ("log", log.is_some() && kind != GeneKind::Real),
        ("values", values.is_some() && kind != GeneKind::Choice),
    ])?;
    match (kind, values) {
        (GeneKind::Real, _) => real(min.as_ref(), max.as_ref(), log),
        (GeneKind::Integer, _) => integer(min.as_ref(), max.as_ref()),
        (GeneKind::Choice, Some(values)) if !values.is_empty() => Ok(Gene::Choice(values)),
        (GeneKind::Choice, _) => {
            Err(SettingError::new("values", "list at least one value to choose from"))
        }
        (GeneKind::Bool, _) => Ok(Gene::Bool),
    }
}

/// One gene's bound, from a number for all genes or a list with one for each.
fn bound_at<'a>(
    key: &str,
    bound: &'a Option<Value>,
    index: usize,
    length: usize,
) -> Result<Option<&'a Value>, SettingError> {
    match bound {
        Some(Value::Array(each)) if each.len() == length => Ok(each.get(index)),
        Some(Value::Array(each)) => {
            Err(SettingError::new(key, format!("lists {} bounds for {length} genes", each.len())))
        }
        _ => Ok(bound.as_ref()),
    }
}

fn real(min: Option<&Value>, max: Option<&Value>, log: Option<bool>) -> Result<Gene, SettingError> {
    let (min, max, log): (f64, f64, _) =
        (number("min", min)?, number("max", max)?, log.unwrap_or(false));
    if min > max {
        return Err(SettingError::new("max", format!("{max} is less than min, {min}")));
    }
    if !(max - min).is_finite() {
        return Err(SettingError::new("max", "the range is too wide to compute with"));
    }
    if log && min <= 0.0 {
        return Err(SettingError::new(
            "min",
            format!("must be above 0 with log = true, not {min}"),
        ));
    }
    Ok(Gene::Real { min, max, log })
}

fn integer(min: Option<&Value>, max: Option<&Value>) -> Result<Gene, SettingError> {
    let (min, max) = (number("min", min)?, number("max", max)?);
    within("min", min, -LARGEST_INTEGER..=LARGEST_INTEGER)?;
    within("max", max, min..=LARGEST_INTEGER)?;
    Ok(Gene::Integer { min, max })
}

fn number<T: DeserializeOwned>(key: &str, value: Option<&Value>) -> Result<T, SettingError> {
    let value = value.ok_or_else(|| SettingError::new(key, "this key is needed"))?;
    settings::read(value).map_err(|error| error.under(key))
}

fn refuse_unused(keys: &[(&str, bool)]) -> Result<(), SettingError> {
    match keys.iter().find(|(_, unused)| *unused) {
        Some((key, _)) => Err(SettingError::new(*key, "this kind has no such setting")),
        None => Ok(()),
    }
}

fn check_length(key: &str, length: usize, most: usize) -> Result<(), SettingError> {
    match length {
        0 => Err(SettingError::new(key, "a genome needs at least one gene")),
        _ if length > most => Err(SettingError::new(
            key,
            format!("{length} is over the limit of 1 MiB for a genome, which holds {most}"),
        )),
        _ => Ok(()),
    }
}
