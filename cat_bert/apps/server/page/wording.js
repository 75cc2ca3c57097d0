// A turn in words, for the page and for the clipboard.
import { standing } from "./conversations.js";

const SURE_OF_NO_ANSWER = 0.6;
// No word promises certainty, since even a high score is sometimes wrong.
export const CONFIDENCE = [
  [0.8, "Likely", "At least 8 chances in 10."],
  [0.5, "Fairly likely", "Better than even. Read the quotation."],
  [0.25, "Unsure", "Less than even. Look at the other answers too."],
  [0, "A guess", "Less than 1 chance in 4."],
];

export const confidenceOf = ({ score }) => CONFIDENCE.find(([least]) => score >= least);

export function textOf({ text, score }, isCorrection) {
  if (text || isCorrection) return text || "The documents do not say";
  return score >= SURE_OF_NO_ANSWER ? "No answer was found in the text" : "No answer was found, but there may be one";
}

export function place({ document, page, label, line, section, ocr }) {
  const printed = label && label !== String(page) ? ` (printed ${label})` : "";
  const parts = [document, page ? `page ${page}${printed}` : line && `line ${line}`, section];
  return parts.filter(Boolean).join(", ") + (ocr ? " (read by OCR)" : "");
}

const indented = (text) => text.replace(/\n+/g, "\n   ");

export function turnAsText(turn) {
  const { correction, verdict } = turn.mark;
  const answer = standing(turn) ?? turn.answers[0];
  const { evidence, source, continues } = answer;
  const judged = correction ? "corrected" : verdict ? `marked ${verdict}` : confidenceOf(answer)[1].toLowerCase();
  const lines = [
    `Q: ${turn.question}`,
    `A: ${indented(textOf(answer, correction))}${continues ? " …" : ""} (${judged})`,
    evidence?.header && `   Under: ${indented(evidence.header)}`,
    evidence && evidence.text !== answer.text && `   "${indented(evidence.text)}"`,
    source && `   ${place(source)}`,
  ];
  return lines.filter(Boolean).join("\n");
}

export const transcript = (turns) => `${turns.map(turnAsText).join("\n\n")}\n`;
