"""Settle all that a policy's runs of a scenario depend on, and name it by a digest."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mobisim.errors import InputError
from mobisim.policies.choice import Choice
from mobisim.progress import log
from mobisim.scenario.loading import AnyScenario
from mobisim.storage import digest, file_hash
from mobisim.studies.kinds import AnyWorld
from mobisim.studies.running import manifest_of, resolved
from mobisim.studies.software import software
from mobisim.studies.workers import user_code
from mobisim.studies.workers.replication import Player, Stage, world_for

SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")


@dataclass(frozen=True, eq=False)
class Case:
    """One policy in one scenario, short only of a seed.

    Attributes
    ----------
    key : changes with any setting, data file, policy code, weights or software.
    scenario, manifest, streets : as a run's result holds them.
    warnings : what the policy said as it was made ready.
    """

    key: str
    stage: Stage
    players: tuple[Player, ...]
    scenario: dict[str, Any]
    manifest: dict[str, Any]
    streets: str
    warnings: list[str]


def stage_of(scenario: AnyScenario) -> Stage:
    """Return a scenario with the present hashes of its files."""
    files = scenario.files()
    shapes = [path for path in files if path.suffix.lower() == ".shp"]
    parts = [path.with_suffix(suffix) for path in shapes for suffix in SHAPEFILE_PARTS]
    hashes = {path: file_hash(path) for path in (*files, *filter(Path.is_file, parts))}
    return Stage(scenario.model_copy(update={"policy": {}}), hashes)


def case_of(stage: Stage, policy: object, choice: Choice) -> Case:
    """Settle a `choice` made from `policy`. One that has to train does so now."""
    world = world_for(stage)
    parts = [choice, choice.mover] if choice.mover else [choice]
    given = policy if isinstance(policy, tuple) else (policy, policy)
    players = tuple(_player(spec, part, world) for spec, part in zip(given, parts, strict=False))
    with _warnings() as warnings:
        for part, player in zip(parts, players, strict=True):
            if part.built_in or player.trained:
                part.ready_for(world)
    roads = world.city.roads
    key = digest(
        software(),
        _without_folders(stage.scenario.model_dump(), stage.files),
        list(stage.files.values()),
        roads and roads.key,
        [_identity(player, part) for player, part in zip(players, parts, strict=True)],
    )
    described = resolved(world, choice), manifest_of(world, choice), world.city.streets
    return Case(key, stage, players, *described, warnings)


def _player(given: object, choice: Choice, world: AnyWorld) -> Player:
    trained, script = choice.weights(world), None
    policy = choice.name if isinstance(given, str | Path) else given
    files = list(user_code.data_files(choice.options.values()))
    if "file" in choice.origin:
        policy, script = choice.name.rpartition(":")[2], Path(choice.origin["file"])
        files += user_code.files_of_script(script)
    return Player(
        policy, choice.options, script, {path: file_hash(path) for path in files}, trained
    )


def _identity(player: Player, choice: Choice) -> tuple[object, ...]:
    code = "" if player.script else user_code.code_key(choice.made)
    plain = str | int | float | bool | list | None
    try:
        policy = (
            player.policy if isinstance(player.policy, str) else user_code.state_key(player.policy)
        )
        options = {
            name: value if isinstance(value, plain) else user_code.state_key(value)
            for name, value in sorted(player.options.items())
        }
    except Exception as error:
        raise InputError(
            f"Policy {choice.name} cannot be copied for each run: {error}. Give its class, or "
            "make that part in a start(city) method."
        ) from error
    record = player.trained and player.trained.record.model_dump_json()
    return policy, options, code, list(player.files.values()), record


def _without_folders(value: Any, files: dict[Path, str]) -> Any:
    """Put hashes in place of paths, so that a study still resumes after its data has moved."""
    if isinstance(value, dict):
        return {key: _without_folders(item, files) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_folders(item, files) for item in value]
    return (value.name, files.get(value)) if isinstance(value, Path) else value


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """Collect the warnings that are logged in the block, in place of showing them."""
    heard: list[str] = []

    def listen(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            heard.append(record.getMessage())
        return record.levelno < logging.WARNING

    log.addFilter(listen)
    try:
        yield heard
    finally:
        log.removeFilter(listen)
