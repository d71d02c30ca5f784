// A digit chooses that score and leaves the focus on it, so that Enter saves it.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !/^[0-9]$/.test(event.key)) return;
  const score = document.querySelector(`.rating [name=score][value="${event.key}"]`);
  if (score) {
    score.checked = true;
    score.focus();
  }
});
