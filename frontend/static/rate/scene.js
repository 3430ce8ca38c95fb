// A task's images and form module, fetched and decoded before the task comes up.

import { el, sleep } from "./dom.js";

const LETTERS = "ABCDEFGHI";

export class Scene {
  loaded = false;
  wanted = true;
  /** @type {MakeForm | null} */
  makeForm = null;

  /** @param {Task} task @param {string | null} script The protocol's own form module. */
  constructor(task, script) {
    this.task = task;
    const { images, inputs } = task;
    const alone = inputs.length ? "Result" : "";
    this.outputs = images.map((shown, i) => tile(shown, images.length > 1 ? LETTERS[i] : alone));
    this.inputs = inputs.map((shown, i) => tile(shown, inputs.length > 1 ? `Input ${i + 1}` : "Input"));
    this.tiles = [...this.inputs, ...this.outputs];
    const form = import(script ?? `./forms/${task.form.kind}.js`).then(({ make }) => (this.makeForm = make));
    const all = Promise.all([form, ...this.tiles.map((each) => this.#load(each))]);
    /** Whether it all loaded. Images are tried until they do, so only the form can fail. */
    this.ready = all.then(() => (this.loaded = true), (error) => (console.error(error), false));
  }

  /** Swap in the lossless images, each once it is decoded. */
  sharpen() {
    for (const { image, source } of this.tiles) {
      if (image.dataset.full) continue;
      image.dataset.full = "asked";
      const full = el("img", { src: source.full });
      full.decode().then(() => (image.src = full.src), () => delete image.dataset.full);
    }
  }

  /** @param {Tile} tile */
  async #load({ element, image, source }) {
    for (let failures = 0; this.wanted; failures++) {
      try {
        image.src = source.url;
        await image.decode();
        element.style.setProperty("--ratio", String(image.naturalWidth / image.naturalHeight));
        element.dataset.state = "loaded";
        return;
      } catch {
        element.dataset.state = "failed";
        await sleep(Math.min(5000, 300 * 2 ** failures));
      }
    }
  }
}

/** @param {Shown} source @param {string} name @returns {Tile} */
function tile(source, name) {
  const alt = name.length > 1 ? name : `Image ${name}`.trim();
  const image = el("img", { alt, draggable: false });
  const picture = el("div", { className: "picture" }, image);
  const label = el("div", { className: "label" }, name);
  const element = el("div", { className: "tile" }, el("div", { className: "pane" }, picture), label);
  return { element, picture, image, label, name, source };
}
