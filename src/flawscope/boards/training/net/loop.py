"""Gradient descent for a set time, resumable from a checkpoint."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from flawscope.boards.training.net.inheritance import Anchor
from flawscope.boards.training.net.muon import Muon
from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.core.threads import parallel_map, threads
from flawscope.io.atomic import replacing

Batches = Callable[[int], Sequence[Array]]

_WARM_UP_STEPS, _COOLING_SHARE = 50, 0.75
"""The rate rises over these steps, and falls to nothing over this last share of the time."""
_SAVE_EVERY_S = 60
_LONGEST_STEP_S = 5.0
"""A PC that slept in the middle of a step has not trained for that long."""


@dataclass(frozen=True)
class Run:
    """How long and how hard to train, and where to keep the state."""

    seconds: float
    rate: float
    anchor: Anchor | None
    """What holds a network near the base that it is fine-tuned from."""
    checkpoint: Path | None
    fingerprint: str
    """Of the data and settings; a checkpoint of anything else is not resumed."""


def descend(
    network: nn.Module,
    batch: Batches,
    loss: Callable[..., Tensor],
    run: Run,
    progress: Callable[[float], None],
) -> int:
    """Train in place and return the number of steps.

    `batch(step)` gives inputs as (N, H, W, C), then whatever `loss` takes after the output.
    """
    torch.set_num_threads(threads())
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if run.anchor:
        run.anchor.to(device)
    optimisers = _for_tuning(network) if run.anchor else _from_scratch(network)
    parts: list[Any] = [network, *optimisers]
    step, spent = _resume(run, parts)
    precision = torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))

    saved, clock = spent, time.monotonic()
    for arrays in parallel_map(batch, itertools.count(step)):
        if spent >= run.seconds:
            break
        inputs, *wanted = (torch.from_numpy(array).to(device) for array in arrays)
        inputs = inputs.permute(0, 3, 1, 2)
        with precision:
            output = network(inputs)
            penalty = run.anchor.penalty(network, inputs, output) if run.anchor else 0
        network.zero_grad()
        (loss(output.float(), *wanted) + penalty).backward()  # type: ignore[no-untyped-call]
        step += 1
        rate = run.rate * min(step / _WARM_UP_STEPS, 1, (1 - spent / run.seconds) / _COOLING_SHARE)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        before, clock = clock, time.monotonic()
        spent += min(clock - before, _LONGEST_STEP_S)
        progress(min(spent / run.seconds, 1))
        if run.checkpoint and (spent - saved > _SAVE_EVERY_S or spent >= run.seconds):
            saved = spent
            states = [part.state_dict() for part in parts]
            with replacing(run.checkpoint) as temporary, temporary.open("wb") as file:
                torch.save((run.fingerprint, step, spent, states), file)
    network.cpu().eval()
    return step


def _from_scratch(network: nn.Module) -> list[torch.optim.Optimizer]:
    kernels = {n: p for n, p in network.named_parameters() if n.endswith("conv.weight")}
    others = [p for n, p in network.named_parameters() if n not in kernels]
    return [Muon(kernels.values(), weight_decay=0.03), torch.optim.Adam(others)]


def _for_tuning(network: nn.Module) -> list[torch.optim.Optimizer]:
    """The batch norms keep the statistics of all that the base saw, not those of a few boards."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    return [torch.optim.Adam(network.parameters())]


def _resume(run: Run, parts: list[Any]) -> tuple[int, float]:
    if run.checkpoint is None or not run.checkpoint.exists():
        return 0, 0.0
    try:
        fingerprint, step, spent, states = torch.load(run.checkpoint, "cpu", weights_only=True)
    except Exception as error:  # unpickling has no error of its own
        raise FlawscopeError(f"{run.checkpoint} is damaged; delete it to start afresh") from error
    if fingerprint != run.fingerprint:
        raise FlawscopeError(
            f"{run.checkpoint} is from unfinished training on other data or settings; "
            "repeat that command to finish it, or delete the file to start afresh"
        )
    for part, state in zip(parts, states, strict=True):
        part.load_state_dict(state)
    return step, spent


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
