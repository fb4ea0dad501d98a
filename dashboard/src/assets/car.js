// Cars on their track. The data is described in shared/src/problems/car/replay.rs.

import { brief, discAt, fill, legendOf, paintingOrder } from "./stage.js";
import { pathThrough, rolesOf, stroke } from "./stage.js";
import { aim, countStates, drawBody, drawTrack, trackOf } from "./track.js";

const RADIANS = Math.PI / 180;
const SENSORS = [
  [4, 1],
  [2, 0],
  [1, -1],
];
/** Stops in the trail of a car that does not lead. */
const TRAIL = 60;

export function carStage(replay) {
  const { scene } = replay;
  const track = trackOf(scene);
  const roles = rolesOf(replay, scene.cars.length);
  const order = paintingOrder(roles);
  const ticks = Math.max(1, ...scene.cars.map((car) => car.shown_ticks));
  const different = new Set(scene.cars.map((car) => car.genome)).size;

  function draw(view) {
    const { pen, colours } = view;
    const tick = Math.min(ticks, view.time * scene.ticks_per_second + 1e-6);
    const poses = scene.cars.map((car) => poseOf(scene, car, tick));
    pen.save();
    const scale = aim(view, track.box, view.follow && poses[0], scene.sensor_length);
    drawTrack(view, track, scale);
    for (const index of order) {
      const [pose, leads] = [poses[index], index === 0];
      const stops = scene.cars[index].frames.slice(
        leads ? 0 : Math.max(0, pose.stop - TRAIL),
        pose.stop + 1,
      );
      const trail = pathThrough([...stops.map(([, x, y]) => [x, y]), [pose.x, pose.y]]);
      stroke(pen, trail, colours[roles[index]], (leads ? 1.6 : 1) / scale, leads ? 0.75 : 0.4);
    }
    for (const index of order) drawCar(view, scene, poses[index], roles[index], scale);
    pen.restore();
    if (view.follow) drawInset(view, track, poses[0]);
    return caption(poses, tick);
  }

  function caption(poses, tick) {
    const [best] = scene.cars;
    const seconds = (tick) => `${(tick / scene.ticks_per_second).toFixed(2)} s`;
    const outcome = `${best.outcome.replaceAll("-", " ")} at ${seconds(best.ticks)}`;
    const leader = `${best.genome}, fitness ${brief(best.fitness)}, ${outcome}`;
    if (poses.length === 1) return `${seconds(tick)}\n${leader}`;
    return `${seconds(tick)} · ${countStates(poses)} · genomes: ${different}\nLeader: ${leader}`;
  }

  return {
    seconds: () => ticks / scene.ticks_per_second,
    tick: 1 / scene.ticks_per_second,
    legend: [...legendOf(replay), ["sensing", "sensor hit"]],
    wantsFollow: Math.max(track.box.width, track.box.height) > 400 * scene.radius,
    draw,
  };
}

/** Where a car is at a tick, which may be a fraction. */
function poseOf(scene, car, now) {
  const tick = Math.min(now, car.shown_ticks);
  let [stop, beyond] = [0, car.frames.length];
  while (beyond - stop > 1) {
    const middle = (stop + beyond) >> 1;
    if (car.frames[middle][0] <= tick) stop = middle;
    else beyond = middle;
  }
  const [since, x, y, first, sensed] = car.frames[stop];
  const stood = Math.floor(tick - since);
  let heading = first;
  for (const digit of sensed.slice(0, stood)) heading += car.turns[digit];
  const angle = (scene.start_angle - heading) * RADIANS;
  const driven = Math.max(0, tick - since - sensed.length) * scene.step;
  const ended = now >= car.ticks ? (car.outcome === "finished" ? "finished" : "out") : null;
  return {
    stop,
    angle,
    x: x + driven * Math.cos(angle),
    y: y + driven * Math.sin(angle),
    sensed: Number(sensed[stood] ?? 0),
    state: ended ?? "driving",
  };
}

function drawCar({ pen, colours }, scene, pose, role, scale) {
  const size = Math.max(scene.radius, 4.5 / scale);
  const notable = role !== "plain";
  pen.save();
  pen.translate(pose.x, pose.y);
  pen.rotate(pose.angle);
  if (pose.state === "driving") {
    for (const [bit, side] of SENSORS) {
      const [angle, reach] = [side * scene.sensor_angle * RADIANS, scene.sensor_length];
      const ray = pathThrough([
        [0, 0],
        [reach * Math.cos(angle), reach * Math.sin(angle)],
      ]);
      if (pose.sensed & bit) stroke(pen, ray, colours.sensing, 2 / scale);
      else stroke(pen, ray, colours[role], 1 / scale, notable ? 0.8 : 0.5);
    }
  }
  drawBody({ pen, colours }, pose.state === "out", role, size, scale);
  pen.restore();
}

/** The whole track in a corner, with the leader on it. */
function drawInset({ pen, colours, width, height }, track, leader) {
  const inset = { pen, width: width / 4, height: height / 3.5 };
  const panel = new Path2D();
  panel.roundRect(0, 0, inset.width, inset.height, 6);
  pen.save();
  pen.translate(width - inset.width - 8, 8);
  fill(pen, panel, colours.ground, 0.92);
  stroke(pen, panel, colours.wall, 1, 0.4);
  const scale = aim(inset, track.box);
  stroke(pen, track.walls, colours.wall, 1 / scale);
  fill(pen, discAt(leader.x, leader.y, 3.5 / scale), colours.leader);
  pen.restore();
}
