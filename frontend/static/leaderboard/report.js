// Turns each of the report's lists, which have a name on each line, into choices that can be ordered.

import { el } from "../rate/dom.js";

/** @type {Record<string, {empty: string, groups: Record<string, Record<string, string>>}>} */
const offered = JSON.parse(document.getElementById("offered")?.textContent ?? "{}");

for (const [name, { empty, groups }] of Object.entries(offered)) {
  const field = document.querySelector(`textarea[name="${name}"]`);
  if (!(field instanceof HTMLTextAreaElement)) continue;
  const chosen = field.value.split("\n").map((line) => line.trim()).filter(Boolean);
  const titles = new Map(
    Object.entries(groups).flatMap(([group, own]) =>
      Object.entries(own).map(([value, title]) => [value, name === "board" && Object.keys(groups).length > 1 ? `${group}: ${title}` : title]),
    ),
  );
  const list = el("ol", { className: "chosen-list" });
  const select = /** @type {HTMLSelectElement} */ (el("select", { id: field.id }));

  /** @param {string} text @param {string} ariaLabel @param {() => void} change */
  const button = (text, ariaLabel, change, disabled = false) =>
    el("button", { type: "button", className: "small", ariaLabel, disabled, onclick: () => update(change) }, text);

  /** @param {() => unknown} change */
  const update = (change) => {
    change();
    field.value = chosen.join("\n");
    field.dispatchEvent(new Event("input", { bubbles: true }));
    draw();
    select.focus();
  };

  const draw = () => {
    list.replaceChildren(
      ...chosen.map((value, at) => {
        const title = titles.get(value) ?? value;
        const up = () => chosen.splice(at - 1, 0, ...chosen.splice(at, 1));
        const down = () => chosen.splice(at + 1, 0, ...chosen.splice(at, 1));
        const moves = [button("↑", `Move ${title} up`, up, !at), button("↓", `Move ${title} down`, down, at === chosen.length - 1)];
        return el("li", {}, el("span", {}, title), ...moves, button("×", `Remove ${title}`, () => chosen.splice(at, 1)));
      }),
    );
    select.replaceChildren(new Option(chosen.length ? "Add another…" : empty, ""));
    for (const [label, own] of Object.entries(groups)) {
      const options = Object.entries(own).filter(([value]) => !chosen.includes(value)).map(([value, title]) => new Option(title, value));
      select.append(...(Object.keys(groups).length > 1 && options.length ? [el("optgroup", { label }, ...options)] : options));
    }
  };

  select.onchange = () => select.value && update(() => chosen.push(select.value));
  Object.assign(field, { hidden: true, id: "" });
  field.after(list, select);
  draw();
}
