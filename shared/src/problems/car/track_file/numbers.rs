//! Numbers with a decimal point or a decimal comma. A file keeps to one of them.

use super::rows::Table;
use crate::files::FileError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

pub(super) fn is_number(field: &str) -> bool {
    DecimalMark::Point.read(field).or_else(|| DecimalMark::Comma.read(field)).is_some()
}

impl DecimalMark {
    /// The mark of the numbers in these columns. One such as `1,234` cannot settle it.
    pub(super) fn find(table: &Table, columns: &[usize]) -> Result<Self, FileError> {
        let (mut settled, mut doubtful) = (None, None);
        for (row, &column) in table.rows.iter().flat_map(|row| std::iter::repeat(row).zip(columns))
        {
            let field = row.field(column);
            let mark = match (Self::Point.read(field), Self::Comma.read(field)) {
                (Some(_), None) => Self::Point,
                (None, Some(_)) => Self::Comma,
                (Some(_), Some(_)) if field.contains(',') => {
                    doubtful.get_or_insert((row, column));
                    continue;
                }
                _ => continue,
            };
            let (first, line) = *settled.get_or_insert((mark, row.line));
            if first != mark {
                let value = row.quote(column);
                let cause = format!(
                    "ambiguous: {value} has another decimal mark than line {line}; \
                     use points or commas throughout"
                );
                return Err(FileError::new(row.line, cause));
            }
        }
        match (settled, doubtful) {
            (Some((mark, _)), _) => Ok(mark),
            (None, None) => Ok(Self::Point),
            (None, Some(_)) if table.separator == b';' => Ok(Self::Comma),
            (None, Some((row, column))) => {
                let value = row.quote(column);
                let cause = format!(
                    "ambiguous: the comma in {value} may mark decimals or thousands; \
                     save the file with decimal points and no thousands marks"
                );
                Err(FileError::new(row.line, cause))
            }
        }
    }

    /// A finite number, whose thousands may be grouped by the other mark or by spaces.
    pub(super) fn read(self, field: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let separators = [other, ' ', '\u{a0}', '\u{202f}', '\''];
        let (whole, fraction) = field.split_at(field.find(mark).unwrap_or(field.len()));
        let mut groups = whole.trim_start_matches(['-', '−', '+']).split(separators);
        let first = groups.next()?;
        let may_be_grouped = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !groups.all(|group| may_be_grouped && group.len() == 3) {
            return None;
        }
        let mut plain = String::with_capacity(field.len());
        let letters = whole.chars().filter(|letter| !separators.contains(letter));
        plain.extend(letters.map(|letter| if letter == '−' { '-' } else { letter }));
        if let Some(decimals) = fraction.strip_prefix(mark) {
            plain.extend([".", decimals]);
        }
        plain.parse().ok().filter(|number: &f64| number.is_finite())
    }
}
