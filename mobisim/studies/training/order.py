"""Run a training job into a folder, losing nothing that was there."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mobisim.analysis.curves import learning_curve
from mobisim.errors import InputError
from mobisim.learning.folder import CARD_FILE, SETTINGS_FILE, WEIGHTS_FILE, Stored, read_settings
from mobisim.learning.trainable import Job
from mobisim.learning.workers import Workers
from mobisim.progress import log
from mobisim.storage import atomic_folder, discard
from mobisim.studies.destination import absolute, check_destination

CURVE_FILE = "curve.png"


@dataclass(frozen=True)
class Order:
    """What `train` was asked for."""

    scenarios: Sequence[str | Path]
    policy: str
    device: str
    overrides: Mapping[str, Any]
    out: str | Path | None
    overwrite: bool

    def folder(self, name: str) -> Path:
        """Return where the policy called `name` will go. Raise if that holds anything else."""
        default = Path("trained", f"{Path(self.scenarios[0]).stem}-{name}")
        folder = absolute(self.out or default)
        _check_folder(folder, overwrite=True)
        return folder

    def carry_out(
        self,
        name: str,
        key: str,
        practice: Workers[Any, Any],
        source: Stored[Any] | None,
        train: Callable[[Job[Any]], Stored[Any]],
    ) -> Path:
        """Run the job that `key` stands for, and return the folder that holds its result."""
        folder = self.folder(name)
        overwrite = self.overwrite or _is_unfinished(folder, key)
        _check_folder(folder, overwrite=overwrite)
        checkpoints = folder.with_name(f"{folder.name}.checkpoint-{key[:8]}")
        trained = train(Job(name, key, self._command(), practice, self.device, checkpoints, source))

        _check_folder(folder, overwrite=overwrite)
        with atomic_folder(folder, replace=overwrite) as new:
            trained.save(new)
            if trained.record.origin["curve"]:
                learning_curve(new).savefig(new / CURVE_FILE)
        if trained.record.complete:
            discard(checkpoints)
        else:
            log.warning("Stopped at the time limit. Repeat the command to train on from here.")
        return folder

    def _command(self) -> str:
        """Spell the job as a command for the model card, without this machine's folders."""

        def spelled(value: Any) -> str:
            if isinstance(value, list | tuple):
                return f"[{','.join(map(spelled, value))}]"
            return Path(str(value)).name if Path(str(value)).is_absolute() else str(value)

        words = ["mobisim", "train", *(Path(name).name for name in self.scenarios)]
        words += ["--policy", "+".join(map(spelled, self.policy.split("+")))]
        words += ["--device", self.device]
        for key, value in self.overrides.items():
            words += ["--set", f"{key}={spelled(value)}"]
        return shlex.join(words)


def _check_folder(folder: Path, *, overwrite: bool) -> None:
    curve = [CURVE_FILE] if (folder / CURVE_FILE).is_file() else []
    check_destination(folder, [SETTINGS_FILE, WEIGHTS_FILE, CARD_FILE, *curve], overwrite=overwrite)


def _is_unfinished(folder: Path, key: str) -> bool:
    """Whether `folder` holds this same job, cut short."""
    try:
        settings = read_settings(folder)
    except InputError:
        return False
    return settings.get("job") == key and not settings.get("complete")
