// Light or dark: as the system is, until the reader chooses the other.

const CHOICE = "msglife theme";
const root = document.documentElement;
const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

root.dataset.theme = localStorage.getItem(CHOICE) ?? "";

export function switchTheme() {
  const next = (root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark";
  root.dataset.theme = next === systemTheme() ? "" : next;
  localStorage.setItem(CHOICE, root.dataset.theme);
}
