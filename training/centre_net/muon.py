"""The Muon optimizer (Jordan and others, 2024), for convolutions. PyTorch's own accepts only matrices."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.93
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is orthogonalized, with decoupled weight decay."""

    def __init__(self, weights: Iterable[Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            # Weights of one shape are orthogonalized as a batch, which saves kernel launches on a GPU.
            weights_by_shape = defaultdict(list)
            for weight in group["params"]:
                weights_by_shape[weight.shape].append(weight)
            for weights in weights_by_shape.values():
                directions = torch.stack([self._update_momentum(weight).flatten(1) for weight in weights])
                for weight, update in zip(weights, _orthogonalize(directions), strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.add_(update.reshape(weight.shape), alpha=-group["lr"])

    def _update_momentum(self, weight: Tensor) -> Tensor:
        assert weight.grad is not None
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        return weight.grad.lerp(state["momentum"], _MOMENTUM)


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix in (batch, rows, columns) close to 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices
