import json
import logging

import numpy as np
import pytest
import torch
from towns import line_graph, random_graph, random_trips

import mobisim
from mobisim import InputError, progress
from mobisim.learning.dispatch.trained import Trained

QUICK = {
    "policy.rounds": 4,
    "policy.validate_every": 2,
    "policy.updates_per_round": 5,
    "policy.tuning_generations": 1,
}


@pytest.fixture
def scenario(town):
    rng = np.random.default_rng(1)
    graph = random_graph(rng)
    town.table(random_trips(rng, graph, 120, 1800), "past.csv")
    demand = {"history": "past.csv", "end": "0:30"}
    return town.scenario(random_trips(rng, graph, 120, 1800), 5, graph, demand=demand)


@pytest.fixture
def train(scenario, town):
    def call(policy="ddqn-km", out="policy", overrides=None, **options):
        changes = QUICK | (overrides or {})
        options = {"device": "cpu"} | options
        return mobisim.train(scenario, policy, out=town.folder / out, overrides=changes, **options)

    return call


@pytest.mark.parametrize("policy", ["myopic", "value-km", "dqn-km", "ddqn-km"])
def test_a_trained_folder_runs_as_a_policy(scenario, train, policy):
    folder = train(policy)
    kpis = mobisim.run(scenario, folder).kpis
    assert kpis["policy"] == policy and kpis["served"] > 10
    card = (folder / "README.md").read_text()
    assert "**Device:** CPU" in card and "past.csv" in card and "trips.csv" not in card
    assert not list(folder.parent.glob("*checkpoint*"))


def test_weights_depend_on_the_seed_but_not_on_the_workers(train):
    jobs = [{}, {"policy.workers": 2}, {"policy.seed": 1}]
    one, two, other = (
        Trained.load(train(out=f"job{index}", overrides=job)).record
        for index, job in enumerate(jobs)
    )
    assert (one.weights_sha256, one.tuned) == (two.weights_sha256, two.tuned)
    assert one.weights_sha256 != other.weights_sha256


def test_another_city_trains_once_and_says_so(scenario, caplog):
    first = mobisim.run(scenario, "myopic")
    assert "No shipped weights of myopic fit this scenario" in caplog.text
    caplog.clear()
    assert mobisim.run(scenario, "myopic").legs.equals(first.legs)
    assert "No shipped weights" not in caplog.text


def test_a_folder_is_refused_in_another_city(town, train):
    folder = train()
    with pytest.raises(InputError, match="trained for another city"):
        mobisim.run(town.scenario([(0, 1, 2)], graph=line_graph()), folder)


def test_interrupted_training_resumes_from_its_checkpoint(town, train, monkeypatch, caplog):
    def interrupt(task, done, *_):
        if done == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(progress, "report", interrupt)
        train()
    assert not (town.folder / "policy").exists()
    with caplog.at_level(logging.INFO, "mobisim"):
        curve = Trained.load(train()).record.origin["curve"]
    assert "after round 2" in caplog.text and "1/4" not in caplog.text
    assert [row["round"] for row in curve] == [2, 4]


def test_a_time_limit_leaves_a_usable_policy_that_the_same_command_finishes(scenario, train):
    folder = train(minutes=1e-6)
    assert not Trained.load(folder).record.complete
    assert mobisim.run(scenario, folder).kpis["served"] > 0
    assert Trained.load(train()).record.complete
    with pytest.raises(InputError, match="--overwrite"):
        train()


def test_damaged_and_newer_files_get_clear_errors(scenario, train):
    folder = train()
    weights, settings = folder / "weights.safetensors", folder / "policy.json"
    weights.write_bytes(weights.read_bytes()[:-1] + b"!")
    with pytest.raises(InputError, match=r"weights\.safetensors: damaged"):
        mobisim.run(scenario, folder)
    settings.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="newer mobisim"):
        mobisim.run(scenario, folder)


def test_a_policy_with_nothing_to_learn_says_so(scenario):
    with pytest.raises(InputError, match="nothing to train"):
        mobisim.train(scenario, "km")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_cuda_without_a_gpu_is_an_error(train):
    with pytest.raises(InputError, match="finds no GPU"):
        train(device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_cuda_graph_learns_what_the_cpu_does(train):
    last_round = {"policy.validate_every": 4, "policy.rounds": 1, "policy.updates_per_round": 30}
    cpu, cuda = (
        Trained.load(train(out=device, device=device, overrides=last_round))
        for device in ("cpu", "cuda")
    )
    assert "CUDA" in cuda.record.origin["device"]
    for name, weights in cpu.weights.items():
        assert np.abs(cuda.weights[name] - weights).mean() < 1e-4, name
