// Small conveniences that a page asks for by attribute. Each page works without them.

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element && target.closest("[data-copy]");
  if (!(button instanceof HTMLElement)) return;
  const text = button.dataset.copy ?? "";
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    prompt("Copy this:", text); // There is no clipboard over plain HTTP from another device.
    return;
  }
  button.dataset.label ??= button.textContent ?? "";
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label ?? ""), 1500);
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  const form = event.target;
  if (question && !confirm(question)) event.preventDefault();
  // A double click is one wish. The mark lapses, since a form that downloads stays on its page.
  else if (form instanceof HTMLFormElement && form.method === "post" && !event.defaultPrevented) {
    if (event.timeStamp - Number(form.dataset.sent) < 2000) event.preventDefault();
    else form.dataset.sent = String(event.timeStamp);
  }
});

document.addEventListener("change", ({ target }) => {
  const form = target instanceof Element && target.closest("form[data-autosubmit]");
  if (!(form instanceof HTMLFormElement && target instanceof HTMLElement && target.matches("[name]"))) return;
  // The next page gives the focus back, so that a keyboard can go on to the next choice.
  sessionStorage.setItem("focus", String(Array.from(form.elements).indexOf(target)));
  // A static copy of the site has a page for each choice, and no server to ask.
  const address = target instanceof HTMLSelectElement && target.selectedOptions[0]?.dataset.href;
  if (address) location.href = address;
  else form.requestSubmit();
});

const changed = sessionStorage.getItem("focus");
sessionStorage.removeItem("focus");
const filters = document.querySelector("form[data-autosubmit]");
const control = changed && filters instanceof HTMLFormElement && filters.elements[Number(changed)];
if (control instanceof HTMLElement) control.focus({ preventScroll: true });
