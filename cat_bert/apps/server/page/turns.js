// Draws the open conversation's turns, and its questions that have no answer yet.
import * as asking from "./asking.js";
import * as conversations from "./conversations.js";
import * as corrections from "./corrections.js";
import * as database from "./database.js";
import { $, button, element, keepingFocus, redraw } from "./elements.js";
import { shortened } from "./notices.js";
import * as viewer from "./viewer.js";
import { confidenceOf, place, textOf } from "./wording.js";

const PASSAGE_SHOWN = 280; // Characters.
const LONG_ANSWER = 200;

const items = new Map();
const opened = new Set(); // The turns whose other answers are unfolded.

// A document has a blank line between items and between rows. An answer is easier to read without.
const closedUp = (text) => text.replace(/\n{2,}/g, "\n");
const quoted = (className, ...children) => element("p", { className: `quoted ${className}`, dir: "auto" }, ...children);

function evidenceOf({ kind, text, start, evidence }) {
  if (kind !== "span") return quoted("evidence", closedUp(evidence.text));
  const characters = Array.from(evidence.text);
  const before = characters.slice(0, start - evidence.start).join("");
  return quoted(
    "evidence",
    closedUp(before),
    element("b", "", closedUp(text)),
    closedUp(evidence.text.slice(before.length + text.length)),
  );
}

function sourceOf(turn, answer, key) {
  const show = () => viewer.showAnswer(turn, answer, { takesFocus: true });
  if (!answer.source) return null;
  const innermost = answer.source.section?.split(" > ").at(-1);
  return button(`${key} source`, place({ ...answer.source, section: innermost }), show, {
    className: "link source",
    title: place(answer.source),
  });
}

function answerLines(turn, answer, key, badge) {
  const { evidence, kind, continues } = answer;
  const [, word, meaning] = badge ? [0, badge, ""] : confidenceOf(answer);
  const isWhole = evidence?.text === answer.text;
  const header = evidence?.header && quoted("header", closedUp(evidence.header));
  const text = element(
    "span",
    `answer ${kind}${answer.text.length > LONG_ANSWER ? " long" : ""}`,
    closedUp(textOf(answer, badge)),
  );
  return [
    isWhole && header,
    quoted("", text, " ", element("span", { className: "score", title: meaning }, word)),
    !isWhole && header,
    evidence && !isWhole && evidenceOf(answer),
    continues && element("p", "soft", "It goes on in the document."),
    sourceOf(turn, answer, key),
  ];
}

function choice(turn, answer, key, lines) {
  const use = () => {
    opened.delete(turn.id);
    corrections.mark(turn, "wrong", answer);
    if (answer.source) viewer.showAnswer(turn, answer);
    scrollTo(turn.id);
  };
  return element(
    "li",
    "",
    ...lines,
    " ",
    button(`${key} use`, "Use this", use, { className: "", title: "Make this the answer" }),
  );
}

function otherAnswers(turn) {
  const others = turn.answers
    .slice(1)
    .map((answer, at) => choice(turn, answer, `answer ${at}`, answerLines(turn, answer, `answer ${at}`)));
  return others.length > 0 && element("ul", "choices", others);
}

function passages(turn) {
  const found = (turn.mark.passages ?? turn.related).map((passage, at) => {
    const lines = [
      quoted("evidence", shortened(passage.text, PASSAGE_SHOWN)),
      sourceOf(turn, passage, `passage ${at}`),
    ];
    return choice(turn, passage, `passage ${at}`, lines);
  });
  return found.length ? [element("p", "soft", "The closest passages:"), element("ul", "choices passages", found)] : [];
}

function verdictButton(turn, verdict, label) {
  const isSet = turn.mark.verdict === verdict;
  const toggle = () => {
    viewer.correcting(turn);
    corrections.mark(turn, isSet ? null : verdict);
    items.get(turn.id).querySelector(".correcting > p")?.scrollIntoView({ block: "center" });
  };
  return button(verdict, label, toggle, { className: "", "aria-pressed": isSet, title: `Mark this answer ${verdict}` });
}

function turnLines(turn) {
  const [[given], { verdict, correction }] = [turn.answers, turn.mark];
  const lines = [element("h3", { className: "asked", dir: "auto" }, turn.question)];
  if (correction)
    lines.push(
      ...answerLines(turn, correction, "best", "Corrected"),
      element("p", "soft", "In place of: ", element("s", "", shortened(textOf(given)))),
    );
  else lines.push(element("div", verdict === "wrong" ? "wrong" : "", answerLines(turn, given, "best")));
  const isUnanswered = given.kind === "none" && !verdict;
  if (isUnanswered) lines.push(...passages(turn));
  lines.push(
    element("div", "bar verdicts", verdictButton(turn, "right", "Right"), verdictButton(turn, "wrong", "Wrong")),
  );
  if (verdict === "wrong" && !correction) {
    const notSaid =
      given.kind !== "none" &&
      button("not said", "The documents do not say", () => corrections.mark(turn, "wrong", corrections.NOT_SAID), {
        className: "",
      });
    const hint = element("p", "", "Select the right words in the document, or pick from these.");
    return [...lines, element("div", "correcting", hint, notSaid, otherAnswers(turn), passages(turn))];
  }
  const folded = [otherAnswers(turn), ...(isUnanswered ? [] : passages(turn))].filter(Boolean);
  const ontoggle = ({ target }) => (target.open ? opened.add(turn.id) : opened.delete(turn.id));
  const summary = element("summary", { "data-key": "others" }, "Other answers");
  return [...lines, folded.length > 0 && element("details", { open: opened.has(turn.id), ontoggle }, summary, folded)];
}

function waitingLines(waiting, { words, isQueued, isFailed }) {
  const edit = () => {
    database.change([["waiting", waiting.id, null]]);
    $("question").value = `${waiting.question} ${$("question").value}`.trim();
    $("question").dispatchEvent(new Event("input"));
    $("question").focus();
  };
  const actions = isQueued
    ? [button("act", "Cancel", () => asking.cancel(waiting))]
    : [
        button("act", "Try again", () => asking.askAgain(waiting)),
        button("edit", "Edit", edit, { title: "Put it back in the question box" }),
      ];
  return [
    element("h3", { className: "asked", dir: "auto" }, waiting.question),
    element("div", "bar state", element("span", isFailed ? "error" : "soft", words), actions),
  ];
}

export function draw() {
  const [turns, waiting] = [conversations.turnsOf(), conversations.waitingIn()];
  const shown = [...turns, ...waiting].map((each) => {
    if (!items.has(each.id)) items.set(each.id, element("li", {}));
    const item = items.get(each.id);
    item.className = each.answers ? "turn" : "waiting";
    if (each.answers) redraw(item, [each.number, each.mark], () => turnLines(each), $("question"));
    else redraw(item, asking.stateOf(each), () => waitingLines(each, asking.stateOf(each)), $("question"));
    return item;
  });
  const list = $("turns");
  keepingFocus(
    list,
    () => {
      for (const item of [...list.children]) if (!shown.includes(item)) item.remove();
      shown.forEach((item, at) => list.children[at] === item || list.insertBefore(item, list.children[at] ?? null));
    },
    $("question"),
  );
  $("welcome").hidden = shown.length > 0;
  $("confidence").hidden = !turns.length;
}

// To its top, so that a long answer is read from its beginning.
export function scrollTo(id) {
  const item = items.get(id) ?? $("turns").lastElementChild;
  if (item?.isConnected) $("log").scrollTop = item.offsetTop - 8;
}
