"""Saves `tf.train.Checkpoint` files named by step, and prunes the old ones."""

from collections.abc import Collection, Mapping

import tensorflow as tf

from cat_bert.core.storage import writing
from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.core.storage.tensors import nested
from cat_bert.errors import RunError

# One to resume from, and one to fall back to.
_KEEP = 2


def save_checkpoint(
    folder: RunFolder,
    step: int,
    model: Mapping[str, tf.Variable],
    optimizer: Mapping[str, tf.Variable],
    keep_steps: Collection[int],
) -> None:
    if not all(tf.reduce_all(tf.math.is_finite(variable)) for variable in model.values()):
        raise RunError(
            f"the weights are not finite after step {step}, and were not saved. "
            "Try a lower `learning_rate`"
        )
    path = folder.checkpoint(step)
    checkpoint = tf.train.Checkpoint(model=nested(model), optimizer=nested(optimizer))
    with writing.temporary_sibling(path, tf.errors.OpError) as partial:
        checkpoint.write(str(partial / path.name))
        # The index goes last, since a checkpoint without one is ignored.
        for part in sorted(partial.iterdir(), key=lambda part: part.suffix == ".index"):
            writing.publish(part, folder.checkpoints / part.name)
    # What `tf.train.latest_checkpoint` reads.
    writing.write_text(folder.checkpoints / "checkpoint", f'model_checkpoint_path: "{path.name}"\n')

    earlier = [saved for saved in folder.checkpoint_steps() if saved < step]
    for old in set(earlier[_KEEP - 1 :]) - set(keep_steps):
        for part in sorted(
            folder.checkpoints.glob(f"{folder.checkpoint(old).name}.*"), reverse=True
        ):
            part.unlink()


def remove_orphans(folder: RunFolder) -> None:
    """Deletes data files with no index, left by a run that was killed while saving or pruning."""
    for data in folder.checkpoints.glob("ckpt-*.data-*"):
        if not data.with_suffix(".index").exists():
            data.unlink()
