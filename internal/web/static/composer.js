// The box in which a message is written: its keys, its attachments and its completions.

const [form, box, picker, chips, menu] = ["composer", "message", "picker", "files", "completions"].map((id) => document.getElementById(id));

let files = [];
let completions = [];
let chosen = -1;
let asked = 0; // so that a slow answer cannot replace a newer one

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function setFiles(next) {
  files = next;
  chips.replaceChildren(...files.map((file) => {
    const onclick = () => {
      setFiles(files.filter((other) => other !== file));
      box.focus();
    };
    return element("li", { className: "tag" }, file.name, element("button", { type: "button", ariaLabel: `Remove ${file.name}`, onclick }, "×"));
  }));
}

function setText(text, cursor = text.length) {
  box.value = text;
  box.setSelectionRange(cursor, cursor);
  grow();
}

function grow() {
  box.rows = 1;
  while (box.rows < 10 && box.scrollHeight > box.clientHeight) box.rows++;
}

function offer(next, index = -1) {
  [completions, chosen] = [next, index];
  menu.hidden = completions.length === 0;
  menu.replaceChildren(...completions.map(({ label, summary }, i) =>
    element("li", { id: `completion-${i}`, role: "option", ariaSelected: i === chosen, value: i },
      element("code", {}, label), element("span", { className: "truncate" }, summary))));
  if (chosen < 0) return box.removeAttribute("aria-activedescendant");
  box.setAttribute("aria-activedescendant", `completion-${chosen}`);
  menu.children[chosen].scrollIntoView({ block: "nearest" });
}

function closeMenu() {
  asked++;
  offer([]);
}

function accept(index) {
  const { line } = completions[index];
  setText(line + box.value.slice(box.selectionStart), line.length);
  box.dispatchEvent(new Event("input"));
}

/** Handles a key if the menu has a use for it. */
function steer(key) {
  const count = completions.length;
  if (count === 0) return false;
  if (key === "ArrowDown") offer(completions, (chosen + 1) % count);
  else if (key === "ArrowUp") offer(completions, (Math.max(chosen, 0) + count - 1) % count);
  else if (key === "Tab" || (key === "Enter" && chosen >= 0)) accept(Math.max(chosen, 0));
  else if (key === "Escape") closeMenu();
  else return false;
  return true;
}

/** Connects the composer. send resolves to whether the message was taken; if not, it comes back. */
export function composer({ send, complete }) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const message = { text: box.value.trim(), files };
    if (!message.text && files.length === 0) return;
    setText("");
    setFiles([]);
    closeMenu();
    if (await send(message)) return;
    setText([message.text, box.value.trim()].filter(Boolean).join("\n"));
    setFiles([...message.files, ...files]);
  });

  box.addEventListener("keydown", (event) => {
    if (event.isComposing || event.shiftKey) return;
    if (steer(event.key)) return event.preventDefault();
    if (event.key === "Enter" && !matchMedia("(pointer: coarse)").matches) { // a phone has no other way to break a line
      event.preventDefault();
      form.requestSubmit();
    }
  });

  box.addEventListener("input", async () => {
    grow();
    const line = box.value.slice(0, box.selectionStart);
    if (line.length > 2000 || !/^\/.*$|(^|\s)@("[^"]*|\S*)$/.test(line)) return closeMenu();
    const mine = ++asked;
    const found = await complete(line).catch(() => []); // sending says what is wrong
    if (mine === asked) offer(found);
  });
  box.addEventListener("blur", closeMenu);
  menu.addEventListener("mousedown", (event) => {
    event.preventDefault(); // or the box would lose the focus
    const option = event.target.closest("li");
    if (option) accept(option.value);
  });

  const take = (event, given) => {
    if (given.length === 0) return;
    event.preventDefault();
    setFiles([...files, ...given]);
    box.focus();
  };
  document.getElementById("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", (event) => {
    take(event, picker.files);
    picker.value = "";
  });
  // An office program puts a picture of the copied text on the clipboard too.
  box.addEventListener("paste", (event) => event.clipboardData.types.includes("text/rtf") || take(event, event.clipboardData.files));
  document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  document.addEventListener("drop", (event) => take(event, event.dataTransfer.files));
}
