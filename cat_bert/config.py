"""Every setting that shapes a result, validated here and saved as JSON beside each output.

These classes are stored formats: a new field needs a default that keeps old files' meaning.
"""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from cat_bert.errors import InputError

BUNDLED = "bundled"  # The name of the model that comes with the package.
# The head that marks the sentences which answer, and says if a few words, a yes or a no will do.
# These are Natural Questions' long and short answers (Kwiatkowski et al. 2019).
LONG_ANSWERS = "long_answers"
MAX_HISTORY_TURNS = 11
# Where each band of distances starts, in wordpieces. They are part of the stored weights.
DISTANCE_BANDS = (1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256)
WORD_BYTES = 16  # How much of a word's spelling BiDAF reads.
SEARCHES = ("hybrid", "keywords")
PRECISIONS = ("auto", "fp32", "bf16", "fp16")
ANSWERING_PRECISIONS = (*PRECISIONS, "int8")

# BERT's, and RoBERTa's pieces and merges.
TokenizerKind = Literal["wordpieces", "byte_pairs"]
Part = Literal["encoder", "attention", "output"]
# The paper's model; the poster's three extensions; its baseline.
Architecture = Literal["cat_bert", "highway_lstm", "classifier", "ensemble", "bidaf"]
# Fields that have another name in stored files.
_STORED_AS = {"benchmark_threshold": "file_threshold", "benchmark_yes_no_bias": "file_bonus"}


def check_range(owner: object, name: str, low: float, high: float = math.inf) -> None:
    value = getattr(owner, name)
    if not (low <= value <= high and math.isfinite(value)):
        bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"`{name}` must be {bounds}, not {value}")


class _Stored:
    # A misspelt setting in a file is an error, and does not leave the default in force.
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}


class _OfAnArchitecture(_Stored):
    """What the rest of the package may ask of an architecture, in place of its name."""

    architecture: Architecture

    @property
    def is_cat_bert(self) -> bool:
        """Only the paper's model has full labels, a LiteRT graph of ours and a text signature."""
        return self.architecture == "cat_bert"

    @property
    def uses_word_vectors(self) -> bool:
        """It reads whole words through a table of vectors, and has no pretrained encoder."""
        return self.architecture == "bidaf"

    @property
    def has_two_encoders(self) -> bool:
        return self.architecture == "ensemble"


@dataclass(frozen=True)
class FeatureConfig(_Stored):
    """How a turn becomes windows of ids (Eq. 2). The defaults are the paper's."""

    max_seq_length: int = 512
    doc_stride: int = 128  # The step between windows, not their overlap.
    max_query_length: int = 64  # Wordpieces of all the questions together.
    history_questions: int = 2
    history_turns: int = MAX_HISTORY_TURNS
    # Where "no answer" points: a word after the passage, that word in each window, or [CLS].
    no_answer: Literal["passage_end", "every_window", "cls"] = "passage_end"
    one_window_per_question: bool = False  # In training only.
    # Beyond the paper: CoQA's short answers, yes and no, and QuAC's dialogue acts.
    full_labels: bool = False
    # Beyond the paper: a word in no earlier answer is marked with its distance from the last one.
    history_distances: bool = False
    # Beyond the paper: the earlier questions stand before the current one, each with its answer.
    answers_as_text: bool = False
    # Beyond the paper: training windows are excerpts, and some are made not to hold the answer.
    excerpts: bool = False
    # Beyond the poster: BiDAF is told which words the question and the passage share.
    word_matches: bool = False
    # With full labels: CoQA's answer as it is typed, such as "$5", before the best run of words.
    literal_labels: bool = False

    def __post_init__(self) -> None:
        check_range(self, "max_seq_length", 32)
        check_range(self, "doc_stride", 1)
        check_range(self, "max_query_length", 1)
        check_range(self, "history_questions", 0, MAX_HISTORY_TURNS)
        check_range(self, "history_turns", 0, MAX_HISTORY_TURNS)

    @property
    def history_id_count(self) -> int:
        return 1 + MAX_HISTORY_TURNS + 3 * len(DISTANCE_BANDS) * self.history_distances


@dataclass(frozen=True)
class EncoderConfig(_Stored):
    """With no layers it is a table of word vectors, which is what BiDAF starts from."""

    vocab_size: int
    hidden_size: int
    num_layers: int
    num_heads: int
    inner_size: int
    max_positions: int
    type_vocab_size: int
    approximate_gelu: bool
    norm_epsilon: float = 1e-12  # BERT's.
    adapter_rank: int = 0  # Of the low-rank adapters beside the dense layers, until merged.


