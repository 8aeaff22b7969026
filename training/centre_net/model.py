"""The first-stage network of `centre-net`."""

from torch import Tensor, nn
from torch.nn import functional

from transom.algorithms.detection.neural.preprocessing import (
    HEATMAP,
    INPUT_CHANNEL_COUNT,
    OUTPUT_CHANNEL_COUNT,
    STRIDE,
)
from transom.training.data.targets import TRAINED_CHANNEL_COUNT
from transom.training.layers import ConvolutionLayer

_INITIAL_LOGIT = -3.0


class _ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = ConvolutionLayer(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.layer(features)
        return features + residual


class CentreNetModel(nn.Module):
    """Encodes down to stride 16, where weights cost the least time, and decodes up to stride 4."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder_4 = nn.Sequential(
            ConvolutionLayer(INPUT_CHANNEL_COUNT, 64, STRIDE, STRIDE),
            ConvolutionLayer(64, 32, kernel_size=1),
            _ResidualBlock(32),
            _ResidualBlock(32),
        )
        self.encoder_8 = nn.Sequential(ConvolutionLayer(32, 64, 2), _ResidualBlock(64))
        self.encoder_16 = nn.Sequential(
            ConvolutionLayer(64, 96, 2),
            _ResidualBlock(96),
            _ResidualBlock(96),
            ConvolutionLayer(96, 64, kernel_size=1),
        )
        self.decoder_8 = nn.Sequential(_ResidualBlock(64), ConvolutionLayer(64, 32, kernel_size=1))
        head = nn.Conv2d(32, TRAINED_CHANNEL_COUNT, 1)
        assert head.bias is not None
        head.bias.data[HEATMAP] = _INITIAL_LOGIT
        head.bias.data[OUTPUT_CHANNEL_COUNT:] = _INITIAL_LOGIT
        self.decoder_4 = nn.Sequential(ConvolutionLayer(32, 32), head)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map (batch, height, width, INPUT_CHANNEL_COUNT) to (batch, channels, height / 4, width / 4).

        There are TRAINED_CHANNEL_COUNT channels in training mode, and OUTPUT_CHANNEL_COUNT otherwise.
        """
        features_4 = self.encoder_4(inputs.permute(0, 3, 1, 2))
        features_8 = self.encoder_8(features_4)
        features_16 = self.encoder_16(features_8)
        decoded_8 = self.decoder_8(features_8 + functional.interpolate(features_16, scale_factor=2))
        outputs: Tensor = self.decoder_4(features_4 + functional.interpolate(decoded_8, scale_factor=2))
        return outputs if self.training else outputs[:, :OUTPUT_CHANNEL_COUNT]
