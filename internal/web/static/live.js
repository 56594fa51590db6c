// Keeps a page up to date, and sends its forms without leaving it.
//
//   [data-live][id]      is brought in line with the server's copy, and "live:update" is fired on the document
//   [data-keep]          inside one, is left alone
//   form[method=post]    is sent with fetch, unless it has data-native or a listener has prevented that; data-confirm asks first
//   form[data-follow]    (GET) changes the page's address as it is filled in, and the live regions follow

const notices = document.getElementById("notices");
const offline = document.getElementById("offline");
let stream, retry;

/** Shows a message. An error stays until it is clicked, or another message comes. */
export function notify(text, isError = false) {
  const notice = document.createElement("p");
  notice.className = isError ? "notice bad" : "notice";
  notice.textContent = text;
  if (isError) notice.setAttribute("role", "alert");
  notices.replaceChildren(notice);
}

/** Opens the stream afresh, which brings the page up to date at once. */
export function refresh() {
  pause();
  if (document.hidden) return; // a browser allows only six connections to a host
  stream = new EventSource(location.pathname + location.search);
  stream.onmessage = (event) => update(JSON.parse(event.data));
  stream.onerror = () => {
    const refused = stream.readyState === EventSource.CLOSED;
    pause();
    retry = setTimeout(() => {
      offline.hidden = false;
      if (refused) reloadIfGone();
      refresh();
    }, 2000);
  };
}

/** Changes the page's address without loading it. */
export function follow(url) {
  history.replaceState(null, "", url);
  refresh();
}

function pause() {
  clearTimeout(retry);
  stream?.close();
}

// An EventSource does not say why it was refused.
async function reloadIfGone() {
  const response = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  if (response?.status === 401) location.reload();
}

function update(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (fresh.body.dataset.view !== document.body.dataset.view) return location.reload();
  const focused = document.activeElement;
  offline.hidden = true;
  document.title = fresh.title;
  for (const region of document.querySelectorAll("[data-live][id]")) {
    const wanted = fresh.getElementById(region.id);
    if (wanted) morph(region, wanted);
  }
  if (focused !== document.activeElement) {
    (focused.isConnected ? focused : document.getElementById("main")).focus({ preventScroll: true });
  }
  document.documentElement.dataset.connected = "";
  document.dispatchEvent(new CustomEvent("live:update"));
}

/** Makes a node like another by changing only what differs, so that focus, typed text and scrolling stay. */
export function morph(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep") || node.isEqualNode(wanted)) return;
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }

  const children = [...wanted.childNodes];
  const ids = new Set(children.map(idOf));
  const keyed = new Map();
  for (const child of [...node.children].filter(idOf)) {
    if (ids.has(idOf(child))) keyed.set(idOf(child), child);
    else child.remove();
  }
  let next = node.firstChild;
  for (const child of children) {
    let match = keyed.get(idOf(child));
    while (match && next && next.nodeType === Node.TEXT_NODE) next = drop(next);
    if (!idOf(child) && next && !idOf(next)) match = next;
    if (match?.nodeName !== child.nodeName) {
      node.insertBefore(child, next);
      continue;
    }
    if (match === next) next = next.nextSibling;
    else node.insertBefore(match, next);
    morph(match, child);
  }
  while (next) next = drop(next);
}

// A form's fields shadow its properties, so attributes are read by name.
const idOf = (node) => node.getAttribute?.("id");

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const target = form.getAttribute("action") ?? location.href;
  form.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(target, { method: "POST", body, headers: { Accept: "application/json" } });
    const result = await response.json();
    if (!response.ok) return notify(result.error, true);
    if (result.next) return location.assign(result.next);
    if (result.notice) notify(result.notice);
    HTMLFormElement.prototype.reset.call(form);
    refresh();
  } catch {
    notify("The daemon did not answer. Check that steward serve is running, and try again.", true);
  } finally {
    form.removeAttribute("aria-busy");
  }
}

function followForm(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  follow(location.pathname + (filled.length ? "?" + new URLSearchParams(filled) : ""));
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form.hasAttribute("data-native")) return;
  if (form.hasAttribute("data-follow")) {
    event.preventDefault();
    followForm(form);
  } else if (form.getAttribute("method") === "post") {
    event.preventDefault();
    const question = form.dataset.confirm;
    if (!form.hasAttribute("aria-busy") && (!question || confirm(question))) send(form, submitter);
  }
});

let typing;
document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.hasAttribute("data-follow")) return;
  clearTimeout(typing);
  typing = setTimeout(() => followForm(form), 200);
});

notices.addEventListener("click", () => notices.replaceChildren());
notices.addEventListener("animationend", (event) => event.target.remove());
document.addEventListener("visibilitychange", refresh);
addEventListener("pagehide", pause);
addEventListener("pageshow", (event) => event.persisted && refresh());
refresh();
