"""The second-stage network: most of MobileNetV4-Conv-Small (Qin and others, 2024), and a new head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from transom.algorithms.detection.neural.crops import CLASS_COUNT, INPUT_STD_LEVELS
from transom.training.layers import ConvolutionLayer

PRETRAINED_MODEL_NAME = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


class _BlockShape(NamedTuple):
    """A kernel size of 0 omits that depthwise convolution."""

    pretrained_name: str
    output_channels: int
    expansion: int
    first_kernel_size: int
    second_kernel_size: int
    stride: int = 1


_BLOCK_SHAPES = (
    _BlockShape("blocks.2.0", 96, 3, 5, 5, stride=2),
    *(_BlockShape(f"blocks.2.{index}", 96, 2, 0, 3) for index in range(1, 5)),
    _BlockShape("blocks.2.5", 96, 4, 3, 0),
    _BlockShape("blocks.3.0", 128, 6, 3, 3, stride=2),
    _BlockShape("blocks.3.1", 128, 4, 5, 5),
)


class _InvertedBottleneck(nn.Module):
    def __init__(self, input_channels: int, shape: _BlockShape) -> None:
        super().__init__()
        channels = shape.expansion * input_channels
        self.has_shortcut = shape.stride == 1
        self.layers = nn.Sequential()
        if shape.first_kernel_size:
            self.layers.dw_start = ConvolutionLayer(
                input_channels, input_channels, 1, shape.first_kernel_size, is_depthwise=True, is_linear=True
            )
        self.layers.pw_exp = ConvolutionLayer(input_channels, channels, kernel_size=1)
        if shape.second_kernel_size:
            self.layers.dw_mid = ConvolutionLayer(
                channels, channels, shape.stride, shape.second_kernel_size, is_depthwise=True
            )
        self.layers.pw_proj = ConvolutionLayer(channels, shape.output_channels, kernel_size=1, is_linear=True)

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.layers(features)
        return features + outputs if self.has_shortcut else outputs


class VerifierModel(nn.Module):
    """The stem is not trained, so that it keeps the features of real photographs."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            ConvolutionLayer(3, 32, 2),
            ConvolutionLayer(32, 32, 2),
            ConvolutionLayer(32, 32, kernel_size=1),
            ConvolutionLayer(32, 96, 2),
            ConvolutionLayer(96, 64, kernel_size=1),
        )
        self.stem.requires_grad_(False)
        self.blocks = nn.Sequential()
        channels = 64
        for shape in _BLOCK_SHAPES:
            self.blocks.append(_InvertedBottleneck(channels, shape))
            channels = shape.output_channels
        # The features are 3x3 here. Pooling them would lose what is at the centre.
        self.head = nn.Sequential(ConvolutionLayer(channels, 64, stride=3), nn.Conv2d(64, CLASS_COUNT, 1))
        self.train()

    def train(self, mode: bool = True) -> "VerifierModel":
        super().train(mode)
        self.stem.eval()
        return self

    def forward(self, crops: Tensor) -> Tensor:
        """Map encoded crops, (batch, height, width, 3), to logits, (batch, CLASS_COUNT, 1, 1)."""
        logits: Tensor = self.head(self.blocks(self.stem(crops.permute(0, 3, 1, 2))))
        return logits


@torch.no_grad()
def load_pretrained_weights(model: VerifierModel) -> None:
    """Download `PRETRAINED_MODEL_NAME` from the Hugging Face Hub, and copy it into all but the head."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = load_file(hf_hub_download(PRETRAINED_MODEL_NAME, "model.safetensors"))
    # The pretrained network takes RGB with a standard deviation of 1.
    weights["conv_stem.weight"] = weights["conv_stem.weight"].flip(1) / INPUT_STD_LEVELS

    def load_layer(layer: nn.Module, convolution_name: str, normalization_name: str) -> None:
        convolution, normalization, *_ = layer.children()
        for module, name in ((convolution, convolution_name), (normalization, normalization_name)):
            module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()})

    load_layer(model.stem[0], "conv_stem", "bn1")
    for layer, name in zip(list(model.stem)[1:], ("0.0", "0.1", "1.0", "1.1"), strict=True):
        load_layer(layer, f"blocks.{name}.conv", f"blocks.{name}.bn1")
    for block, shape in zip(model.blocks, _BLOCK_SHAPES, strict=True):
        for name, layer in block.get_submodule("layers").named_children():
            load_layer(layer, f"{shape.pretrained_name}.{name}.conv", f"{shape.pretrained_name}.{name}.bn")
