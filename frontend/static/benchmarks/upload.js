// Sends a form that has `data-upload` (its limit in bytes) with files, a folder or a drop,
// and shows how far the upload is.

import { tar } from "./tar.js";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form[data-upload]"));
/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (form.querySelector(selector));
/** @type {[string, File][]} */
let chosen = [];
// The name that was last suggested. One that the person typed is kept.
let suggested = "";

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["bytes", "KB", "MB", "GB"][power]}`;
}

/** The name of the one folder or file that was chosen. */
function title() {
  const tops = new Set(chosen.map(([path]) => path.split("/")[0]));
  return tops.size === 1 ? [...tops][0] : "";
}

function showChoice() {
  if (!chosen.length) return;
  const bytes = chosen.reduce((total, [, file]) => total + file.size, 0);
  const count = chosen.length > 1 ? `${chosen.length.toLocaleString("en")} files` : "";
  part("[data-chosen]").textContent = [title(), count, size(bytes)].filter(Boolean).join(" · ");
  part(".chooser").classList.add("chosen");
  const slug = form.querySelector("input[name=benchmark]");
  if (slug instanceof HTMLInputElement && (!slug.value || slug.value === suggested)) {
    slug.value = suggested = title().replace(/(\.tar)?\.[a-z]\w*$/i, "").replace(/[^\w-]+/g, "-").slice(0, 80);
  }
}

/** @param {[string, File][]} files */
function choose(files) {
  // A cloned dataset's .git can be as large as the data, and the importer would ignore it.
  chosen = files.filter(([path]) => !path.includes("/."));
  showChoice();
}

/** @param {FileSystemEntry} entry @returns {Promise<[string, File][]>} */
async function filesIn(entry) {
  if (entry.isFile) {
    const dropped = /** @type {FileSystemFileEntry} */ (entry);
    return [[entry.fullPath.slice(1), await new Promise((ok, no) => dropped.file(ok, no))]];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((ok, no) => reader.readEntries(ok, no));
    if (!batch.length) return found.flat(2);
    found.push(await Promise.all(batch.map(filesIn)));
  }
}

/** @param {string} message */
function fail(message) {
  part("[data-sending]").hidden = true;
  Object.assign(part("[data-failure]"), { textContent: message, hidden: false });
  part("button.primary").toggleAttribute("disabled", false);
}

/** @param {XMLHttpRequest} request */
function arrive(request) {
  if (request.status === 413) return fail("The server refused the upload as too large.");
  if (request.status !== 200) return fail(`The server answered ${request.status}. Reload, and try again.`);
  const page = new DOMParser().parseFromString(request.responseText, "text/html");
  const refused = page.querySelector("form[data-upload]");
  if (!refused) return location.assign(request.responseURL);
  form.replaceChildren(...refused.childNodes); // The same form, with what is wrong marked.
  showChoice();
}

form.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.files?.length && target.closest(".chooser"))) return;
  choose(Array.from(target.files, (file) => [file.webkitRelativePath || file.name, file]));
});
for (const kind of ["dragover", "dragleave", "drop"]) {
  form.addEventListener(kind, (event) => {
    event.preventDefault();
    part(".chooser").classList.toggle("over", kind === "dragover");
  });
}
form.addEventListener("drop", async ({ dataTransfer }) => {
  const entries = Array.from(dataTransfer?.items ?? []).flatMap((i) => i.webkitGetAsEntry() ?? []);
  if (entries.length) choose((await Promise.all(entries.map(filesIn))).flat());
});
form.addEventListener("submit", (event) => {
  if (!chosen.length) return;
  event.preventDefault();
  const alone = chosen.length === 1 && !chosen[0][0].includes("/");
  const file = alone ? chosen[0][1] : tar(chosen, title() || "files");
  const limit = Number(form.dataset.upload);
  if (file.size > limit) return fail(`That is over ${size(limit)}, the limit. Send it in parts.`);
  const data = new FormData(form);
  data.set("file", file);
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => {
    Object.assign(part("[data-sending] progress"), { max: total, value: loaded });
    part("[data-sending] p").textContent = `Uploading: ${size(loaded)} of ${size(total)}`;
  };
  request.onload = () => arrive(request);
  request.onerror = () => fail("The upload broke off, or a file changed. Choose the files again.");
  request.open("POST", location.href);
  request.send(data);
  part("[data-sending]").hidden = false;
  part("[data-failure]").hidden = true;
  part("button.primary").toggleAttribute("disabled", true);
});
