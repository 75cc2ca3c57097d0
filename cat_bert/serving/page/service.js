// Calls to the service. One that fails throws an Error whose message says why in words.
const TIMEOUT_MINUTES = 2;
const MAX_FILE_MEBIBYTES = 32;
const ANSWERS = 4;

async function call(route, { signal, ...options } = {}) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), TIMEOUT_MINUTES * 60_000);
  let response, body;
  try {
    response = await fetch(route, { ...options, signal: AbortSignal.any([late.signal, signal ?? late.signal]) });
    body = await response.text();
  } catch {
    if (signal?.aborted) throw new Error("Cancelled.");
    if (late.signal.aborted) throw new Error(`The service did not reply within ${TIMEOUT_MINUTES} minutes.`);
    throw new Error("The service cannot be reached. Check that it is still running.");
  } finally {
    clearTimeout(timer);
  }
  let reply = null; // A proxy's error page is not JSON.
  try {
    reply = JSON.parse(body);
  } catch {}
  if (response.ok && reply) return reply;
  if (response.status === 503) throw new Error("The service is busy or stopping.");
  if (typeof reply?.detail === "string") throw new Error(reply.detail);
  if (response.status === 413) throw new Error("That is too large for the service.");
  if ([502, 504].includes(response.status)) throw new Error("The service is down, or took too long to reply.");
  throw new Error("The service failed to give an answer.");
}

// After a yes or a no, the history marks its evidence.
function asHistory({ question, answers: [{ kind, start, end, evidence, source }] }) {
  const turn = { question, start, end, document: source?.document };
  return kind === "yes" || kind === "no" ? { ...turn, start: evidence.start, end: evidence.end, yes_no: kind } : turn;
}

export async function ask({ from, documents, turns }, question, signal) {
  const about = { passage: { passage: documents[0].text }, files: { documents }, service: {} }[from];
  const { answers } = await call(from === "passage" ? "v1/answer" : "v1/documents/answer", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...about, question, history: turns.slice(-100).map(asHistory), top_k: ANSWERS }),
    signal,
  });
  return { question, answers };
}

export async function fileAsText(file, signal) {
  if (file.size > MAX_FILE_MEBIBYTES * 2 ** 20) {
    throw new Error(`${file.name}: larger than the limit of ${MAX_FILE_MEBIBYTES} MiB`);
  }
  const body = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name}: a folder, or a file that cannot be opened`);
  });
  return call(`v1/text?${new URLSearchParams({ name: file.name })}`, { method: "POST", body, signal });
}

const fetched = new Map();
export async function documentText(name) {
  if (!fetched.has(name)) fetched.set(name, await call(`v1/documents/text?${new URLSearchParams({ name })}`));
  return fetched.get(name);
}

// The service notices changes to its files, so their text is fetched anew after each listing.
export async function listDocuments() {
  const listed = await call("v1/documents");
  fetched.clear();
  return listed;
}

export const health = () => call("health");
