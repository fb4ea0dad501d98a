//! A seeded board: a hexagon of hexes with two castles, green tiles and gaps.

use pathfinding::directed::bfs::bfs_reach;

use crate::random::Generator;

/// Steps in axial coordinates, clockwise from the east.
const STEPS: [[i8; 2]; 6] = [[1, 0], [0, 1], [-1, 1], [-1, 0], [0, -1], [1, -1]];

/// The most neutral troops that a green tile starts with.
const GARRISON: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Board {
    pub radius: u8,
    /// The hexes, row by row from the top. A gap has none.
    pub hexes: Vec<Hex>,
    /// The hexes of West's castle and of East's.
    pub castles: [usize; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hex {
    /// Axial `[q, r]` from the middle: `q` grows to the east and `r` to the south-east.
    pub at: [i8; 2],
    /// The indexes of the neighbouring hexes, clockwise from the east.
    pub neighbours: [Option<usize>; 6],
    pub garrison: u8,
}

impl Board {
    /// The castles stand on opposite edges. About `gaps` of the other hexes are missing, but never
    /// one that would cut the board in two.
    pub(super) fn draw(radius: u8, gaps: f64, generator: &mut Generator) -> Self {
        let edge = radius as i8;
        let mut along_edge = || generator.below(usize::from(radius) + 1) as i8;
        let castles = [[-edge, along_edge()], [edge, -along_edge()]];
        let mut places = hexagon(edge);
        let whole = link(&places);
        let mut present = vec![true; places.len()];
        for (index, place) in places.iter().enumerate() {
            if !castles.contains(place) && generator.chance(gaps) {
                present[index] = false;
                present[index] = !is_connected(&whole, &present);
            }
        }
        let mut present = present.into_iter();
        places.retain(|_| present.next() == Some(true));
        let mut hexes = link(&places);
        for hex in &mut hexes {
            hex.garrison = generator.below(GARRISON + 1) as u8;
        }
        let castles = castles.map(|castle| find(&places, castle).expect("a castle is no gap"));
        Self { radius, hexes, castles }
    }
}

fn hexagon(edge: i8) -> Vec<[i8; 2]> {
    let rhombus = (-edge..=edge).flat_map(|r| (-edge..=edge).map(move |q| [q, r]));
    rhombus.filter(|[q, r]| (q + r).abs() <= edge).collect()
}

fn find(places: &[[i8; 2]], [q, r]: [i8; 2]) -> Option<usize> {
    places.binary_search_by_key(&[r, q], |&[q, r]| [r, q]).ok()
}

fn link(places: &[[i8; 2]]) -> Vec<Hex> {
    let hex = |&[q, r]: &[i8; 2]| Hex {
        at: [q, r],
        neighbours: STEPS.map(|[east, down]| find(places, [q + east, r + down])),
        garrison: 0,
    };
    places.iter().map(hex).collect()
}

fn is_connected(hexes: &[Hex], present: &[bool]) -> bool {
    let around = |&hex: &usize| hexes[hex].neighbours.into_iter().flatten().filter(|&n| present[n]);
    let first = present.iter().position(|present| *present);
    let reached = first.map_or(0, |first| bfs_reach(first, around).count());
    reached == present.iter().filter(|present| **present).count()
}
