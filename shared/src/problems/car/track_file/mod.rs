//! Reads a centre line from CSV, as it is published and as spreadsheets save it.

mod columns;
mod numbers;
mod rows;

use self::columns::Columns;
use self::numbers::DecimalMark;
use self::rows::{Row, Table};
use super::centre_line::{self, Station};
use super::geometry::Point;
use super::settings::WIDTHS;
use crate::files::FileError;

const LARGEST_NUMBER: f64 = 1e8;
/// Points closer than this share of the road's width are one point, written twice.
const SAME_POINT: f64 = 1e-3;
/// A lap is open if the step that would close it is this many times its longest.
const OPEN_GAP: f64 = 2.0;
/// The cosine of the sharpest turn at one point: about 170 degrees.
const SHARPEST_TURN: f64 = -0.985;

/// The points of a closed lap, with none repeated. `width` replaces the file's own widths.
pub fn read(text: &str, width: Option<f64>) -> Result<Vec<Station>, FileError> {
    let table = Table::read(text)?;
    let columns = Columns::find(&table, width)?;
    let mark = DecimalMark::find(&table, &columns.used())?;
    let stations = table.rows.iter().map(|row| station(row, &columns, mark));
    close_lap(&stations.collect::<Result<Vec<_>, _>>()?, &table.rows)
}

fn station(row: &Row, columns: &Columns, mark: DecimalMark) -> Result<Station, FileError> {
    let number = |column: usize| {
        let fault = match mark.read(row.field(column)) {
            Some(number) if number.abs() <= LARGEST_NUMBER => return Ok(number),
            Some(_) => format!("holds {}, beyond ±{LARGEST_NUMBER}", row.quote(column)),
            None if row.field(column).is_empty() => "is empty".to_owned(),
            None => format!("holds {}, which is not a number", row.quote(column)),
        };
        Err(FileError::new(row.line, format!("column {} {fault}", column + 1)))
    };
    let centre = Point::new(number(columns.x)?, number(columns.y)?);
    let (right, left) = columns.widths.read(number)?;
    if right < 0.0 || left < 0.0 {
        return Err(FileError::new(row.line, "a distance to the road's edge is negative"));
    }
    if !WIDTHS.contains(&(right + left)) {
        let (width, least, most) = (right + left, WIDTHS.start(), WIDTHS.end());
        let cause = format!("the road must be from {least} to {most} wide, not {width}");
        return Err(FileError::new(row.line, cause));
    }
    Ok(Station { centre, right, left })
}

fn close_lap(stations: &[Station], rows: &[Row]) -> Result<Vec<Station>, FileError> {
    let gap = |a: &Station, b: &Station| (a.centre - b.centre).length();
    let same = SAME_POINT * centre_line::median_width(stations);
    let mut points: Vec<_> = stations.iter().copied().zip(rows).collect();
    points.dedup_by(|later, earlier| gap(&later.0, &earlier.0) < same);
    let closing = gap(&stations[0], &points[points.len() - 1].0);
    points.truncate(points.len() - usize::from(closing < same));

    let last_line = rows[rows.len() - 1].line;
    if points.len() < 3 {
        let cause = "a lap needs at least 3 different points, in the same unit as its width";
        return Err(FileError::new(last_line, cause));
    }
    let longest = points.windows(2).map(|pair| gap(&pair[0].0, &pair[1].0)).fold(0.0, f64::max);
    if closing > OPEN_GAP * longest {
        let cause = format!(
            "not a closed lap: the last point is {closing:.2} from the first, and no other step is \
             over {longest:.2}. Is the file cut short? If a straight closes the lap, repeat the \
             first point at the end"
        );
        return Err(FileError::new(last_line, cause));
    }
    refuse_reversal(&points)?;
    Ok(points.into_iter().map(|(station, _)| station).collect())
}

fn refuse_reversal(points: &[(Station, &Row)]) -> Result<(), FileError> {
    let centre = |index: usize| points[index % points.len()].0.centre;
    let reverses = |&index: &usize| {
        let (into, out) = (centre(index) - centre(index - 1), centre(index + 1) - centre(index));
        into.dot(out) <= SHARPEST_TURN * into.length() * out.length()
    };
    (1..=points.len()).find(reverses).map_or(Ok(()), |index| {
        let cause = "not a closed lap: the centre line doubles back here; \
                     the points must go once round, in driving order";
        Err(FileError::new(points[index % points.len()].1.line, cause))
    })
}
