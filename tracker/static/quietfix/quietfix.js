// Conveniences only: every page works without this file.
"use strict";

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

on("click", "[data-menu]", (button) => {
  button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") !== "true");
});

on("click", "[data-theme-switch]", () => {
  const root = document.documentElement;
  const now = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
  document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
});

on("change", "form[data-autosubmit] :is(select, [type=checkbox])", (field) => field.form.requestSubmit());

on("change", "[data-check-all]", (all) => {
  for (const box of all.closest("table").querySelectorAll("tbody [type=checkbox]")) box.checked = all.checked;
});

on("submit", "form[data-confirm]", (form, event) => {
  if (!confirm(form.dataset.confirm)) event.preventDefault();
});

for (const type of ["htmx:responseError", "htmx:sendError", "htmx:afterSwap"]) {
  document.addEventListener(type, () => {
    const notice = document.getElementById("connection-lost");
    if (notice) notice.hidden = type === "htmx:afterSwap";
  });
}

// A table that scrolls sideways must be reachable by keyboard.
function markScrollers() {
  for (const box of document.querySelectorAll(".table-wrap, pre")) {
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}
markScrollers();
document.addEventListener("htmx:afterSettle", markScrollers);
document.querySelector("[aria-invalid=true]")?.focus();
