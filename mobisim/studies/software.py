"""The software that a result depends on."""

from functools import cache
from importlib.metadata import version

from mobisim.paths import PACKAGE
from mobisim.storage import digest

VERSIONED = ("mobisim", "numpy", "numba", "scipy", "simpy", "pandas", "torch", "pyvrp")


@cache
def versions() -> dict[str, str]:
    """Return the versions of the libraries that a run's figures depend on."""
    return {name: version(name) for name in VERSIONED}


@cache
def software() -> dict[str, str]:
    """Return what must agree for two runs to: the versions, and a digest of mobisim's source."""
    sources = [path for path in sorted(PACKAGE.rglob("*.py")) if "_bundled" not in path.parts[-3:]]
    releases = {name: number.partition("+")[0] for name, number in versions().items()}
    return releases | {"mobisim's source": digest([path.read_bytes() for path in sources])}
