"""Time one case through one interface. `everything.py` starts this once for each timing."""

import json
import sys
import tempfile
import time
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path


def timing_of_saving():
    """Return a list that gets the CPU seconds of each result's writing."""
    from mobisim import Result

    spent_s, save = [], Result.save

    def timed(*arguments, **options):
        started_s = time.process_time()
        save(*arguments, **options)
        spent_s.append(time.process_time() - started_s)

    Result.save = timed
    return spent_s


def cli(scenario, policy, keys, out):
    from mobisim.cli.main import main

    if scenario:
        words = ["run", scenario, *(f"--set={key}={json.dumps(keys[key])}" for key in keys)]
    else:
        words = ["solve", *(f"--{key}={value}" for key, value in keys.items())]
    writing_s = timing_of_saving()
    sys.argv = ["mobisim", *words, "--policy", policy, "--json", "--out", out]
    with redirect_stdout(printed := StringIO()), suppress(SystemExit):
        main()
    if scenario:
        return json.loads(printed.getvalue())["sim_cpu_s"], sum(writing_s)
    return sum(json.loads(line)["cpu_s"] for line in printed.getvalue().splitlines()), None


def python(scenario, policy, keys, out):
    import mobisim

    if not scenario:
        return sum(found.cpu_s for found in mobisim.solve(policy=policy, out=out, **keys)), None
    writing_s = timing_of_saving()
    return mobisim.run(scenario, policy, overrides=keys, out=out).kpis["sim_cpu_s"], sum(writing_s)


def gymnasium(scenario, policy, keys, out):
    """Step through a day beside the policy, or with a delivery policy's own decisions."""
    import numpy as np

    from mobisim import Moves
    from mobisim.envs.dispatch import DispatchEnv
    from mobisim.envs.reposition import RepositionEnv
    from mobisim.paths import bundled
    from mobisim.policies.weights import WITH_MOVER
    from mobisim.scenario.loading import load_scenario

    settings = scenario and load_scenario(scenario, keys, policy=policy)
    if not settings:
        return None
    if settings.kind == "delivery":
        return _delivering(scenario, policy, keys, settings)
    dispatcher, _, mover = policy.partition("+")
    if dispatcher == "km":
        env = DispatchEnv(scenario, keys, reposition=mover or None, evaluate=True)
        action = np.zeros(env.action_space.shape, np.float32)
    else:
        # Named beside an agent that repositions, it would take the weights trained for that.
        if not mover and (folder := bundled("policies") / dispatcher / WITH_MOVER).is_dir():
            dispatcher = folder.parent
        env = RepositionEnv(scenario, keys, dispatch=dispatcher, evaluate=True)
        action = Moves([], [])
    return _stepped(env, lambda: action)


def _delivering(scenario, policy, keys, settings):
    from mobisim.envs.delivery import DeliveryEnv
    from mobisim.policies.choice import choose
    from mobisim.studies.kinds import world_of

    world = world_of(settings)
    courier = choose(policy, settings).ready_for(world)
    if getattr(courier, "roams", False) or policy == "hindsight":
        return None
    if hasattr(courier, "start"):
        courier.start(world.city)
    env = DeliveryEnv(scenario, keys, evaluate=True)
    return _stepped(env, lambda: courier.deliver(env.view))


def _stepped(env, act):
    env.reset(seed=0)
    started_s, ended = time.process_time(), False
    while not ended:
        ended = env.step(act())[2]
    return time.process_time() - started_s, None


INTERFACES = {"cli": cli, "python": python, "gymnasium": gymnasium}

if __name__ == "__main__":
    interface, *case = json.loads(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        times_s = INTERFACES[interface](*case, f"{folder}/out")
    timing = {}
    if times_s:
        status = dict(
            line.split(":") for line in Path("/proc/self/status").read_text().splitlines()
        )
        timing = dict(zip(("simulating_s", "writing_s"), times_s, strict=True))
        timing["setup_s"] = time.process_time() - sum(filter(None, times_s))
        timing["peak_mb"] = int(status["VmHWM"].split()[0]) / 1024
    print(json.dumps(timing))
