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
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  const form = target instanceof Element && target.closest("form[data-autosubmit]");
  if (form instanceof HTMLFormElement) form.requestSubmit();
});
