import ast
import subprocess
import sys
from pathlib import Path

import mobisim

LAYERS = [
    {"errors", "progress"},
    {"paths"},
    {"storage", "packing"},
    {"compiled"},
    {"network"},
    {"solvers"},
    {"demand"},
    {"scenario"},
    {"engine"},
    {"learning", "analysis"},
    {"policies"},
    {"studies"},
    {"cli", "envs"},
    {"__init__", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
PACKAGE = Path(mobisim.__file__).parent


def imports():
    for path in PACKAGE.rglob("*.py"):
        owner = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if owner == "_bundled":
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield owner, node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from ((owner, alias.name.split(".")) for alias in node.names)


def test_imports_run_one_way():
    for owner, module in imports():
        if module[0] == "mobisim" and len(module) > 1 and module[1] != owner:
            assert LEVEL[module[1]] < LEVEL[owner], f"{owner} imports {module}"


def test_heavy_libraries_stay_in_their_layers():
    users = {name: {o for o, m in imports() if m[0] == name} for name in ("torch", "osmium")}
    assert users == {"torch": {"learning", "policies"}, "osmium": {"network"}}


def test_a_warm_myopic_run_imports_neither_torch_nor_gis_libraries():
    settings = {"demand.scale": 0.001, "fleet.size": 10}
    mobisim.run("nyc_taxi", "myopic", overrides=settings)
    code = (
        f"import mobisim, sys; mobisim.run('nyc_taxi', 'myopic', overrides={settings});"
        "print([name for name in ('torch', 'osmium', 'geopandas') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
