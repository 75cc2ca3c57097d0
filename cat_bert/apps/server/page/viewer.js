// Shows one document at one place, with the conversation's answers marked in it.
import { drawBlocks } from "./blocks.js";
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import { $, button, element, setText, showPane } from "./elements.js";
import * as library from "./library.js";
import { drawPage, pictureOf } from "./pdf_page.js";
import { placeOf } from "./text.js";

const SHOWN = 60_000; // Characters at once. A whole book would take seconds to lay out.
const MOST_FOUND_MARKED = 500;

// `answer` is the one that is marked as current, with the id of its turn.
export const view = {
  id: null,
  name: "",
  answer: null,
  turn: null,
  page: 1,
  first: 0,
  asText: false,
  words: "",
  match: -1,
};
// What is on the screen. It lags behind `view` while a text or a page is being fetched.
export let shown = { entry: null, text: null, matches: [] };
let goal = null; // Where to go at the next drawing: "answer", "match", "page", "top" or "bottom".
let correctedId = null;
let fetching = null;
let [wanted, drawn] = ["", ""];

export const shownId = () => view.id;
export const correcting = (turn) => (correctedId = turn.id);

// The turn that a selection would correct: the one last asked, marked or looked at.
export function turnToCorrect() {
  const turns = conversations.turnsOf();
  return turns.find(({ id }) => id === correctedId) ?? turns.at(-1);
}

export function go(where, changes = {}) {
  Object.assign(view, changes);
  [goal, wanted] = [where, ""];
  database.changed();
}

export function showDocument(id, { takesFocus = false, where = "top", ...more } = {}) {
  const afresh = id === view.id ? {} : { page: 1, first: 0, words: ($("find").value = "") };
  if (takesFocus) {
    showPane("viewer");
    $("shown").focus();
  }
  const stays = id === view.id && where === "top";
  go(stays ? null : where, { id, name: "", answer: null, turn: null, match: -1, ...afresh, ...more });
}

export function showAnswer(turn, answer, { takesFocus = false } = {}) {
  correcting(turn);
  showDocument(answer.source.id, { takesFocus, where: "answer", answer, turn: turn.id, name: answer.source.document });
  // The file may have changed since it was last listed.
  const version = () => library.get(answer.source.id)?.version;
  const before = version();
  if (takesFocus && before)
    library.refreshServed().then(
      () => view.answer === answer && version() !== before && go("answer"),
      () => {},
    );
}

// The last answer of a conversation that has just been opened, or else a document that it asks.
export function showConversation() {
  const turn = conversations.turnsOf().findLast((each) => conversations.standing(each)?.source);
  if (turn) showAnswer(turn, conversations.standing(turn));
  else showDocument((library.within(conversations.scopeOf())[0] ?? library.all()[0]).id);
  correctedId = null;
}

function located(answer, text) {
  const shift = text.shiftOf(answer);
  return shift === null ? null : { start: placeOf(answer).start + shift, end: placeOf(answer).end + shift };
}

function setNote(...lines) {
  setText($("viewer-note"), lines.filter(Boolean).join(" "));
}

export async function draw() {
  const turns = conversations.turnsOf();
  const offered = ({ answers, related, mark }) => [...answers, ...related, ...(mark.passages ?? []), mark.correction];
  const isCurrent = (answer) =>
    answer?.source?.id === view.id &&
    answer.text === view.answer.text &&
    answer.evidence.start === view.answer.evidence.start;
  // Its turn, or the correction that it was, may have been undone.
  if (view.answer && !turns.some((turn) => turn.id === view.turn && offered(turn).some(isCurrent))) view.answer = null;
  if (!library.get(view.id) && !view.answer) Object.assign(view, { id: library.all()[0].id, page: 1, first: 0 });
  const entry = library.get(view.id);
  const given = turns
    .map((turn) => [turn.number, conversations.standing(turn)])
    .filter(([, answer]) => answer?.source?.id === view.id);
  const state = JSON.stringify([view, entry?.version, entry?.removed, given]);
  if (state === wanted) return;
  wanted = state;
  fetching?.abort();
  const { signal } = (fetching = new AbortController());
  $("viewer-title").textContent = $("viewer-title").title = entry?.name ?? view.name;
  $("shown").setAttribute("aria-busy", true);
  try {
    if (!entry)
      throw Object.assign(
        new Error(`${view.name} is no longer among the documents. The answer’s quotation is all that is kept.`),
        { status: 404 },
      );
    await drawEntry(entry, await library.textOf(entry, signal), given, signal);
  } catch (error) {
    if (signal.aborted) return;
    [shown, drawn] = [{ entry, text: null, matches: [] }, ""];
    setNote();
    $("shown").replaceChildren(
      element("p", "soft", error.message, " ", error.status !== 404 && button("retry", "Try again", () => go(goal))),
    );
  }
  if (signal.aborted) return;
  $("shown").removeAttribute("aria-busy");
  $("shown").dispatchEvent(new Event("drawn"));
}

