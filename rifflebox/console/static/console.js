// Every page works without this. It adds the review keys, and small comforts.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isWorking = () => document.body.classList.contains("working");
const working = (is) => document.body.classList.toggle("working", is);

addEventListener("pageshow", () => working(false));
addEventListener("keydown", (event) => event.key === "Escape" && working(false));
addEventListener("submit", (event) => {
  const { confirm: question, download } = event.submitter?.dataset ?? {};
  if (event.defaultPrevented) return;
  if ((isWorking() && event.target.method === "post") || (question && !confirm(question))) event.preventDefault();
  else working(download === undefined);
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || link?.target || link?.hasAttribute("download");
  if (link && !link.hash && !opensElsewhere) working(true);
  all(".menu[open]").forEach((menu) => (menu.open = menu.contains(event.target)));
});

all("input[readonly]").forEach((input) => input.addEventListener("focus", () => input.select()));
all("input[data-most]").forEach((input) =>
  input.addEventListener("change", () => {
    const isTooLarge = input.files[0]?.size > input.dataset.most * 2 ** 20;
    input.setCustomValidity(isTooLarge ? `That file is over ${input.dataset.most} MiB. Send it in parts.` : "");
  }),
);
all("input[data-all]").forEach((input) => {
  const boxes = all(`[type=checkbox][name=${input.dataset.all}]`);
  input.addEventListener("change", () => boxes.forEach((box) => (box.checked = input.checked)));
  addEventListener("change", () => (input.checked = boxes.every((box) => box.checked)));
});

const bulk = document.getElementById("bulk");
if (bulk) reviewWithKeys(bulk, all(".held"));

function reviewWithKeys(bulk, cards) {
  const boxes = cards.map((card) => card.querySelector("[name=ids][type=checkbox]"));
  const everything = document.getElementById("select-all");
  const sizeOf = (some) => some.reduce((sum, box) => sum + Number(box.dataset.size), 0);
  const selected = () => sizeOf(boxes.filter((box) => box.checked));
  const focused = () => cards.findIndex((card) => card.contains(document.activeElement));
  const focus = (at) => cards[Math.max(0, Math.min(at, cards.length - 1))].focus();

  function recount() {
    document.getElementById("selected").textContent = selected() ? `${selected()} selected` : "Select all on this page";
    everything.checked = selected() === sizeOf(boxes);
    everything.indeterminate = selected() > 0 && !everything.checked;
  }
  everything.addEventListener("change", () => boxes.forEach((box) => (box.checked = everything.checked)));
  addEventListener("change", recount);
  addEventListener("pageshow", recount);

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!event.submitter?.dataset.key) return;
    const size = form === bulk ? selected() : Number(form.elements.size.value);
    const releasesMany = event.submitter.dataset.key !== "c" && size > 1;
    if (releasesMany && !confirm(`Release ${size} messages?`)) return event.preventDefault();
    form.elements.note.value = bulk.elements.note.value;
    // After a decision the page is new, and the reviewer goes on from the same place.
    sessionStorage.place = Math.max(focused(), 0);
  });
  if (sessionStorage.place && document.querySelector(".notice")) focus(Number(sessionStorage.place));
  sessionStorage.removeItem("place");

  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || isWorking()) return;
    const at = focused();
    if (event.key === "j" || event.key === "k") focus(at + (event.key === "j" ? 1 : -1));
    else if (event.repeat) return;
    else if (event.key === "x") boxes[at]?.click();
    else if (event.key === "a") everything.click();
    else if (selected() || at >= 0) {
      all("[data-key]", selected() ? bulk : cards[at]).find((button) => button.dataset.key === event.key)?.click();
    }
  });
}
