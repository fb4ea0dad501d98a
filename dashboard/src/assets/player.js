// The controls of a replay. A replay is { generation, mutated, scene }, with no generation for a
// champion, or for one genome that has another `name`. A champion may have `ghosts`: the generations
// whose leaders follow it in the scene. It is fetched, or lies in the page.

import { carStage } from "./car.js";
import { gridStage } from "./grid.js";
import { racerStage } from "./racer.js";
import { matchStage, moveStage } from "./tiletroop.js";

const STAGES = {
  car: carStage,
  grid: gridStage,
  racer: racerStage,
  tiletroop: moveStage,
  "tiletroop-match": matchStage,
};
const COLOURS = [
  "stage",
  "ground",
  "wall",
  "text",
  "leader",
  "second",
  "mutant",
  "plain",
  "sensing",
];
/** How long the end of a replay stays before the next begins, in seconds at normal speed. */
const LINGER = 0.8;
/** The least time between the stills of a running experiment, in milliseconds. */
const STILL_WAIT = 5000;

const players = new WeakMap();

// One listener serves all players, so that a player which has left the page can be freed.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const root of document.querySelectorAll(".player")) players.get(root)?.restyle();
});

export function equipPlayers() {
  for (const root of document.querySelectorAll(".player")) {
    if (players.has(root)) players.get(root).catchUp();
    else players.set(root, new Player(root));
  }
}

class Player {
  time = 0;
  playing = false;
  visible = true;
  /** Until it is used, the player of a running experiment shows stills of the newest generation. */
  used = false;

  constructor(root) {
    this.root = root;
    this.canvas = root.querySelector("canvas");
    this.parts = Object.fromEntries(
      Array.from(root.querySelectorAll("[data-part]"), (part) => [part.dataset.part, part]),
    );
    this.listen();
    this.readSource();
    const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (calm || "running" in root.dataset) this.showStill();
    else {
      this.used = true;
      const first = "championFirst" in root.dataset ? null : this.generations[0];
      this.load(first ?? null).then(() => this.play(true));
    }
  }

  listen() {
    const { play, time, generation, champion, choice, follow } = this.parts;
    const on = (part, type, handle) =>
      part.addEventListener(type, () => {
        this.used = true;
        handle();
      });
    on(play, "click", () => this.play(!this.playing));
    on(this.canvas, "click", () => this.play(!this.playing));
    on(time, "input", () => this.seek(time.valueAsNumber * this.stage.tick));
    on(generation, "input", () => this.load(this.generations[generation.valueAsNumber]));
    on(champion, "click", () => {
      const back =
        this.replay?.generation === null ? this.generations[generation.valueAsNumber] : null;
      this.load(back ?? null);
    });
    on(choice, "change", () => this.rewind());
    on(follow, "change", () => this.draw());
    new ResizeObserver(() => this.restyle()).observe(this.canvas);
    new IntersectionObserver((entries) => {
      this.visible = entries.at(-1).isIntersecting;
      this.animate();
    }).observe(this.canvas);
  }

  /** Takes what the page now offers. An update of the page changes only these attributes. */
  readSource() {
    const { champion, population, generations, title } = this.root.dataset;
    this.source = { champion, population, title };
    this.generations = JSON.parse(generations ?? "[]");
    this.parts.generation.max = Math.max(0, this.generations.length - 1);
    this.parts.generations.hidden = this.generations.length === 0;
  }

  catchUp() {
    // Another run may lead by now, but a replay that is being watched stays with its own.
    if (!this.used || this.root.dataset.population === this.source.population) this.readSource();
    const due = performance.now() - this.stillAt > STILL_WAIT || !("running" in this.root.dataset);
    const newest = `${this.source.population} ${this.generations.at(-1)} ${this.root.dataset.fitness}`;
    if (!this.used && due && newest !== this.still) this.showStill();
  }

  showStill() {
    this.stillAt = performance.now();
    this.still = `${this.source.population} ${this.generations.at(-1)} ${this.root.dataset.fitness}`;
    this.load(this.generations.at(-1) ?? null);
  }