async function drawEntry(entry, text, given, signal) {
  if (signal.aborted) return;
  const current = view.answer && located(view.answer, text);
  const matches = text.find(view.words);
  const pageStart = text.pages[Math.min(view.page, text.pages.length) - 1] ?? 0;
  const target = { answer: current?.start, match: matches[view.match]?.start, page: pageStart }[goal];
  if (target !== undefined && goal !== "page") view.page = text.pageAt(target) ?? 1;
  view.page = Math.min(view.page, text.pages.length || 1);
  const isOutside = target !== undefined && (target < view.first || target > view.first + SHOWN - 5000);
  if (isOutside || view.first >= text.length) view.first = Math.max((target ?? 0) - SHOWN / 2, 0);

  let [picture, trouble] = [null, ""];
  if (library.hasPictures(entry) && !view.asText) {
    picture = await pictureOf(entry, text, view.page, signal).catch(
      (error) => void (trouble = `The page cannot be drawn, so this is its text. ${error.message}`),
    );
    if (signal.aborted) return;
  }
  const isNear = ({ start, end }) =>
    picture
      ? picture.words.some((word) => word.start < end && start < word.end)
      : end > view.first && start < view.first + SHOWN;
  const marks = [
    ...given.map(([number, answer]) => {
      const place = located(answer, text);
      const isCurrent = place?.start === current?.start && place?.end === current?.end;
      return { ...place, kind: isCurrent ? "numbered" : "earlier", number };
    }),
    { ...current, kind: "current" },
    ...matches
      .filter(({ start }) => !picture || text.pageAt(start) === view.page)
      .filter(isNear)
      .slice(0, MOST_FOUND_MARKED)
      .map((match) => ({ ...match, kind: "found" })),
    { ...matches[view.match], kind: "chosen" },
  ].filter((mark) => mark.end && isNear(mark));

  const isUnmarked = picture && current && goal === "answer" && !isNear(current);
  const lastPage = picture && current && text.pageAt(current.start) === view.page && text.pageAt(current.end - 1);
  setNote(
    view.answer && !current && "This file has changed, and the quoted words are no longer in it.",
    isUnmarked && "The answer’s words could not be placed on the page. Text shows them.",
    lastPage > view.page && "The answer goes on to the next page.",
    entry.removed && "You have removed this document, so it is no longer asked.",
    entry.warnings.length && `Read only in part: ${entry.warnings.join("; ")}.`,
    trouble,
  );
  shown = { entry, text, matches, isPicture: Boolean(picture) };
  const contents = JSON.stringify([entry.id, entry.version, picture ? view.page : [view.first], marks]);
  if (contents !== drawn) {
    const [pane, { scrollTop, scrollLeft }] = [$("shown"), $("shown")];
    const hadFocus = pane.contains(document.activeElement);
    pane.classList.toggle("pictured", Boolean(picture));
    pane.replaceChildren(...(picture ? drawPage(picture, text, view.page, marks) : asText(text, marks)));
    pane.scrollTo(scrollLeft, scrollTop);
    if (hadFocus) pane.focus();
    drawn = contents;
  }
  scroll(goal);
  goal = null;
}

function asText(text, marks) {
  const more = (label, where, first) => button(where, label, () => go(where, { first }), { className: "more" });
  return [
    view.first > 0 && more("Earlier text", "bottom", Math.max(view.first - SHOWN, 0)),
    ...drawBlocks(text, view.first, view.first + SHOWN, marks),
    view.first + SHOWN < text.length && more("Later text", "top", view.first + SHOWN),
  ].filter(Boolean);
}

function scroll(where) {
  const pane = $("shown");
  if (!where) return;
  const labels = where === "page" ? [...pane.querySelectorAll(".page")] : [];
  const node =
    where === "page"
      ? labels.find(({ dataset }) => dataset.page >= view.page)
      : pane.querySelector({ answer: "mark.current", match: "mark.chosen" }[where] ?? null);
  if (!node) return pane.scrollTo(0, where === "bottom" ? pane.scrollHeight : 0);
  node
    .closest(".table")
    ?.scrollBy(node.getBoundingClientRect().left - pane.getBoundingClientRect().left - pane.clientWidth / 3, 0);
  const [box, frame] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  const aside = Math.max((pane.clientWidth - box.width) / 2, 8);
  pane.scrollBy(box.left - frame.left - aside, box.top - frame.top - (where === "page" ? 8 : pane.clientHeight / 3));
}
