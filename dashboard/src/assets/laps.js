// The laps of a racer's replay, unpacked. The data is described in shared/src/problems/racer/replay.rs.

import { pathThrough } from "./stage.js";

const SPEED_SHADES = 28;

/** A car with its place, speed and distance along the lap at the end of each frame. */
export function lapOf(scene, car) {
  const points = [{ x: 0, y: 0, speed: 0, distance: 0 }];
  let gate = 0;
  for (let index = 0; index < car.steps.length; index += 2) {
    const [dx, dy, last] = [car.steps[index] / 100, car.steps[index + 1] / 100, points.at(-1)];
    const point = { x: last.x + dx, y: last.y + dy, speed: Math.hypot(dx, dy) / scene.frame };
    while (gate + 1 < scene.left.length && leadOver(scene, gate + 1, point) >= 0) gate++;
    point.distance = Math.min(scene.length, scene.distances[gate] + leadOver(scene, gate, point));
    points.push(point);
  }
  return { ...car, points };
}

function leadOver(scene, gate, { x, y }) {
  const [[leftX, leftY], [rightX, rightY]] = [scene.left[gate], scene.right[gate]];
  const [acrossX, acrossY] = [rightX - leftX, rightY - leftY];
  return (acrossX * (y - leftY) - acrossY * (x - leftX)) / (Math.hypot(acrossX, acrossY) || 1);
}

/** Where a car is at a time. One that is done stays where it ended. */
export function placeAt(scene, lap, time) {
  const last = lap.points.length - 1;
  const frames = Math.min(Math.min(time, lap.time) / scene.frame, last);
  const frame = Math.max(0, Math.min(Math.floor(frames), last - 1));
  const [from, to] = [lap.points[frame], lap.points[frame + 1] ?? lap.points[frame]];
  const between = (key) => from[key] + (to[key] - from[key]) * (frames - frame);
  const ending = lap.outcome === "finished" ? "finished" : "out";
  return {
    frame,
    x: between("x"),
    y: between("y"),
    speed: between("speed"),
    distance: between("distance"),
    angle: Math.atan2(to.y - from.y, to.x - from.x),
    state: time >= lap.time ? ending : "driving",
  };
}

/** A lap as [colour, path] for each band of speed. `project` gives a point's two coordinates. */
export function shadedLine(scene, lap, project) {
  const paths = Array.from({ length: SPEED_SHADES }, () => new Path2D());
  lap.points.slice(1).forEach((point, index) => {
    const shade = Math.min(SPEED_SHADES - 1, (SPEED_SHADES * point.speed) / scene.top_speed);
    paths[Math.floor(shade)].addPath(pathThrough([project(lap.points[index]), project(point)]));
  });
  // They grow lighter with speed, so that they keep their order without colour.
  const colour = (share) => `oklch(${0.48 + 0.34 * share} 0.18 ${265 + 180 * share})`;
  return paths.map((path, shade) => [colour(shade / (SPEED_SHADES - 1)), path]);
}
