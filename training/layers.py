"""The building block of both networks."""

from torch import nn


class ConvolutionLayer(nn.Sequential):
    """Convolution, batch normalization and, unless `is_linear`, ReLU. It exports as one operator."""

    def __init__(
        self,
        input_channels: int,
        output_channels: int,
        stride: int = 1,
        kernel_size: int = 3,
        *,
        is_depthwise: bool = False,
        is_linear: bool = False,
    ) -> None:
        padding = (kernel_size - stride + 1) // 2
        groups = input_channels if is_depthwise else 1
        convolution = nn.Conv2d(
            input_channels, output_channels, kernel_size, stride, padding, groups=groups, bias=False
        )
        super().__init__(convolution, nn.BatchNorm2d(output_channels))
        if not is_linear:
            self.append(nn.ReLU(inplace=True))
