// Keeps the page in step with the session: the task in hand, what follows an answer, the end.

import { byId, el, gettext, keyed } from "./dom.js";
import { Scene } from "./scene.js";

const NO_FORM = gettext("The form did not load. Reload the page, and tell who runs the study if that does not help.");
const PAUSES = ["paused", "shut-out"];
const CONTROLS = "button, input, select, textarea";

export class Desk {
  /** @type {Map<string, Scene>} */
  scenes = new Map();
  /** @type {Form | null} Null until the images are there: nobody should answer unseen. */
  form = null;
  /** @type {Scene | null} Answered, and still on screen for its feedback or its models' names. */
  held = null;
  /** How many tasks the practice has. The reply to its last one already counts the real ones. */
  #practice = 0;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./stage.js").Stage} stage
   * @param {import("./presses.js").Presses} presses
   * @param {import("./guide.js").Guide} guide
   */
  constructor(session, stage, presses, guide) {
    this.guide = guide;
    this.session = session;
    this.stage = stage;
    this.presses = presses;
    session.addEventListener("change", () => this.update());
    session.addEventListener("sent", (event) => {
      const { letter, reply } = /** @type {CustomEvent} */ (event).detail;
      if (letter.id === this.held?.task.id) this.#tell(reply);
    });
  }

  update() {
    const { tasks, end, trouble, done, progress, kept } = this.session;
    for (const [id, scene] of this.scenes) {
      if (id === kept.last?.id || tasks.some((task) => task.id === id)) continue;
      scene.discard();
      this.scenes.delete(id);
    }
    for (const task of tasks) {
      if (!this.scenes.has(task.id)) this.scenes.set(task.id, new Scene(task, this.session.config.script));
      const scene = /** @type {Scene} */ (this.scenes.get(task.id));
      if (scene !== this.stage.scene) scene.task = task; // Its wording may have been corrected.
    }
    const over = this.held ? null : end;
    if (over && byId("end").hidden) this.presses.pause();
    byId("task").hidden = Boolean(over);
    byId("end").hidden = !over;
    if (over) showEnd(over, done);
    const scene = this.held ?? this.scenes.get(tasks[0]?.id) ?? null;
    if (scene !== this.stage.scene) this.#show(scene);
    this.#loadNext();

    if (tasks[0]?.qualification) this.#practice = progress.total ?? 0;
    const most = scene?.task.qualification ? this.#practice : progress.total;
    const total = most && Math.max(most, done);
    const count = total ? gettext("%s of %s", done, total) : gettext("%s done", done);
    byId("count").textContent = scene?.task.qualification ? gettext("Practice · %s", count) : count;
    byId("bar").style.width = `${over && !PAUSES.includes(over.reason) ? 100 : total ? (100 * done) / total : 0}%`;
    byId("trouble").textContent = trouble;
    byId("undo").toggleAttribute("disabled", !kept.last || end?.reason === "excluded");
    for (const id of ["skip", "report"]) byId(id).toggleAttribute("disabled", !scene || !!this.held);
    byId("zoom").toggleAttribute("disabled", !scene);
    byId("compare").hidden = !scene?.inputs.length;
  }

  /** One task at a time, in their order, so that on a slow connection none waits for a later one. */
  #loadNext() {
    const scene = this.session.tasks.map(({ id }) => this.scenes.get(id)).find((each) => !each?.loaded);
    scene?.load(this.stage.sideFor(scene)).then((loaded) => loaded && this.#loadNext());
  }

