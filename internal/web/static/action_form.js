// Shows the fields of the chosen trigger, and previews the action as it is typed.
import { morph } from "./live.js";

const form = document.getElementById("editor");
let typing, asking;

function showFields() {
  const type = form.elements.type.value;
  for (const field of form.querySelectorAll("[data-for]")) field.hidden = !field.dataset.for.split(" ").includes(type);
}

async function preview() {
  asking?.abort();
  asking = new AbortController();
  try {
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch(location.pathname + "/preview", { method: "POST", body, signal: asking.signal });
    const wanted = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("preview");
    if (wanted) morph(document.getElementById("preview"), wanted);
  } catch {
    // A later request has replaced this one, or else live.js is saying that the daemon is away.
  }
}

form.addEventListener("input", () => {
  showFields();
  clearTimeout(typing);
  typing = setTimeout(preview, 150);
});
form.addEventListener("submit", preview); // if saving is refused because a workflow has changed, this shows how
showFields();
