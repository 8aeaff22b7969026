"""Trains a network in resumable runs of limited duration, on a GPU if there is one."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from transom.common.errors import TransomError
from transom.training.data.batches import Batch
from transom.training.data.hard_examples import HardExampleBuffer
from transom.training.export.onnx_import import load_onnx_weights

log = logging.getLogger(__name__)

_WARM_UP_STEPS = 200
_DECAY_FRACTION = 0.7
"""The learning rate is constant at first, and falls linearly to zero over this last fraction of the steps."""
_HARD_EXAMPLE_FRACTION = 0.125
_HARD_EXAMPLE_DELAY_STEPS = 100
_CHECKPOINT_INTERVAL_S = 60


@dataclass(frozen=True)
class TrainingTask:
    """A network, its data and its loss.

    Attributes:
        name: The stem of the checkpoint's and the model files' names.
        initialize_weights: Replaces the random weights of a new run.
        create_optimizers: Takes the model and the peak learning rate.
        generate_batches: Takes the generator, the batch size and the number of rendered scenes to keep.
        compute_losses: Maps outputs and targets to (batch, len(loss_names)). The first term ranks examples.
        has_dynamic_size: Whether the exported model takes any height and width.
    """

    name: str
    create_model: Callable[[], torch.nn.Module]
    initialize_weights: Callable[[Any], None] | None
    create_optimizers: Callable[[Any, float], list[torch.optim.Optimizer]]
    generate_batches: Callable[[Random, int, int], Iterator[Batch]]
    create_calibration_inputs: Callable[[], NDArray[np.int8]]
    compute_losses: Callable[[Tensor, Tensor], Tensor]
    loss_names: tuple[str, ...]
    has_dynamic_size: bool


@dataclass(frozen=True)
class TrainingPlan:
    """The parameters that must not change when training resumes."""

    seed: int
    steps: int
    batch_size: int
    pool_size: int
    learning_rate: float


class BatchStream(IterableDataset[tuple[Tensor, Tensor]]):
    """Renders and augments batches in each loader process, seeded by the plan, the step and the process."""

    def __init__(self, task: TrainingTask, plan: TrainingPlan, first_step: int) -> None:
        self._task = task
        self._plan = plan
        self._first_step = first_step

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        worker = get_worker_info()
        assert worker is not None
        rng = Random(f"training {self._plan.seed} {self._first_step} {worker.id}")
        pool_size = self._plan.pool_size // worker.num_workers
        for batch in self._task.generate_batches(rng, self._plan.batch_size, pool_size):
            yield torch.from_numpy(batch.inputs), torch.from_numpy(batch.targets)

    def load_batches(self, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield batches on `device`, and divide the processor's cores between loading and training."""
        core_count = len(os.sched_getaffinity(0))
        is_gpu = device.type == "cuda"
        worker_count = max(core_count - 1 if is_gpu else core_count // 3, 1)
        torch.set_num_threads(max(core_count - worker_count, 1))
        cv2.setNumThreads(0)
        next(self._task.generate_batches(Random(0), 8, 0))  # Compiles the kernels before the workers fork.
        for inputs, targets in DataLoader(self, batch_size=None, num_workers=worker_count, pin_memory=is_gpu):
            yield inputs.to(device, non_blocking=True), targets.to(device, non_blocking=True)


class Learner:
    """A network with its optimizers."""

    def __init__(self, task: TrainingTask, plan: TrainingPlan, device: torch.device) -> None:
        self.model = task.create_model().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.step = 0
        self._task = task
        self._plan = plan
        self._device = device
        self._optimizers = task.create_optimizers(self.model, plan.learning_rate)
        self._recent_losses: list[Tensor] = []

    def train_step(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """Update the network on one batch, and return the first loss term of each new example."""
        losses = self._task.compute_losses(self.model(inputs.float()), targets)
        self.model.zero_grad()
        torch.autograd.backward(losses.sum(dim=1).mean())
        remaining_fraction = 1 - self.step / self._plan.steps
        rate_factor = min((self.step + 1) / _WARM_UP_STEPS, 1, remaining_fraction / _DECAY_FRACTION)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * rate_factor
            optimizer.step()
        self.step += 1
        new_example_losses = losses.detach()[: self._plan.batch_size]
        self._recent_losses.append(new_example_losses.mean(dim=0))
        return new_example_losses[:, 0]

    def save_checkpoint(self, path: Path) -> None:
        """Write the checkpoint atomically, and log the mean losses since the previous one."""
        checkpoint = {
            "model": self.model.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "plan": asdict(self._plan),
            "step": self.step,
        }
        temporary_path = path.with_suffix(".tmp")
        torch.save(checkpoint, temporary_path)
        temporary_path.replace(path)
        means = torch.stack(self._recent_losses).mean(dim=0).tolist()
        self._recent_losses.clear()
        named_means = zip(self._task.loss_names, means, strict=True)
        summary = ", ".join(f"{name} {mean:.3f}" for name, mean in named_means)
        log.info("%s, step %d of %d: %s", path.stem, self.step, self._plan.steps, summary)

    def load_checkpoint(self, path: Path) -> None:
        """Load the weights, the step and the optimizers.

        Raises:
            TransomError: The checkpoint belongs to another plan.
        """
        checkpoint = torch.load(path, map_location="cpu")
        self.model.load_state_dict(checkpoint["model"])
        if checkpoint["plan"] != asdict(self._plan):
            raise TransomError(
                f"{path} was trained with {checkpoint['plan']}; repeat those values or use a new directory"
            )
        self.step = checkpoint["step"]
        for optimizer, state in zip(self._optimizers, checkpoint["optimizers"], strict=True):
            optimizer.load_state_dict(state)

    def load_weights(self, directory: Path) -> None:
        """Load the task's checkpoint from `directory` or, if there is none, its ONNX file."""
        checkpoint_path = directory / f"{self._task.name}.pt"
        if checkpoint_path.exists():
            self.model.load_state_dict(torch.load(checkpoint_path, map_location="cpu")["model"])
        else:
            inputs = torch.from_numpy(self._task.create_calibration_inputs()).to(self._device).float()
            load_onnx_weights(self.model, checkpoint_path.with_suffix(".onnx"), inputs)


def train_model(
    task: TrainingTask,
    plan: TrainingPlan,
    directory: Path,
    max_duration_s: float,
    start_from: Path | None = None,
) -> torch.nn.Module | None:
    """Train until `plan` is complete, and return the network. Return None if `max_duration_s` passes first.

    Args:
        directory: Holds the checkpoint. Training resumes from it if it exists.
        start_from: A directory with the checkpoint or ONNX file whose weights a new run starts with.
    """
    deadline = time.monotonic() + max_duration_s
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_float32_matmul_precision("high")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(plan.seed)
    directory.mkdir(parents=True, exist_ok=True)
    checkpoint_path = directory / f"{task.name}.pt"
    learner = Learner(task, plan, device)
    if checkpoint_path.exists():
        learner.load_checkpoint(checkpoint_path)
    elif start_from:
        learner.load_weights(start_from)
    elif task.initialize_weights:
        task.initialize_weights(learner.model)

    hard_example_count = int(_HARD_EXAMPLE_FRACTION * plan.batch_size)
    hard_examples = HardExampleBuffer(hard_example_count, _HARD_EXAMPLE_DELAY_STEPS)
    batches = BatchStream(task, plan, learner.step).load_batches(device)
    next_checkpoint_time = time.monotonic() + _CHECKPOINT_INTERVAL_S
    while learner.step < plan.steps:
        batch = next(batches)
        hard_examples.add(*batch, learner.train_step(*hard_examples.extend_batch(*batch)))
        now = time.monotonic()
        if now > min(next_checkpoint_time, deadline) or learner.step == plan.steps:
            next_checkpoint_time = now + _CHECKPOINT_INTERVAL_S
            learner.save_checkpoint(checkpoint_path)
        if now > deadline and learner.step < plan.steps:
            log.info("stopped at step %d of %d; repeat the command to continue", learner.step, plan.steps)
            return None
    model: torch.nn.Module = learner.model
    return model
