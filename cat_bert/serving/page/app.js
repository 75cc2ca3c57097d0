// Joins the page's controls to the user's work and to the service.
import { $, button, element } from "./elements.js";
import * as service from "./service.js";
import { transcript, turnItem } from "./turns.js";
import { drawDocument } from "./viewer.js";
import * as work from "./work.js";

const EXAMPLE_QUESTION = "Where was Marie Curie born?";
const MAX_FILES_CHARACTERS = 4_000_000;

let pending = null; // Aborts the question or the files being read.
let served = null; // The service's own documents, if it has any.
let servedWarnings = []; // A line for each of those that was read only in part.
let nextListing; // A timer, while the service is indexing.
let drawn = []; // The turns in the page.
let views = 0; // Counts the documents asked for, so that a slow one cannot replace a later one.

function say(message, isError = false, retry = null) {
  const warning = work.survivesReload() ? "" : " This work is too large to keep across a reload.";
  $("status").textContent = (message + warning).trim();
  $("status").className = isError ? "error" : "";
  $("cancel").hidden = !pending;
  $("retry").hidden = !retry;
  $("retry").onclick = () => {
    $("question").focus();
    retry();
  };
  $("undo").disabled = !pending && !work.canUndo();
}

// Runs one task at a time, which the user can cancel. `finish` gets its result.
async function attempt(message, task, finish, retry) {
  const mine = (pending = new AbortController());
  say(message);
  const outcome = await task(mine.signal).then((result) => ({ result }), (error) => ({ error }));
  if (pending !== mine) return;
  pending = null;
  if (outcome.error) say(outcome.error.message, true, retry);
  else finish(outcome.result);
}

function cancel() {
  pending?.abort();
  pending = null;
}

async function show(answer, name = answer?.source?.document ?? $("documents").value) {
  const { from, documents, turns } = work.current();
  const view = ++views;
  let shown = documents.find((document) => document.name === name) ?? documents[0];
  $("documents").value = shown.name;
  try {
    if (from === "service") shown = await service.documentText(shown.name);
    if (view === views) drawDocument(shown, turns.map((turn) => turn.answers[0]), answer);
  } catch (error) {
    if (view !== views) return;
    $("passage").replaceChildren(element("p", "note", error.message), button("", "Try again", () => show(answer, name)));
  }
}

const warningOf = ({ name, warnings }) => (warnings?.length ? [`${name}: ${warnings.join("; ")}`] : []);

function draw(message = "") {
  const { from, documents, turns } = work.current();
  const chosen = $("documents").value;
  $("documents").replaceChildren(...documents.map(({ name }) => new Option(name, name, false, name === chosen)));
  $("documents").hidden = from === "passage";
  $("passage-title").textContent = from === "passage" ? "Passage" : `Documents (${documents.length})`;
  const warnings = from === "service" ? servedWarnings : documents.flatMap(warningOf);
  $("partial").hidden = !warnings.length;
  $("partial").textContent = warnings.map((line) => `Read only in part: ${line}`).join("\n");
  $("served").hidden = !served || from === "service";
  $("reset").disabled = $("copy").disabled = !turns.length;
  // Only new turns are added, so that a screen reader announces only those.
  const kept = turns.filter((turn, at) => turn === drawn[at]).length;
  [...$("turns").children].slice(kept).forEach((item) => item.remove());
  $("turns").append(...turns.slice(kept).map((turn) => turnItem(turn, show)));
  drawn = turns;
  $("log").scrollTop = $("log").scrollHeight;
  say(message);
  show(turns.at(-1)?.answers[0]);
}

function setQuestion(text) {
  $("question").value = text;
  work.write("question", text);
}

function setDraft(text) {
  $("editor").value = text ?? "";
  $("editor").hidden = $("discard").hidden = text === null;
  $("passage").hidden = text !== null;
  $("edit").textContent = text === null ? "Edit or paste" : "Use this text";
  work.write("draft", text);
}

function startOn(from, documents, note = "") {
  cancel();
  const lost = work.current()?.turns.length ? "This is a new conversation. Undo brings back the last one. " : "";
  if ($("question").value === EXAMPLE_QUESTION) setQuestion("");
  work.change({ from, documents, turns: [] });
  draw(lost + note);
}

function editable() {
  const { documents } = work.current();
  return (documents.length === 1 && documents[0].text) || "";
}

function useDraft() {
  const text = $("editor").value;
  if ($("editor").hidden) return;
  setDraft(null);
  if (text.trim() && text !== editable()) startOn("passage", [{ name: "", text }]);
  else show(work.current().turns.at(-1)?.answers[0]);
}

