"""The training loss of `centre-net`."""

import torch
from torch import Tensor
from torch.nn import functional

from transom.algorithms.detection.neural.preprocessing import DISPLACEMENT, HEATMAP, LOG_WIDTH, OFFSET
from transom.training.data.targets import BODY_MASK, HEATMAP_WEIGHT, REGRESSION_WEIGHT, TRAINED_CHANNEL_COUNT

LOSS_NAMES = ("heatmap", "offset", "displacement", "width", "masks")
_PEOPLE_PER_EXAMPLE = 3


def compute_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the weighted loss terms, (batch, len(LOSS_NAMES)), scaled to about one person.

    The heatmap term is a focal loss against Gaussian peaks, and the regression terms are L1.
    """
    logits = outputs[:, HEATMAP]
    target_heatmap = targets[:, HEATMAP]
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, target_heatmap, reduction="none")
    focal = cross_entropy * (logits.sigmoid() - target_heatmap).square() * targets[:, HEATMAP_WEIGHT]
    absolute_errors = (outputs - targets[:, :TRAINED_CHANNEL_COUNT]).abs()
    regression = (absolute_errors * targets[:, REGRESSION_WEIGHT, None]).sum(dim=(2, 3))
    masks = functional.binary_cross_entropy_with_logits(
        outputs[:, BODY_MASK:], targets[:, BODY_MASK:TRAINED_CHANNEL_COUNT], reduction="none"
    )
    terms = [
        focal.sum(dim=(1, 2)),
        0.4 * regression[:, OFFSET].sum(dim=1),
        0.7 * regression[:, DISPLACEMENT].sum(dim=1),
        0.3 * regression[:, LOG_WIDTH],
        0.02 * masks.sum(dim=(1, 2, 3)),
    ]
    return torch.stack(terms, dim=1) / _PEOPLE_PER_EXAMPLE
