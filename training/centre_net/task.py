"""How the first stage is trained."""

import torch
from torch import Tensor

from transom.training.centre_net.loss import LOSS_NAMES, compute_losses
from transom.training.centre_net.model import CentreNetModel
from transom.training.centre_net.muon import Muon
from transom.training.data.batches import create_calibration_inputs, generate_batches
from transom.training.data.targets import TRAINED_CHANNEL_COUNT
from transom.training.loop import TrainingTask

_WEIGHT_DECAY = 0.02


def _create_optimizers(model: CentreNetModel, learning_rate: float) -> list[torch.optim.Optimizer]:
    hidden_weights: list[Tensor] = []
    other_weights: list[Tensor] = []
    for weight in model.parameters():
        is_hidden = weight.ndim == 4 and len(weight) > TRAINED_CHANNEL_COUNT
        (hidden_weights if is_hidden else other_weights).append(weight)
    return [
        Muon(hidden_weights, learning_rate, _WEIGHT_DECAY),
        torch.optim.AdamW(other_weights, learning_rate / 3, weight_decay=0, fused=True),
    ]


TASK = TrainingTask(
    name="centre_net",
    create_model=CentreNetModel,
    initialize_weights=None,
    create_optimizers=_create_optimizers,
    generate_batches=generate_batches,
    create_calibration_inputs=create_calibration_inputs,
    compute_losses=compute_losses,
    loss_names=LOSS_NAMES,
    has_dynamic_size=True,
)