function ask() {
  if (pending) return;
  useDraft();
  const [state, typed] = [work.current(), $("question").value];
  if (!typed.trim()) return;
  const finish = (turn) => {
    const documents = state.from === "service" && served ? served : state.documents;
    work.change({ ...state, documents, turns: [...state.turns, turn] });
    if ($("question").value === typed) setQuestion("");
    draw();
  };
  const task = async (signal) => {
    const turn = await service.ask(state, typed.trim(), signal);
    if (state.from === "service") await listServed().catch(() => {}); // The answer stands without it.
    return turn;
  };
  attempt("Reading…", task, finish, ask);
}

async function readFiles(files, signal) {
  const [documents, problems] = [[], []];
  let room = MAX_FILES_CHARACTERS;
  for (const file of files) {
    try {
      const document = await service.fileAsText(file, signal);
      if (document.text.length > room) throw new Error(`past the limit of ${MAX_FILES_CHARACTERS.toLocaleString("en")} characters in all`);
      room -= document.text.length;
      while (documents.some(({ name }) => name === document.name)) document.name += " (another)";
      documents.push(document);
    } catch (error) {
      if (signal.aborted) throw error;
      problems.push(error.message.startsWith(file.name) ? error.message : `${file.name}: ${error.message}`);
    }
  }
  if (!documents.length) throw new Error(problems.join("\n"));
  return { documents, problems };
}

function open(files) {
  if (!files.length) return;
  cancel();
  const finish = ({ documents, problems }) => {
    useDraft(); // So that Undo can bring it back.
    startOn("files", documents, problems.map((problem) => `Left out ${problem}`).join("\n"));
    $("question").focus();
  };
  attempt("Opening…", (signal) => readFiles(files, signal), finish, () => open(files));
}

// Each of these ends with the keyboard in the question, since its own button may go away.
const actions = {
  cancel: () => pending?.abort(),
  undo() {
    // While an answer is awaited, the last thing done was to ask, and only that is undone.
    if (pending) return pending.abort();
    work.undo();
    draw();
  },
  reset: () => startOn(work.current().from, work.current().documents),
  served: () => startOn("service", served),
  discard: () => setDraft(null),
};
for (const [id, action] of Object.entries(actions)) {
  $(id).onclick = () => {
    action();
    $("question").focus();
  };
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  ask();
};
$("question").oninput = () => work.write("question", $("question").value);
$("editor").oninput = () => {
  work.write("draft", $("editor").value);
  if ($("question").value === EXAMPLE_QUESTION) setQuestion("");
};
$("documents").onchange = () => show(null, $("documents").value);
$("edit").onclick = () => {
  if ($("editor").hidden) {
    setDraft(editable());
    $("editor").focus();
    $("editor").select();
  } else {
    useDraft();
    $("question").focus();
  }
};
$("copy").onclick = async () => {
  const text = transcript(work.current().turns);
  try {
    await navigator.clipboard.writeText(text);
    say("Copied, with the sources.");
  } catch {
    // A page that is neither local nor HTTPS has no clipboard.
    const href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
    Object.assign(element("a", ""), { href, download: "conversation.txt" }).click();
    say("The browser does not allow copying, so the conversation was saved as a file.");
  }
};
$("open").onclick = () => $("file").click();
$("file").onchange = () => {
  open([...$("file").files]);
  $("file").value = "";
};
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (type === "drop") open([...event.dataTransfer.files]);
  });
}

async function listServed() {
  const { documents, skipped, warnings, indexing } = await service.listDocuments();
  $("skipped").hidden = !skipped.length;
  $("skipped").querySelector("p").textContent = skipped.join("\n");
  $("indexing").hidden = !indexing;
  $("indexing").textContent = indexing;
  clearTimeout(nextListing);
  if (indexing) nextListing = setTimeout(() => listServed().catch(() => {}), 5000);
  servedWarnings = warnings;
  // The same list is kept, since the stored work holds each distinct one.
  if (JSON.stringify(documents) !== JSON.stringify(served)) served = documents.length ? documents : null;
}

async function start() {
  try {
    const [, health] = await Promise.all([listServed(), service.health()]);
    $("single-turn").hidden = health.uses_history;
    const state = work.current();
    // The service may have been started again with other documents.
    const isStale = state?.from === "service" && JSON.stringify(state.documents) !== JSON.stringify(served);
    if (state && !isStale) draw();
    else if (served) startOn("service", served);
    else {
      startOn("passage", [{ name: "", text: (await (await fetch("page/example.txt")).text()).trim() }]);
      if (!$("question").value) setQuestion(EXAMPLE_QUESTION);
    }
  } catch (error) {
    if (work.current()) draw();
    say(error.message, true, start);
  }
}

$("question").value ||= work.read("question") ?? "";
setDraft(work.read("draft"));
await start();
