// What the car's and the racer's stages share: a road, and a car's body on it.

import { boundsOf, discAt, fill, pathThrough, stroke } from "./stage.js";

const CAR_BODY = pathThrough(
  [
    [1.25, 0],
    [-0.9, 0.85],
    [-0.5, 0],
    [-0.9, -0.85],
  ],
  true,
);
const WRECK = new Path2D("M-.7-.7 .7.7M-.7.7 .7-.7");

export function trackOf(scene) {
  const road = new Path2D();
  // Each stretch is filled by itself, so that a track may cross over itself.
  scene.left.forEach((left, gate) => {
    const next = (gate + 1) % scene.left.length;
    road.addPath(pathThrough([left, scene.left[next], scene.right[next], scene.right[gate]], true));
  });
  const walls = pathThrough(scene.left, true);
  walls.addPath(pathThrough(scene.right, true));
  const obstacles = new Path2D();
  for (const obstacle of scene.obstacles ?? []) obstacles.addPath(discAt(...obstacle));
  const start = pathThrough([scene.left[0], scene.right[0]]);
  return { road, walls, obstacles, start, box: boundsOf([...scene.left, ...scene.right]) };
}

/** Turns the pen to the track's coordinates, and gives the pixels in one of its units. */
export function aim({ pen, width, height }, box, followed, reach) {
  const margin = Math.min(width, height) / 12;
  const fit = (across, up) => Math.min((width - margin) / across, (height - margin) / up);
  const [flat, turned] = [fit(box.width, box.height), fit(box.height, box.width)];
  const turns = turned > 1.2 * flat;
  const whole = turns ? turned : flat;
  const scale = followed ? Math.max(whole, Math.min(width, height) / (14 * reach)) : whole;
  const centre = followed || box;
  pen.translate(width / 2, height / 2);
  pen.scale(scale, -scale);
  if (turns) pen.rotate(Math.PI / 2);
  pen.translate(-centre.x, -centre.y);
  return scale;
}

export function drawTrack({ pen, colours }, track, scale) {
  fill(pen, track.road, colours.ground);
  stroke(pen, track.walls, colours.wall, 1.5 / scale);
  fill(pen, track.obstacles, colours.wall);
  pen.setLineDash([3 / scale, 6 / scale]);
  stroke(pen, track.start, colours.text, 2.5 / scale);
  pen.setLineDash([]);
}

/** Draws at the pen's origin, facing along its x axis. */
export function drawBody({ pen, colours }, isOut, role, size, scale) {
  pen.scale(size, size);
  const pixel = 1 / (scale * size);
  if (isOut) stroke(pen, WRECK, colours[role], 2 * pixel, role === "plain" ? 0.7 : 1);
  else {
    stroke(pen, CAR_BODY, colours.stage, 2 * pixel);
    fill(pen, CAR_BODY, colours[role]);
  }
  if (role === "second") stroke(pen, discAt(0, 0, 1.7), colours.second, 1.5 * pixel);
}

export function countStates(poses) {
  const count = (state) => poses.filter((pose) => pose.state === state).length;
  return `${count("driving")} driving, ${count("finished")} finished, ${count("out")} out`;
}
