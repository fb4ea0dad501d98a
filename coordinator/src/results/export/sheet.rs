//! Rows of values, written as CSV or as JSON Lines.

use std::io::{self, BufWriter, Write};

use serde::Serializer;
use serde_json::Value;

use super::Format;

pub(super) enum Sheet<'a> {
    Csv { writer: Box<csv::Writer<&'a mut dyn Write>>, cell: Vec<u8> },
    Jsonl { out: BufWriter<&'a mut dyn Write>, names: Vec<String> },
}

impl<'a> Sheet<'a> {
    pub(super) fn new(
        format: Format,
        names: Vec<String>,
        out: &'a mut dyn Write,
    ) -> io::Result<Self> {
        if format == Format::Jsonl {
            return Ok(Self::Jsonl { out: BufWriter::new(out), names });
        }
        let writer = Box::new(csv::Writer::from_writer(out));
        let mut sheet = Self::Csv { writer, cell: Vec::new() };
        sheet.row(&[&names.into_iter().map(Value::from).collect::<Vec<_>>()])?;
        Ok(sheet)
    }

    /// `parts` together have a value for each column.
    pub(super) fn row(&mut self, parts: &[&[Value]]) -> io::Result<()> {
        let values = parts.iter().copied().flatten();
        match self {
            Self::Csv { writer, cell } => {
                for value in values {
                    cell.clear();
                    write_cell(value, cell)?;
                    writer.write_field(&cell)?;
                }
                Ok(writer.write_record(None::<&[u8]>)?)
            }
            Self::Jsonl { out, names } => {
                serde_json::Serializer::new(&mut *out).collect_map(names.iter().zip(values))?;
                out.write_all(b"\n")
            }
        }
    }

    pub(super) fn finish(self) -> io::Result<()> {
        match self {
            Self::Csv { mut writer, .. } => writer.flush(),
            Self::Jsonl { mut out, .. } => out.flush(),
        }
    }
}

/// Whether a spreadsheet could take this text for a formula.
pub(super) fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

fn write_cell(value: &Value, cell: &mut Vec<u8>) -> io::Result<()> {
    let text = match value {
        Value::Null => return Ok(()),
        Value::String(text) => text,
        _ => return Ok(serde_json::to_writer(cell, value)?),
    };
    if looks_like_formula(text) {
        cell.push(b'\'');
    }
    for character in text.chars() {
        // These would drive a terminal, and a NUL ends the cell for many readers.
        if character.is_control() && !matches!(character, '\t' | '\n') {
            write!(cell, "{}", character.escape_default())?;
        } else {
            cell.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    Ok(())
}
