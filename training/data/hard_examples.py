"""Online hard-example mining."""

import torch
from torch import Tensor


class HardExampleBuffer:
    """A delay line for the examples with the highest loss, which are trained on a second time.

    An example leaves `delay_steps` after it entered, so that the network has not just seen it.
    """

    def __init__(self, examples_per_step: int, delay_steps: int) -> None:
        self._examples_per_step = examples_per_step
        self._delay_steps = delay_steps
        self._queue: list[tuple[Tensor, Tensor]] = []

    def add(self, inputs: Tensor, targets: Tensor, losses: Tensor) -> None:
        """Keep the examples of one batch that have the highest `losses`."""
        indices = losses.topk(self._examples_per_step).indices
        self._queue.append((inputs[indices], targets[indices]))

    def extend_batch(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the batch with the hard examples that are due appended to it."""
        if len(self._queue) < self._delay_steps:
            return inputs, targets
        hard_inputs, hard_targets = self._queue.pop(0)
        return torch.cat([inputs, hard_inputs]), torch.cat([targets, hard_targets])
