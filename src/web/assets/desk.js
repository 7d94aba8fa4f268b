// Keys, evidence without a page load, and saving as you type. Every page works without this.
"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const form = one("#decision");
const evidence = one("#evidence");
const NO_ANSWER = "The desk does not answer. Run `stillhouse serve` again, and open its new address.";

// The cookie has the token by now, so the address can be copied or bookmarked without it. A reload must show the same
// proposal, whatever has become the first in the queue.
const address = new URL(location.href);
address.searchParams.delete("token");
if (form) address.pathname = form.dataset.address;
history.replaceState(null, "", address);

// A page that comes back whole has the menus and the text that it was left with, not those of its address.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// The server has escaped all text in it.
async function load(source, signal) {
  return new DOMParser().parseFromString(await (await fetch(source, { signal })).text(), "text/html");
}

// Evidence

const selectedLine = () => one("a[data-line][aria-current]");
let loading = null;

async function showEvidence(link) {
  const panel = evidence.lastElementChild;
  const { search } = new URL(link.href);
  history.replaceState(null, "", form.dataset.address + search);
  loading?.abort();
  loading = new AbortController();
  evidence.setAttribute("aria-busy", "true");
  try {
    const page = await load(evidence.dataset.source + search, loading.signal);
    panel.replaceChildren(...(page.querySelector("main") ?? page.body).childNodes);
    evidence.scrollTop = 0;
  } catch (error) {
    if (error.name === "AbortError") return;
    panel.textContent = NO_ANSWER;
  }
  evidence.removeAttribute("aria-busy");
}

function select(line) {
  if (line === selectedLine()) return;
  selectedLine()?.removeAttribute("aria-current");
  line.setAttribute("aria-current", "true");
  showEvidence(line);
}

// Saving. The server keeps the form, and draws the diff that it would write. Until it has a change, the tab keeps that.

const unsaved = `unsaved ${form?.dataset.address}`;
// Each save replaces the whole form, so two tabs on one proposal must have the same in theirs.
const otherTabs = new BroadcastChannel(unsaved);
let changes = 0;
let saving = Promise.resolve();
let working = null;

function redraw(page) {
  const canBeApproved = page.querySelector("#approve:enabled");
  const selected = selectedLine()?.dataset.line;
  const focused = document.activeElement;
  for (const old of all(canBeApproved ? "[data-live]" : "#notices")) {
    const fresh = page.getElementById(old.id);
    if (fresh) old.replaceWith(fresh);
  }
  selectedLine()?.removeAttribute("aria-current");
  const line = all("a[data-line]").find((line) => line.dataset.line === selected);
  line?.setAttribute("aria-current", "true");
  if (!focused.isConnected) line?.focus({ preventScroll: true });
}

