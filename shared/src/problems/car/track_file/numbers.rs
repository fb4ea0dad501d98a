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
        let (sign, digits) = match field.strip_prefix(['-', '−']) {
            Some(digits) => ("-", digits),
            None => ("", field),
        };
        let (whole, fraction) =
            digits.split_once(mark).map_or((digits, None), |(a, b)| (a, Some(b)));
        let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
        let is_grouped = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        if groups.len() > 1 && !is_grouped {
            return None;
        }
        let point = if fraction.is_some() { "." } else { "" };
        let plain = [sign, &groups.concat(), point, fraction.unwrap_or("")].concat();
        plain.parse().ok().filter(|number: &f64| number.is_finite())
    }
}
