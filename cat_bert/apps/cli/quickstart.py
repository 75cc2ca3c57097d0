"""Shows a conversation with the bundled model, then trains it on a small sample."""

from pathlib import Path
from types import SimpleNamespace

from cat_bert.apps.cli import recipe_flags
from cat_bert.apps.cli.parsing import Flags
from cat_bert.apps.cli.terminal import answer_line
from cat_bert.apps.cli.train import files_in
from cat_bert.core import files
from cat_bert.core.paths import SAMPLE
from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.research.tasks import headline_f1
from cat_bert.research.training.options import Options

_QUESTIONS = (
    "Where was Marie Curie born?",
    "When?",
    "What did she study?",
    "Who did she marry?",
    "What did they discover?",
    "How did he die?",
    "What was her favourite food?",
)


def define(flags: Flags) -> None:
    flags.add("output_dir", Path, "The run folder.", "runs/quickstart")


def run(args: SimpleNamespace) -> None:
    from cat_bert.reader.answering.reader import Reader
    from cat_bert.research.training.run import train

    passage = files.read_text(SAMPLE / "passage.txt")
    print(f"A passage that the bundled model has not seen:\n\n{passage}", flush=True)
    conversation = Reader.load().conversation(passage)
    for question in _QUESTIONS:
        print(f"Q: {question}\nA: {answer_line(conversation.ask(question))}", flush=True)
    del conversation

    print("\nNow a short training run, to show that every step of one works here.", flush=True)
    if (folder := RunFolder(args.output_dir)).holds_a_run():
        config = folder.read_record().config  # An earlier release may have begun it.
    else:
        short = SimpleNamespace(recipe="few_shot", num_train_steps=12, calibration_share=0.0)
        config = recipe_flags.config_from(short, None)
    data = [files_in(SAMPLE, task) for task in config.tasks]
    metrics = train(config, data, args.output_dir, Options()) or {}
    print("F1 on the bundled sample, which is so small that these scores mean nothing:")
    for task, scores in metrics.items():
        print(f"  {task}: {headline_f1(scores):.1f}")