@dataclass(frozen=True)
class Calibration(_Stored):
    """The model abstains when the no-answer logit beats the best span's by over the threshold."""

    __pydantic_config__: ClassVar = _Stored.__pydantic_config__ | {
        "alias_generator": lambda name: _STORED_AS.get(name, name)
    }

    temperature: float = 1.0
    null_threshold: float | None = 0.0  # None never abstains.
    # Turn the class layer's lead of yes over no into the log odds of a yes. Where they were not
    # fitted, the model cannot tell how sure it is, and always gives its best guess.
    yes_no_scale: float | None = None
    yes_no_shift: float = 0.0
    # For benchmarks, which have fewer unanswerable questions than people ask.
    benchmark_threshold: float | None = None
    # For the margin of no answer over the best answer. With none, that has `temperature` too.
    null_temperature: float | None = None
    # Raises the logit of a yes or no. Benchmarks give no credit for quoting instead of saying yes.
    benchmark_yes_no_bias: float = 0.0

    def __post_init__(self) -> None:
        check_range(self, "temperature", 1e-3)
        if self.null_temperature is not None:
            check_range(self, "null_temperature", 1e-3)

    def threshold(self, for_benchmark: bool) -> float | None:
        has_its_own = for_benchmark and self.benchmark_threshold is not None
        return self.benchmark_threshold if has_its_own else self.null_threshold

    def for_another_task(self) -> Self:
        """Nearly all of CoQA's questions have an answer, which says nothing of a user's file."""
        return replace(self, benchmark_threshold=None)


@dataclass(frozen=True)
class OwnTask(_Stored):
    """For a user's task, what the name of a public one would settle."""

    no_answer_word: str
    says_yes_or_no: bool
    max_answer_length: int
    donor: str | None = None  # The source model's task whose head initialised this one's.


@dataclass(frozen=True)
class ModelSpec(_OfAnArchitecture):
    """All that a model is, apart from its vocabulary and weights."""

    encoder: EncoderConfig
    lower_case: bool
    features: FeatureConfig = FeatureConfig()
    tasks: tuple[str, ...] = ()  # The first is the target.
    attention_layers: int = 0  # With none, the heads read the last layer.
    n_best_size: int = 20
    max_answer_length: int = 50
    calibration: dict[str, Calibration] = field(default_factory=dict)
    architecture: Architecture = "cat_bert"
    shared_head: bool = False
    expected_f1: bool = False  # Ranks spans by their expected F1, not by their own logits.
    tokenizer: TokenizerKind = "wordpieces"
    own_tasks: dict[str, OwnTask] = field(default_factory=dict)
    # It, or the model that it was trained from, was measured to answer as well in int8.
    survives_int8: bool = False
    # Spans compare by their margin over their window's "no answer", and a yes or no is read again
    # from its evidence alone. It suits a model that has learnt from windows without the answer.
    margin_decoding: bool = False
    # Its public heads read only English, though its vocabulary can spell more.
    english_only: bool = False

    def __post_init__(self) -> None:
        check_range(self, "attention_layers", 0, self.encoder.num_layers)
        check_range(self, "n_best_size", 1)
        check_range(self, "max_answer_length", 1)
        if self.features.max_seq_length > self.encoder.max_positions:
            raise InputError(
                f"`max_seq_length`={self.features.max_seq_length} is past the backbone's "
                f"{self.encoder.max_positions} positions"
            )

    def head_of(self, task: str) -> str:
        """The task under whose name this one's head is stored."""
        return self.tasks[0] if self.shared_head else task

    def longest_answer(self, task: str) -> int:
        """In pieces."""
        return self.own_tasks.get(task, self).max_answer_length

    def donor_for(self, task: str) -> str:
        """The task whose head a new model's head for `task` starts from."""
        return task if task in self.tasks else self.tasks[0]

    @property
    def heads(self) -> tuple[str, ...]:
        return self.tasks[:1] if self.shared_head else self.tasks


@dataclass(frozen=True)
class TaskPolicy(_Stored):
    """Section 3.4: each task's chance of being drawn. In the paper, and by default, equal."""

    task_weights: dict[str, float] | None = None  # A task that is left out is never drawn.
    # Multiplies each weight by (the task's windows) ^ (1 / temperature).
    task_temperature: float | None = None
    anneal_to_target: bool = False  # The other tasks' chances fall linearly to 0 over the stage.

    def __post_init__(self) -> None:
        if self.task_temperature is not None:
            check_range(self, "task_temperature", 0.1)
        if self.task_weights is not None:
            weights = self.task_weights.values()
            if not (all(0 <= weight <= 1e9 for weight in weights) and any(weights)):
                raise InputError("`task_weights` must be from 0 to 1e9, and not all 0")


