"""Adam under a learning-rate schedule, with state that can be saved."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from lowtone.config import Optimisation
from lowtone.tensor_file import Arrays, nest, unnest

WARM_UP_SHARE = 0.05


def learning_rate(settings: Optimisation, step: int, steps: int, epoch_steps: int) -> float:
    if settings.schedule == "paper":
        return settings.learning_rate * 0.9 ** (step // epoch_steps // 2)
    warm_up = min(1.0, (step + 1) / (WARM_UP_SHARE * steps))
    return settings.learning_rate * warm_up * (1 + math.cos(math.pi * step / steps)) / 2


class Optimiser:
    def __init__(
        self, paces: Mapping[nn.Module, float], settings: Optimisation, steps: int, epoch_steps: int
    ) -> None:
        """`paces` gives each module its multiple of the scheduled rate."""
        groups = [{"params": part.parameters(), "pace": pace} for part, pace in paces.items()]
        self._adam = torch.optim.Adam(groups, fused=True)
        self._schedule = (settings, steps, epoch_steps)

    def descend(self, loss: Tensor, step: int) -> None:
        settings, steps, epoch_steps = self._schedule
        for group in self._adam.param_groups:
            group["lr"] = group["pace"] * learning_rate(settings, step, steps, epoch_steps)
        loss.backward()
        self._adam.step()
        self._adam.zero_grad()

    def state(self) -> Arrays:
        arrays: Arrays = {}
        for index, moments in self._adam.state_dict()["state"].items():
            arrays |= nest(str(index), {name: x.cpu().numpy() for name, x in moments.items()})
        return arrays

    def restore(self, arrays: Arrays) -> None:
        saved = self._adam.state_dict()
        for index in {name.partition(".")[0] for name in arrays}:
            moments = unnest(index, arrays)
            saved["state"][int(index)] = {name: torch.tensor(x) for name, x in moments.items()}
        self._adam.load_state_dict(saved)
