// Keys, and evidence without a page load. Every page works without this.
"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const evidence = one("#evidence");
const narrow = matchMedia("(max-width: 900px)");

// The cookie has the token by now, so the address can be copied or bookmarked without it.
const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);

let loading = null;

async function select(line) {
  one("a.line[aria-current]")?.removeAttribute("aria-current");
  line.setAttribute("aria-current", "true");
  line.closest("details")?.setAttribute("open", "");
  line.focus({ preventScroll: true });
  if (narrow.matches) line.parentElement.after(evidence);
  line.scrollIntoView({ block: "nearest" });
  history.replaceState(null, "", line.href.split("#")[0]);
  loading?.abort();
  loading = new AbortController();
  evidence.setAttribute("aria-busy", "true");
  try {
    const source = `${evidence.dataset.source}?line=${encodeURIComponent(line.dataset.line)}`;
    const response = await fetch(source, { signal: loading.signal });
    // The server has escaped all text in it.
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    evidence.replaceChildren(...(page.querySelector("main") ?? page.body).childNodes);
    evidence.scrollTop = 0;
  } catch (error) {
    if (error.name === "AbortError") return;
    evidence.textContent = "The desk does not answer. Run `stillhouse serve` again, and open its new address.";
  }
  evidence.removeAttribute("aria-busy");
}

function neighbour(selector, step) {
  const items = all(selector);
  return items[items.findIndex((item) => item.hasAttribute("aria-current")) + step];
}

function move(step) {
  const line = neighbour("a.line", step);
  if (line) select(line);
}

function edit() {
  const editor = one("a.line[aria-current]")?.closest(".file").querySelector(".editor") ?? one(".editor");
  editor?.setAttribute("open", "");
  editor?.querySelector("textarea").focus();
}

function askForReason() {
  one("#reason")?.setAttribute("placeholder", "Why not? Enter rejects, Esc goes back");
  one("#reason")?.focus();
}

const keys = {
  j: () => move(1),
  k: () => move(-1),
  n: () => neighbour(".queue a", 1)?.click(),
  p: () => neighbour(".queue a", -1)?.click(),
  x: () => one("a.line[aria-current]")?.parentElement.querySelector("input")?.click(),
  e: edit,
  r: askForReason,
  a: () => one("#approve")?.click(),
  "/": () => one("#find").focus(),
};

document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // Enter on a checkbox would submit the form, and so reject.
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  // A key that is held down must not approve one proposal after another.
  const isHeld = event.repeat && !"jk".includes(event.key);
  if (!Object.hasOwn(keys, event.key) || isHeld || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});

document.addEventListener("click", (event) => {
  const line = event.target.closest("a.line");
  if (!line || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  select(line);
});

narrow.addEventListener("change", () => evidence && one("main").append(evidence));
