// The user's work, as a stack of states that outlives a reload. A change adds a state, and Undo
// takes one off. A state is {from: "passage" | "files" | "service", documents, turns}.
const MAX_STATES = 200;
let states = [];
let isStored = true;

// Session storage belongs to one tab, so two tabs never write over each other's work.
export function read(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`cat-bert.${key}`));
  } catch {
    return null;
  }
}

export function write(key, value) {
  try {
    sessionStorage.setItem(`cat-bert.${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false; // Full, or turned off.
  }
}

// States share their documents and turns, so each of those is stored once and named by its place.
function packed(some) {
  const shared = new Map();
  const place = (value) => shared.get(value) ?? shared.set(value, shared.size).get(value);
  const named = some.map((state) => ({ ...state, documents: place(state.documents), turns: state.turns.map(place) }));
  return { named, shared: [...shared.keys()] };
}

function store() {
  // Where there is no room for all of it, the oldest states are left out.
  let count = states.length;
  while (count && !write("work", packed(states.slice(-count)))) count >>= 1;
  isStored = count > 0;
}

export const current = () => states.at(-1);
export const canUndo = () => states.length > 1;
export const survivesReload = () => isStored;

export function change(state) {
  states = [...states, state].slice(-MAX_STATES);
  store();
}

export function undo() {
  if (canUndo()) states.pop();
  store();
}

const { named = [], shared } = read("work") ?? {};
states = named.map((state) => ({ ...state, documents: shared[state.documents], turns: state.turns.map((at) => shared[at]) }));
addEventListener("beforeunload", (event) => isStored || event.preventDefault());
