// Adds files, folders and pasted text to the library. What is given meanwhile joins the queue.
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import { $ } from "./elements.js";
import * as library from "./library.js";
import { counted, inPages, number, say } from "./notices.js";
import * as service from "./service.js";
import * as viewer from "./viewer.js";

const AT_ONCE = 2;

const queue = []; // Of {name, file}. A name has the folders from the one that was given.
const missed = []; // Those that failed through no fault of their own.
let batch = null;

export const isBusy = () => batch !== null;
export const canRetry = () => missed.length > 0;
export const retry = () => enqueue(missed.splice(0));

const leaveOut = (name, cause, count = 1) => database.change([["problems", name, { name, cause, count }]]);

// A file that is given outright is always tried. Of a folder, the service says which files are documents.
async function add(given) {
  const folders = new Map();
  const documents = [];
  for (const each of given) {
    const [folder] = each.name.split("/");
    if (folder === each.name) documents.push(each);
    else if (folders.has(folder)) folders.get(folder).push(each);
    else folders.set(folder, [each]);
  }
  for (const [folder, entries] of folders) {
    try {
      const { kept, cause, count } = await filtered(folder, entries);
      if (cause) leaveOut(`${folder}/`, cause, count);
      for (const each of kept) if (!each.name.endsWith("/")) documents.push(each);
    } catch (error) {
      return say(error.message, { isError: true, action: ["Try again", () => add(given)] });
    }
  }
  enqueue(documents);
}

async function filtered(folder, entries) {
  const inside = ({ name }) => name.slice(folder.length + 1);
  const reply = await service.filterFolder(entries.map(inside));
  const kept = new Set(reply.kept);
  return { ...reply, kept: entries.filter((each) => kept.has(inside(each))) };
}

function enqueue(documents) {
  for (const each of documents) queue.push(each);
  if (batch) showProgress();
  else if (queue.length) readAll();
  else say("There is no document in that.", { isError: true });
}

function showProgress() {
  const words = `Reading file ${number(Math.min(batch.done + 1, batch.begun))} of ${number(batch.begun + queue.length)}…`;
  $("adding").querySelector("span").textContent = words;
  say(words);
}

async function readAll() {
  batch = { begun: 0, done: 0, added: [], known: 0, failures: [], stopping: new AbortController() };
  $("adding").hidden = false;
  const reader = async () => {
    while (queue.length) {
      batch.begun++;
      const next = queue.shift();
      showProgress();
      await read(next).catch((error) => fail(next, error));
      batch.done++;
    }
  };
  while (queue.length) await Promise.all(Array.from({ length: AT_ONCE }, reader));
  const { added, known, failures } = batch;
  batch = null;
  if ($("adding").contains(document.activeElement)) $("add-files").focus();
  $("adding").hidden = true;
  const report = [
    added.length && `Added ${added.length === 1 ? library.get(added[0])?.name : counted(added.length, "file")}.`,
    known && `${counted(known, "file")} ${known === 1 ? "was" : "were"} already in the library.`,
    failures.length &&
      `Left out ${failures.length === 1 ? failures[0] : `${counted(failures.length, "file")}: the library says why.`}`,
    library.excess(library.within(conversations.scopeOf())),
  ];
  say(report.filter(Boolean).join(" "), { isError: !added.length && !known });
  if (added.length) {
    viewer.showDocument(added[0]);
    navigator.storage?.persist?.(); // Or a browser that is short of room may clear the library.
  }
  database.changed();
}

async function read({ name, file }) {
  const { signal } = batch.stopping;
  const unfit = (cause) => Object.assign(new Error(cause), { status: 422 });
  const megabytes = (bytes) => `${Math.floor(bytes / 2 ** 20)} MB`;
  if (file?.size > service.limits.fileBytes) {
    throw unfit(
      `larger than the ${megabytes(service.limits.fileBytes)} that this page takes. The service can read it, with cat-bert serve --documents=FILE.`,
    );
  }
  const bytes = await file?.arrayBuffer().catch(() => null);
  if (!bytes) throw unfit("it cannot be opened");
  const parsed = await service.fileAsText(name, bytes, signal);
  const copy = await library.copyOf(parsed);
  const id = copy?.id ?? database.newId();
  if (copy) batch.known++;
  else batch.added.push(id);
  const storing = database.change([...(copy ? [] : library.adding(id, parsed, bytes)), ["problems", name, null]]);
  conversations.setTicked([id], true);
  await storing;
}

function fail(given, error) {
  const { name } = given;
  const cause = error.message
    .slice(error.message.startsWith(`${name}: `) ? name.length + 2 : 0)
    .replace(
      /the limit of [\d,]+ characters/,
      `this page takes, which is ${inPages(service.limits.characters)} of text`,
    );
  if (![413, 422].includes(error.status)) missed.push(given);
  batch.failures.push(`${name}: ${cause}`);
  leaveOut(name, cause);
}

// Gives the new document's id.
export function addText(text) {
  const id = database.newId();
  database.change(
    library.adding(id, { name: "Pasted text.txt", text: text.toWellFormed().replace(/\r\n?/g, "\n") }, null, true),
  );
  conversations.setTicked([id], true);
  viewer.showDocument(id);
  say(`Added ${library.get(id).name}. ${library.excess(library.within(conversations.scopeOf()))}`.trim());
  return id;
}

const called = (method) => new Promise(method).catch(() => null);

async function entriesIn(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (;;) {
    const some = await called((resolve, reject) => reader.readEntries(resolve, reject)); // A hundred at most.
    if (!some) leaveOut(`${folder.fullPath.slice(1)}/`, "the folder cannot be opened");
    if (!some?.length) return entries;
    for (const entry of some) {
      const name = entry.fullPath.slice(1);
      if (entry.isDirectory) entries.push({ name: `${name}/`, unopened: entry });
      else entries.push({ name, file: await called((resolve, reject) => entry.file(resolve, reject)) });
    }
  }
}

// A level at a time, so that a folder such as node_modules is never entered.
async function filesOf(folder) {
  let entries = await entriesIn(folder);
  for (;;) {
    const { kept } = await filtered(folder.name, entries);
    const level = kept.filter(({ unopened }) => unopened);
    if (!level.length) return entries;
    entries = entries.concat(...(await Promise.all(level.map(({ unopened }) => entriesIn(unopened)))));
    for (const each of level) delete each.unopened;
  }
}

export async function addDropped({ items }) {
  // The browser takes the items away once the event is over.
  const given = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  await Promise.all(
    given.map(([entry, file]) => (entry?.isDirectory ? filesOf(entry) : [{ name: file.name, file }])),
  ).then(
    (found) => add(found.flat()),
    (error) => say(error.message, { isError: true }),
  );
}

for (const [opener, input] of [
  ["add-files", "files"],
  ["add-folder", "folder"],
]) {
  $(opener).onclick = () => $(input).click();
  $(input).onchange = () => {
    if ($(input).files.length)
      add(Array.from($(input).files, (file) => ({ name: file.webkitRelativePath || file.name, file })));
    $(input).value = "";
  };
}

$("adding").querySelector("button").onclick = () => {
  queue.length = 0;
  batch.stopping.abort();
  batch.stopping = new AbortController();
};

addEventListener("beforeunload", (event) => isBusy() && event.preventDefault());
