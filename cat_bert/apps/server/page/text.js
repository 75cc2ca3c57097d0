// A document's text, indexed as the service does: by code points. A JavaScript string counts an emoji as two.

// How many of `count` sorted things come before the first for which `isBefore` is false.
export function bisect(count, isBefore) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

const wideCharacters = (string) => Array.from(string.matchAll(/[\u{10000}-\u{10ffff}]/gu), (found) => found.index);
export const lengthOf = (string) => string.length - wideCharacters(string).length;

// What an answer marks: its words, or for a yes or a no its evidence.
export const placeOf = (answer) => (answer.kind === "span" ? answer : answer.evidence);

export class Text {
  #wide;

  // `parsed` is as /v1/text gives it.
  constructor({
    text,
    pages = [],
    page_labels: labels = [],
    blocks = null,
    lines = [[0, 1]],
    ocr_pages: scanned = [],
  }) {
    Object.assign(this, { string: text, pages, labels, blocks, lines, scanned });
    this.#wide = wideCharacters(text);
    this.length = text.length - this.#wide.length;
    this.notes = (blocks ?? []).filter(({ kind, page }) => kind === "note" && page);
  }

  #unit = (offset) => offset + bisect(this.#wide.length, (at) => this.#wide[at] - at < offset);
  #offset = (unit) => unit - bisect(this.#wide.length, (at) => this.#wide[at] < unit);
  slice = (start, end) => this.string.slice(this.#unit(Math.max(start, 0)), this.#unit(end));
  quote = (start, end) => ({ text: this.slice(start, end), start, end });

  // How far an answer has moved since it was given, or null if it is gone. It is found by its whole
  // evidence, since a few words such as "900" may now stand for something else.
  shiftOf({ evidence }) {
    const at = this.#unit(evidence.start);
    const places = [this.string.lastIndexOf(evidence.text, at), this.string.indexOf(evidence.text, at)];
    const [nearest] = places.filter((place) => place >= 0).sort((a, b) => Math.abs(a - at) - Math.abs(b - at));
    return nearest === undefined ? null : this.#offset(nearest) - evidence.start;
  }

  // Whatever their case and spacing.
  find(words) {
    const escaped = words
      .trim()
      .split(/\s+/)
      .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    const pattern = new RegExp(escaped.join("\\s+").replace(/['‘’]/g, "['‘’]").replace(/["“”]/g, '["“”]'), "giu");
    const matches = words.trim() ? this.string.matchAll(pattern) : [];
    return Array.from(matches, ({ 0: found, index }) => ({
      start: this.#offset(index),
      end: this.#offset(index + found.length),
    }));
  }

  trimmed(start, end) {
    const text = this.slice(start, end);
    return this.quote(start + text.length - text.trimStart().length, end - text.length + text.trimEnd().length);
  }

  sentencesAround(start, end) {
    const before = this.slice(start - 400, start)
      .split(/(?<=[.!?]["'”’)]?\s+(?=[^\s\p{Ll}]|$)|[。！？]|\n\s*\n)/u)
      .at(-1);
    const after = this.slice(end - 1, end + 400).split(/(?<=[.!?]["'”’)]?(?=\s+\P{Ll})|[。！？])|(?=\n\s*\n)/u)[0];
    return this.trimmed(start - lengthOf(before), end - 1 + lengthOf(after));
  }

  // A footnote keeps its own page, wherever it was put in the text.
  pageAt(offset) {
    const note = this.notes.find(({ start, end }) => start <= offset && offset < end);
    return note?.page ?? (bisect(this.pages.length, (at) => this.pages[at] <= offset) || null);
  }

  sourceAt(offset) {
    let headings = [];
    for (const block of this.blocks ?? []) {
      if (block.start > offset) break;
      if (block.kind === "heading" && block.level)
        headings = [...headings.filter(({ level }) => level < block.level), block];
    }
    const over = headings.filter(({ section_end: end }) => !end || offset < end);
    const [from, line] = this.lines.findLast(([start]) => start <= offset) ?? [];
    const page = this.pageAt(offset);
    return {
      page,
      line: line ? line + this.slice(from, offset).split("\n").length - 1 : null,
      section: over.map(({ start, end }) => this.slice(start, Math.min(end, start + 100))).join(" > ") || null,
      ocr: this.scanned.includes(page),
    };
  }
}
