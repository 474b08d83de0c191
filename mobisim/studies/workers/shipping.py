"""Carry a run to a machine that shares no disk with this one."""

import hashlib
import pickle
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mobisim.errors import InputError
from mobisim.network.roads import Roads
from mobisim.storage import cached, cached_file, digest
from mobisim.studies.software import software
from mobisim.studies.workers.replication import (
    Outcome,
    Player,
    Stage,
    Task,
    changed_meanwhile,
    first_changed,
    perform,
    world_for,
)
from mobisim.studies.workers.user_code import data_files

# Stands for the streets among a task's files. It is never read on this machine.
ROADS_FILE = Path("/mobisim-streets/roads.graphml")
# A worker's threads would share one world, and the table of imported modules.
_ONE_AT_A_TIME = threading.Lock()


class Packer:
    """Rewrites tasks so that their files are all that they need, and supplies those files."""

    def __init__(self) -> None:
        self._stages: dict[Stage, Stage] = {}
        self._road_hashes: dict[str, str] = {}
        self._streets: dict[str, bytes] = {}

    def portable(self, task: Task) -> Task:
        """Return `task` with its streets as a file, so that no worker downloads or builds them."""
        if task.stage not in self._stages:
            self._stages[task.stage] = self._with_road_file(task.stage)
        players = tuple(map(_with_absolute_options, task.players))
        return replace(task, stage=self._stages[task.stage], players=players)

    def contents(self, path: Path, sha256: str) -> bytes:
        """Return one of a portable task's files."""
        data = self._streets[sha256] if path == ROADS_FILE else path.read_bytes()
        if hashlib.sha256(data).hexdigest() != sha256:
            raise changed_meanwhile(path)
        return data

    def _with_road_file(self, stage: Stage) -> Stage:
        roads, network = world_for(stage).city.roads, stage.scenario.network
        if roads is None or network is None:  # a benchmark instance
            return stage
        if roads.key not in self._road_hashes:
            text = _graphml(roads)
            self._road_hashes[roads.key] = hashlib.sha256(text).hexdigest()
            self._streets[self._road_hashes[roads.key]] = text
        files = {path: sha256 for path, sha256 in stage.files.items() if path != network.file}
        sources = dict.fromkeys(("place", "box", "grid")) | {"file": ROADS_FILE}
        network = network.model_copy(update=sources)
        scenario = stage.scenario.model_copy(update={"network": network})
        return Stage(scenario, files | {ROADS_FILE: self._road_hashes[roads.key]})


def refuse_other_software(here: Mapping[str, str], there: Mapping[str, str]) -> None:
    """Raise unless a worker would get the figures that this machine does."""
    for name, mine in here.items():
        if there.get(name) != mine:
            raise InputError(
                f"The cluster differs in {name}: it has {there.get(name)}, and this machine "
                f"{mine}. Install the same on both, since results could differ."
            )


def perform_shipped(packed: bytes, sent_by: dict[str, str], contents: dict[str, bytes]) -> Outcome:
    """Do a portable task on a worker. `contents` holds its files by their hashes."""
    refuse_other_software(sent_by, software())
    with _ONE_AT_A_TIME:
        task = pickle.loads(packed)
        root = _unpacked(task.stage.files, contents)
        stage = Stage(_moved(task.stage.scenario, root), _files_in(task.stage.files, root))
        players = tuple(_moved_player(player, contents) for player in task.players)
        return perform(replace(task, stage=stage, players=players))


def _graphml(roads: Roads) -> bytes:
    import networkx

    graph, ids = networkx.DiGraph(crs="EPSG:4326"), roads.node_id
    for node, (x, y) in zip(ids.tolist(), roads.lonlat.tolist(), strict=True):
        graph.add_node(node, x=x, y=y)
    columns = ids[roads.tail], ids[roads.head], roads.length_m, roads.limit_kmh
    for tail, head, length_m, limit in zip(*(column.tolist() for column in columns), strict=True):
        graph.add_edge(tail, head, length=length_m, maxspeed=limit)
    return "\n".join(networkx.generate_graphml(graph)).encode()


def _with_absolute_options(player: Player) -> Player:
    options = {name: next(data_files([value]), value) for name, value in player.options.items()}
    return replace(player, options=options)


def _moved_player(player: Player, contents: dict[str, bytes]) -> Player:
    root = _unpacked(player.files, contents)
    options = {
        name: str(_moved(value, root))
        if isinstance(value, Path) and value in player.files
        else value
        for name, value in player.options.items()
    }
    files = _files_in(player.files, root)
    return replace(player, options=options, script=_moved(player.script, root), files=files)


def _unpacked(files: dict[Path, str], contents: dict[str, bytes]) -> Path:
    """Return a folder in the cache that mirrors the sender's paths. Equal files are stored once."""

    def stored(sha256: str) -> Path:
        def write(path: Path) -> None:
            path.write_bytes(contents[sha256])

        return cached_file("inputs", sha256, "data", write)

    def link(root: Path) -> None:
        for path, sha256 in _files_in(files, root).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(stored(sha256))

    def whole(root: Path) -> Path:
        if first_changed(_files_in(files, root)):
            raise ValueError("the entry is damaged")
        return root

    return cached("input-trees", digest(files), link, whole)


def _files_in(files: dict[Path, str], root: Path) -> dict[Path, str]:
    return {_moved(path, root): sha256 for path, sha256 in files.items()}


def _moved(value: Any, root: Path) -> Any:
    """Return `value` with every path in it placed under `root`."""
    if isinstance(value, Path):
        return root / value.relative_to(value.anchor)
    if isinstance(value, BaseModel):
        fields = value.model_fields_set
        return value.model_copy(
            update={name: _moved(getattr(value, name), root) for name in fields}
        )
    return tuple(_moved(item, root) for item in value) if isinstance(value, tuple) else value