@dataclass(frozen=True)
class Stage(_Stored):
    """One loop of Algorithm 1. Layer attention is on in a stage that trains it."""

    num_train_steps: int
    learning_rate: float
    trains: tuple[Part, ...]
    policy: TaskPolicy = TaskPolicy()
    member: Literal["reader", "classifier"] = "reader"  # Which half of an ensemble it trains.

    def __post_init__(self) -> None:
        check_range(self, "num_train_steps", 0, 100_000_000)
        check_range(self, "learning_rate", 0)

    @property
    def attends(self) -> bool:
        return "attention" in self.trains


@dataclass(frozen=True)
class RunConfig(_OfAnArchitecture):
    """An experiment. The defaults are the paper's."""

    backbone: str
    tasks: tuple[str, ...]
    stages: tuple[Stage, ...]
    attention_layers: int
    features: FeatureConfig = FeatureConfig()
    train_batch_size: int = 12
    hidden_dropout: float = 0.1
    attention_dropout: float = 0.1
    history_rate_multiplier: float = 1.0
    train_word_embeddings: bool = True
    calibration_share: float = 0.0
    init_from: str | None = None
    precision: str = "auto"
    seed: int = 0
    architecture: Architecture = "cat_bert"
    shared_head: bool = False  # Seq and Mix: every task goes through the target's head.
    epochs: int | None = None  # If set, the training files' size decides the first stage's steps.
    glove_file: str | None = None  # BiDAF's word vectors, in place of the backbone's.
    expected_f1: bool = False
    adapter_rank: int = 0  # Above 0, the encoder is frozen and adapters of this rank train instead.
    calibrates_on_articles: bool = False  # Holds out whole SQuAD articles, not single passages.
    output_rate_multiplier: float = 1.0  # For the layers on top of the encoder.
    min_calibration_questions: int = 0  # If fewer would be held out, they are trained on instead.
    scores_before_training: bool = False  # A user's own task with `init_from` always is.
    margin_decoding: bool = False

    def __post_init__(self) -> None:
        check_range(self, "attention_layers", 0)
        check_range(self, "train_batch_size", 1, 65_536)
        check_range(self, "hidden_dropout", 0, 0.9)
        check_range(self, "attention_dropout", 0, 0.9)
        check_range(self, "calibration_share", 0, 0.5)
        check_range(self, "seed", 0, 2**31 - 1)
        check_range(self, "adapter_rank", 0, 256)
        check_range(self, "output_rate_multiplier", 0)
        check_range(self, "min_calibration_questions", 0)
        if self.adapter_rank and self.uses_word_vectors:
            raise InputError("`adapter_rank` is for a pretrained encoder, and BiDAF has none")
        if self.features.full_labels and not self.is_cat_bert:
            raise InputError("`full_labels` is not for BiDAF or the poster's extensions")
        if self.features.word_matches and not self.uses_word_vectors:
            raise InputError("`word_matches` is only for BiDAF")

    @property
    def total_steps(self) -> int:
        return sum(stage.num_train_steps for stage in self.stages)

    def with_steps(self, steps: int) -> Self:
        """With `steps` in the first stage. The others keep their proportion to it."""
        first, *rest = self.stages
        resized = [replace(first, num_train_steps=steps)]
        ratio, least = steps / max(first.num_train_steps, 1), min(steps, 1)
        resized += [
            replace(s, num_train_steps=max(round(s.num_train_steps * ratio), least)) for s in rest
        ]
        return replace(self, stages=tuple(resized))

    def settings(self) -> dict[str, Any]:
        """Every setting by name, such as "seed" or "stage 1 learning_rate", to compare runs by."""
        flat = asdict(self)
        flat |= flat.pop("features")
        for number, stage in enumerate(flat.pop("stages"), start=1):
            stage |= stage.pop("policy")
            flat |= {f"stage {number} {name}": value for name, value in stage.items()}
        return {n: ",".join(v) if isinstance(v, tuple) else v for n, v in flat.items()}

    def differences(self, other: "RunConfig") -> list[tuple[str, Any, Any]]:
        """Each setting that differs, with its value here and there."""
        ours, theirs = self.settings(), other.settings()
        return [
            (n, ours.get(n), theirs.get(n)) for n in ours | theirs if ours.get(n) != theirs.get(n)
        ]

    def stage_bounds(self) -> list[tuple[Stage, int, int]]:
        """Each stage with the steps done before it and at its end."""
        bounds, first = [], 0
        for stage in self.stages:
            bounds.append((stage, first, first + stage.num_train_steps))
            first += stage.num_train_steps
        return bounds

    def attends_after(self, step: int) -> bool:
        """Whether the weights after `step` steps were trained with layer attention on."""
        return next(stage.attends for stage, _, last in self.stage_bounds() if step <= last)
