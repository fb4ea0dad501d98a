//! The car as a plain loop over ticks and nearby walls: the baseline for its speed.
//!
//! It has no obstacles, and neither subdivides a track nor trims a looping edge.

type Point = (f64, f64);

fn minus(a: Point, b: Point) -> Point {
    (a.0 - b.0, a.1 - b.1)
}

fn along(from: Point, direction: Point, distance: f64) -> Point {
    (from.0 + direction.0 * distance, from.1 + direction.1 * distance)
}

fn dot(a: Point, b: Point) -> f64 {
    a.0 * b.0 + a.1 * b.1
}

fn left_of(a: Point, b: Point, p: Point) -> bool {
    (b.0 - a.0) * (p.1 - a.1) > (b.1 - a.1) * (p.0 - a.0)
}

fn cross(p: Point, q: Point, a: Point, b: Point) -> bool {
    left_of(p, q, a) != left_of(p, q, b) && left_of(a, b, p) != left_of(a, b, q)
}

fn squared_distance(p: Point, a: Point, b: Point) -> f64 {
    let edge = minus(b, a);
    let share = (dot(minus(p, a), edge) / dot(edge, edge)).clamp(0.0, 1.0);
    let gap = minus(along(a, edge, share), p);
    dot(gap, gap)
}

struct Gate {
    centre: Point,
    tangent: Point,
    edges: [Point; 2],
    distance: f64,
}

pub struct Track {
    gates: Vec<Gate>,
    lap: f64,
    unit: f64,
    nearby: i64,
}

impl Track {
    pub fn parse(text: &str) -> Track {
        let numbers = |line: &str| line.split([',', ';']).map(|v| v.trim().parse().ok()).collect();
        let rows: Vec<Vec<f64>> = text.lines().filter_map(numbers).collect();
        let n = rows.len();
        let centre = |i: usize| (rows[i % n][0], rows[i % n][1]);
        let (mut gates, mut lap) = (Vec::new(), 0.0);
        for (i, row) in rows.iter().enumerate() {
            let chord = minus(centre(i + 1), centre(i + n - 1));
            let tangent = along((0.0, 0.0), chord, 1.0 / dot(chord, chord).sqrt());
            let right = (tangent.1, -tangent.0);
            let edges = [along(centre(i), right, row[2]), along(centre(i), right, -row[3])];
            gates.push(Gate { centre: centre(i), tangent, edges, distance: lap });
            let step = minus(centre(i + 1), centre(i));
            lap += dot(step, step).sqrt();
        }
        let mut widths: Vec<f64> = rows.iter().map(|row| row[2] + row[3]).collect();
        widths.sort_by(f64::total_cmp);
        let width = widths[n / 2];
        Track { gates, lap, unit: width / 11.5, nearby: (width * n as f64 / lap).ceil() as i64 + 1 }
    }

    fn gate(&self, index: i64) -> &Gate {
        &self.gates[index.rem_euclid(self.gates.len() as i64) as usize]
    }

    pub fn drive(&self, genome: u32) -> f64 {
        let field = |shift: u32, bits: u32| ((genome >> shift) & ((1 << bits) - 1)) as i32;
        let (sides, sides_forward, forward) = (field(12, 8), field(4, 8), field(0, 4));
        let (u, first, n) = (self.unit, self.gate(0), self.gates.len() as i64);
        let time_limit = (2.0 * self.lap / (30.0 * u)).ceil().max(100.0);
        let base = first.tangent.1.atan2(first.tangent.0);
        let headings: Vec<Point> = (0..360)
            .map(|degrees| base - f64::from(degrees).to_radians())
            .map(|angle| (angle.cos(), angle.sin()))
            .collect();
        let toward = |clockwise: i32| headings[clockwise.rem_euclid(360) as usize];

        let mut at = along(first.edges[0], minus(first.edges[1], first.edges[0]), 0.5);
        at = along(at, toward(90), (f64::from(field(22, 2)) - 1.5) * 2.0 * u);
        at = along(at, first.tangent, -f64::from(4 - field(20, 2)) * u);
        let (mut heading, mut gate, mut furthest, mut gained_at) = (0, -1, -1, 0);
        for tick in 0.. {
            let past = |i: i64| dot(minus(at, self.gate(i).centre), self.gate(i).tangent) >= 0.0;
            while past(gate + 1) {
                gate += 1;
            }
            while !past(gate) {
                gate -= 1;
            }
            if gate > furthest {
                (furthest, gained_at) = (gate, tick);
            }
            let seconds = f64::from(tick) / 60.0;
            if gate >= n && seconds < time_limit {
                return 200.0 + time_limit - seconds;
            }
            let rays = [-30, 0, 30].map(|angle| along(at, toward(heading + angle), 3.2 * u));
            let (mut sensed, mut crashed) = (0, false);
            for i in gate - self.nearby..=gate + self.nearby {
                for (a, b) in self.gate(i).edges.into_iter().zip(self.gate(i + 1).edges) {
                    crashed |= squared_distance(at, a, b) < (0.75 * u) * (0.75 * u);
                    for (k, &tip) in rays.iter().enumerate() {
                        sensed |= u8::from(cross(at, tip, a, b)) << (2 - k);
                    }
                }
            }
            if crashed || seconds >= time_limit || tick - gained_at >= 300 {
                let reached = self.gate(furthest.clamp(0, n - 1)).distance;
                return 10.0 * (20.0 * reached / self.lap).floor();
            }
            match sensed {
                0b000 => at = along(at, toward(heading), 0.5 * u),
                0b100 => heading += sides,
                0b001 => heading -= sides,
                0b110 => heading += sides_forward,
                0b011 => heading -= sides_forward,
                _ => heading += forward,
            }
        }
        unreachable!("the time limit ends the loop")
    }
}
