// The stretch of the document that the user has selected in the viewer.
import { lengthOf } from "./text.js";

// Gives {start, end}, or null if nothing is selected. On a PDF's page, words are selected whole.
export function selectedIn(pane) {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  // Firefox gives a range for each cell of a table, and for each side of a page's label.
  const ranges = Array.from({ length: selection.rangeCount }, (_, at) => selection.getRangeAt(at));
  const pieces = [...pane.querySelectorAll("[data-at]")].flatMap((piece) => {
    const [range, node] = [ranges.find((each) => each.intersectsNode(piece.firstChild)), piece.firstChild];
    if (!range) return [];
    const from = range.startContainer === node ? range.startOffset : 0;
    const to = range.endContainer === node ? range.endOffset : node.length;
    if (!node.data.slice(from, to).trim()) return [];
    const at = Number(piece.dataset.at);
    if (piece.dataset.end) return [{ start: at, end: Number(piece.dataset.end) }];
    return [{ start: at + lengthOf(node.data.slice(0, from)), end: at + lengthOf(node.data.slice(0, to)) }];
  });
  return pieces.length ? { start: pieces[0].start, end: pieces.at(-1).end } : null;
}
