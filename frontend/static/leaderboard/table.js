// Searches, sorts and filters a ranking by its models. Ranks stay those of the whole board.

/** @type {Map<string, string>} The choices, which outlast a live update of the table. */
const chosen = new Map();
let search = "";

function apply() {
  const body = document.querySelector(".ranking.whole:not(.standings) tbody");
  if (!(body instanceof HTMLTableSectionElement)) return;
  for (const each of document.querySelectorAll("[data-table-choices], [data-needs-script]")) each.removeAttribute("hidden");
  const box = document.querySelector("[data-search]");
  if (box instanceof HTMLInputElement && box.value !== search) box.value = search;
  for (const select of document.querySelector("[data-table-choices]")?.querySelectorAll("select") ?? []) {
    select.value = chosen.get(select.dataset.filter ?? "sort") ?? "";
  }
  const sort = chosen.get("sort") || "place";
  const [field, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const rows = Array.from(body.rows).sort((one, other) => {
    const [a = "", b = ""] = [one.dataset[field], other.dataset[field]];
    const order = !a || !b ? Number(!a) - Number(!b) : sign * (Number(a) - Number(b) || a.localeCompare(b));
    return order || Number(one.dataset.place) - Number(other.dataset.place);
  });
  const words = search.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const said = [row.dataset.name, row.dataset.model, row.dataset.organisation].join(" ").toLowerCase();
    const filtered = [...chosen].some(([name, value]) => name !== "sort" && value && row.dataset[name] !== value);
    row.hidden = filtered || !words.every((word) => said.includes(word));
  }
  body.dataset.sorted = field;
  body.append(...rows);
  document.querySelector("[data-none-found]")?.toggleAttribute("hidden", rows.some((row) => !row.hidden));
}

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLSelectElement && target.closest("[data-table-choices]"))) return;
  chosen.set(target.dataset.filter ?? "sort", target.value);
  apply();
});
document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.matches("[data-search]"))) return;
  search = target.value;
  apply();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target instanceof Element && event.target.matches("[data-search]")) event.preventDefault();
});
document.addEventListener("live:updated", apply);
apply();
