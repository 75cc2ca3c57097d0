// Text and files that are pasted or dropped anywhere on the page, and the editor for a text.
import { addDropped, addText } from "./adding.js";
import * as database from "./database.js";
import { $ } from "./elements.js";
import * as library from "./library.js";
import { complain, inPages, say } from "./notices.js";
import { remove } from "./removed.js";
import { limits } from "./service.js";
import { lengthOf } from "./text.js";
import * as viewer from "./viewer.js";

const LONGEST_PASTED_QUESTION = 300; // Characters.
const NEW_TEXT = "new text";

const box = $("editor").querySelector("textarea");
let editing = NEW_TEXT; // Or a document's id. Its draft is kept under this until it is used.
let original = "";

function excess(text) {
  const length = lengthOf(text);
  return length > limits.characters
    ? `This is ${inPages(length)} of text, and the page takes ${inPages(limits.characters)}. Shorten it, or add it in parts.`
    : "";
}

function openEditor(id, text = "") {
  [editing, original] = [id, text];
  box.value = database.get("drafts", id)?.text ?? text;
  $("editor").showModal();
  drawNote();
}

function drawNote() {
  const tooLong = excess(box.value);
  $("editor-note").textContent = tooLong || "If you close this, what you typed will be here when you come back.";
  $("editor-note").className = tooLong ? "error" : "soft";
  $("use-text").disabled = Boolean(tooLong) || !box.value.trim();
}

box.oninput = () => {
  database.change([["drafts", editing, box.value && box.value !== original ? { text: box.value } : null]]);
  drawNote();
};
$("close-editor").onclick = () => $("editor").close();
$("add-text").onclick = () => openEditor(NEW_TEXT);
$("edit").onclick = () => {
  const entry = library.get(viewer.shownId());
  library.textOf(entry).then((text) => openEditor(entry.id, text.string), complain);
};

// An edit makes a new document, so that earlier answers still open the text that they quote.
$("use-text").onclick = () => {
  $("editor").close();
  if (box.value === original) return;
  const earlier = database.get("documents", editing);
  if (earlier && !earlier.removed) remove("documents", [editing], `${earlier.name} as it was before an edit`);
  addText(box.value);
  database.change([["drafts", editing, null]]);
  $("question").focus();
};

function take(text, mayBeAQuestion) {
  if (excess(text)) {
    openEditor(NEW_TEXT);
    box.value = [box.value, text].filter(Boolean).join("\n\n");
    return box.oninput();
  }
  const id = addText(text);
  const useAsQuestion = () => {
    database.change([
      ["documents", id, null],
      ["texts", id, null],
    ]);
    $("question").value = text.replace(/\s+/g, " ");
    say("");
    $("question").oninput();
  };
  if (mayBeAQuestion) say($("status").textContent, { action: ["It was a question", useAsQuestion] });
}

addEventListener("paste", (event) => {
  const [{ clipboardData: data }, field] = [event, document.activeElement];
  const text = data.getData("text/plain");
  // The question box has the keyboard most of the time, so a whole text lands there too.
  const isInQuestion = field === $("question");
  const isTyping =
    field.matches("textarea, input:not([type=checkbox])") && !(isInQuestion && text.length > LONGEST_PASTED_QUESTION);
  // A word processor puts a picture of the text beside it.
  const files = [...data.files].filter(({ type }) => !type.startsWith("image/"));
  if ($("editor").open || (!files.length && (isTyping || !text.trim()))) return;
  event.preventDefault();
  if (files.length) addDropped(data);
  else take(text, isInQuestion && text.length <= limits.questionCharacters);
});

for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (type === "drop") addDropped(event.dataTransfer);
  });
}
