// Marks answers right or wrong, and writes those marks as a file to train on and to score by.
import { passagesFor } from "./asking.js";
import * as conversations from "./conversations.js";
import * as database from "./database.js";
import * as library from "./library.js";
import { lengthOf, placeOf } from "./text.js";

const CONTEXT = 500; // Characters on each side of an answer: together, about one of the search's chunks.
// Training holds out whole dialogues to score on, so a long conversation is cut into several.
const TURNS_A_DIALOGUE = 3;
const SHORTEST_PIECE = 25; // Characters. A shorter one, such as a heading, is no answer on its own.

// The text around an answer, under its headings, as the model is given it. It is kept with the mark,
// so that the correction outlasts its document.
async function excerptOf(answer) {
  const entry = library.get(answer.source.id);
  const text = entry && (await library.textOf(entry).catch(() => null));
  const shift = text?.shiftOf(answer) ?? null;
  if (shift === null) return answer.evidence.text;
  const [start, end] = [answer.evidence.start + shift, answer.evidence.end + shift];
  const around = text.sentencesAround(Math.max(start - CONTEXT, 0), Math.min(end + CONTEXT, text.length));
  const excerpt = text.slice(Math.min(around.start, start), Math.max(around.end, end));
  const names = new Set([entry.title, ...(answer.source.section?.split(" > ").slice(-2) ?? [])]);
  const label = [...names].filter((name) => name && !excerpt.startsWith(name)).join("\n");
  return label ? `${label}\n\n${excerpt}` : excerpt;
}

export async function mark(turn, verdict, correction = null) {
  const [id, given] = [database.newId(), turn.answers[0]];
  const known = turn.mark.passages ?? (turn.related.length ? turn.related : null);
  // The place that misled the model teaches too: it is what the right one has to be told from.
  const places = [correction, given].filter((answer) => answer?.source);
  const excerpts = places.map(({ evidence }) => evidence.text);
  conversations.addStep(turn.conversation, id, { turn: turn.id, verdict, correction, passages: known, excerpts });
  if (!verdict) return;
  navigator.storage?.persist?.();
  const complete = (fields) => database.get("steps", id) && database.change([["steps", id, fields]]);
  const needsPassages = !known && (!places.length || (verdict === "wrong" && !correction));
  const passages = needsPassages ? await passagesFor(turn).catch(() => null) : known;
  complete({
    passages,
    excerpts: await Promise.all((places.length ? places : (passages ?? []).slice(0, 1)).map(excerptOf)),
  });
}

export const NOT_SAID = { kind: "none", text: "" };

const teaches = (turn) => turn.mark.verdict && conversations.standing(turn) && turn.mark.excerpts.length > 0;
export const count = () =>
  conversations.listed().reduce((sum, { id }) => sum + conversations.turnsOf(id).filter(teaches).length, 0);

// A line for each mark. `evaluate --documents` reads its question, and `train` its passage and turns.
export function asJsonLines() {
  const lines = conversations
    .listed()
    .reverse()
    .flatMap(({ id }) => {
      const turns = conversations.turnsOf(id);
      let run = [];
      return turns.flatMap((turn, at) => {
        if (!teaches(turn)) return [];
        run.push(turn);
        // Marked turns in a row are one dialogue, which stands on the last one's line.
        const goesOn = run.length < TURNS_A_DIALOGUE && turns[at + 1] && teaches(turns[at + 1]);
        const dialogue = goesOn ? { passage: turn.mark.excerpts[0], turns: [] } : asDialogue(run);
        if (!goesOn) run = [];
        return [{ id: turn.id, ...asQuestion(turn, turns.slice(0, at)), ...dialogue, format_version: 1 }];
      });
    });
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

// A reply is scored as right if it holds any one sentence of the evidence. It need not hold all of a passage that was picked.
function piecesOf(text) {
  const sentences = text.split(/(?<=[.!?])\s+(?=\P{Ll})|(?<=[。！？])|\n\s*\n/u).map((each) => each.trim());
  const long = sentences.filter((sentence) => sentence.length >= SHORTEST_PIECE);
  return long.length ? long : [text];
}

function asQuestion(turn, earlier) {
  const answer = conversations.standing(turn);
  return {
    question: turn.question,
    earlier: earlier.map(({ question }) => question),
    documents: answer.source ? [answer.source.document] : [],
    evidence: answer.source ? piecesOf(placeOf(answer).text) : [],
    ...(["yes", "no"].includes(answer.kind) && { answer: answer.kind }),
    ...(turn.about && { about: turn.about }),
  };
}

function asDialogue(run) {
  const excerpts = [];
  const holds = (text) => excerpts.some((excerpt) => excerpt.includes(text));
  const answers = run.map(conversations.standing);
  const quoted = answers.filter(({ source }) => source).map(({ evidence }) => evidence.text);
  // An answer stands once in the passage, or the model would be taught that its copy is wrong.
  run.forEach(
    ({ mark }, at) => answers[at].source && !holds(answers[at].evidence.text) && excerpts.push(mark.excerpts[0]),
  );
  for (const other of run.flatMap(({ mark }) => mark.excerpts)) {
    if (!holds(other) && !quoted.some((text) => other.includes(text))) excerpts.push(other);
  }
  // Sorted, so that the right one does not always come first.
  const passage = excerpts.sort((a, b) => (a.length % 7) - (b.length % 7)).join("\n\n");
  const turns = run.map(({ question }, at) => {
    const { kind, text, start, evidence, source } = answers[at];
    if (!source) return { question, answer: kind === "none" ? null : kind };
    const offset = lengthOf(passage.slice(0, passage.indexOf(evidence.text)));
    if (kind === "span") return { question, answer: text, answer_start: offset + start - evidence.start };
    return { question, answer: kind, evidence: evidence.text, evidence_start: offset };
  });
  return { passage, turns };
}
