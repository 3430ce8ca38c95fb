// A key presses the button, or enters the field, that names it in `data-key`.

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (target instanceof HTMLElement && target.matches("input, textarea")) {
    if (key === "Escape") target.blur();
    return;
  }
  const named = document.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
  if (!(named instanceof HTMLElement)) return;
  event.preventDefault();
  if (named instanceof HTMLTextAreaElement || named instanceof HTMLInputElement) {
    named.focus();
    named.setSelectionRange(named.value.length, named.value.length);
  } else {
    named.click();
  }
});
