// Asks the questions that are waiting, one at a time, since each is read with the answers before it.
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import * as library from "./library.js";
import * as service from "./service.js";

const ANSWERS = 4;
const PASSAGES = 4;

const queue = []; // The ids of this tab's questions. The first is being answered.
const failures = new Map();
let cancelling = null;
let answered = () => {};

export const onAnswer = (listener) => (answered = listener);
export const isBusy = () => queue.length > 0;

// Of a question with no answer yet. One that this tab knows nothing of is another's, or was cut off.
export function stateOf({ id }) {
  if (queue.includes(id)) return { isQueued: true, words: queue[0] === id ? "Reading…" : "Next in line" };
  return { isFailed: failures.has(id), words: failures.get(id) ?? "Not answered yet." };
}

export function ask(question) {
  const [id, conversation] = [database.newId(), conversations.openId()];
  const waiting = { conversation, question, at: conversations.nextTime("waiting", conversation) };
  database.change([["waiting", id, waiting], ["drafts", conversation, null], conversations.touching(conversation)]);
  enqueue([id]);
}

// With those that were asked after it.
export function askAgain({ conversation, at }) {
  enqueue(
    conversations
      .waitingIn(conversation)
      .filter((each) => each.at >= at && !queue.includes(each.id))
      .map(({ id }) => id),
  );
}

export function cancel({ id }) {
  failures.set(id, "Cancelled.");
  if (queue[0] === id) cancelling.abort();
  else if (queue.includes(id)) queue.splice(queue.indexOf(id), 1);
  database.changed();
}

async function enqueue(ids) {
  const wasBusy = isBusy();
  queue.push(...ids);
  database.changed();
  while (!wasBusy && queue.length) {
    const waiting = database.get("waiting", queue[0]);
    cancelling = new AbortController();
    try {
      if (waiting) await answer(waiting, cancelling.signal);
    } catch (error) {
      failures.set(waiting.id, error.message);
      // Those behind it may be follow-ups, which would be misread without it.
      for (const id of queue
        .slice(1)
        .filter((each) => database.get("waiting", each)?.conversation === waiting.conversation)) {
        failures.set(id, "Not asked, since the question before it has no answer.");
        queue.splice(queue.indexOf(id), 1);
      }
      answered(null, error.message);
    }
    queue.shift();
    database.changed();
  }
}

async function answer({ id, conversation, question }, signal) {
  const { fields, names, entries } = await prepared(conversation, conversations.turnsOf(conversation), signal);
  const reply = await service.answer({ ...fields, question, top_k: ANSWERS }, signal);
  const answers = await Promise.all(reply.answers.map(({ related, ...each }) => kept(each, names)));
  const related = await Promise.all((reply.answers[0].related ?? []).map((passage) => kept(asAnswer(passage), names)));
  const { start, end, yes_no } = reply.turn;
  const about = entries.length === 1 && library.all().length > 1 ? entries[0].name : null;
  if (!database.get("waiting", id)) return; // Another tab has answered or removed it.
  conversations.addStep(conversation, id, { question, answers, related, history: { start, end, yes_no }, about }, [
    ["waiting", id, null],
  ]);
  answered(id);
}

// The closest passages to a turn's question, for a person to pick from.
export async function passagesFor({ conversation, number, question }) {
  const { fields, names } = await prepared(conversation, conversations.turnsOf(conversation).slice(0, number - 1));
  const { passages } = await service.search({ ...fields, question, top_k: PASSAGES });
  return Promise.all(passages.map((passage) => kept(asAnswer(passage), names)));
}

async function prepared(conversation, earlier, signal) {
  await library.refreshServed(signal);
  const entries = library.within(conversations.scopeOf(conversation));
  const { fields, names } = await library.request(entries);
  const history = [];
  for (const turn of earlier.slice(-service.limits.historyTurns)) history.push(await asHistory(turn, names, signal));
  return { fields: { ...fields, history }, names, entries };
}

// A turn whose words are no longer in a document that is asked counts by its question alone.
async function asHistory(turn, names, signal) {
  const { question } = turn;
  const given = conversations.standing(turn);
  if (!given?.source) return { question };
  const { start, end, yes_no } = turn.mark.correction ? historyOf(given) : turn.history;
  const document = names.get(given.source.id);
  const shift = document && end ? (await library.textOf(library.get(given.source.id), signal)).shiftOf(given) : null;
  if (shift === null) return { question, yes_no };
  const { text } = yes_no ? given.evidence : given;
  return { question, yes_no, document, text, start: start + shift, end: end + shift };
}

function historyOf({ kind, start, end, evidence }) {
  return kind === "yes" || kind === "no"
    ? { start: evidence?.start, end: evidence?.end, yes_no: kind }
    : { start, end, yes_no: null };
}

const asAnswer = ({ text, start, end, source }) => ({
  kind: "span",
  text,
  start,
  end,
  evidence: { text, start, end },
  source,
});

// With a source that names the library's entry, and never the server's path.
async function kept(given, names) {
  if (!given.source) return given;
  const named = [...names].find(([, name]) => name === given.source.document);
  if (!named) await library.refreshServed(); // The file came while the question was being read.
  const entry = named ? library.get(named[0]) : library.all().find(({ path }) => path === given.source.document);
  const text = entry && given.source.page ? await library.textOf(entry).catch(() => null) : null;
  const document = entry?.name ?? given.source.document.split(/[\\/]/).at(-1);
  return { ...given, source: { ...given.source, id: entry?.id, document, label: text?.labels[given.source.page - 1] } };
}
