// Racers: the whole circuit, a close view of the leader with its sensors, and a trace of speed.

import { lapOf, placeAt, shadedLine } from "./laps.js";
import { discAt, fill, legendOf, paintingOrder, pathThrough } from "./stage.js";
import { rolesOf, stroke, write } from "./stage.js";
import { aim, countStates, drawBody, drawTrack, trackOf } from "./track.js";

/** The metres across the close view, and the seconds that its middle is ahead of the leader. */
const CLOSE_SPAN = 130;
const CLOSE_LEAD = 0.7;
const PANEL_GAP = 8;
const LABEL_ROOM = 20;
const SPEED_STEP = 20;

export function racerStage(replay) {
  const { scene } = replay;
  const ghosts = replay.ghosts ?? [];
  const track = trackOf(scene);
  const laps = scene.cars.map((car) => lapOf(scene, car));
  const roles = ghosts.length
    ? ["leader", ...ghosts.map(() => "plain")]
    : rolesOf(replay, laps.length);
  const order = paintingOrder(roles);
  const line = shadedLine(scene, laps[0], ({ x, y }) => [x, y]);
  const trails = laps.map((lap) => pathThrough(lap.points.map(({ x, y }) => [x, y])));
  let trace;

  function draw(view) {
    const poses = laps.map((lap) => placeAt(scene, lap, view.time));
    const [map, close, speeds] = panelsOf(view);
    inPanel(view, map, (panel) => drawMap(panel, poses));
    inPanel(view, close, (panel) => drawClose(panel, poses));
    inPanel(view, speeds, (panel) => drawSpeeds(panel, poses));
    return caption(poses, view.time);
  }

  function drawMap(view, poses) {
    const { pen, colours } = view;
    const screen = pen.getTransform();
    const scale = aim(view, track.box);
    const toScreen = screen.inverse().multiply(pen.getTransform());
    stroke(pen, track.walls, colours.wall, 6.5 / scale, 0.55);
    stroke(pen, track.walls, colours.ground, 4.5 / scale);
    for (const [colour, path] of line) stroke(pen, path, colour, 3 / scale);
    stroke(pen, track.start, colours.text, 5 / scale);
    pen.setTransform(screen);
    const spots = poses.map((pose) => toScreen.transformPoint(pose));
    for (const index of order) {
      const { x, y } = spots[index];
      if (poses[index].state === "out") {
        pen.translate(x, y);
        drawBody(view, true, roles[index], 4, 1);
        pen.setTransform(screen);
      } else drawDot(view, x, y, roles[index]);
    }
    // A label is left out where it would cover another, or seem to be the champion's.
    const taken = [spots[0]];
    ghosts.forEach((generation, index) => {
      const { x, y } = spots[index + 1];
      if (taken.some((spot) => Math.hypot(spot.x - x, spot.y - y) < LABEL_ROOM)) return;
      write(pen, generation, x, y - 12, 11, colours.text);
      taken.push({ x, y });
    });
  }

  function drawClose(view, poses) {
    const { pen, colours, width, height, time } = view;
    const scale = Math.min(width, height) / CLOSE_SPAN;
    const middle = placeAt(scene, laps[0], Math.min(time, laps[0].time) + CLOSE_LEAD);
    drawPanel(view);
    pen.translate(width / 2, height / 2);
    pen.scale(scale, -scale);
    pen.translate(-middle.x, -middle.y);
    drawTrack(view, track, scale);
    for (const trail of trails.slice(1)) stroke(pen, trail, colours.plain, 1 / scale, 0.25);
    for (const [colour, path] of line) stroke(pen, path, colour, 2.5 / scale);
    for (const index of order) {
      const pose = poses[index];
      pen.save();
      pen.translate(pose.x, pose.y);
      pen.rotate(pose.angle);
      if (index === 0 && pose.state === "driving") drawSenses(view, pose.frame, scale);
      drawBody(view, pose.state === "out", roles[index], Math.max(1.6, 5 / scale), scale);
      pen.restore();
    }
  }

  function drawSenses({ pen, colours }, frame, scale) {
    const { rays = [], arcs = [] } = scene.senses[frame] ?? scene.senses.at(-1) ?? {};
    for (let index = 0; index < arcs.length; index += 3) {
      const [reach, left, right] = arcs.slice(index, index + 3);
      // Where the two have crossed, no one arc stays on the road that far.
      if (left <= right) continue;
      const wedge = [...arcPoints(reach, left), ...arcPoints(reach, right).reverse()];
      fill(pen, pathThrough(wedge, true), colours.sensing, 0.09);
    }
    rays.forEach((decimetres, index) => {
      const angle = ((index % 2 ? -1 : 1) * scene.rays[index >> 1] * Math.PI) / 180;
      const end = [Math.cos(angle), Math.sin(angle)].map((share) => (share * decimetres) / 10);
      stroke(pen, pathThrough([[0, 0], end]), colours.sensing, 1 / scale, 0.9);
      fill(pen, discAt(...end, 2 / scale), colours.sensing);
    });
  }

  function drawSpeeds(view, poses) {
    const { pen, colours, width, height } = view;
    const across = (distance) => 48 + ((width - 58) * distance) / scene.length;
    const up = (speed) => height - 18 - ((height - 26) * speed) / scene.top_speed;
    const project = ({ distance, speed }) => [across(distance), up(speed)];
    if (trace?.width !== width || trace?.height !== height) {
      const others = laps.slice(1).map((lap) => pathThrough(lap.points.map(project)));
      trace = { width, height, others, line: shadedLine(scene, laps[0], project) };
    }
    drawPanel(view);
    for (let speed = 0; speed < scene.top_speed; speed += SPEED_STEP) {
      const rule = [0, scene.length].map((distance) => project({ distance, speed }));
      stroke(pen, pathThrough(rule), colours.wall, 1, 0.2);
      write(pen, `${speed} m/s`, 25, up(speed), 10, colours.wall, 400);
    }
    const metres = 10 ** Math.ceil(Math.log10((45 * scene.length) / width));
    for (let distance = metres; across(distance) < width - 25; distance += metres)
      write(pen, `${distance / 1000} km`, across(distance), height - 8, 10, colours.wall, 400);
    for (const path of trace.others) stroke(pen, path, colours.plain, 1, ghosts.length ? 0.6 : 0.25);
    for (const [colour, path] of trace.line) stroke(pen, path, colour, 2);
    drawDot(view, ...project(poses[0]), "leader");
  }

  function caption(poses, time) {
    const now = `${time.toFixed(1)} s · ${poses[0].speed.toFixed(0)} m/s · ${scene.track}`;
    if (replay.generation !== null)
      return `${now} · ${countStates(poses)}\nLeader: ${endingOf(laps[0])}`;
    const earlier = ghosts.map((generation, index) => `${generation}: ${endingOf(laps[index + 1])}`);
    return `${now} · ${endingOf(laps[0])}\n${earlier.length ? "Generation " : ""}${earlier.join(" · ")}`;
  }

  const legend = legendOf(replay).filter(([role]) => roles.includes(role));
  if (ghosts.length) legend.push(["plain", "leaders of early generations"]);
  return {
    // Stragglers are not waited for.
    seconds: () => (laps[0].outcome === "finished" ? laps[0] : longestOf(laps)).time,
    tick: 0.1,
    speed: 4,
    legend: [...legend, ["sensing", "rays, and arcs that stay on the road"]],
    draw,
  };
}

