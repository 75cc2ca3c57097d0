// Takes over what 0.2.0's page kept in a tab: a stack of states, each {from, documents, turns}.
import { historyOf } from "./asking.js";
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import * as library from "./library.js";

const KEYS = ["work", "question", "draft"].map((key) => `cat-bert.${key}`);

function read(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null; // Turned off.
  }
}

// Gives the ids of one state's documents, by the names that its answers have for them.
function takeDocuments(from, documents, storing) {
  if (from === "service") return new Map(library.all().map(({ id, path }) => [path, id]));
  return new Map(
    documents.map(({ name, text, title = "", pages = [], has_lines: hasLines = true }) => {
      const id = database.newId();
      const parsed = { name: name || "Pasted text.txt", text, title, pages, ...(!hasLines && { lines: [] }) };
      storing.push(database.change(library.adding(id, parsed, null, !name)));
      return [name, id];
    }),
  );
}

function withSource(answer, ids) {
  if (!answer.evidence) return answer;
  const name = answer.source?.document ?? "";
  const id = ids.get(name);
  return { ...answer, source: { ...answer.source, id, document: library.get(id)?.name ?? name.split(/[\\/]/).at(-1) } };
}

export async function takeOver() {
  const [work, question, draft] = KEYS.map(read);
  if (!work && !question && !draft) return;
  const { named: states = [], shared } = work ?? {};
  const [storing, taken] = [[], new Map()];
  let conversation = database.newId();
  states.forEach(({ from, documents, turns }, at) => {
    const next = states[at + 1];
    const isExample =
      at === 0 && !turns.length && from === "passage" && shared[documents][0].text.startsWith("Marie Curie");
    // A state that the next one only adds a turn to is no conversation of its own.
    if (isExample || (next?.turns.length && next.turns.length === turns.length + 1)) return;
    if (!taken.has(documents)) taken.set(documents, takeDocuments(from, shared[documents], storing));
    if (!turns.length && next) return;
    const ids = taken.get(documents);
    conversation = database.newId();
    const scope = from === "service" ? { except: [] } : { only: [...ids.values()] };
    storing.push(database.change([conversations.touching(conversation, { scope })]));
    for (const turn of turns.map((place) => shared[place])) {
      const answers = turn.answers.map((answer) => withSource(answer, ids));
      storing.push(
        conversations.addStep(conversation, database.newId(), {
          question: turn.question,
          answers,
          related: [],
          history: historyOf(answers[0]),
          about: null,
        }),
      );
    }
  });
  if (question)
    storing.push(database.change([["drafts", conversation, { text: question }], conversations.touching(conversation)]));
  if (draft)
    storing.push(
      database.change([
        [
          "drafts",
          "new text",
          { text: [database.get("drafts", "new text")?.text, draft].filter(Boolean).join("\n\n") },
        ],
      ]),
    );
  history.replaceState(null, "", `#${conversation}`);
  if ((await Promise.all(storing)).every(Boolean)) KEYS.forEach((key) => sessionStorage.removeItem(key));
}
