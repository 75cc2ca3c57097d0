// The list of documents: to filter, open and remove them, and to tick those that are asked.
import * as adding from "./adding.js";
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import { $, button, element, redraw, setText } from "./elements.js";
import * as library from "./library.js";
import { counted, number } from "./notices.js";
import { remove } from "./removed.js";
import * as viewer from "./viewer.js";

const ROWS_AT_ONCE = 100;
let rowCount = ROWS_AT_ONCE;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const folderOf = ({ name, path }) => (!path && name.includes("/") ? name.split("/", 1)[0] : null);
const removeButton = (key, label, ids) =>
  button(`${key} remove`, "✕", () => remove("documents", ids(), label), {
    className: "icon",
    title: "Remove",
    "aria-label": `Remove ${label}`,
  });

function matching() {
  const words = plain($("filter").value).split(/\s+/).filter(Boolean);
  return library.all().filter(({ title, name }) => words.every((word) => plain(`${title} ${name}`).includes(word)));
}

function row(entry, isTicked) {
  const { id, name, title } = entry;
  const onchange = ({ target }) => conversations.setTicked([id], target.checked);
  // A title that was only made from the file's name says nothing more.
  const hasTitle = title && name.replace(/^.*\/|\.\w+(\.gz)?$/g, "").replace(/[-_]+/g, " ") !== title;
  const label = [element("span", { dir: "auto" }, hasTitle ? title : name), hasTitle && element("small", "", name)];
  return element(
    "li",
    id === viewer.shownId() ? "current" : "",
    element(
      "label",
      "tick",
      element("input", {
        type: "checkbox",
        checked: isTicked,
        onchange,
        "aria-label": `Ask ${name}`,
        "data-key": `${id} tick`,
      }),
    ),
    button(`${id} open`, label, () => viewer.showDocument(id, { takesFocus: true }), {
      className: "name",
      title: hasTitle ? `${title}\n${name}` : name,
    }),
    database.get("documents", id) && removeButton(id, name, () => [id]),
  );
}

function folderRow(folder) {
  const ids = () =>
    library
      .own()
      .filter((entry) => folderOf(entry) === folder)
      .map(({ id }) => id);
  return element(
    "li",
    "folder",
    element("span", "name", `${folder}/`),
    removeButton(folder, `the folder ${folder}`, ids),
  );
}

function drawDocuments(found, ticked) {
  const shown = found.slice(0, rowCount);
  const showMore = () => {
    rowCount += 5 * ROWS_AT_ONCE;
    draw();
  };
  const rows = () => [
    ...shown.flatMap((entry, at) => [
      folderOf(entry) && folderOf(entry) !== (at && folderOf(shown[at - 1])) && folderRow(folderOf(entry)),
      row(entry, ticked.has(entry.id)),
    ]),
    found.length > rowCount && element("li", "", button("more", `Show more of the ${number(found.length)}`, showMore)),
    !found.length && element("li", "soft", "No title or name has these words."),
  ];
  redraw(
    $("documents"),
    [shown.map(({ id, title }) => [id, title, ticked.has(id)]), found.length, viewer.shownId()],
    rows,
    $("filter"),
  );
}

function drawChoosing(found, total) {
  const ids = () => matching().map(({ id }) => id);
  const choices = () => [
    found.length > 0 &&
      found.length < total &&
      button("these", `Ask only ${found.length === 1 ? "this one" : `these ${number(found.length)}`}`, () =>
        conversations.setScope({ only: ids() }),
      ),
    button("all", "Tick all", () => conversations.setScope({ except: [] })),
    button("none", "Untick all", () => conversations.setScope({ only: [] })),
  ];
  redraw($("choosing"), [found.length, total], choices, $("filter"));
  $("choosing").hidden = total < 2;
}

function drawProblems() {
  const [own, served] = [database.all("problems"), library.listing.short_skipped];
  const partial = library
    .all()
    .filter(({ warnings }) => warnings.length)
    .map(({ name, warnings }) => `${name}: ${warnings.join("; ")}`);
  const line = (text, ...more) => element("li", "", element("span", "cause", text), more);
  const dismiss = (problems) => database.change(problems.map(({ id }) => ["problems", id, null]));
  const ownLine = (problem) =>
    line(
      `Left out ${problem.name}: ${problem.cause}`,
      button(`${problem.id} dismiss`, "✕", () => dismiss([problem]), {
        className: "icon",
        title: "Dismiss",
        "aria-label": `Dismiss ${problem.name}`,
      }),
    );
  const lines = () => [
    adding.canRetry() && element("li", "", button("retry", "Try again those that the service missed", adding.retry)),
    ...own.map(ownLine),
    own.length > 1 &&
      element(
        "li",
        "",
        button("dismiss", "Dismiss all", () => dismiss(own)),
      ),
    ...served.map((text) => line(`Left out ${text}`)),
    ...partial.map((text) => line(`Read in part, ${text}`)),
  ];
  redraw($("problems").querySelector("ul"), [own, served, partial, adding.canRetry()], lines, $("filter"));
  // The service sums up other formats in one line, as in "3 files in other formats (…); 1 file that…".
  const filesIn = (text) =>
    /^[\d,]+ (file|folder)s? (in other|that may|such as)/.test(text)
      ? Array.from(text.matchAll(/(?:^|; )([\d,]+) file/g), ([, count]) => Number(count.replaceAll(",", "")))
      : [1];
  const leftOut = [...own.map(({ count }) => count ?? 1), ...served.flatMap(filesIn)].reduce(
    (sum, count) => sum + count,
    0,
  );
  const totals = [
    leftOut && `${counted(leftOut, "file")} left out`,
    partial.length && `${counted(partial.length, "file")} read in part`,
  ];
  $("problems").querySelector("summary").textContent = totals.filter(Boolean).join(", ") || "Left out";
  $("problems").hidden = !(own.length || served.length || partial.length);
}

export function draw() {
  const [total, found, asked] = [library.all().length, matching(), library.within(conversations.scopeOf())];
  $("library-title").textContent = `Documents (${number(total)})`;
  drawDocuments(found, new Set(asked.map(({ id }) => id)));
  drawChoosing(found, total);
  drawProblems();
  setText($("too-much"), library.excess(asked));
}

$("filter").oninput = () => {
  rowCount = ROWS_AT_ONCE;
  draw();
};
