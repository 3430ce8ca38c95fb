// Keeps a page current. On word from the socket named by `data-socket`, or every `data-poll`
// seconds, it fetches the page again and swaps the elements that have an id and `data-live`.
// Polling ends once nothing matches the selector in `data-while`.

const LEAST_GAP_MS = 700;
let fetching = false;
let stale = false;
let change = ""; // Names the latest one, so that all who heard of it can share one reply.

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {Element} region @param {Element} fresh */
function swap(region, fresh) {
  const focused = document.activeElement;
  if (region.contains(focused) && focused?.matches("input, select, textarea")) return;
  const folds = region.querySelectorAll("details");
  fresh.querySelectorAll("details").forEach((fold, i) => (fold.open = folds[i]?.open ?? fold.open));
  if (region.isEqualNode(fresh)) return;
  /** @returns {HTMLElement[]} */
  const stops = () => Array.from(region.querySelectorAll("a, button, summary, [tabindex]"));
  const place = stops().findIndex((stop) => stop === focused);
  const scrolled = Array.from(region.querySelectorAll(".table"), (table) => table.scrollLeft);
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll(".table").forEach((table, i) => (table.scrollLeft = scrolled[i] ?? 0));
  stops()[place]?.focus({ preventScroll: true });
}

async function refresh(after = "") {
  change = after;
  stale = true;
  if (fetching) return;
  fetching = true;
  while (stale && !document.hidden) {
    stale = false;
    try {
      const headers = { "Live-Change": change };
      const response = await fetch(location.href, { cache: "no-cache", headers });
      if (response.status >= 500) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const region of document.querySelectorAll("[data-live][id]")) {
        const fresh = page.getElementById(region.id);
        if (fresh) swap(region, fresh);
      }
      document.dispatchEvent(new Event("live:updated"));
    } catch {
      stale = true;
      await sleep(3000);
    }
    await sleep(LEAST_GAP_MS);
  }
  fetching = false;
}

/** @param {HTMLElement} marker @param {number} failures */
function listen(marker, failures = 0) {
  const url = new URL(marker.dataset.socket ?? "", location.href.replace(/^http/, "ws"));
  const socket = new WebSocket(url);
  socket.onopen = () => {
    failures = 0;
    document.documentElement.dataset.connected = "";
    refresh(); // Whatever happened while we were not listening.
  };
  socket.onmessage = ({ data }) => refresh(JSON.parse(data).changed);
  socket.onclose = async () => {
    delete document.documentElement.dataset.connected;
    await sleep(Math.min(30_000, 500 * 2 ** failures) * (0.5 + Math.random()));
    if (failures > 1) refresh(); // With no socket to be had, this is a slow poll.
    listen(marker, failures + 1);
  };
}

for (const marker of document.querySelectorAll("[data-socket], [data-poll]")) {
  if (!(marker instanceof HTMLElement)) continue;
  if (marker.dataset.socket) listen(marker);
  else setInterval(() => document.querySelector(marker.dataset.while ?? "body") && refresh(), 1000 * Number(marker.dataset.poll));
}
document.addEventListener("visibilitychange", () => stale && refresh());
