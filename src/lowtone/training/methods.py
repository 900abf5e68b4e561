"""Pre-training methods: each holds its head and turns a batch into a loss."""

import math
from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from lowtone.audio.front_end import EXCURSION, PITCH, SPEECH, STEP, VOICED
from lowtone.config import PretrainSettings
from lowtone.errors import LowtoneError
from lowtone.models.network import WIDTH, Encoder, linear
from lowtone.training.corpus import Batch
from lowtone.training.losses import cpc_loss, idl_loss, simclr_loss

CPC_STEPS_AHEAD = 5
SIMCLR_TEMPERATURE = 0.1


class Method(nn.Module):
    """`encoder` maps [n, 120, rows] to [n, width]. Everything else here is dropped afterwards."""

    def __init__(self, encoder: nn.Module, width: int, settings: PretrainSettings) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = settings
        self.build(width)

    @abstractmethod
    def build(self, width: int) -> None:
        """Make the head."""

    @abstractmethod
    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The method's own loss, and the whole objective."""

    @staticmethod
    @abstractmethod
    def collapse_loss(batch_size: int) -> float:
        """The method's own loss when all embeddings are the same."""

    def embed(self, scaled: Tensor) -> Tensor:
        """What PIS clusters."""
        return self.encoder(scaled)


class IDL(Method):
    def build(self, width: int) -> None:
        self.projection = linear(width, WIDTH)
        if self.settings.prosody_weight:
            self.prosody = linear(width, len(_PROSODY_CENTRES))

    def embed(self, scaled: Tensor) -> Tensor:
        return self._project(self.encoder(scaled))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        # One pass for both views: at this size a step costs by the call, not by the segment.
        encoded = self.encoder(torch.cat([batch.original(), batch.augmented()]))
        with torch.autocast(encoded.device.type, enabled=False):
            embeddings, augmented = self._project(encoded).chunk(2)
            loss = idl_loss(embeddings, augmented, self.settings.temperature)
            if not self.settings.prosody_weight:
                return loss, loss
            predicted = self.prosody(encoded.chunk(2)[0].float())
            error = functional.smooth_l1_loss(predicted, prosody_targets(batch.raw()))
        return loss, loss + self.settings.prosody_weight * error

    @staticmethod
    def collapse_loss(batch_size: int) -> float:
        return math.log(batch_size) - (batch_size - 1) * math.log1p(-1 / batch_size)

    def _project(self, encoded: Tensor) -> Tensor:
        projected = self.projection(encoded.float())
        if self.settings.embedding == "sigmoid":
            return projected.sigmoid()
        return functional.normalize(projected, dim=1)


class SimCLR(Method):
    def build(self, width: int) -> None:
        self.projection = nn.Sequential(linear(width, WIDTH), nn.ReLU(), linear(WIDTH, WIDTH))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(torch.cat([batch.augmented(), batch.augmented()]))
        with torch.autocast(encoded.device.type, enabled=False):
            first, second = self.projection(encoded.float()).chunk(2)
            loss = simclr_loss(first, second, SIMCLR_TEMPERATURE)
        return loss, loss

    @staticmethod
    def collapse_loss(batch_size: int) -> float:
        return math.log(2 * batch_size - 1)


class CPC(Method):
    encoder: Encoder

    def build(self, width: int) -> None:
        if not isinstance(self.encoder, Encoder):
            raise LowtoneError("CPC reaches inside lowtone's own encoder. Use idl or simclr.")
        self.predictors = linear(width, CPC_STEPS_AHEAD * WIDTH)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        local = self.encoder.local_features(batch.original())
        heard = int(torch.randint(1, len(local) - CPC_STEPS_AHEAD + 1, ()))
        context = self.encoder.lstm(local[:heard])[0][-1]
        with torch.autocast(local.device.type, enabled=False):
            predicted = self.predictors(context.float()).unflatten(1, (CPC_STEPS_AHEAD, WIDTH))
            actual = local[heard : heard + CPC_STEPS_AHEAD].float()
            loss = cpc_loss(predicted.transpose(0, 1), actual)
        return loss, loss

    @staticmethod
    def collapse_loss(batch_size: int) -> float:
        return math.log(batch_size)


METHODS: dict[str, type[Method]] = {"idl": IDL, "cpc": CPC, "simclr": SimCLR}

# Roughly the usual value and spread of each target in adult speech, so that all weigh alike.
_PROSODY_CENTRES = (0.0, 0.7, 2.0, 0.5, 0.8)
_PROSODY_SPREADS = (5.0, 0.4, 0.35, 0.15, 0.15)


def prosody_targets(rows: Tensor) -> Tensor:
    """[n, 5]: each segment's pitch level, range and movement, and its voiced and spoken shares."""
    mean = rows.mean(1)
    voiced = mean[:, VOICED].clamp(min=0.02)
    moving = (rows[..., STEP] > 0).float().mean(1).clamp(min=0.02)
    spread = rows[..., EXCURSION].abs().mean(1) / voiced
    targets = [
        mean[:, PITCH] / voiced,
        (spread + 0.2).log(),
        mean[:, STEP] / moving,
        mean[:, VOICED],
        mean[:, SPEECH],
    ]
    centred = torch.stack(targets, dim=1) - rows.new_tensor(_PROSODY_CENTRES)
    return centred / rows.new_tensor(_PROSODY_SPREADS)
