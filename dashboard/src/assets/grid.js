// Walkers on their map. The data is described in shared/src/problems/grid/report.rs.

import { boundsOf, discAt, fill, legendOf, paintingOrder } from "./stage.js";
import { pathThrough, rolesOf, stroke, write } from "./stage.js";

/** A map with a longer side than this is cropped to the paths. */
const WHOLE_MAP = 64;

export function gridStage(replay) {
  const { scene } = replay;
  const cellsOf = ({ path }) => {
    let [x, y] = scene.start;
    const step = (digit) => [(x += scene.offsets[digit][0]), (y += scene.offsets[digit][1])];
    return [scene.start, ...Array.from(path, step)];
  };
  const walks = scene.walkers.map(cellsOf);
  const shortest = cellsOf(scene.shortest);
  const roles = rolesOf(replay, walks.length);
  const order = paintingOrder(roles);
  const steps = Math.max(1, ...walks.map((walk) => walk.length - 1));
  const pace = Math.max(5, steps / 8);
  const box = shownPart(scene, [...walks.flat(), ...shortest]);
  const [blocked, water] = [scene.blocked, scene.water].map(stretchesOf);

  function draw(view) {
    const { pen, colours, width, height } = view;
    const step = Math.min(steps, view.time * pace + 1e-6);
    const scale = Math.min((width - 24) / box.width, (height - 24) / box.height);
    pen.save();
    pen.translate(width / 2, height / 2);
    pen.scale(scale, scale);
    pen.translate(-box.x, -box.y);
    drawMap(view, scale);
    pen.setLineDash([5 / scale, 6 / scale]);
    stroke(pen, pathThrough(shortest), colours.sensing, 2.5 / scale);
    pen.setLineDash([]);
    for (const index of order) {
      drawWalker(view, walkedBy(walks[index], step), index, roles[index], scale);
    }
    for (const [letter, [x, y]] of [
      ["S", scene.start],
      ["G", scene.goal],
    ]) {
      const radius = Math.max(8, 0.26 * scale);
      pen.save();
      pen.translate(x, y);
      pen.scale(1 / scale, 1 / scale);
      fill(pen, discAt(0, 0, radius), colours.text);
      write(pen, letter, 0, 0.5, 1.2 * radius, colours.stage);
      pen.restore();
    }
    pen.restore();
    return caption(Math.floor(step));
  }

  function drawMap({ pen, colours }, scale) {
    const land = new Path2D();
    land.rect(-0.5, -0.5, scene.width, scene.height);
    fill(pen, land, colours.ground);
    if (scale >= 10) {
      const lines = new Path2D();
      for (let x = 0; x <= scene.width; x++) lines.rect(x - 0.5, -0.5, 0, scene.height);
      for (let y = 0; y <= scene.height; y++) lines.rect(-0.5, y - 0.5, scene.width, 0);
      stroke(pen, lines, colours.wall, 1 / scale, 0.11);
    }
    fill(pen, water, colours.second, 0.25);
    fill(pen, blocked, colours.wall, 0.85);
  }

  function caption(step) {
    const [best] = scene.walkers;
    const length = best.solved ? `length ${best.length.toFixed(2)}` : "does not arrive";
    const against = `${length}, shortest ${scene.shortest.length.toFixed(2)}`;
    if (walks.length === 1) return `step ${step} of ${steps}\nChampion: ${against}`;
    const arrived = scene.walkers.filter((each) => each.solved && each.path.length <= step).length;
    return `step ${step} of ${steps} · ${arrived} of ${walks.length} arrived\nLeader:  ${against}`;
  }

  const legend = [...legendOf(replay), ["sensing", "shortest path"]];
  return { seconds: () => steps / pace, tick: 1 / pace, legend, draw };
}

function shownPart(scene, cells) {
  const [right, high] = [scene.width - 0.5, scene.height - 0.5];
  if (Math.max(scene.width, scene.height) <= WHOLE_MAP)
    return boundsOf([
      [-0.5, -0.5],
      [right, high],
    ]);
  const used = boundsOf(cells);
  return boundsOf([
    [Math.max(-0.5, used.left - 6), Math.max(-0.5, used.low - 6)],
    [Math.min(right, used.right + 6), Math.min(high, used.high + 6)],
  ]);
}

function stretchesOf(stretches) {
  const path = new Path2D();
  for (const [x, y, cells] of stretches) path.rect(x - 0.5, y - 0.5, cells, 1);
  return path;
}

/** The cells up to a step, which may be a fraction. */
function walkedBy(walk, step) {
  const [whole, part] = [Math.floor(step), step % 1];
  if (whole >= walk.length - 1) return walk;
  const between = walk[whole].map((from, axis) => from + part * (walk[whole + 1][axis] - from));
  return [...walk.slice(0, whole + 1), between];
}

function drawWalker({ pen, colours }, cells, index, role, scale) {
  // Each walker keeps to its own part of a cell, so that those on one path can be told apart.
  const apart = index ? 0.12 + 0.2 * ((index * 0.618) % 1) : 0;
  const [width, opacity] = { leader: [3.5, 1], second: [2, 0.9], mutant: [1.6, 0.9] }[role] ?? [
    1.3, 0.5,
  ];
  const radius = Math.max(2.5 / scale, index ? 0.1 : 0.17);
  pen.save();
  pen.translate(apart * Math.cos(2.4 * index), apart * Math.sin(2.4 * index));
  stroke(pen, pathThrough(cells), colours[role], width / scale, opacity);
  fill(pen, discAt(...cells.at(-1), radius), colours[role]);
  if (role === "second")
    stroke(pen, discAt(...cells.at(-1), 1.9 * radius), colours.second, 1.5 / scale);
  pen.restore();
}
