// Draws a PDF's own page, with the marks over its words, and a layer of text that can be selected.
import { align } from "./alignment.js";
import { element } from "./elements.js";
import * as library from "./library.js";

const PAGES_IN_MEMORY = 12;
const pictures = new Map();
const ruler = document.createElement("canvas").getContext("2d");

export async function pictureOf(entry, text, page, signal) {
  const key = `${entry.id} ${entry.version} ${page}`;
  if (!pictures.has(key)) {
    const picture = await library.pictureOf(entry, page, signal);
    pictures.set(key, { ...picture, words: align(text, page, picture.words) });
    if (pictures.size > PAGES_IN_MEMORY) pictures.delete(pictures.keys().next().value);
  }
  return pictures.get(key);
}

// A box for each line of the mark. Chinese has whole lines for words, so a word may be marked in part.
function boxesOf({ start, end }, words) {
  const boxes = [];
  for (const word of words.filter((each) => each.start < end && start < each.end)) {
    const [left, top, right, bottom] = word.box;
    const across = (offset) => left + ((right - left) * (offset - word.start)) / (word.end - word.start);
    const box = [across(Math.max(start, word.start)), top, across(Math.min(end, word.end)), bottom];
    const [before, height] = [boxes.at(-1), bottom - top];
    if (before && Math.abs(before[3] - bottom) < height / 2 && box[0] > before[0] && box[0] - before[2] < 3 * height) {
      before.splice(1, 3, Math.min(before[1], top), box[2], Math.max(before[3], bottom));
    } else boxes.push(box);
  }
  return boxes;
}

export function drawPage({ image, width, height, words }, text, page, marks) {
  const placed = (node, [left, top, right, bottom]) => {
    const share = (length, whole) => `${(100 * length) / whole}%`;
    Object.assign(node.style, {
      left: share(left, width),
      top: share(top, height),
      width: share(right - left, width),
      height: share(bottom - top, height),
    });
    return node;
  };
  const boxes = marks.flatMap((mark) =>
    boxesOf(mark, words).map((box, at, all) => {
      const number = mark.number && at === all.length - 1 ? { "data-turns": mark.number } : {};
      return placed(element("mark", { className: mark.kind, ...number }), box);
    }),
  );
  ruler.font = "100px sans-serif";
  const layer = words.map(({ start, end, box }) => {
    const [word, size] = [text.slice(start, end), box[3] - box[1]];
    const space = /\s/.test(text.slice(end, end + 1)) ? " " : "";
    const node = placed(element("span", { "data-at": start, "data-end": end }, word + space), box);
    const stretch = (box[2] - box[0]) / ((ruler.measureText(word).width * size) / 100);
    return (
      Object.assign(node.style, { width: "", fontSize: `${(100 * size) / width}cqw`, transform: `scaleX(${stretch})` }),
      node
    );
  });
  const sheet = element(
    "div",
    { className: "sheet", "data-page": page },
    element("img", { src: image, width, height, alt: `Page ${page}`, draggable: false }),
    boxes,
    layer,
  );
  return [sheet];
}
