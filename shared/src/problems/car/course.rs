//! A road cut into cells, each of which knows what a car inside it could touch or sense.

use std::ops::Range;

use super::centre_line::{self, Station};
use super::geometry::{Disc, Point, Segment};
use super::quad::{self, Quad};
use super::road::{self, Gate, MOST_NEARBY};
use super::settings::Obstacle;

pub struct Course {
    /// Cell `i` lies between gate `i` and the next.
    pub cells: Vec<Cell>,
    /// The left and then the right wall of each cell. It runs on past both ends of the lap, so that
    /// what is near a cell is one range.
    pub walls: Vec<Segment>,
    /// The same walls, in fours.
    pub(super) quads: Vec<Quad>,
    pub obstacles: Vec<Disc>,
    /// The length of the centre line.
    pub lap: f64,
}

pub struct Cell {
    pub entry: Gate,
    pub exit: Gate,
    /// The walls of the nearby stretch of road. No others count, which is why a bridge works.
    /// Both ends are multiples of four.
    pub walls: Range<usize>,
    /// The obstacles on that stretch.
    pub obstacles: Vec<Disc>,
}

impl Course {
    /// `reach` is how far from its centre a car can touch or sense.
    pub(super) fn new(stations: &[Station], width: f64, reach: f64) -> Result<Self, String> {
        let (gates, lap) = road::gates(&centre_line::split(stations, width)?, width)?;
        let count = gates.len();
        let stretches = road::stretches(&gates, reach);
        let overlap = stretches.iter().map(|&(back, on)| back.max(on)).max().unwrap_or(0);
        if overlap == MOST_NEARBY {
            return Err(format!(
                "the points are too dense: {MOST_NEARBY} in a row are within the car's reach; \
                 keep fewer of them, or shorten sensor_length"
            ));
        }
        let cell = |(index, (back, on)): (usize, (usize, usize))| Cell {
            entry: gates[index],
            exit: gates[(index + 1) % count],
            walls: whole_quads(2 * (overlap + index - back)..2 * (overlap + index + on + 1)),
            obstacles: Vec::new(),
        };
        let cells: Vec<_> = stretches.into_iter().enumerate().map(cell).collect();
        let around = cells.iter().cycle().skip(count - overlap).take(count + 2 * overlap + 1);
        let walls: Vec<_> = around.flat_map(Cell::own_walls).collect();
        let quads = walls.as_chunks().0.iter().map(Quad::new).collect();
        Ok(Self { cells, walls, quads, obstacles: Vec::new(), lap })
    }

    /// How far any wall is from the origin, at most.
    pub(super) fn extent(&self) -> f64 {
        self.walls.iter().map(|wall| wall.from.length()).fold(0.0, f64::max)
    }

    pub(super) fn add_obstacle(&mut self, obstacle: Obstacle, width: f64, reach: f64) {
        let (distance, count) = (obstacle.at * self.lap, self.cells.len());
        let home = self.cells.partition_point(|cell| cell.entry.distance <= distance) - 1;
        let Cell { entry, exit, .. } = &self.cells[home];
        let line = Segment::new(entry.centre, exit.centre);
        let foot = line.from + line.direction * (distance - entry.distance);
        let centre = foot + line.direction.right() * (obstacle.offset * width);
        let disc = Disc { centre, radius: obstacle.radius * width };
        let reach = reach + disc.radius + obstacle.offset.abs() * width;
        let (back, on) = road::stretch(home, count, |gate| {
            self.cells[gate].entry.span().squared_distance(centre) <= reach * reach
        });
        for index in count + home - back..=count + home + on {
            self.cells[index % count].obstacles.push(disc);
        }
        self.obstacles.push(disc);
    }
}

impl Cell {
    #[inline(always)]
    pub(super) fn quads(&self) -> Range<usize> {
        self.walls.start / quad::WALLS..self.walls.end / quad::WALLS
    }

    fn own_walls(&self) -> [Segment; 2] {
        [
            Segment::new(self.entry.left, self.exit.left),
            Segment::new(self.entry.right, self.exit.right),
        ]
    }

    /// Whether a point between the cell's gates is also between its walls.
    pub fn holds(&self, point: Point) -> bool {
        let aside = |wall: Segment| (wall.to - wall.from).cross(point - wall.from);
        let [left, right] = self.own_walls();
        aside(left) <= 0.0 && aside(right) >= 0.0
    }
}

fn whole_quads(walls: Range<usize>) -> Range<usize> {
    walls.start - walls.start % quad::WALLS..walls.end.next_multiple_of(quad::WALLS)
}
