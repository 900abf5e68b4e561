"""DepAudioNet: a convolution and two LSTM layers over 120 frames."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lowtone.tensor_file import Arrays

WIDTH = 128
POOL_FRAMES = 3
DROPOUT = 0.05


class BandScaling(nn.Module):
    """A z-score for each input row, fitted on training segments and stored with the weights."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(rows))
        self.register_buffer("deviation", torch.ones(rows))

    def fit(self, batches: Iterable[np.ndarray]) -> None:
        """`batches` are [segments, frames, rows]."""
        sums = np.zeros((3, len(self.mean)))
        for batch in batches:
            frames = batch.reshape(-1, batch.shape[-1]).astype(np.float64)
            sums += [np.full(frames.shape[1], len(frames)), frames.sum(0), (frames**2).sum(0)]
        mean = sums[1] / sums[0]
        deviation = np.sqrt(np.maximum(sums[2] / sums[0] - mean**2, 0))
        self.mean.copy_(torch.from_numpy(mean))
        # A row that is constant in training must not explode when it varies later.
        self.deviation.copy_(torch.from_numpy(np.where(deviation > 1e-6, deviation, 1.0)))

    def forward(self, segments: Tensor) -> Tensor:
        return (segments - self.mean) / self.deviation


class Encoder(nn.Module):
    """Scaled segments [batch, frames, rows] to one vector each [batch, 128]."""

    def __init__(self, rows: int, pooling: str) -> None:
        super().__init__()
        self.pooling = pooling
        self.conv = nn.Conv1d(rows, WIDTH, kernel_size=3, padding=1)
        self.norm = nn.BatchNorm1d(WIDTH)
        self.lstm = nn.LSTM(WIDTH, WIDTH, num_layers=2)
        initialise(self.conv)

    def local_features(self, segments: Tensor) -> Tensor:
        """The layers before the LSTM: [batch, frames, rows] to [frames / 3, batch, 128].

        Time comes first and channels last throughout, so the convolution is one matrix product
        and the pooling is vectorised. Pooling before ReLU gives the same values for less work.
        """
        batch, frames, rows = segments.shape
        padded = functional.pad(segments.transpose(0, 1), (0, 0, 0, 0, 1, 1))
        windows = torch.cat([padded[:-2], padded[1:-1], padded[2:]], dim=2)
        kernel = self.conv.weight.transpose(1, 2).flatten(1)
        mixed = self.norm(functional.linear(windows.reshape(-1, 3 * rows), kernel, self.conv.bias))
        image = mixed.view(1, frames, batch, WIDTH).permute(0, 3, 1, 2)
        pooled = functional.max_pool2d(image, (POOL_FRAMES, 1)).permute(0, 2, 3, 1).squeeze(0)
        return dropout(pooled.relu()) if self.training else pooled.relu()

    def forward(self, segments: Tensor) -> Tensor:
        steps, _ = self.lstm(self.local_features(segments))
        return (steps[-1] if self.pooling == "last" else steps.mean(0)).float()


class DepAudioNet(nn.Module):
    """Segments [batch, frames, rows] to logits [batch]. The sigmoid is left to the loss."""

    def __init__(self, rows: int, pooling: str) -> None:
        super().__init__()
        self.scaling = BandScaling(rows)
        self.encoder = Encoder(rows, pooling)
        self.head = linear(WIDTH, 1)

    def classify(self, scaled: Tensor) -> Tensor:
        return self.head(self.encoder(scaled)).squeeze(1).float()

    def embed(self, segments: Tensor) -> Tensor:
        return self.encoder(self.scaling(segments))

    def forward(self, segments: Tensor) -> Tensor:
        return self.classify(self.scaling(segments))


def dropout(features: Tensor) -> Tensor:
    """On a CPU, stock dropout draws a number a value; here one 64-bit draw serves four."""
    if features.device.type != "cpu":
        return functional.dropout(features, DROPOUT)
    draws = torch.empty(features.numel() // 4, dtype=torch.int64).random_(-(2**63), None)
    highest_dropped = round(2**16 * DROPOUT) - 2**15 - 1
    above = draws.view(torch.int16).view(features.shape).float().sub_(highest_dropped)
    return features * above.clamp_(0, 1).div_(1 - DROPOUT).to(features.dtype)


def initialise(layer: nn.Conv1d | nn.Linear) -> None:
    bound = math.sqrt(6 / layer.weight[0].numel())
    nn.init.uniform_(layer.weight, -bound, bound)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    initialise(layer)
    return layer


def weights_of(module: nn.Module) -> Arrays:
    return {
        name: value.detach().cpu().numpy().copy() for name, value in module.state_dict().items()
    }


def load_weights(module: nn.Module, weights: Arrays, *, strict: bool = True) -> None:
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()}, strict)
