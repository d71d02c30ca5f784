// Times each step in the browser, and adds one-key decisions. The pages work without it, on the server's clock.
// It is loaded before the page is drawn, so that no key is pressed on an output that is not yet listening.
document.addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("task");
  let counted = 0;
  let since = document.hidden ? null : performance.now();
  let sentAt = -Infinity;

  const elapsed = () => counted + (since === null ? 0 : performance.now() - since);

  // Time in another tab or app is not time on the task.
  document.addEventListener("visibilitychange", () => {
    counted = elapsed();
    since = document.hidden ? null : performance.now();
  });

  form.addEventListener("submit", (event) => {
    // A double click is one decision. After a pause it may be a retry on a bad connection.
    if (performance.now() - sentAt < 3000) return event.preventDefault();
    sentAt = performance.now();
    form.elements._ms.value = Math.round(elapsed());
  });

  // The keys act only while the focus is on the output, so they never take letters from other software.
  const output = document.getElementById("output");
  const buttons = [...document.querySelectorAll("[data-key]")];
  for (const button of buttons) button.setAttribute("aria-keyshortcuts", button.dataset.key.toUpperCase());
  output?.focus();
  output?.addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    buttons.find((button) => button.dataset.key === event.key.toLowerCase())?.click();
  });
});
