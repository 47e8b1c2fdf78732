// This runs before the first paint, so that a dark page never flashes white.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";

addEventListener("DOMContentLoaded", () => {
  const choice = document.getElementById("theme");
  choice.value = document.documentElement.dataset.theme;
  choice.onchange = () => localStorage.setItem("theme", (document.documentElement.dataset.theme = choice.value));
});
