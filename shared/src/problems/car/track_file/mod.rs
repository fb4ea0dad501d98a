//! Reads a centre line from CSV, as it is published and as programs and spreadsheets save it.
//!
//! What is unambiguous is read, what is surely something else is refused, and the rest is read
//! with a doubt.

mod columns;
mod degrees;
mod doubts;
mod edges;
mod first_release;
mod header;
mod lap;
mod names;
mod numbered;
mod numbers;
mod rows;
mod transposed;

use self::columns::{Columns, Layout, Widths};
use self::header::Header;
use self::numbers::DecimalMark;
use self::rows::Table;
use super::centre_line::Station;
use super::geometry::Point;
use crate::files::FileError;

/// What a track must be, for the message about a file of another format.
pub(crate) const FORMAT: &str = "CSV with the columns x, y, right and left, in metres";
const NAME_THEM: &str = "name the columns x, y, right and left in a row above the points";

#[derive(Debug, PartialEq)]
pub struct Track {
    /// The points of a closed lap, with none repeated.
    pub stations: Vec<Station>,
    /// Where the file may mean something else than was read.
    pub doubts: Vec<FileError>,
}

/// `width` replaces the file's own widths.
pub fn read(text: &str, width: Option<f64>) -> Result<Track, FileError> {
    let Some(turned) = transposed::turn(text) else { return read_rows(text, width) };
    let track = read_rows(&turned.text, width).map_err(|fault| turned.place(&fault))?;
    Ok(Track { doubts: track.doubts.iter().map(|doubt| turned.place(doubt)).collect(), ..track })
}

/// The points as the first release reads them, rightly or not.
pub fn read_as_first_release(text: &str, width: Option<f64>) -> Result<Vec<Station>, FileError> {
    first_release::read(text, width)
}

fn read_rows(text: &str, width: Option<f64>) -> Result<Track, FileError> {
    let (mut table, mut doubts) = (Table::read(text)?, Vec::new());
    let named = Header::find(&table);
    let numbered = numbered::take_header(&mut table, named.is_some(), &mut doubts);
    let header = named.or(numbered);
    table.check_shape(header.as_ref().and_then(|header| header.shape(&table)))?;
    let layout = Layout::new(&table, header)?;
    let stations = layout.columns(width, &mut doubts).and_then(|columns| {
        let at_names = |cause| FileError::new(layout.line, cause);
        doubts
            .extend(doubts::about_pose(&table, &layout, &columns).map_err(at_names)?.map(at_names));
        let stations = stations(&table, &columns, &mut doubts)?;
        let checked = stations.iter().zip(&table.rows).map(|(at, row)| lap::check_width(*at, row));
        lap::close(&checked.collect::<Result<Vec<_>, _>>()?, &table.rows)
    });
    doubts.extend(degrees::question(&table, layout.likely_axes(), stations.as_deref().ok())?);
    let stations = stations?;
    doubts.extend(doubts::about_lap(&stations).map(|cause| FileError::new(layout.line, cause)));
    Ok(Track { stations, doubts })
}

/// A station for each row.
fn stations(
    table: &Table,
    columns: &Columns,
    doubts: &mut Vec<FileError>,
) -> Result<Vec<Station>, FileError> {
    let mark = DecimalMark::find(table, &columns.used())?;
    let (mut stations, mut edges) = (Vec::new(), Vec::new());
    for row in &table.rows {
        let number = |column| mark.number(row, column).map(|value| columns.convert(column, value));
        let point = |[x, y]: [usize; 2]| Ok::<_, FileError>(Point::new(number(x)?, number(y)?));
        let mut centre = columns.centre.map(point).transpose()?;
        let (right, left) = match columns.widths {
            Widths::Named([right, left]) | Widths::ByPlace([right, left]) => {
                (number(right)?, number(left)?)
            }
            Widths::Full(full) => number(full).map(|width| (width / 2.0, width / 2.0))?,
            Widths::Half(half) => number(half).map(|half| (half, half))?,
            Widths::Fixed(width) => (width / 2.0, width / 2.0),
            Widths::None => (0.0, 0.0),
        };
        if let Some([one, other]) = columns.edges {
            let ends = [point(one)?, point(other)?];
            centre.get_or_insert(ends[0].toward(ends[1], 0.5));
            edges.push(ends);
        }
        stations.push(Station { centre: centre.unwrap_or_default(), right, left });
    }
    if columns.edges.is_some() {
        let widths = edges::widths(&stations, &edges, &table.rows)?;
        if let Widths::None = columns.widths {
            for (station, (right, left)) in stations.iter_mut().zip(widths) {
                (station.right, station.left) = (right, left);
            }
        }
    }
    if let Widths::ByPlace(places) = columns.widths {
        let at_top = |cause| FileError::new(table.rows[0].line, cause);
        doubts.extend(doubts::about_unnamed_widths(&stations, places).map_err(at_top)?.map(at_top));
        doubts::refuse_negative(&stations, &table.rows)?;
    }
    Ok(stations)
}
