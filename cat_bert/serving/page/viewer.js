// Shows one document, with its pages' numbers and the answers that stand in it.
import { $, button, element } from "./elements.js";

const SHOWN = 100_000; // Characters at once. A whole book would take seconds to lay out.

// The service counts code points. A JavaScript string counts an emoji as two.
function unitsIn(text) {
  const wide = Array.from(text.matchAll(/[\u{10000}-\u{10ffff}]/gu), (found, count) => found.index - count);
  return (offset) => offset + wide.findLastIndex((at) => at < offset) + 1;
}

// What an answer marks: its words, or for a yes or a no its evidence.
const placeOf = (answer) => (answer.kind === "span" ? answer : answer.evidence);

// `given` has each turn's answer. `current` is the one to show, which may be an alternative.
export function drawDocument(shown, given, current, first = null) {
  const { name, text, pages = [] } = shown;
  const units = unitsIn(text);
  // A served file may have changed since an answer was quoted from it.
  const stands = ({ start, end, text: words }) => text.slice(units(start), units(end)) === words;
  const isHere = (answer) => answer && placeOf(answer) && (answer.source?.document ?? "") === name && stands(placeOf(answer));
  const marked = [...given, current].filter(isHere);
  const scrolls = first === null;
  first ??= Math.max((isHere(current) ? placeOf(current).start : 0) - SHOWN / 2, 0);
  const last = first + SHOWN;
  const edges = [...pages, ...marked.map(placeOf).flatMap(({ start, end }) => [start, end])];
  const cuts = [...new Set([first, last, ...edges.filter((at) => first < at && at < last)])].sort((a, b) => a - b);
  const pieces = cuts.slice(1).flatMap((end, index) => {
    const start = cuts[index];
    let piece = text.slice(units(start), units(end));
    const covering = marked.filter((answer) => placeOf(answer).start <= start && end <= placeOf(answer).end);
    if (covering.length) {
      piece = element("mark", covering.includes(current) ? "current" : "", piece);
      const numbers = given.flatMap((answer, turn) => (isHere(answer) && placeOf(answer).end === end ? [turn + 1] : []));
      if (numbers.length) piece.dataset.turns = numbers.join(",");
    }
    if (!pages.includes(start)) return [piece];
    const label = element("span", "page");
    label.dataset.page = pages.lastIndexOf(start) + 1;
    return [label, piece];
  });
  const pane = $("passage");
  const more = (label, to) =>
    button("more", label, () => {
      drawDocument(shown, given, current, to);
      pane.scrollTop = to < first ? pane.scrollHeight : 0;
      pane.focus();
    });
  if (first > 0) pieces.unshift(more("Earlier text", Math.max(first - SHOWN, 0)));
  if (units(last) < text.length) pieces.push(more("Later text", last));
  pane.replaceChildren(...pieces);
  const mark = pane.querySelector(".current");
  if (scrolls) pane.scrollTop = mark ? mark.offsetTop - pane.clientHeight / 3 : 0;
}
