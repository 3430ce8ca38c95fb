"""Gradient descent that can stop after any step and go on from a checkpoint to the same result."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imagejury.core.errors import UserError

Arrays = dict[str, NDArray[Any]]
Batch = NDArray[np.intp]


@dataclass(frozen=True)
class Step:
    done: int
    total: int
    loss: float | None = None
    validation: float | None = None  # At the end of an epoch. Higher is better.
    checkpoint: Callable[[], Arrays] | None = None  # Good until the next step is asked for.


Fitting = Generator[Step, None, Arrays]


def batches(lengths: Sequence[int], size: int, epochs: int) -> list[list[Batch]]:
    """Each epoch's batches. Examples of like length go together, so that little is padding."""
    random = np.random.default_rng(0)
    plan = []
    for _ in range(epochs):
        order = np.argsort(np.asarray(lengths) + random.random(len(lengths)) * 1.5)
        cut = [order[start : start + size] for start in range(0, len(order), size)]
        plan.append([cut[index] for index in random.permutation(len(cut))])
    return plan


def descend(
    module: Any,
    plan: Sequence[Sequence[Batch]],
    loss: Callable[[Batch], Any],
    validate: Callable[[], float],
    *,
    rate: float,
    checkpoint: Arrays | None = None,
) -> Fitting:
    """AdamW with warm-up and linear decay. Returns the weights of the epoch that validated best.

    Frozen parameters are in neither the checkpoints nor the result.
    """
    import torch

    learned = {name: each for name, each in module.named_parameters() if each.requires_grad}
    optimizer = torch.optim.AdamW(learned.values(), lr=rate, fused=True)
    steps = [(batch, batch is epoch[-1]) for epoch in plan for batch in epoch]
    done, best_score, best = 0, -np.inf, {}
    if checkpoint:
        done, best_score = int(checkpoint["done"][0]), float(checkpoint["best_score"][0])
        best = from_prefix(checkpoint, "best")
        restore(module, from_prefix(checkpoint, "now"))
        moments = {
            index: {key: torch.tensor(value) for key, value in found.items()}
            for index in range(len(learned))
            if (found := from_prefix(checkpoint, f"adam.{index}"))
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})

    def now() -> Arrays:
        return {name: each.detach().cpu().numpy() for name, each in learned.items()}

    def snapshot() -> Arrays:
        arrays: Arrays = {"done": np.array([done]), "best_score": np.array([best_score])}
        for index, state in optimizer.state_dict()["state"].items():
            arrays |= with_prefix(
                f"adam.{index}", {key: v.cpu().numpy() for key, v in state.items()}
            )
        return arrays | with_prefix("now", now()) | with_prefix("best", best)

    warm = max(1, len(steps) // 10)
    for batch, ends_epoch in steps[done:]:
        torch.manual_seed(done)  # Seed by step, so that dropout is the same after a resume.
        share = min((done + 1) / warm, (len(steps) - done) / max(1, len(steps) - warm))
        optimizer.param_groups[0]["lr"] = rate * min(1.0, share)
        module.train()
        value = loss(batch)
        if not torch.isfinite(value):
            raise UserError("The loss is no longer a number. Train again with a lower rate.")
        value.backward()
        torch.nn.utils.clip_grad_norm_(learned.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        done += 1
        score = None
        if ends_epoch:
            module.eval()
            with torch.no_grad():
                score = float(np.nan_to_num(validate()))
            if score >= best_score:
                best_score, best = score, {name: each.copy() for name, each in now().items()}
        yield Step(done, len(steps), value.item(), score, snapshot)
    return best


def restore(module: Any, arrays: Arrays) -> None:
    import torch

    parameters = dict(module.named_parameters())
    with torch.no_grad():
        for name, value in arrays.items():
            parameters[name].copy_(torch.tensor(value))


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": value for name, value in arrays.items()}


def from_prefix(arrays: Arrays, prefix: str) -> Arrays:
    start = f"{prefix}."
    return {name.removeprefix(start): v for name, v in arrays.items() if name.startswith(start)}


def complete(fitting: Fitting) -> Arrays:
    while True:
        try:
            next(fitting)
        except StopIteration as end:
            return dict(end.value)
