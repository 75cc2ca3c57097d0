"""Labelled windows to train on, and a count of what is left out."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from cat_bert.dialogue import Dialogue, Label, NoSpan, Span, stable_hash
from cat_bert.features.featurizer import Featurizer, TurnWindows, pieces_of
from cat_bert.tokenizers.base import Tokens

Example = dict[str, np.ndarray]

_DIALOGUES_AT_ONCE = 256


class ExampleBuilder:
    def __init__(self, featurizer: Featurizer) -> None:
        self._featurizer = featurizer
        self.dropped_questions: Counter[str] = Counter()
        self.dropped_windows: Counter[str] = Counter()

    def examples(self, dialogues: Sequence[Dialogue]) -> Iterator[list[Example]]:
        """The examples of each dialogue in turn."""
        for first in range(0, len(dialogues), _DIALOGUES_AT_ONCE):
            chunk = dialogues[first : first + _DIALOGUES_AT_ONCE]
            tokens = self._featurizer.tokenizer.tokenize(t for d in chunk for t in d.texts())
            for dialogue in chunk:
                yield list(self._of_dialogue(dialogue, tokens))

    def _of_dialogue(self, dialogue: Dialogue, tokens: dict[str, Tokens]) -> Iterator[Example]:
        featurizer = self._featurizer
        history: list[tuple[Tokens, Label]] = []
        for index, turn in enumerate(dialogue.turns):
            question, target = tokens[turn.question], featurizer.target(dialogue.passage, turn)
            if isinstance(target.span, NoSpan) and target.span is not NoSpan.UNANSWERABLE:
                self.dropped_questions[target.span.value] += 1
            else:
                windows = featurizer.turn(tokens[dialogue.passage], question, history)
                span = target.span if isinstance(target.span, Span) else None
                for example in self._label(windows, span, f"{dialogue.id} {index}"):
                    if featurizer.config.full_labels:
                        example["class_labels"] = np.array(target.classes, np.int32)
                    yield example
            history.append((question, target.as_history))

    def _label(self, windows: TurnWindows, span: Span | None, key: str) -> list[Example]:
        answer = None if span is None else pieces_of(windows.passage, span)
        kept = windows.holding(answer)
        if not kept:
            self.dropped_questions["answer fits in no window"] += 1
            return []
        self.dropped_windows["answer not in the window"] += len(windows) - len(kept)
        if self._featurizer.config.one_window_per_question:
            self.dropped_windows["one window a question"] += len(kept) - 1
            kept = [kept[stable_hash(key) % len(kept)]]
        examples = []
        for index in kept:
            window = windows[index]
            target = window.no_answer if answer is None else window.positions(answer)
            examples.append(window.inputs | {"answer_positions": np.array(target, np.int32)})
        return examples
