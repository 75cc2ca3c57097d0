// The list of conversations, to open, rename and delete them, and to download their corrections.
import * as conversations from "./conversations.js";
import * as corrections from "./corrections.js";
import * as database from "./database.js";
import { $, button, download, element, redraw, setText, showPane } from "./elements.js";
import { counted, number, say } from "./notices.js";
import { remove } from "./removed.js";

let renaming = null;

function open(id) {
  conversations.open(id);
  showPane("chat");
  $("question").focus();
}

function titleBox(id, title) {
  const finish = (isKept) => {
    if (renaming !== id) return;
    renaming = null;
    if (isKept && box.value.trim() !== title) database.change([["conversations", id, { title: box.value.trim() }]]);
    else draw();
  };
  const onkeydown = (event) => {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault(); // Or Enter would go on to press the button that takes the box's place.
    finish(event.key === "Enter");
  };
  const box = element("input", {
    value: title,
    maxLength: 200,
    onkeydown,
    onblur: () => finish(true),
    "aria-label": "Title",
    "data-key": `${id} rename`,
  });
  return box;
}

function row([id, title]) {
  if (renaming === id) return element("li", "", titleBox(id, title));
  const rename = () => {
    renaming = id;
    draw();
    $("conversations").querySelector("input").select();
  };
  return element(
    "li",
    id === conversations.openId() ? "current" : "",
    button(`${id} open`, title, () => open(id), {
      className: "name",
      dir: "auto",
      title,
      "aria-current": id === conversations.openId(),
    }),
    button(`${id} rename`, "✎", rename, { className: "icon", title: "Rename", "aria-label": `Rename ${title}` }),
    button(`${id} delete`, "✕", () => remove("conversations", [id], `“${title}”`), {
      className: "icon",
      title: "Delete",
      "aria-label": `Delete ${title}`,
    }),
  );
}

export function draw() {
  const rows = conversations.listed().map(({ id }) => [id, conversations.titleOf(id)]);
  // While a title is being typed, nothing redraws its box.
  redraw($("conversations"), renaming ?? [rows, conversations.openId()], () => rows.map(row), $("new"));
  const count = corrections.count();
  setText($("corrections"), count ? `Download corrections (${number(count)})` : "");
}

$("new").onclick = () => {
  const id = conversations.openId();
  const isUnused =
    !conversations.toUndo() &&
    !conversations.toRedo() &&
    !conversations.waitingIn().length &&
    !database.get("drafts", id);
  open(isUnused ? id : database.newId());
};

$("corrections").onclick = () => {
  download("corrections.jsonl", corrections.asJsonLines());
  say(
    `Saved ${counted(corrections.count(), "marked answer")}, for cat-bert train --recipe=few_shot and cat-bert evaluate --documents.`,
  );
};
