"""How the second stage is trained."""

import torch
from torch import Tensor
from torch.nn import functional

from transom.training.loop import TrainingTask
from transom.training.verifier.batches import create_calibration_inputs, generate_batches
from transom.training.verifier.model import VerifierModel, load_pretrained_weights

_WEIGHT_DECAY = 0.02
_HEAD_RATE_FACTOR = 3


def _create_optimizers(model: VerifierModel, learning_rate: float) -> list[torch.optim.Optimizer]:
    rates = {model.blocks: learning_rate, model.head: _HEAD_RATE_FACTOR * learning_rate}
    return [
        torch.optim.AdamW(module.parameters(), rate, weight_decay=_WEIGHT_DECAY, fused=True)
        for module, rate in rates.items()
    ]


def _compute_losses(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(1), targets, reduction="none")[:, None]


TASK = TrainingTask(
    name="verifier",
    create_model=VerifierModel,
    initialize_weights=load_pretrained_weights,
    create_optimizers=_create_optimizers,
    generate_batches=generate_batches,
    create_calibration_inputs=create_calibration_inputs,
    compute_losses=_compute_losses,
    loss_names=("cross-entropy",),
    has_dynamic_size=False,
)
