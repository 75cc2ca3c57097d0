"""What a GPU run needs, as far as a CPU can show it."""

import importlib.metadata
import itertools
import os
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

from cat_bert import InputError
from cat_bert.config import RunConfig, Stage
from cat_bert.core import machine
from cat_bert.core.modeling.architectures import build_network
from cat_bert.core.runtimes.reference import ReferenceRuntime
from cat_bert.errors import RunError
from cat_bert.research.recipes import PUBLISHED, RECIPES
from cat_bert.research.recipes.sizes import at_size
from cat_bert.research.training import devices, evaluator, loop
from cat_bert.research.training.cluster import Cluster
from cat_bert.research.training.gradients import reference
from cat_bert.research.training.options import Options
from cat_bert.research.training.prefetch import prefetch
from cat_bert.research.training.sampling import Sampler
from cat_bert.research.training.stage_trainer import StageTrainer
from tests import miniature

STAGE = Stage(5, 1e-2, ("encoder", "output"))
FULL = tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor\nwith shape")


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.fixture(scope="module")
def one_layer(tmp_path_factory):
    return miniature.write_checkpoint(tmp_path_factory.mktemp("one"), num_hidden_layers=1)


@pytest.fixture
def train(cli, one_layer, tmp_path):
    flags = miniature.train_flags(one_layer, tmp_path / "run", "--tasks=squad2")
    return lambda *more: cli("train", *flags, "--attention_layers=0", *more)


@pytest.fixture
def unusable_card(monkeypatch):
    monkeypatch.setattr(machine, "has_nvidia_card", lambda: True)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(devices.logger, "warning", lambda text, *args: said.append(text % args))
    return said


@pytest.mark.parametrize(
    ("vendor", "kind", "found"),
    [("0x10de", "0x030200", True), ("0x10de", "0x068000", False), ("0x8086", "0x030000", False)],
    ids=["a Tesla", "an NVIDIA bridge", "Intel graphics"],
)
def test_a_card_is_found_on_the_pci_bus(tmp_path, vendor, kind, found):
    device = tmp_path / "sys/bus/pci/devices/0000:00:1e.0"
    device.mkdir(parents=True)
    (device / "vendor").write_text(f"{vendor}\n")
    (device / "class").write_text(f"{kind}\n")
    assert machine.has_nvidia_card(tmp_path) == found


def test_an_unusable_card_stops_a_long_run_before_it_writes(train, unusable_card, tmp_path):
    train("--num_train_steps=96000").assert_refused("NVIDIA", '".[gpu]"', "CUDA_VISIBLE_DEVICES=-1")
    assert not (tmp_path / "run").exists()


def test_it_stops_every_paper_size_recipe_and_only_warns_the_others(
    unusable_card, warnings, monkeypatch
):
    for name in PUBLISHED:
        with pytest.raises(InputError, match="NVIDIA"):
            devices.check_gpu(RECIPES[name]())
        devices.check_gpu(at_size(RECIPES[name](), "small"))
    assert len(warnings) == len(PUBLISHED)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    devices.check_gpu(RECIPES["paper_base"]())
    assert len(warnings) == len(PUBLISHED)


