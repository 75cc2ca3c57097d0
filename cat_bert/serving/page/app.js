// Text reaches the page only as text nodes, so markup in a passage stays text.
const $ = (id) => document.getElementById(id);
const ALTERNATIVES = 3;

let passage = "";
let turns = []; // {question, answers}, oldest first.
let pending = null; // Aborts the question being answered.

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function say(message, isError = false) {
  $("status").textContent = message;
  $("status").className = isError ? "error" : "";
}

function drawPassage(current = turns.at(-1)?.answers[0]) {
  // The service counts code points. A JavaScript string counts an emoji as two.
  const characters = Array.from(passage);
  const given = turns.map((turn) => turn.answers[0]);
  const spans = [...given, current].filter((answer) => answer?.kind === "span");
  const edges = [0, characters.length, ...spans.flatMap((span) => [span.start, span.end])];
  const cuts = [...new Set(edges)].sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const text = characters.slice(start, end).join("");
    const covering = spans.filter((span) => span.start <= start && end <= span.end);
    if (!covering.length) return text;
    const mark = element("mark", covering.includes(current) ? "current" : "", text);
    const numbers = given.flatMap((answer, turn) => (answer.end === end ? [turn + 1] : []));
    if (numbers.length) mark.dataset.turns = numbers.join(",");
    return mark;
  });
  const pane = $("passage");
  pane.replaceChildren(...pieces);
  const mark = pane.querySelector(".current");
  if (mark) pane.scrollTop = mark.offsetTop - pane.clientHeight / 3;
}

function answerLine(answer) {
  let text = element("span", `answer ${answer.kind}`, answer.text || "No answer in the passage");
  if (answer.kind === "span") {
    text = element("button", "answer", answer.text);
    text.title = "Show in the passage";
    text.onclick = () => drawPassage(answer);
  }
  const score = element("span", "score", `${Math.round(100 * answer.score)}%`);
  score.title = "Confidence";
  return element("p", "", text, score);
}

function turnItem({ question, answers: [best, ...others] }) {
  const item = element("li", "", element("p", "asked", question), answerLine(best));
  if (best.evidence && best.evidence.text !== best.text) item.append(element("p", "evidence", best.evidence.text));
  if (others.length) {
    item.append(element("details", "", element("summary", "", "Alternatives"), ...others.map(answerLine)));
  }
  return item;
}

// Keeps the first `count` turns, and drops a question that is still being answered.
function keepTurns(count) {
  pending?.abort();
  turns = turns.slice(0, count);
  [...$("turns").children].slice(count).forEach((item) => item.remove());
  say("");
  refresh();
}

function refresh() {
  $("undo").disabled = $("reset").disabled = !turns.length;
  $("log").scrollTop = $("log").scrollHeight;
  drawPassage();
}

function setEditing(isEditing) {
  $("editor").hidden = !isEditing;
  $("passage").hidden = isEditing;
  $("edit").textContent = isEditing ? "Use this text" : "Edit or paste";
}

function usePassage(text) {
  setEditing(false);
  $("editor").value = text; // This also turns CRLF into LF, as pasting does.
  if ($("editor").value === passage) return;
  passage = $("editor").value;
  keepTurns(0);
}

// After a yes or a no, the history marks its evidence.
function asHistory({ question, answers: [{ kind, start, end, evidence }] }) {
  if (kind !== "yes" && kind !== "no") return { question, start, end };
  return { question, start: evidence.start, end: evidence.end, yes_no: kind };
}

async function ask(question) {
  const history = turns.map(asHistory);
  const response = await fetch("v1/answer", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ passage, question, history, top_k: 1 + ALTERNATIVES }),
    signal: pending.signal,
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.detail);
  return { question, answers: reply.answers };
}

$("form").onsubmit = async (event) => {
  event.preventDefault();
  if (pending) return;
  usePassage($("editor").value);
  const typed = $("question").value;
  pending = new AbortController();
  say("Reading…");
  try {
    turns.push(await ask(typed.trim()));
    $("turns").append(turnItem(turns.at(-1)));
    if ($("question").value === typed) $("question").value = "";
    say("");
    refresh();
  } catch (error) {
    if (error.name === "TypeError") say("The service cannot be reached.", true);
    else if (error.name !== "AbortError") say(error.message, true);
  } finally {
    pending = null;
  }
};

$("edit").onclick = () => {
  if ($("editor").hidden) {
    setEditing(true);
    $("editor").focus();
    $("editor").select();
  } else {
    usePassage($("editor").value);
    $("question").focus();
  }
};

$("open").onclick = () => $("file").click();
$("file").onchange = async () => {
  const [file] = $("file").files;
  try {
    if (file.size > 4e6) throw new Error("too large; the limit is 1,000,000 characters.");
    if ((await file.slice(0, 5).text()) === "%PDF-") throw new Error("a PDF; paste its text instead.");
    usePassage(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
    $("question").focus();
  } catch (error) {
    say(`${file.name}: ${error.name === "TypeError" ? "not UTF-8 text." : error.message}`, true);
  }
  $("file").value = "";
};

for (const [id, count] of [["undo", () => turns.length - 1], ["reset", () => 0]]) {
  $(id).onclick = () => {
    keepTurns(count());
    $("question").focus();
  };
}

usePassage((await (await fetch("page/example.txt")).text()).trim());
$("question").value ||= "Where was Marie Curie born?";
$("single-turn").hidden = (await (await fetch("health")).json()).uses_history;
