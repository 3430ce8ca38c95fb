// Lays a scene's images out as large as they fit, and zooms and pans them all in step.

import { clamp, el } from "./dom.js";

const MOST_ZOOM = 16;

export class Stage extends EventTarget {
  /** @type {import("./scene.js").Scene | null} */
  scene = null;
  scale = 1;
  /** The point at the centre of each tile, from the image's centre, in shares of its sides. */
  centre = [0, 0];
  comparing = false;

  /** @param {HTMLElement} element */
  constructor(element) {
    super();
    this.element = element;
    new ResizeObserver(() => this.#arrange()).observe(element);
  }

  /** @param {import("./scene.js").Scene | null} scene */
  show(scene) {
    this.compare(false);
    this.scene = scene;
    const groups = [scene?.inputs ?? [], scene?.outputs ?? []].map((tiles) =>
      el("div", { className: "tiles", hidden: !tiles.length }, ...tiles.map((t) => t.element)),
    );
    this.element.replaceChildren(...groups);
    this.#arrange();
    this.zoom(1);
  }

  /** @param {number} scale @param {number[]} about The point that stays put, as `centre` is given. */
  zoom(scale, about = this.centre) {
    const before = this.scale;
    this.scale = clamp(scale, 1, MOST_ZOOM);
    this.centre = this.centre.map((c, i) => about[i] + ((c - about[i]) * before) / this.scale);
    if (this.scale > 1) this.scene?.sharpen();
    this.pan(0, 0);
  }

  /** Between the whole image and its full size, which for a small image means twice as large. */
  toggleZoom(about = this.centre) {
    const image = this.scene?.outputs[0].image;
    const natural = image ? image.naturalWidth / image.offsetWidth : 0;
    this.zoom(this.scale > 1 ? 1 : Math.max(2, natural || 0), about);
  }

  /** @param {number} x @param {number} y In shares of the image's sides. */
  pan(x, y) {
    const reach = 0.5 - 0.5 / this.scale;
    this.centre = [x, y].map((step, i) => clamp(this.centre[i] + step, -reach, reach));
    const [left, top] = this.centre.map((c) => `${-100 * c}%`);
    this.element.style.setProperty("--view", `scale(${this.scale}) translate(${left}, ${top})`);
    this.element.style.setProperty("--zoom", String(this.scale));
    this.element.classList.toggle("zoomed", this.scale > 1);
    this.dispatchEvent(new Event("change"));
  }

  /** Show the input in each result's place. Flipping to and fro makes a small edit stand out. */
  compare(on = !this.comparing) {
    const input = this.scene?.inputs[0];
    this.comparing = on && Boolean(input);
    for (const { picture } of this.scene?.outputs ?? []) {
      picture.querySelector(".before")?.remove();
      if (on && input) {
        const properties = { src: input.image.src, alt: "Input", draggable: false };
        picture.append(el("img", { ...properties, className: "before", decoding: "sync" }));
      }
    }
    this.element.classList.toggle("comparing", this.comparing);
    this.dispatchEvent(new Event("change"));
  }

  /** Tries each number of columns, with the inputs beside the outputs or above them. */
  #arrange() {
    if (!this.scene) return;
    const { clientWidth: width, clientHeight: height, children } = this.element;
    const [inputs, outputs] = [this.scene.inputs.length, this.scene.outputs.length];
    const plans = Array.from({ length: outputs }, (_, i) => i + 1).flatMap((columns) => {
      const rows = Math.ceil(outputs / columns);
      const [beside, above] = [Math.ceil(inputs / rows), Math.ceil(inputs / columns)];
      return [
        { size: Math.min(width / (columns + beside), height / rows), flow: "row", shares: [beside, columns], across: [beside, columns] },
        { size: Math.min(width / columns, height / (rows + above)), flow: "column", shares: [above, rows], across: [Math.min(inputs, columns), columns] },
      ];
    });
    // Among plans that are nearly as good, the widest: "left" and "right" should mean that.
    const largest = Math.max(...plans.map((plan) => plan.size));
    const plan = plans.findLast((each) => each.size >= 0.9 * largest) ?? plans[0];
    this.element.style.flexDirection = plan.flow;
    Array.from(children).forEach((group, i) => {
      const { style } = /** @type {HTMLElement} */ (group);
      style.flexGrow = String(plan.shares[i]);
      style.setProperty("--columns", String(plan.across[i]));
    });
  }
}
