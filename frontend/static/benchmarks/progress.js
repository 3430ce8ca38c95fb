// A page that shows a job at work is another page once the job has ended.

document.addEventListener("live:updated", () => {
  if (!document.querySelector("[data-working]")) location.reload();
});
