"""The models in plain torch.nn. Firth's are exported from these, with the same weights."""

import torch
from torch import nn

from .weights import seeded


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class Residual(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, widening: int) -> None:
        super().__init__()
        outputs, relu = width * widening, nn.ReLU(inplace=True)
        if widening == 1:
            layers = [convolution(inputs, width, 3, stride), relu, convolution(width, width, 3)]
        else:
            layers = [convolution(inputs, width, 1), relu, convolution(width, width, 3, stride)]
            layers += [relu, convolution(width, outputs, 1)]
        self.branch = nn.Sequential(*layers)
        changes = inputs != outputs or stride != 1
        self.shortcut = convolution(inputs, outputs, 1, stride) if changes else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def resnet(depths: tuple[int, ...], widening: int) -> nn.Module:
    layers = [convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage and not block else 1
            layers.append(Residual(channels, 64 << stage, stride, widening))
            channels = (64 << stage) * widening
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


class Encoder(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads, width // heads
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in "qkv")
        self.mix = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width, 1e-12) for _ in range(2))

    def forward(self, x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        shape = x.shape[0], x.shape[1], *self.heads
        q, k, v = (project(x).view(shape).transpose(1, 2) for project in self.projections)
        attended = nn.functional.scaled_dot_product_attention(q, k, v, bias)
        x = self.norms[0](x + self.mix(attended.transpose(1, 2).flatten(2)))
        return self.norms[1](x + self.feed(x))


class MiniLM(nn.Module):
    """Of six layers."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.places, self.types = (nn.Embedding(n, 384) for n in (30522, 512, 2))
        self.norm = nn.LayerNorm(384, 1e-12)
        self.layers = nn.ModuleList(Encoder(384, 12) for _ in range(6))

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        x = self.norm(self.words(ids) + self.types(types) + self.places.weight[: ids.shape[1]])
        bias = (mask[:, None, None, :].float() - 1) * 1e4
        for layer in self.layers:
            x = layer(x, bias)
        return x


def make_model(name: str) -> nn.Module:
    if name == "minilm":
        model = MiniLM()
    else:
        model = resnet((2, 2, 2, 2), 1) if name == "resnet18" else resnet((3, 4, 6, 3), 4)
    for key, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.from_numpy(seeded(key, tuple(tensor.shape))))
    return model.eval().requires_grad_(False)
