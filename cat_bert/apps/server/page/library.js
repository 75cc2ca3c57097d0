// The documents: the user's own, which the browser keeps, and the service's.
// An entry is {id, name, title, characters, pages, warnings}. A served one also has `path` and `version`.
import * as database from "./database.js";
import { counted, inPages, shortened } from "./notices.js";
import * as service from "./service.js";
import { lengthOf, Text } from "./text.js";

const TEXTS_IN_MEMORY = 16;
const EXAMPLE = { id: "example", name: "Example.txt", title: "Marie Curie", characters: 0, pages: 0, warnings: [] };
const byName = new Intl.Collator(undefined, { numeric: true });

const texts = new Map();
let served = new Map();
export let listing = { short_skipped: [], progress: { made: 0, total: 0 } };

export async function refreshServed(signal) {
  listing = await service.listDocuments(signal);
  // By its short name, so that a source still opens when the folder is served from elsewhere.
  const entries = listing.documents.map((each) => ({
    ...each,
    id: `served:${each.short_name}`,
    name: each.short_name,
    path: each.name,
  }));
  served = new Map(entries.map((entry) => [entry.id, entry]));
  database.changed();
}

export const own = () =>
  database
    .all("documents")
    .filter(({ removed }) => !removed)
    .sort((a, b) => byName.compare(a.name, b.name));
export const get = (id) => served.get(id) ?? database.get("documents", id) ?? (id === EXAMPLE.id ? EXAMPLE : undefined);

export function all() {
  const entries = [...own(), ...served.values()];
  return entries.length ? entries : [EXAMPLE];
}

// A scope is {only: ids} or {except: ids}.
export function within({ only, except }) {
  const named = new Set(only ?? except);
  return all().filter(({ id }) => named.has(id) === Boolean(only));
}

async function parsedOf(entry, signal) {
  if (entry.path) return service.servedText(entry.path, signal);
  if (entry === EXAMPLE) return { text: (await service.example()).trim() };
  const record = await database.load("texts", entry.id);
  if (!record) throw new Error(`The browser did not keep ${entry.name}. Remove it, and add it again.`);
  return record.parsed;
}

export async function textOf(entry, signal) {
  const key = `${entry.id} ${entry.version}`;
  const text = texts.get(key) ?? new Text(await parsedOf(entry, signal));
  texts.delete(key);
  texts.set(key, text);
  if (texts.size > TEXTS_IN_MEMORY) texts.delete(texts.keys().next().value);
  return text;
}

// What was pasted has no file but its text.
export async function originalOf(entry) {
  if (entry.path) return service.servedFile(entry.path);
  return (await database.load("files", entry.id))?.bytes ?? (await textOf(entry)).string;
}

export const hasPictures = (entry) =>
  entry.pages > 0 && Boolean(entry.path || entry.hasFile) && /\.pdf(\.gz)?$/i.test(entry.name);

export async function pictureOf(entry, page, signal) {
  if (entry.path) return service.servedPage(entry.path, page, signal);
  return service.filePage(entry.name, await originalOf(entry), page, signal);
}

function unusedName(name, isTaken) {
  let unused = name;
  for (let count = 2; isTaken(unused); count++) unused = name.replace(/(\.\w+)?(\.gz)?$/, ` (${count})$&`);
  return unused;
}

// The writes that add a document. It never replaces one: a second of one name is numbered.
export function adding(id, parsed, bytes = null, isPasted = false) {
  const taken = new Set(own().map(({ name }) => name));
  const [first] = parsed.blocks ?? [];
  const opening = isPasted
    ? parsed.text.trimStart().split("\n", 1)[0]
    : first?.kind === "heading"
      ? parsed.text.slice(0, first.end)
      : "";
  const entry = {
    name: unusedName(parsed.name, (name) => taken.has(name)),
    title: parsed.title || shortened(opening),
    characters: lengthOf(parsed.text),
    pages: parsed.pages?.length ?? 0,
    warnings: parsed.warnings ?? [],
    isPasted,
    hasFile: Boolean(bytes),
  };
  return [["documents", id, entry], ["texts", id, { parsed }], ...(bytes ? [["files", id, { bytes }]] : [])];
}

export async function copyOf({ name, text }) {
  const characters = lengthOf(text);
  const alike = own().filter(
    (entry) => entry.characters === characters && entry.name.replace(/ \(\d+\)(?=[.\w]*$)/, "") === name,
  );
  for (const entry of alike) if ((await parsedOf(entry).catch(() => null))?.text === text) return entry;
  return null;
}

// Why one question cannot be asked of these, if it cannot.
export function excess(entries) {
  const { characters, documents } = service.limits;
  const sent = entries.filter(({ path }) => !path);
  const total = sent.reduce((sum, entry) => sum + entry.characters, 0);
  const advice = "Untick some, or have the service read them, with cat-bert serve --documents=FOLDER.";
  if (sent.length > documents) return `One question can cover ${counted(documents, "file")} of your own. ${advice}`;
  return total > characters
    ? `Your ticked files hold ${inPages(total)} of text, and one question can cover ${inPages(characters)}. ${advice}`
    : "";
}

// The `fields` that make a request be about these entries, and the name that each has in it.
export async function request(entries) {
  if (!entries.length) throw new Error("No document is ticked. Tick one in the library.");
  if (excess(entries)) throw new Error(excess(entries));
  const names = new Map(entries.filter(({ path }) => path).map(({ id, path }) => [id, path]));
  const [servedCount, taken] = [names.size, new Set(listing.documents?.map(({ name }) => name))];
  const documents = [];
  for (const entry of entries.filter(({ path }) => !path)) {
    const name = unusedName(entry.name, (each) => taken.has(each));
    taken.add(name);
    names.set(entry.id, name);
    documents.push({ ...(await parsedOf(entry)), name });
  }
  const fields = documents.length ? { documents, with_served: servedCount > 0 } : {};
  if (servedCount && servedCount < served.size) fields.only = [...names.values()];
  return { fields, names };
}
