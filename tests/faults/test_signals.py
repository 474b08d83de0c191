"""A command that is stopped says so in one line, and leaves no process behind."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

import mobisim

# Each worker signals the command as soon as it has work, and then keeps busy.
STOPPER = """
import os, signal, time

class Stopper:
    def reposition(self, view):
        {stop}
        time.sleep(60)
"""
INTERRUPTED = "Interrupted. Whatever was saved is kept."
WITH_STOPPER = {
    "compare": "--policies km,km+stopper.py:Stopper --seeds 1 --workers 2 --out out",
    "train": "--policy myopic+stopper.py:Stopper --set policy.workers=2 --out out",
}


@pytest.fixture
def scenario(town):
    return town.scenario([(0, 1, 2, 10.0)], demand={"end": "0:05"})


@pytest.fixture
def stopped(town, scenario):
    """Runs a command whose policy does `stop`; returns once every process has closed stderr."""
    mobisim.run(scenario, "km+reactive")  # compiling is not what is waited for

    def run(command, stop):
        (town.folder / "stopper.py").write_text(STOPPER.format(stop=stop))
        with subprocess.Popen(
            [sys.executable, "-m", "mobisim", command, scenario, *WITH_STOPPER[command].split()],
            cwd=town.folder,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                _, err = process.communicate(timeout=55)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        return process.returncode, err

    return run


def test_ctrl_c_stops_a_study_and_its_workers_in_one_line(stopped):
    code, err = stopped("compare", "os.killpg(0, signal.SIGINT)")
    assert code == 130 and err.splitlines()[-1] == INTERRUPTED and "Traceback" not in err


def test_workers_do_not_outlive_training_that_is_killed(stopped):
    code, _ = stopped("train", "os.kill(os.getpgid(0), signal.SIGKILL)")
    assert code == -signal.SIGKILL


def test_a_training_worker_that_dies_is_explained(cli, town, scenario):
    (town.folder / "stopper.py").write_text(STOPPER.format(stop="os._exit(1)"))
    code, _, err = cli("train", scenario, *WITH_STOPPER["train"].split())
    assert code == 1 and err.splitlines()[-1].startswith("Error: A worker process died")


def disguised():
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt as error:  # as numba does, when it lands in a kernel
        raise SystemError("returned a result with an exception set") from error


def swallowed(then=lambda: time.sleep(5)):
    class Finalised:
        def __del__(self):
            raise KeyboardInterrupt

    Finalised()
    then()


@pytest.mark.parametrize("command", ["run --policy", "compare --workers 1 --policies"])
@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        (disguised, 130),
        (swallowed, 130),
        (lambda: swallowed(lambda: 1 / 0), 130),
        (lambda: signal.raise_signal(signal.SIGTERM), 143),
    ],
    ids=["disguised", "swallowed", "swallowed, then an error", "terminated"],
)
def test_a_signal_is_never_taken_for_a_policys_fault(
    cli, scenario, monkeypatch, command, stop, expected
):
    monkeypatch.setattr("mobisim.policies.dispatch.km.KM.dispatch", lambda *_: stop())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        code, out, err = cli(*command.split(), "km", scenario)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (code, out, err.splitlines()[-1]) == (expected, "", INTERRUPTED)
    assert "Error" not in err


def test_want_of_memory_is_one_line(cli, scenario, monkeypatch):
    monkeypatch.setattr("mobisim.studies.running.world_of", lambda _: bytearray(2**60))
    assert cli("run", scenario) == (1, "", "Error: out of memory.\n")