  /** @param {Scene | null} scene */
  #show(scene) {
    this.form = null;
    this.presses.pause();
    this.stage.show(scene);
    byId("prompt").textContent = scene?.task.prompt ?? "";
    byId("prompt").scrollTop = 0;
    if (scene?.loaded) return this.#ask(scene);
    byId("form").replaceChildren(el("p", { className: "question muted" }, gettext("Loading…")));
    scene?.load(this.stage.sideFor(scene)).then((loaded) => {
      if (scene !== this.stage.scene || this.form) return;
      if (loaded) this.#ask(scene);
      else byId("form").replaceChildren(el("p", { className: "notice error", role: "alert" }, NO_FORM));
    });
  }

  /** @param {Scene} scene */
  #ask(scene) {
    const { task, outputs, makeForm } = scene;
    const started = performance.now();
    this.presses.pause();
    this.guide.meet(task.edition);
    const draw = () => {
      const controls = () => Array.from(byId("task").querySelectorAll(CONTROLS));
      const focused = controls().findIndex((control) => control === document.activeElement && !control.matches("textarea"));
      const said = task.said && el("ul", { className: "note said", tabIndex: 0, ariaLabel: task.saidBy ?? gettext("Raters said") }, ...task.said.map((line) => el("li", {}, line)));
      byId("form").replaceChildren(...[said, ...(this.form?.draw() ?? [])].filter((part) => !!part));
      // In the form builder, the page around this one keeps the focus.
      const wanted = document.hasFocus() || !frameElement ? byId("form").querySelector("[data-focus]") : null;
      /** @type {HTMLElement | undefined} */ (wanted ?? controls()[focused])?.focus();
    };
    this.form = makeForm?.({
      form: task.form,
      tiles: outputs,
      el,
      keyed,
      draft: this.session.draft(task),
      highlight: (span) => highlight(task.prompt, span),
      keep: () => this.session.keep(),
      changed: () => {
        this.session.keep();
        draw();
      },
      submit: (answer) => {
        if (!this.form || !this.presses.settled) return;
        this.form = null;
        if (task.qualification || this.session.config.arena) {
          this.held = scene;
          const chosen = ["left", "right"].indexOf(/** @type {{choice?: string}} */ (answer).choice ?? "");
          outputs[chosen]?.element.classList.add("chosen");
          for (const button of byId("task").querySelectorAll("button")) button.disabled = true;
        }
        const seconds = Math.min(86_400, (performance.now() - started) / 1000);
        this.session.finish("answer", { answer, seconds, edition: Math.min(task.edition, this.guide.read) });
      },
    }) ?? null;
    draw();
    this.stage.sharpen();
  }

  /** @param {Reply} reply */
  #tell({ feedback, titles }) {
    const next = () => {
      this.held = null;
      this.#show(null);
      this.update();
    };
    if (!feedback && !titles) return next();
    this.presses.pause();
    this.stage.pin();
    // The names stand under the images, which they would cover on a phone.
    const models = titles && this.held?.outputs.map(({ name }, i) => el("span", {}, name ? `${name}: ` : "", el("b", { dir: "auto" }, titles[i])));
    const verdict = feedback?.right ? gettext("That agrees with our answer.") : gettext("Our answer differs.");
    const kind = !feedback ? "" : feedback.right ? "good" : "warn";
    byId("form").replaceChildren(
      el("div", { className: `notice ${kind}`, role: "status" },
        el("strong", { className: feedback ? "" : "visually-hidden" }, feedback ? verdict : gettext("Thank you. The models were:")),
        models ? el("p", { className: "revealed", dir: "ltr" }, ...models) : el("p", {}, feedback?.expected.join(" · ")),
        feedback?.text && el("p", { dir: "auto" }, feedback.text),
      ),
      el("div", { className: "choices" }, keyed(gettext("Next"), ["Enter"], next, { className: "primary" })),
    );
  }
}

/** @param {string} text @param {[number, number] | null} span In code points. */
function highlight(text, span) {
  const letters = Array.from(text);
  const [start, end] = span ?? [0, 0];
  const mark = el("mark", { hidden: !span }, letters.slice(start, end).join(""));
  byId("prompt").replaceChildren(letters.slice(0, start).join(""), mark, letters.slice(end).join(""));
  if (span && !frameElement) mark.scrollIntoView({ block: "nearest" });
}

/** @param {End} end @param {number} done */
function showEnd({ reason, message, code, url }, done) {
  const paused = PAUSES.includes(reason);
  byId("end-title").textContent = paused ? gettext("Paused") : done ? gettext("Thank you") : gettext("Nothing to rate");
  const saved = done === 1 ? gettext("Your 1 answer is saved.") : gettext("Your %s answers are saved.", done);
  byId("end-message").textContent = done && !paused ? `${message} ${saved}` : message;
  byId("end-code").hidden = !code;
  byId("code").textContent = code;
  byId("end-link").hidden = !url;
  byId("end-link").setAttribute("href", url);
  byId("again").hidden = !paused;
}
