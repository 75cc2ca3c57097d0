// A conversation's turns, as items of the page and as text to copy.
import { button, element } from "./elements.js";

const NO_ANSWER = "No answer was found in the text";
// No word promises certainty, since even a high score is sometimes wrong.
const CONFIDENCE = [[0.8, "Likely"], [0.5, "Fairly likely"], [0.25, "Unsure"], [0, "A guess"]];

const confidence = ({ score }) => CONFIDENCE.find(([least]) => score >= least)[1];
const oneLine = (text) => text.replace(/\s+/g, " ");

function place({ document, page, line, section, ocr }) {
  const parts = [document, page ? `page ${page}` : line && `line ${line}`, section];
  return parts.filter(Boolean).join(", ") + (ocr ? " (read by OCR)" : "");
}

function answerLines(answer, show) {
  const text =
    answer.kind === "none"
      ? element("span", "answer none", NO_ANSWER)
      : Object.assign(button("answer", answer.text, () => show(answer)), { title: "Show in the text" });
  const lines = [element("p", "", text, element("span", "score", confidence(answer)))];
  if (answer.evidence && answer.evidence.text !== answer.text) lines.push(element("p", "evidence", answer.evidence.text));
  if (answer.source) lines.push(button("source", place(answer.source), () => show(answer)));
  return lines;
}

export function turnItem({ question, answers: [best, ...others] }, show) {
  const item = element("li", "", element("p", "asked", question), ...answerLines(best, show));
  if (others.length) {
    const alternatives = others.map((answer) => element("div", "", ...answerLines(answer, show)));
    item.append(element("details", "", element("summary", "", "Alternatives"), ...alternatives));
  }
  return item;
}

export function transcript(turns) {
  const asText = ({ question, answers: [answer] }) =>
    [
      `Q: ${question}`,
      `A: ${oneLine(answer.text) || NO_ANSWER} (${confidence(answer).toLowerCase()})`,
      answer.evidence && `   "${oneLine(answer.evidence.text)}"`,
      answer.source && `   ${place(answer.source)}`,
    ].filter(Boolean).join("\n");
  return turns.map(asText).join("\n\n") + "\n";
}
