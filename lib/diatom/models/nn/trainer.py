"""The one training loop: named loss terms, stages, stopping on dev, and a seed of its own."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from diatom.errors import DiatomError, DivergedError
from diatom.progress import bar

_BLOW_UP = 10  # a loss this many times that of the untrained network has run away
_DEV_BATCH = 1024  # dev keeps no gradients, so its batches can be large


class Network(nn.Module):
    """What the trainer needs. `progress` runs from 0 to 1 over the planned epochs."""

    #: Dev losses are comparable from this progress on, once no schedule changes the loss.
    settled: float = 0.0

    def losses(self, batch: Any, progress: float) -> dict[str, Tensor]:
        """The weighted terms whose sum is minimised. A part that no term uses stays frozen."""
        raise NotImplementedError

    def stage(self, progress: float) -> str:
        return "training"

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Adam's groups. Momentum of 0.99 keeps topics from collapsing (Srivastava 2017)."""
        return [{"params": list(self.parameters()), "lr": learning_rate, "betas": (0.99, 0.999)}]


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.partition(":")[0] not in ("cpu", "cuda"):
        raise DiatomError(f"The device must be auto, cpu or cuda, not {name!r}.")
    if name != "cpu" and not torch.cuda.is_available():
        raise DiatomError("torch finds no CUDA device here. Set the device to cpu or auto.")
    return torch.device(name)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch inside the block, and put its global state back afterwards."""
    on_gpu = device is not None and device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def train(
    network: Network,
    batch: Callable[[np.ndarray], Any],
    train_rows: np.ndarray,
    dev_rows: np.ndarray,
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    patience: int | None,
) -> list[dict[str, Any]]:
    """Train inside `seeded`, keep the weights that were best on dev, and return the history.

    `batch` turns rows into what `network.losses` takes. Training stops once dev has not
    improved for `patience` settled epochs. With None, dev is only recorded, and a loss that blows
    up has until the last epoch to recover.
    """
    optimizer = torch.optim.Adam(network.parameter_groups(learning_rate), fused=True)
    # Near-equal batches use every row, and leave none alone in a batch.
    n_batches = math.ceil(len(train_rows) / batch_size)
    dev_batches = [batch(rows) for rows in _parts(dev_rows, max(batch_size, _DEV_BATCH))]
    history: list[dict[str, Any]] = []
    best, best_epoch, best_state = math.inf, 0, None
    with torch.no_grad():
        untrained = network.eval().losses(batch(train_rows[::n_batches]), 1.0)
    opening = {name: abs(float(term)) for name, term in untrained.items()}
    with bar("Training", epochs, "epoch", range(1, epochs + 1)) as counted:
        for epoch in counted:
            progress, stage = epoch / epochs, network.stage(epoch / epochs)
            network.train()
            order = train_rows[torch.randperm(len(train_rows)).numpy()]
            steps = []
            for rows in np.array_split(order, n_batches):
                terms = network.losses(batch(rows), progress)
                values = torch.stack(list(terms.values()))
                optimizer.zero_grad()
                values.sum().backward()
                optimizer.step()
                steps.append(values.detach())
            table = torch.stack(steps).cpu().numpy()  # the epoch's only wait for the device
            if patience is not None or epoch == epochs or not np.isfinite(table).all():
                _check(list(terms), table, opening, epoch, learning_rate)
            record = dict(zip(terms, table.mean(axis=0).tolist(), strict=True))
            history.append({"epoch": epoch, "stage": stage, **record})
            counted.set_postfix(stage=stage, loss=sum(record.values()), refresh=False)
            if not dev_batches:
                continue
            network.eval()
            with torch.no_grad():
                dev = [sum(network.losses(part, progress).values()) for part in dev_batches]
            history[-1]["dev"] = loss = float(sum(dev)) / len(dev)
            if patience is None:
                continue
            if progress >= network.settled and loss < best:
                best, best_epoch = loss, epoch
                best_state = {name: value.clone() for name, value in network.state_dict().items()}
            elif best_state and epoch - best_epoch >= patience:
                break
    if best_state:
        network.load_state_dict(best_state)
    network.eval()
    return history


def _parts(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.array_split(rows, math.ceil(len(rows) / size)) if len(rows) else []


def _check(
    names: list[str], table: np.ndarray, opening: dict[str, float], epoch: int, rate: float
) -> None:
    """Stop at the first term of a steps-by-terms `table` that is not finite, or has blown up."""
    broken = np.argwhere(~np.isfinite(table))
    # A term that starts at 0 has no scale to be judged by.
    means = table.mean(axis=0) * [opening.get(name) != 0 for name in names]
    if len(broken):
        term, value = broken[0, 1], table[tuple(broken[0])]
    elif means.max() > _BLOW_UP * sum(opening.values()):
        term, value = means.argmax(), means.max()
    else:
        return
    raise DivergedError(
        f"Training diverged in epoch {epoch}: the loss term {names[term]!r} reached {value:.3g}. "
        f"Lower the learning rate (now {rate:g}) or that term's weight."
    )
