"""Run a delivery learner's rounds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch

from mobisim.engine.delivery.decisions import DeliveryPolicy
from mobisim.learning.delivery.paired_td import PairedTD
from mobisim.learning.delivery.plays import NewExplorer, play_paired
from mobisim.learning.delivery.practice import DeliveryPractice
from mobisim.learning.devices import device_name, pick_device
from mobisim.learning.networks import weights_of
from mobisim.learning.rounds import Course, Learner, run_rounds
from mobisim.learning.trainable import Fit, Job
from mobisim.scenario.draws import Purpose

D = TypeVar("D")
Weights = dict[str, np.ndarray]


def learn(
    job: Job[DeliveryPractice[Any]],
    learner: Learner[torch.nn.Module, D],
    collect: Callable[..., D],
    policy: Callable[[Weights], DeliveryPolicy],
    *,
    plays: int = 1,
    device: torch.device | None = None,
) -> Fit:
    """Train on what `collect(scenario, draws, weights, progress)` returns; keep the cheapest."""
    practice, settings = job.practice, job.practice.settings

    def start_days(turn: int, values: torch.nn.Module) -> Iterator[D]:
        days = practice.days(Purpose.TRAIN, settings.orders_per_round / plays, turn)
        extra = weights_of(values), turn / settings.rounds
        return practice.map(collect, [(*share, *extra) for share in days])

    def validate(values: torch.nn.Module) -> float:
        made = [policy(weights_of(values))]
        return practice.mean_costs(made, Purpose.VALIDATE, settings.validation_orders)[0]

    best = run_rounds(
        practice,
        learner,
        Course(start_days, validate, "cost", sign=-1),
        label=f"Training {job.name}",
        device=device_name(device) if device else "CPU",
        checkpoint=job.checkpoint("learner.pt"),
    )
    return best.fit(settings.rounds)


def learn_paired(
    job: Job[DeliveryPractice[Any]],
    network: torch.nn.Module,
    explorer: NewExplorer,
    policy: Callable[[Weights], DeliveryPolicy],
) -> Fit:
    """Train `network` by `PairedTD` on the days that `explorer` plays."""
    settings, device = job.practice.settings, pick_device(job.device)
    learner, collect = PairedTD(network, settings, device), partial(play_paired, explorer, settings)
    return learn(job, learner, collect, policy, plays=settings.plays, device=device)
