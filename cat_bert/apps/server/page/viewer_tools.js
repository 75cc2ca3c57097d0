// The viewer's controls: find, go to a page, the original file, and using a selection as an answer.
import * as conversations from "./conversations.js";
import * as corrections from "./corrections.js";
import { $, download, setText } from "./elements.js";
import * as library from "./library.js";
import { complain, number, say, shortened } from "./notices.js";
import { selectedIn } from "./selecting.js";
import { go, showAnswer, shown, turnToCorrect, view } from "./viewer.js";

const LONGEST_ANSWER = 2000; // Characters. A longer one would not fit the model's window.
const NARROWEST_FOR_A_PAGE = 500; // Pixels. In fewer, a whole page is too small to read.

const pane = $("shown");
let selected = null;

const isAskedAlone = () => conversations.scopeOf().only?.join() === view.id;

// With no mouse, words are chosen by finding them: the match's sentence stands for a selection.
function chosen() {
  const match = shown.matches[view.match];
  if (selected) return shown.text?.trimmed(selected.start, selected.end);
  return match && shown.text.sentencesAround(match.start, match.end);
}

export function draw() {
  const { entry, text, matches, isPicture } = shown;
  $("only").hidden =
    !entry || Boolean(entry.removed) || !library.all().some(({ id }) => id !== entry.id) || entry.id === "example";
  $("only").setAttribute("aria-pressed", isAskedAlone());
  $("edit").hidden = !entry?.isPasted;
  $("original").hidden = !entry || !(entry.path ? library.listing.shares_originals : entry.hasFile || entry.isPasted);
  const place = view.match >= 0 ? `${number(view.match + 1)} of ` : "";
  $("match-count").textContent = !view.words.trim() ? "" : matches.length ? place + number(matches.length) : "None";
  $("paging").hidden = !text?.pages.length;
  if (text?.pages.length) {
    drawPageNumber();
    $("as-text").hidden = !library.hasPictures(entry);
    $("as-text").setAttribute("aria-pressed", view.asText);
    $("zoom").hidden = !isPicture;
  }
  const [turn, words] = [turnToCorrect(), chosen()];
  setText(
    $("use"),
    turn && words
      ? `Use ${selected ? "these words" : "this sentence"} as the answer to “${shortened(turn.question, 40)}”`
      : "",
  );
}

// As in a PDF viewer, the box has the number that is printed on the page.
function drawPageNumber() {
  const { labels, pages } = shown.text;
  const label = labels[view.page - 1] ?? String(view.page);
  if ($("page").dataset.shown !== `${view.id} ${label}`)
    [$("page").value, $("page").dataset.shown] = [label, `${view.id} ${label}`];
  $("page-count").textContent =
    label === String(view.page) ? `of ${pages.length}` : `(${view.page} of ${pages.length})`;
}

pane.addEventListener("drawn", () => {
  if (getSelection().isCollapsed) selected = null;
  draw();
});

// In the text, the page is the one that has been scrolled to.
pane.onscroll = () => {
  if (shown.isPicture || !shown.text?.pages.length || pane.hasAttribute("aria-busy")) return;
  const middle = pane.getBoundingClientRect().top + pane.clientHeight / 2;
  const label = [...pane.querySelectorAll(".page")].findLast((node) => node.getBoundingClientRect().top < middle);
  if (label) view.page = Number(label.dataset.page);
  drawPageNumber();
};

function turnTo(page) {
  if (page >= 1 && page <= shown.text.pages.length) go("page", { page });
}
$("previous-page").onclick = () => turnTo(view.page - 1);
$("next-page").onclick = () => turnTo(view.page + 1);
$("paging").onsubmit = (event) => {
  event.preventDefault();
  const typed = $("page").value.trim().toLowerCase();
  const page = shown.text.labels.findIndex((label) => label.toLowerCase() === typed) + 1 || Number(typed);
  $("page").dataset.shown = "";
  if (Number.isInteger(page) && page >= 1 && page <= shown.text.pages.length) turnTo(page);
  else say(`This document has no page “${shortened(typed)}”.`, { isError: true });
};

const markOrPage = () =>
  pane.querySelector("mark.chosen") ? "match" : pane.querySelector(`.sheet mark.current`) ? "answer" : "page";
$("as-text").onclick = () => go(markOrPage(), { asText: !view.asText });
const setZoom = (isOn) => $("zoom").setAttribute("aria-pressed", pane.classList.toggle("zoomed", isOn));
setZoom(innerWidth < NARROWEST_FOR_A_PAGE);
$("zoom").onclick = () => {
  setZoom();
  go(markOrPage());
};

// From the place that is being read, as a browser's own Find does.
$("find").oninput = () => {
  const [words, top] = [$("find").value, pane.getBoundingClientRect().top];
  const firstInView = [...pane.querySelectorAll("[data-at]")].find((node) => node.getBoundingClientRect().bottom > top);
  const from = shown.matches[view.match]?.start ?? Number(firstInView?.dataset.at ?? 0);
  const matches = shown.text?.find(words) ?? [];
  selected = null;
  go(matches.length ? "match" : null, {
    words,
    match: matches.length
      ? Math.max(
          matches.findIndex(({ start }) => start >= from),
          0,
        )
      : -1,
  });
};

function findNext(step) {
  const count = shown.text?.find(view.words).length;
  selected = null;
  if (count) go("match", { match: (Math.max(view.match, step < 0 ? 0 : -1) + step + count) % count });
}
$("previous-match").onclick = () => findNext(-1);
$("finding").onsubmit = (event) => {
  event.preventDefault();
  findNext(1);
};
$("find").onkeydown = (event) => {
  if (event.key !== "Enter" || !event.shiftKey) return;
  event.preventDefault();
  findNext(-1);
};

$("only").onclick = () => conversations.setScope(isAskedAlone() ? { except: [] } : { only: [view.id] });
$("original").onclick = () => {
  const { entry } = shown;
  library.originalOf(entry).then((content) => download(entry.name.split("/").at(-1), content), complain);
};

// A tap on the button clears the selection before it clicks, so only a change in the pane counts.
document.addEventListener("selectionchange", () => {
  if (!pane.contains(getSelection().anchorNode)) return;
  selected = selectedIn(pane);
  draw();
});

$("use").onclick = () => {
  const [{ entry, text }, turn, words] = [shown, turnToCorrect(), chosen()];
  if (words.end - words.start > LONGEST_ANSWER)
    return say("That is too long for an answer. Select up to about 300 words.", { isError: true });
  const place = text.sourceAt(words.start);
  const source = { ...place, id: entry.id, document: entry.name, label: text.labels[place.page - 1] };
  const answer = { kind: "span", ...words, evidence: text.sentencesAround(words.start, words.end), source };
  selected = null;
  getSelection().removeAllRanges();
  pane.focus();
  corrections.mark(turn, "wrong", answer);
  showAnswer(turn, answer);
  say(`The answer to “${shortened(turn.question)}” is corrected, and the conversation goes on from it.`);
};