/** The map, the close view and the speeds, each as [x, y, width, height]. */
function panelsOf({ width, height }) {
  const speeds = Math.max(80, 0.24 * height);
  const [inner, top] = [width - 2 * PANEL_GAP, height - speeds - 3 * PANEL_GAP];
  const below = [PANEL_GAP, height - speeds - PANEL_GAP, inner, speeds];
  if (width < height) {
    const close = [PANEL_GAP, PANEL_GAP + top / 2, inner, top / 2];
    return [[PANEL_GAP, PANEL_GAP, inner, top / 2], close, below];
  }
  const close = [PANEL_GAP + 0.58 * inner, PANEL_GAP, 0.42 * inner, top];
  return [[PANEL_GAP, PANEL_GAP, 0.57 * inner, top], close, below];
}

function inPanel(view, [x, y, width, height], draw) {
  const frame = new Path2D();
  frame.roundRect(0, 0, width, height, 6);
  view.pen.save();
  view.pen.translate(x, y);
  view.pen.clip(frame);
  draw({ ...view, width, height, frame });
  view.pen.restore();
}

function drawPanel({ pen, colours, frame }) {
  stroke(pen, frame, colours.wall, 2, 0.3);
}

function drawDot({ pen, colours }, x, y, role) {
  const dot = discAt(x, y, role === "leader" ? 5 : 3.5);
  stroke(pen, dot, colours.stage, 2.5);
  fill(pen, dot, colours[role]);
}

/** An arc from the car, for at most half a turn. `bend` is in radians for each 10 km. */
function arcPoints(reach, bend) {
  const curvature = (bend || 0.01) / 10000;
  const length = Math.min(reach, Math.PI / Math.abs(curvature));
  return Array.from({ length: 17 }, (_, step) => {
    const turn = (curvature * length * step) / 16;
    return [Math.sin(turn) / curvature, (1 - Math.cos(turn)) / curvature];
  });
}

function endingOf({ outcome, time }) {
  const seconds = `${time.toFixed(2)} s`;
  return outcome === "finished" ? `lap of ${seconds}` : `${outcome.replaceAll("-", " ")} at ${seconds}`;
}

function longestOf(laps) {
  return laps.reduce((longest, lap) => (lap.time > longest.time ? lap : longest));
}