  /** Shows a generation, or the champion. One request runs at a time, and the last choice wins. */
  async load(generation) {
    this.wanted = generation;
    if (this.loading) return;
    this.loading = true;
    try {
      let replay;
      do replay = await this.fetchReplay((generation = this.wanted));
      while (generation !== this.wanted);
      this.mount(replay);
    } catch (error) {
      this.play(false);
      this.parts.caption.textContent = `The replay could not be loaded: ${error.message}`;
    }
    this.loading = false;
  }

  async fetchReplay(generation) {
    if (this.root.dataset.replay) return JSON.parse(this.root.dataset.replay);
    const { champion, population } = this.source;
    const response = await fetch(
      generation === null ? champion : `${population}?generation=${generation}`,
    );
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.json();
  }

  mount(replay) {
    const { generation, shown, champion, choice, follow, speed, legend, title } = this.parts;
    const first = !this.stage;
    this.replay = replay;
    this.stage = STAGES[replay.scene.kind](replay);
    if (replay.generation !== null) generation.value = this.generations.indexOf(replay.generation);
    shown.value = this.generations[generation.valueAsNumber] ?? "";
    generation.ariaValueText = shown.value;
    champion.ariaPressed = replay.generation === null;
    title.textContent =
      replay.generation === null
        ? `The ${replay.name ?? "champion"}`
        : `Generation ${replay.generation}${this.source.title}`;
    follow.parentElement.hidden = !("wantsFollow" in this.stage);
    if (first) {
      follow.checked = Boolean(this.stage.wantsFollow);
      speed.value = this.stage.speed ?? speed.value;
      this.canvas.className = replay.scene.kind;
    }
    choice.replaceChildren(...(this.stage.choices ?? []).map((text) => new Option(text)));
    choice.hidden = choice.length < 2;
    legend.replaceChildren(
      ...this.stage.legend.map(([colour, textContent]) =>
        Object.assign(document.createElement("li"), { className: `key ${colour}`, textContent }),
      ),
    );
    this.rewind();
  }

  /** Goes to the start, or while paused to the end, where the whole outcome can be seen. */
  rewind() {
    this.seconds = this.stage.seconds(Math.max(0, this.parts.choice.selectedIndex));
    this.parts.time.max = Math.round(this.seconds / this.stage.tick);
    this.seek(this.playing ? 0 : this.seconds);
  }

  seek(time) {
    this.time = time;
    this.parts.time.value = Math.floor(time / this.stage.tick + 1e-6);
    this.draw();
  }

  play(playing) {
    this.playing = playing && Boolean(this.stage);
    this.parts.play.textContent = this.playing ? "Pause" : "Play";
    if (this.playing && this.time >= this.seconds) this.seek(0);
    this.animate();
  }

  animate() {
    cancelAnimationFrame(this.frame);
    let before;
    const step = (now) => {
      if (!this.playing || !this.visible || !this.root.isConnected) return;
      this.frame = requestAnimationFrame(step);
      const passed =
        Math.min(0.25, (now - (before ?? now)) / 1000) * Number(this.parts.speed.value);
      before = now;
      if (this.time < this.seconds) this.seek(Math.min(this.seconds, this.time + passed));
      else if ((this.time += passed) > this.seconds + LINGER && !this.loading) this.next();
    };
    this.frame = requestAnimationFrame(step);
  }

  next() {
    const { generation } = this.replay;
    const following = generation !== null && this.generations.find((each) => each > generation);
    if (following && this.parts.advance.checked) this.load(following);
    else this.play(false);
  }

  restyle() {
    const style = getComputedStyle(this.canvas);
    this.colours = Object.fromEntries(
      COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]),
    );
    this.size = { width: this.canvas.clientWidth, height: this.canvas.clientHeight };
    this.canvas.width = this.size.width * devicePixelRatio;
    this.canvas.height = this.size.height * devicePixelRatio;
    this.draw();
  }

  draw() {
    if (!this.stage || !this.size?.width) return;
    const { choice, follow, caption } = this.parts;
    const pen = this.canvas.getContext("2d");
    pen.reset();
    pen.scale(this.canvas.width / this.size.width, this.canvas.height / this.size.height);
    const text = this.stage.draw({
      ...this.size,
      pen,
      colours: this.colours,
      time: Math.min(this.time, this.seconds),
      choice: Math.max(0, choice.selectedIndex),
      follow: follow.checked,
    });
    if (caption.textContent !== text) caption.textContent = text;
  }
}