function save(change) {
  return (saving = saving.catch(() => {}).then(async () => {
    if (change < changes) return;
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch(`${form.dataset.address}/keep`, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    if (change === changes) sessionStorage.removeItem(unsaved);
    otherTabs.postMessage(body.toString());
  }));
}

// The diff is drawn again one request at a time, since the store may have to be waited for.
async function catchUp() {
  form.setAttribute("aria-busy", "true");
  try {
    for (let drawn = -1; drawn !== changes; ) {
      drawn = changes;
      await saving;
      const page = await load(form.dataset.address);
      if (drawn === changes) redraw(page);
    }
  } catch {
    const notice = Object.assign(document.createElement("p"), { className: "notice bad" });
    notice.textContent = `Your changes are kept only in this tab. ${NO_ANSWER}`;
    one("#notices").replaceChildren(notice);
  }
  form.removeAttribute("aria-busy");
  working = null;
}

function noteChange() {
  sessionStorage.setItem(unsaved, new URLSearchParams(new FormData(form)));
  save(++changes).catch(() => {});
  working ??= catchUp();
}

function restore(text) {
  if (!one("#reason")) return;
  const fields = new URLSearchParams(text);
  for (const field of all("#decision :is(textarea, #reason)")) {
    field.value = fields.get(field.name) ?? field.value;
    if (field.value !== field.defaultValue) field.closest("details")?.setAttribute("open", "");
  }
  for (const box of all("input[name=except]")) box.checked = fields.has("except", box.value);
}

// Deciding. The press that led to this page must not decide here too, nor must one that follows it at once.

const PAUSE_MS = 800;
const deciding = all(".actions button:enabled");
let pause = null;
let isSent = false;

function holdDecisions() {
  clearTimeout(pause);
  deciding.forEach((button) => (button.disabled = true));
  pause = setTimeout(() => {
    pause = null;
    deciding.forEach((button) => (button.disabled = false));
  }, PAUSE_MS);
}

async function send(event) {
  if (isSent) return event.preventDefault();
  isSent = true;
  if (!working) return sessionStorage.removeItem(unsaved);
  event.preventDefault();
  const { formAction } = event.submitter;
  await working;
  if (event.submitter.hasAttribute("formaction")) form.action = formAction;
  form.submit();
}

function askForReason() {
  const reason = one("#reason");
  if (!reason) return;
  const usual = reason.placeholder;
  reason.placeholder = "Why not? Enter rejects, Esc goes back";
  reason.classList.add("rejecting");
  reason.focus();
  const end = () => {
    reason.placeholder = usual;
    reason.classList.remove("rejecting");
  };
  reason.addEventListener("blur", end, { once: true });
}

// Keys

function neighbour(selector, step) {
  const items = all(selector);
  return items[items.findIndex((item) => item.hasAttribute("aria-current")) + step];
}

function move(step) {
  const line = neighbour("a[data-line]", step);
  line?.closest("details")?.setAttribute("open", "");
  line?.focus();
}

function edit() {
  const editor = selectedLine()?.closest(".file").querySelector(".editor") ?? one(".editor");
  editor?.setAttribute("open", "");
  (one(".wording textarea") ?? editor?.querySelector("textarea"))?.focus();
}

const keys = {
  j: () => move(1),
  k: () => move(-1),
  n: () => neighbour(".queue ol a", 1)?.click(),
  p: () => neighbour(".queue ol a", -1)?.click(),
  x: () => selectedLine()?.parentElement.querySelector("input")?.click(),
  e: edit,
  r: askForReason,
  a: () => (pause ? holdDecisions() : one("#approve")?.click()),
  "/": () => one("#find").focus(),
  Escape: () => evidence?.classList.remove("open"),
};

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("#decision input") && !event.isComposing) {
    event.preventDefault();
    if (event.target.matches(".rejecting")) one("#reject").click();
    else event.target.blur();
    return;
  }
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // A key that is held down must not approve one proposal after another.
  const isHeld = event.repeat && !"jk".includes(event.key);
  if (!Object.hasOwn(keys, event.key) || isHeld || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});

if (form) {
  // The line with the focus is always the selected one, so that `x` ticks what it seems to.
  for (const type of ["focusin", "input"]) {
    form.addEventListener(type, (event) => {
      const line = event.target.closest(".row")?.querySelector("a[data-line]");
      if (line) select(line);
    });
  }
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-line], #evidence :is(.turn, .close)");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    evidence.classList.toggle("open", !link.matches(".close"));
    if (link.matches(".turn")) showEvidence(link);
    if (link.dataset.line) select(link);
    // On a narrow screen the evidence covers the lower part of the page.
    if (link.dataset.line && getComputedStyle(evidence).position === "fixed") link.scrollIntoView();
  });
  form.addEventListener("input", noteChange);
  form.addEventListener("submit", send);
  if (one(".actions.wait")) holdDecisions();
  otherTabs.onmessage = ({ data }) => {
    restore(data);
    changes++;
    working ??= catchUp();
  };
  if (sessionStorage.getItem(unsaved) && one("#reason")) {
    restore(sessionStorage.getItem(unsaved));
    noteChange();
  }
}
