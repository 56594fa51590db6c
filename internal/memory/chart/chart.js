// Works the graph's time controls. A clock's state is its hidden field: a local
// time, or "" for now. Each version names the stops between which it holds.

const field = (clock, type) => clock.querySelector(`[type="${type}"]`);
const stopsOf = (clock) => JSON.parse(clock.dataset.stops);

// The times are those of the machine that drew the graph, so they are not converted.
const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium", timeZone: "UTC" });
const inWords = (time) => dates.format(new Date(time.slice(0, 19) + "Z")).replace(", 00:00:00", "");

/** Brings a clock's controls in line with its state, and returns its stop. */
function settle(clock, typedIn) {
  const chosen = field(clock, "hidden").value;
  const stops = stopsOf(clock);
  let stop = stops.indexOf(chosen);
  if (stop < 0) stop = Math.max(0, stops.findLastIndex((time) => time && time <= chosen));
  const words = chosen ? inWords(chosen) : "now";
  const [slider, date] = [field(clock, "range"), field(clock, "datetime-local")];
  slider.value = stop;
  slider.setAttribute("aria-valuetext", words);
  if (date !== typedIn) date.value = chosen.slice(0, 16);
  clock.querySelector("output").textContent = words;
  return stop;
}

function show() {
  const graph = document.getElementById("kg");
  if (!graph) return;
  const [trueAt, knownAt] = [...graph.querySelectorAll(".kg-clock")].map((clock) => settle(clock, document.activeElement));
  const includes = (span, stop) => {
    const [from, to] = span.split(" ").map(Number);
    return from <= stop && stop < to;
  };
  for (const version of graph.querySelectorAll("[data-true]")) {
    version.toggleAttribute("hidden", !includes(version.dataset.true, trueAt) || !includes(version.dataset.known, knownAt));
  }
  const count = (selector) => graph.querySelectorAll(selector).length;
  const status = graph.querySelector(".kg-count");
  const text = `Facts that hold: ${count(".kg-card p:not([hidden])")} of ${count(".kg-card")}. Links: ${count(".kg-arrow:not([hidden])")}.`;
  if (status.textContent !== text) status.textContent = text;
}

document.addEventListener("input", ({ target }) => {
  const clock = target.closest(".kg-clock");
  if (!clock) return;
  const state = field(clock, "hidden");
  if (target.type === "range") state.value = stopsOf(clock)[target.value];
  else if (target.type === "datetime-local") state.value = target.value && target.value.slice(0, 16) + ":00.000000";
  else state.value = "";
  show();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches(".kg-clock button")) target.dispatchEvent(new Event("input", { bubbles: true }));
});

// Pointing at a card picks out its links.
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const card = target.closest("[data-card]")?.dataset.card;
    for (const link of document.querySelectorAll("#kg [data-ends]")) {
      link.classList.toggle("kg-aside", card !== undefined && !link.dataset.ends.split(" ").includes(card));
    }
  });
}

document.addEventListener("live:update", show);
show();
