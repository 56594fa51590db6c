// The Chat page: shows a session's stream, and sends what the composer gives it.

import { follow, morph, notify } from "./live.js";
import { composer } from "./composer.js";

const byId = (id) => document.getElementById(id);
const [scroller, log, earlier, stop] = ["scroller", "log", "earlier", "stop"].map(byId);

const NEAR = 60; // pixels

let session = new URLSearchParams(location.search).get("session") ?? "";
let stream, retry;
let lastItem = ""; // where the stream goes on
let running = false;
let sending = 0;

const address = (path, more) => `${path}?${new URLSearchParams({ session, ...more })}`;

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return [...template.content.children];
}

/** Changes the conversation, and keeps its end in view if that was. */
function change(edit) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR;
  edit();
  byId("welcome").hidden = log.childElementCount + byId("pending").childElementCount + sending > 0;
  byId("sending").hidden = running || sending === 0; // a run has a sign of its own
  stop.hidden = !running && sending === 0;
  byId("chat").toggleAttribute("data-running", running);
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

function listen() {
  clearTimeout(retry);
  stream?.close();
  if (document.hidden) return; // a browser allows only six connections to a host
  stream = new EventSource(address("/chat/events", { after: lastItem }));
  stream.addEventListener("update", (event) => {
    lastItem = event.lastEventId;
    change(() => show(JSON.parse(event.data)));
  });
  stream.onerror = () => {
    stream.close(); // by itself, it would give up on a proxy's error
    retry = setTimeout(listen, 1000);
  };
}

function show(update) {
  for (const entry of parse(update.entries ?? "")) {
    const known = byId(entry.id);
    if (known) morph(known, entry);
    else log.append(entry);
  }
  for (const [id, html] of Object.entries(update.regions ?? {})) morph(byId(id), parse(html)[0]);
  if (update.earlier) offerEarlier(update.earlier);
  running = update.busy;
}

function offerEarlier(item) {
  earlier.value = item ?? "";
  earlier.hidden = !item;
}

async function request(path, options) {
  const response = await fetch(path, { ...options, headers: { Accept: "application/json" } }).catch(() => {
    throw new Error("The daemon did not answer. Check that steward serve is running, and try again.");
  });
  const body = await response.json().catch(() => ({ error: `The answer was ${response.status} ${response.statusText}.` }));
  if (body.error) throw new Error(body.error);
  return body;
}

const complain = (error) => notify(error.message, true);

async function showEarlier() {
  const page = await request(address("/chat/earlier", { upto: earlier.value }));
  const entries = new Map(parse(page.entries ?? "").map((entry) => [entry.id, entry])); // a result replaces its call
  const below = scroller.scrollHeight - scroller.scrollTop;
  log.prepend(...[...entries.values()].map((entry) => byId(entry.id) ?? entry));
  offerEarlier(page.earlier);
  scroller.scrollTop = scroller.scrollHeight - below;
}

function enter(next) {
  session = next;
  lastItem = "";
  log.replaceChildren();
  offerEarlier();
  follow(address("/chat"));
}

/** Sends a message or a command, and resolves to whether it was taken. */
async function send(message, answers = []) {
  // The page names a new session itself, so that Stop works from the first moment.
  if (!session) enter(crypto.getRandomValues(new BigUint64Array(1))[0].toString(36));
  const body = new FormData();
  body.append("session", session);
  body.append("text", message.text);
  for (const answer of answers) body.append("answer", answer);
  for (const file of message.files) body.append("file", file);
  change(() => sending++);
  try {
    const reply = await request("/chat/send", { method: "POST", body });
    if (reply.session !== session) enter(reply.session);
    showReply(message, answers, reply);
    return !reply.failed;
  } catch (error) {
    complain(error);
    return false;
  } finally {
    change(() => sending--);
    scroller.scrollTop = scroller.scrollHeight;
    listen();
  }
}

// What a command says is in no log, so it lasts only as long as the page.
function showReply(message, answers, reply) {
  const told = parse(reply.html);
  if (told.length && message.text.startsWith("/")) {
    told.unshift(Object.assign(document.createElement("p"), { className: "command verbatim", textContent: message.text }));
  }
  log.append(...told);
  if (!reply.asks) return;

  const form = told.at(-1);
  const answer = (text) => {
    for (const element of told) element.remove(); // the command says it all again
    send(message, [...answers, `${form.dataset.key} ${text}`]);
    byId("message").focus();
  };
  form.addEventListener("click", ({ target }) => target.hasAttribute("data-choice") && answer(target.value));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    answer(event.submitter.getAttribute("value") ?? form.elements.text.value);
  });
  form.querySelector("button").focus();
}

composer({ send, complete: (line) => request(address("/chat/complete", { line })) });

earlier.addEventListener("click", () => showEarlier().catch(complain));
stop.addEventListener("click", () => request("/chat/stop", { method: "POST", body: new URLSearchParams({ session }) }).catch(complain));
byId("chat").addEventListener("click", ({ target }) => {
  const text = target.closest("[data-send]")?.dataset.send;
  if (text && sending === 0) send({ text, files: [] });
});

// A phone's keyboard, or a growing message, must not cover the end.
let height = scroller.clientHeight;
new ResizeObserver(() => {
  scroller.scrollTop += Math.max(0, height - scroller.clientHeight);
  height = scroller.clientHeight;
}).observe(scroller);

const toggle = byId("show-sessions");
toggle.setAttribute("aria-expanded", location.hash === "#sessions");
toggle.addEventListener("click", () => toggle.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") !== "true"));

document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && listen());
listen();
