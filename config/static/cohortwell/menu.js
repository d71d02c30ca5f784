// On a narrow screen the menu starts folded.
{
  const narrow = matchMedia("(max-width: 900px)");
  const fit = () => (document.querySelector("#menu .whole").open = !narrow.matches);
  narrow.addEventListener("change", fit);
  fit();
}