@pytest.mark.parametrize(
    ("capability", "cudnn", "warns"),
    [((7, 0), "9.11.0.98", True), ((7, 0), "9.3.0.75", False), ((7, 5), "9.11.0.98", False)],
)
def test_a_v100_with_a_cudnn_that_dropped_it_is_told_its_extra(
    monkeypatch, warnings, capability, cudnn, warns
):
    details = {"compute_capability": capability, "device_name": "Tesla"}
    for listing in ("list_physical_devices", "get_visible_devices"):
        monkeypatch.setattr(tf.config, listing, lambda kind: ["first", "second", "third"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
    monkeypatch.setattr(importlib.metadata, "version", lambda name: cudnn)
    devices.check_gpu(RECIPES["paper_base"]())
    assert any("[v100]" in warning for warning in warnings) == warns
    assert devices.describe_devices(replicas=2) == "2 x Tesla"


@pytest.mark.parametrize(("own", "expected"), [({}, "true"), ({"ALLOW_GROWTH": "false"}, "false")])
def test_gpu_memory_grows_unless_the_user_says_otherwise(monkeypatch, own, expected):
    monkeypatch.delitem(sys.modules, "tensorflow")
    monkeypatch.setattr(os, "environ", {f"TF_FORCE_GPU_{name}": v for name, v in own.items()})
    machine.prepare_tensorflow()
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == expected


def test_the_next_batch_is_read_during_this_step_and_none_past_the_last():
    read, second_is_read = [], threading.Event()

    class Records:
        def __getitem__(self, index):
            read.append(index)
            if len(read) == 4:
                second_is_read.set()
            return index

    sampler = Sampler({"quac": 50}, 2, [STAGE], seed=0)
    batches = prefetch(sampler, {"quac": Records()}, range(1, 4))
    first = next(batches)
    assert second_is_read.wait(60)
    assert [first, *batches] == [("quac", sampler.indices(step)) for step in (1, 2, 3)]
    assert len(read) == 6


def test_a_run_logs_its_set_up_and_the_time_left_at_its_usual_pace(train, monkeypatch):
    now, seconds = [0.0], itertools.chain([300, 300], itertools.repeat(9, 19))

    def step(*_):
        now[0] += next(seconds, None) or raising(KeyboardInterrupt())()
        return 1.0

    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    monkeypatch.setattr(StageTrainer, "step", step)
    flags = ["--num_train_steps=10020", "--save_checkpoints_steps=99", "--xla", "--precision=fp16"]
    log = train(*flags).err
    assert log.index("Running on the CPU") < log.index("in fp16, with XLA\n") < log.index("10,000")
    assert log.count("the 10,000 steps left will take about 1 day, 1:00:00") == 1


@pytest.mark.parametrize(
    ("error", "parts", "advice"),
    [
        (FULL, 1, "--gradient_accumulation_steps=2,"),
        (
            tf.errors.UnknownError(None, None, "RESOURCE_EXHAUSTED: Out of memory"),
            4,
            "--gradient_accumulation_steps can go no higher",
        ),
    ],
)
def test_running_out_of_memory_is_one_line_with_what_to_do(
    train, monkeypatch, error, parts, advice
):
    monkeypatch.setattr(reference.ReferenceGradients, "__call__", raising(error))
    outcome = train("--precision=fp16", f"--gradient_accumulation_steps={parts}")
    outcome.assert_refused("out of memory at step 1", advice, status=1)


def test_another_failure_is_not_called_a_lack_of_memory():
    with pytest.raises(tf.errors.InternalError), devices.model_out_of_memory_guard():
        raise tf.errors.InternalError(None, None, "libdevice not found")


@pytest.fixture(scope="module")
def shallow(one_layer):
    from cat_bert.core.backbones.loading import load_backbone

    return load_backbone(str(one_layer))


def test_running_out_of_memory_while_answering_is_one_line(shallow):
    runtime = ReferenceRuntime(build_network(shallow.spec, shallow.weights), *shallow.spec.tasks)
    runtime._forward = raising(FULL)
    with pytest.raises(RunError, match="out of memory while answering"):
        runtime.logits([miniature.inputs_of(*miniature.examples([9]))])


def xla_compilations(profile):
    """XLA lays out a computation's arrays once each time that it compiles one."""
    [path] = profile.rglob("*.xplane.pb")
    return sum(
        plane.event_metadata[event.metadata_id].name == "layout-assignment"
        for plane in xplane_pb2.XSpace.FromString(path.read_bytes()).planes
        for line in plane.lines
        for event in line.events
    )


def test_xla_compiles_once_for_each_rounded_length_over_an_epoch_and_evaluations(
    train, monkeypatch, tmp_path
):
    lengths, step = set(), StageTrainer.step

    def noting(self, done, task, examples):
        lengths.add(max(len(example["input_word_ids"]) for example in examples))
        return step(self, done, task, examples)

    monkeypatch.setattr(StageTrainer, "step", noting)
    monkeypatch.setattr(evaluator, "has_gpu", lambda: True)  # So it scores as on a GPU.
    monkeypatch.setattr(evaluator, "write_export", lambda *_: None)
    flags = ["--xla", "--precision=fp16", "--train_batch_size=1", "--eval_every_steps=20"]
    with tf.profiler.experimental.Profile(str(tmp_path / "profile")):
        assert train(*flags, "--num_train_steps=30", "--save_checkpoints_steps=99").json()
    # The sample has 30 questions, and every window rounds up to 128.
    assert len(lengths) > 5
    assert xla_compilations(tmp_path / "profile") == 1


def test_an_fp16_overflow_on_one_replica_makes_both_skip_the_step(shallow):
    [task], strategy = shallow.spec.tasks, Cluster("mirrored").strategy
    with strategy.scope():
        model = build_network(shallow.spec, shallow.weights, "fp16")
    trainer = StageTrainer(
        model, RunConfig("", (task,), (STAGE,), 0), STAGE, 0, Options(), strategy
    )
    scale, variables = trainer.state()["loss_scale/value"], model.named_variables()
    variables |= {name: v for name, v in trainer.state().items() if "loss_scale" not in name}

    def on_replica(index):
        return np.concatenate([v.values[index].numpy().ravel() for v in variables.values()])

    # A window without a span has no gradient, so it overflows at no scale.
    [loud] = miniature.examples([9])
    quiet = loud | {"answer_positions": np.array([-1, -1], np.int32)}
    scale.assign(2.0**40)
    trainer.step(0, task, [quiet, quiet])
    assert float(scale) == 2.0**40
    before = on_replica(0)
    for step, batch in enumerate([[quiet, loud], [loud, quiet]], start=1):
        assert np.isfinite(trainer.step(step, task, batch))
        assert float(scale) == 2.0 ** (40 - step)
        np.testing.assert_equal([on_replica(0), on_replica(1)], [before, before])

    scale.assign(256)
    trainer.step(3, task, [quiet, loud])
    np.testing.assert_equal(on_replica(0), on_replica(1))
    assert np.isfinite(on_replica(0)).all() and (on_replica(0) != before).any()
