//! Reads a Moving AI `.scen` file: a table with one case a row.

use super::geometry::Cell;
use crate::files::FileError;
use crate::limits::clip;

const COLUMNS: [&str; 9] = [
    "bucket",
    "map",
    "map-width",
    "map-height",
    "start-x",
    "start-y",
    "goal-x",
    "goal-y",
    "optimal-length",
];

#[derive(Clone, Copy)]
pub(super) struct Case {
    pub(super) line: usize,
    /// The width and the height of the map that it was made for.
    pub(super) size: [i32; 2],
    pub(super) start: Cell,
    pub(super) goal: Cell,
}

/// For each of [`COLUMNS`], its place in a row.
type Order = [usize; COLUMNS.len()];

/// Every case of the file, and at least one.
pub(super) fn read(text: &str) -> Result<Vec<Case>, FileError> {
    // The reader counts only line feeds as lines.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = text.trim_end_matches(['\n', '\u{1a}']);
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter(text))
        .from_reader(text.as_bytes());
    let (mut cases, mut order) = (Vec::new(), std::array::from_fn(|place| place));
    let mut record = csv::StringRecord::new();
    let unreadable = |error: csv::Error| FileError::new(1, error.to_string());
    while reader.read_record(&mut record).map_err(unreadable)? {
        let line = record.position().map_or(1, |position| first_line(text, position));
        let fail = |cause| FileError::new(line, cause);
        let fields = fields(&record);
        if fields.first().is_none_or(|first| first.starts_with('#') && !names_columns(&fields)) {
            continue;
        }
        if cases.is_empty() && fields.iter().filter(|field| is_number(field)).count() < 4 {
            read_heading(&fields, &mut order).map_err(fail)?;
        } else {
            cases.push(read_case(&fields, &order, line).map_err(fail)?);
        }
    }
    if cases.is_empty() {
        Err(FileError::new(1, format!("there is no case; expected rows of: {}", COLUMNS.join(" "))))
    } else {
        Ok(cases)
    }
}

/// The first separator that makes a whole row of some line.
fn delimiter(text: &str) -> u8 {
    let makes_a_row = |mark: &u8| {
        text.lines().any(|line| line.split(char::from(*mark)).nth(COLUMNS.len() - 1).is_some())
    };
    b"\t;,".iter().copied().find(makes_a_row).unwrap_or(b' ')
}

/// A record's position is that of the empty lines before it.
fn first_line(text: &str, position: &csv::Position) -> usize {
    let rest = text.bytes().skip(position.byte() as usize);
    position.line() as usize + rest.take_while(|byte| *byte == b'\n').count()
}

/// The fields that hold something. An editor may have put spaces for some of the tabs.
fn fields(record: &csv::StringRecord) -> Vec<&str> {
    let fields: Vec<_> = record.iter().map(str::trim).filter(|field| !field.is_empty()).collect();
    if fields.len() < COLUMNS.len() {
        fields.into_iter().flat_map(str::split_whitespace).collect()
    } else {
        fields
    }
}

fn is_number(field: &str) -> bool {
    field.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite)
}

/// `Start X` and `start_x` are both `startx`, and `width` is `map-width`.
fn plain_name(name: &str) -> String {
    let letters = name.chars().filter(char::is_ascii_alphabetic);
    let plain = letters.collect::<String>().to_ascii_lowercase();
    let short = plain.trim_start_matches("map").trim_start_matches("optimal");
    match short {
        "name" | "file" => String::new(),
        _ => short.to_owned(),
    }
}

fn names_columns(fields: &[&str]) -> bool {
    fields.len() >= COLUMNS.len() && fields.iter().any(|field| plain_name(field) == "bucket")
}

/// A row above the cases: the version, the names of the columns, or a title.
fn read_heading(fields: &[&str], order: &mut Order) -> Result<(), String> {
    match fields {
        [word, version] if word.eq_ignore_ascii_case("version") => match whole(version) {
            Some(1) => Ok(()),
            _ => Err(format!("the version must be 1, not {:?}", clip(version, 40))),
        },
        _ if names_columns(fields) => COLUMNS.iter().zip(order).try_for_each(|(name, place)| {
            let found = fields.iter().position(|field| plain_name(field) == plain_name(name));
            *place = found.filter(|place| *place < COLUMNS.len()).ok_or_else(|| {
                format!("no column is named {name}; expected: {}", COLUMNS.join(" "))
            })?;
            Ok(())
        }),
        _ => Ok(()),
    }
}

/// `12`, or `12.0` as a spreadsheet formats it. `12.000` may mean thousands, and is refused.
fn whole(field: &str) -> Option<i32> {
    let (digits, decimals) = field.split_once(['.', ',']).unwrap_or((field, ""));
    let is_whole = decimals.len() != 3 && decimals.bytes().all(|digit| digit == b'0');
    digits.parse().ok().filter(|value| is_whole && *value >= 0)
}

fn read_case(fields: &[&str], order: &Order, line: usize) -> Result<Case, String> {
    if fields.len() != COLUMNS.len() {
        let (expected, found) = (COLUMNS.len(), fields.len());
        return Err(format!("expected {expected} fields ({}), found {found}", COLUMNS.join(" ")));
    }
    let field = |column: usize| fields[order[column]];
    let wrong = |column: usize, expected: &str| {
        format!("{} must be {expected}, not {:?}", COLUMNS[column], clip(field(column), 40))
    };
    let number = |column| whole(field(column)).ok_or_else(|| wrong(column, "a whole number"));
    number(0)?;
    let case = Case {
        line,
        size: [number(2)?, number(3)?],
        start: Cell { x: number(4)?, y: number(5)? },
        goal: Cell { x: number(6)?, y: number(7)? },
    };
    if is_number(field(8)) { Ok(case) } else { Err(wrong(8, "a number")) }
}
