// Draws a span of a document with its headings, lists and tables. Each piece of text is in an
// element whose `data-at` is its offset.
import { element } from "./elements.js";
import { bisect } from "./text.js";

const TOP_HEADING = 3; // The page's own headings are above it.

// `marks` are {start, end, kind, number}. The kinds are "earlier", "current", "found" and "chosen".
// One that is "numbered" only gives the current one its turn's number.
export function drawBlocks(text, first, last, marks) {
  const isShown = ({ start, end }) => start < last && end > first;
  const edges = [...new Set([...text.pages, ...marks.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const turnedTo = new Set();

  function pageLabel(offset) {
    const page = bisect(text.pages.length, (at) => text.pages[at] <= offset);
    if (!page || turnedTo.has(page)) return null;
    turnedTo.add(page);
    const label = text.labels[page - 1];
    return element("span", {
      className: "page",
      "data-page": page,
      "data-label": label && label !== String(page) ? `${page} (printed ${label})` : page,
    });
  }

  function inline(from, to) {
    const [start, end] = [Math.max(from, first), Math.min(to, last, text.length)];
    const inner = edges.slice(
      bisect(edges.length, (at) => edges[at] <= start),
      bisect(edges.length, (at) => edges[at] < end),
    );
    const cuts = start < end ? [start, ...inner, end] : [];
    return cuts.slice(1).flatMap((stop, at) => {
      const over = marks.filter((mark) => mark.start <= cuts[at] && stop <= mark.end);
      const piece = element(
        over.length ? "mark" : "span",
        { className: over.map(({ kind }) => kind).join(" "), "data-at": cuts[at] },
        text.slice(cuts[at], stop),
      );
      const numbers = over.filter((mark) => mark.number && mark.end === stop).map((mark) => mark.number);
      if (numbers.length) piece.dataset.turns = numbers.join(",");
      return [pageLabel(cuts[at]), piece];
    });
  }

  const levels = [];
  function heading({ start, end, level }) {
    while (levels.length && levels.at(-1) >= level) levels.pop();
    levels.push(level);
    return element(`h${Math.min(TOP_HEADING + levels.length - 1, 6)}`, { dir: "auto" }, inline(start, end));
  }

  function table({ rows, header_rows: headerRows = 0 }) {
    const drawn = rows.flatMap((cells, at) => {
      if (!isShown({ start: cells[0][0], end: cells.at(-1)[1] })) return [];
      return [
        element(
          "tr",
          "",
          cells.map(([start, end]) =>
            element(at < headerRows && start < end ? "th" : "td", { dir: "auto" }, inline(start, end)),
          ),
        ),
      ];
    });
    return element("div", { className: "table", tabIndex: 0 }, element("table", "", element("tbody", "", drawn)));
  }

  // An item's text has its own bullet or number. Code, tables and notes may stand inside it.
  function list({ items }, inside) {
    const drawn = items
      .filter(([start, end]) => isShown({ start, end }))
      .map(([start, end, depth]) => {
        const item = element(
          "li",
          "",
          sequence(
            inside.filter((block) => start <= block.start && block.start < end),
            start,
            end,
          ),
        );
        item.style.setProperty("--depth", depth - 1);
        return item;
      });
    return element("ul", "", drawn);
  }

  function sequence(blocks, start, end) {
    const drawn = [];
    const between = (from, to) => {
      const gap = text.trimmed(Math.max(from, first), Math.min(to, last));
      if (gap.start < gap.end && gap.text.trim()) drawn.push(element("p", { dir: "auto" }, inline(gap.start, gap.end)));
    };
    for (const block of blocks) {
      if (block.start < start) continue; // It is inside a list.
      between(start, block.start);
      if (block.kind === "heading" && block.level) drawn.push(heading(block));
      else if (block.kind === "table") drawn.push(table(block));
      else if (block.kind === "list")
        drawn.push(
          list(
            block,
            blocks.filter(({ kind }) => kind !== "list"),
          ),
        );
      else
        drawn.push(
          element(
            block.kind === "code" ? "pre" : "p",
            { className: block.kind, dir: "auto" },
            inline(block.start, block.end),
          ),
        );
      start = block.end;
    }
    between(start, end);
    return drawn;
  }

  // Plain text is shown as it was written.
  if (!text.blocks) return [element("p", { dir: "auto" }, inline(first, last))];
  return sequence(text.blocks.filter(isShown), 0, text.length);
}
