// The conversation's pane: the question box, Undo, Redo and Copy.
import * as asking from "./asking.js";
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import { $, download, element } from "./elements.js";
import * as library from "./library.js";
import { counted, number, say } from "./notices.js";
import { limits } from "./service.js";
import { lengthOf } from "./text.js";
import * as turns from "./turns.js";
import * as viewer from "./viewer.js";
import { CONFIDENCE, transcript, turnAsText } from "./wording.js";

const EXAMPLE_QUESTION = "Where was Marie Curie born?";

const hasOnlyTheExample = () => library.all()[0].id === "example";

export function draw() {
  turns.draw();
  $("chat-title").textContent = conversations.titleOf();
  for (const [name, step] of [
    ["Undo", conversations.toUndo()],
    ["Redo", conversations.toRedo()],
  ]) {
    // Not `disabled`, which would throw the keyboard off the button at its last press.
    $(name.toLowerCase()).setAttribute("aria-disabled", !step);
    $(name.toLowerCase()).title = step ? `${name} ${conversations.describe(step)}` : "";
  }
  $("copy").setAttribute("aria-disabled", !conversations.toUndo());
  const [asked, all] = [library.within(conversations.scopeOf()), library.all()];
  const some =
    asked.length === all.length
      ? `all ${counted(all.length, "document")}`
      : `${number(asked.length)} of ${counted(all.length, "document")}`;
  $("scope").textContent = `Asking ${asked.length === 1 ? asked[0].name : some}`;
  if (
    !hasOnlyTheExample() &&
    $("question").value === EXAMPLE_QUESTION &&
    !database.get("drafts", conversations.openId())
  )
    $("question").value = "";
}

export function opened() {
  const isFirstVisit = hasOnlyTheExample() && !conversations.listed().length;
  $("question").value = database.get("drafts", conversations.openId())?.text ?? (isFirstVisit ? EXAMPLE_QUESTION : "");
  draw();
  turns.scrollTo();
}

function isTooLong(question) {
  const over = lengthOf(question) > limits.questionCharacters;
  if (over)
    say("That is too long for a question. To ask about it, add it as a text in the library.", { isError: true });
  return over;
}

$("question").oninput = () => {
  const [id, text] = [conversations.openId(), $("question").value];
  if ($("ask").disabled) return; // No conversation is open yet.
  isTooLong(text);
  database.change([
    ["drafts", id, text ? { text } : null],
    ...(database.get("conversations", id) ? [] : [conversations.touching(id)]),
  ]);
};

$("form").onsubmit = (event) => {
  event.preventDefault();
  const question = $("question").value.toWellFormed().trim();
  if (!question || isTooLong(question)) return;
  $("question").value = "";
  say("");
  asking.ask(question);
  turns.scrollTo();
};

asking.onAnswer((id, failure) => {
  const turn = conversations.turnsOf().find((each) => each.id === id);
  $("spoken").textContent = turn ? turnAsText(turn) : (failure ?? "");
  if (!turn) return;
  turns.scrollTo(id);
  viewer.correcting(turn);
  if (turn.answers[0].source) viewer.showAnswer(turn, turn.answers[0]);
});

function undoing(step, isUndone, done) {
  if (!step) return;
  conversations.setUndone(step, isUndone);
  turns.scrollTo(step.turn ?? step.id);
  say(`${done} ${conversations.describe(step)}.`);
}
$("undo").onclick = () => undoing(conversations.toUndo(), true, "Undid");
$("redo").onclick = () => undoing(conversations.toRedo(), false, "Redid");

$("copy").onclick = async () => {
  if (!conversations.toUndo()) return;
  const text = transcript(conversations.turnsOf());
  try {
    await navigator.clipboard.writeText(text);
    say("Copied, with the sources.");
  } catch {
    // A page that is neither local nor HTTPS has no clipboard.
    download("conversation.txt", text);
    say("The browser does not allow copying, so the conversation was saved as a file.");
  }
};

$("confidence")
  .querySelector("dl")
  .append(...CONFIDENCE.flatMap(([, word, meaning]) => [element("dt", "", word), element("dd", "", meaning)]));
