"""Runtime options. They do not define the experiment, so they may change on resuming."""

from dataclasses import dataclass
from pathlib import Path

from cat_bert.config import check_range

DISTRIBUTION_STRATEGIES = ("auto", "off", "mirrored")


@dataclass(frozen=True)
class Options:
    records_dir: Path | None = None
    save_checkpoints_steps: int | None = None  # By default a tenth of the run, from 50 to 1,000.
    eval_every_steps: int = 8000  # 0 scores only at the end.
    gradient_accumulation_steps: int = 1
    xla: bool | None = None  # By default only on a GPU.
    distribution_strategy: str = "auto"
    first_stage_from: Path | None = None  # A run that has trained the very same first stage.
    recipe: str | None = None  # The recipe's name and size, which a new run records.

    def __post_init__(self) -> None:
        if self.save_checkpoints_steps is not None:
            check_range(self, "save_checkpoints_steps", 1)
        check_range(self, "eval_every_steps", 0)
        check_range(self, "gradient_accumulation_steps", 1)

    def checkpoint_interval(self, total_steps: int) -> int:
        return self.save_checkpoints_steps or min(max(total_steps // 500, 1) * 50, 1000)
