// A conversation is a list of steps, each stored on its own, so that two tabs can add to one. A step is
//   a turn: {question, answers, related, history, about}, or
//   a mark on one: {turn, verdict: "right" | "wrong" | null, correction, passages, excerpts}.
// Undo takes back the last step and Redo restores it. Neither touches anything else.
import * as database from "./database.js";
import { shortened } from "./notices.js";

const EVERY_DOCUMENT = { except: [] };

export const openId = () => location.hash.slice(1);
export const listed = () =>
  database
    .all("conversations")
    .filter(({ removed }) => !removed)
    .sort((a, b) => b.changed - a.changed);
export const scopeOf = (id = openId()) => database.get("conversations", id)?.scope ?? EVERY_DOCUMENT;

const inOrder = (store, id) =>
  database
    .all(store)
    .filter(({ conversation }) => conversation === id)
    .sort((a, b) => a.at - b.at);
export const waitingIn = (id = openId()) => inOrder("waiting", id);
// The clock may be set back, and two things may happen in a millisecond.
export const nextTime = (store, id) => Math.max(Date.now(), (inOrder(store, id).at(-1)?.at ?? 0) + 1);

export function turnsOf(id = openId()) {
  const turns = new Map();
  for (const step of inOrder("steps", id).filter(({ undone }) => !undone)) {
    if (!step.turn) turns.set(step.id, { ...step, number: turns.size + 1, mark: {} });
    else if (turns.has(step.turn)) turns.get(step.turn).mark = step;
  }
  return [...turns.values()];
}

// What the conversation goes on from. It is nothing for an answer that is wrong and not corrected.
export const standing = ({ answers, mark }) => mark.correction ?? (mark.verdict === "wrong" ? null : answers[0]);

export function titleOf(id = openId()) {
  const first = inOrder("steps", id)[0] ?? waitingIn(id)[0];
  return database.get("conversations", id)?.title || shortened(first?.question ?? "New conversation");
}

// The write that stores a conversation, or moves it to the top of the list.
export const touching = (id, fields = {}) => ["conversations", id, { changed: Date.now(), ...fields }];

export function setScope(scope) {
  return database.change([
    database.get("conversations", openId()) ? ["conversations", openId(), { scope }] : touching(openId(), { scope }),
  ]);
}

export function setTicked(ids, isTicked) {
  const [[kind, named]] = Object.entries(scopeOf());
  const changing = new Set(ids);
  const rest = named.filter((id) => !changing.has(id));
  const now = (kind === "only") === isTicked ? [...rest, ...ids] : rest;
  if (now.length !== named.length) setScope({ [kind]: now });
}

// As in any editor, a new step ends the chance to redo.
export function addStep(conversation, id, step, more = []) {
  const undone = inOrder("steps", conversation).filter((each) => each.undone && each.id !== id);
  const added = ["steps", id, { ...step, conversation, at: nextTime("steps", conversation) }];
  return database.change([...undone.map((each) => ["steps", each.id, null]), added, touching(conversation), ...more]);
}

export const toUndo = () => inOrder("steps", openId()).findLast(({ undone }) => !undone);
export const toRedo = () => inOrder("steps", openId()).find(({ undone }) => undone);
export const setUndone = (step, undone) => database.change([["steps", step.id, { undone }]]);

export function describe(step) {
  const question = `“${shortened(step.question ?? database.get("steps", step.turn)?.question ?? "")}”`;
  if (!step.turn) return `the question ${question}`;
  if (step.correction) return `correcting the answer to ${question}`;
  return step.verdict ? `marking the answer to ${question} ${step.verdict}` : `clearing the mark on ${question}`;
}

export function open(id) {
  history.replaceState(null, "", `#${id}`);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function deleting(id) {
  const parts = ["steps", "waiting"].flatMap((store) => inOrder(store, id).map((each) => [store, each.id, null]));
  return [...parts, ["drafts", id, null], ["conversations", id, null]];
}
