//! From the `[problem]` table and its files to a grid whose goal can be reached.

use serde::{Deserialize, Serialize};

use super::course::Course;
use super::geometry::{Cell, MOVE_BITS, Move};
use super::map::{Map, Terrain};
use super::{Grid, map_file, scenario_file};
use crate::files::Files;
use crate::genome::Space;
use crate::limits;
use crate::settings::{SettingError, within};

const BUILT_IN_MAP: &str = include_str!("courtyard.map");
const BUILT_IN_START: Cell = Cell { x: 1, y: 4 };
const BUILT_IN_GOAL: Cell = Cell { x: 13, y: 4 };

const MOST_MOVES: usize = limits::GENOME_BYTES * 8 / MOVE_BITS;
const FEWEST_DEFAULT_MOVES: usize = 128;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<Cell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<Cell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    case: Option<usize>,
    moves: Option<usize>,
}

impl Settings {
    pub(super) fn into_grid(mut self, files: &Files) -> Result<Grid, SettingError> {
        let map = match &self.map {
            Some(name) => files.read("map", name, map_file::read)?,
            None => map_file::read(BUILT_IN_MAP).expect("the built-in map is well formed"),
        };
        let (start, goal, shortest) = match self.scenario.clone() {
            Some(name) => self.route_of_case(&name, &map, files)?,
            None => self.route_as_given(&map)?,
        };
        let default = (3 * shortest.len()).clamp(FEWEST_DEFAULT_MOVES, MOST_MOVES);
        let moves = *self.moves.get_or_insert(default);
        within("moves", moves, 1..=MOST_MOVES)?;
        Ok(Grid {
            settings: self,
            space: Space::Bits { length: moves * MOVE_BITS },
            course: Course { map, start, goal, moves },
            shortest,
        })
    }

    fn route_as_given(&mut self, map: &Map) -> Result<Route, SettingError> {
        if self.case.is_some() {
            return Err(SettingError::new("case", "needs the `scenario` file that lists it"));
        }
        if self.map.is_none() {
            self.start.get_or_insert(BUILT_IN_START);
            self.goal.get_or_insert(BUILT_IN_GOAL);
        }
        let missing = |key| {
            let cause = "is missing; give `start` and `goal` as [x, y], or `scenario` and `case`";
            SettingError::new(key, cause)
        };
        let start = self.start.ok_or_else(|| missing("start"))?;
        route(map, start, self.goal.ok_or_else(|| missing("goal"))?)
    }

    fn route_of_case(&self, name: &str, map: &Map, files: &Files) -> Result<Route, SettingError> {
        if self.start.is_some() || self.goal.is_some() {
            let cause = "give either `scenario` and `case`, or `start` and `goal`, not both";
            return Err(SettingError::new("scenario", cause));
        }
        let no_map = || SettingError::new("scenario", "needs the `map` that it was made for");
        let map_name = self.map.as_ref().ok_or_else(no_map)?;
        let cases = files.read("scenario", name, scenario_file::read)?;
        let wrong_case = |fault: String| {
            SettingError::new("case", format!("{fault}; {name} has cases 1 to {}", cases.len()))
        };
        let number = self.case.ok_or_else(|| wrong_case("is missing".to_owned()))?;
        let case = number.checked_sub(1).and_then(|index| cases.get(index));
        let case = case.ok_or_else(|| wrong_case(format!("there is no case {number}")))?;
        let at_line =
            |key, cause| SettingError::new(key, format!("{name}, line {}: {cause}", case.line));
        let ([made_width, made_height], width, height) = (case.size, map.width(), map.height());
        if case.size != [width, height] {
            let made_for = format!("the case is for a map of {made_width} x {made_height}");
            return Err(at_line(
                "scenario",
                format!("{made_for}, but {map_name} is {width} x {height}"),
            ));
        }
        route(map, case.start, case.goal).map_err(|error| at_line("case", error.cause))
    }
}

/// The start, the goal, and a shortest path between them.
type Route = (Cell, Cell, Vec<Move>);

fn route(map: &Map, start: Cell, goal: Cell) -> Result<Route, SettingError> {
    let unreachable = |why: &str| {
        let cause = format!("the goal {goal} cannot be reached from the start {start}: {why}");
        SettingError::new("goal", cause)
    };
    if open_terrain(map, "start", start)? != open_terrain(map, "goal", goal)? {
        return Err(unreachable("one is on land and the other on water"));
    }
    let shortest = map.shortest_path(start, goal).ok_or_else(|| unreachable("no path joins them"));
    Ok((start, goal, shortest?))
}

fn open_terrain(map: &Map, key: &str, cell: Cell) -> Result<Terrain, SettingError> {
    let fault = match map.terrain(cell) {
        Some(Terrain::Blocked) => "is on a blocked cell (a wall or trees)".to_owned(),
        Some(terrain) => return Ok(terrain),
        None => {
            let corner = Cell { x: map.width() - 1, y: map.height() - 1 };
            format!("is outside the map, which runs from [0, 0] to {corner}")
        }
    };
    Err(SettingError::new(key, format!("the {key} {cell} {fault}")))
}
