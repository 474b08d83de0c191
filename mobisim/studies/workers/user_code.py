"""The code and files of users' policies: finding, hashing, reloading and pickling them."""

import ast
import importlib.util
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType

import cloudpickle  # type: ignore[import-untyped]

from mobisim.paths import PACKAGE
from mobisim.storage import digest, file_hash

# What a policy is likely to read. Its logs are left out, since every run changes them.
DATA_FILE = re.compile(
    r".+\.(ckpt|csv|h5|joblib|json|np[yz]|onnx|parquet|"
    r"pickle|pkl|pth?|safetensors|toml|ya?ml|zip)",
    re.IGNORECASE,
)
# cloudpickle marks each class with a random UUID.
CLASS_MARK = re.compile(rb"\x8c\x20[0-9a-f]{12}4[0-9a-f]{19}")


def files_of_script(script: Path) -> list[Path]:
    """Return a Python file, the neighbours that it imports, and the data files that they name."""
    found, waiting = {script}, [script]
    while waiting:
        for path in _mentioned(waiting.pop(), script.parent):
            if path not in found:
                found.add(path)
                waiting += [path] if path.suffix == ".py" else []
    return sorted(found)


def data_files(values: Iterable[object], *folders: Path) -> Iterator[Path]:
    """Yield the data files that any of `values` names, from the working directory or `folders`."""
    for value in values:
        if isinstance(value, str | Path) and DATA_FILE.fullmatch(str(value)):
            for folder in (Path.cwd(), *folders):
                try:
                    if (path := folder / value).is_file():
                        yield path.resolve()
                except OSError:  # text too long to be a name
                    continue


def _mentioned(source: Path, home: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except (SyntaxError, ValueError):  # it fails, with a better message, if it is ever imported
        return
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    yield from data_files(texts, source.parent)
    imported = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    imported += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module]
    for name in {name.partition(".")[0] for name in imported} - {"mobisim"}:
        yield from home.glob(f"{name}.py")
        yield from (home / name).rglob("*.py")


def forget(script: Path, files: Iterable[Path]) -> None:
    """Make the next load of `script` read it and its neighbours afresh."""
    for path in files:
        if path.suffix == ".py" and path.is_relative_to(script.parent):
            parts = path.relative_to(script.parent).with_suffix("").parts
            if path != script and parts[0] not in sys.stdlib_module_names:
                sys.modules.pop(".".join(parts).removesuffix(".__init__"), None)
            # Bytecode passes for current after an edit of equal length within the same second.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(path))).unlink()


def pickled(value: object, policies: Iterable[object]) -> bytes:
    """Pickle `value`, with the code of those `policies` that a worker could not import."""
    with ExitStack() as stack:
        for module in {_module_of(policy) for policy in policies}:
            if module and (file := _file_of(module)) and not _is_installed(file):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)


def state_key(policy: object) -> str:
    """Return a digest of a class or an instance, as it is in memory."""
    return digest(CLASS_MARK.sub(b"", pickled(policy, [policy])))


def code_key(policy: object) -> str:
    """Return a digest of the files that define a policy from outside mobisim."""
    module = _module_of(policy)
    if not module or not (file := _file_of(module)) or file.is_relative_to(PACKAGE):
        return ""
    files = [file] if _is_installed(file) else files_of_script(file)
    for folder in getattr(sys.modules.get(module.__name__.partition(".")[0]), "__path__", ()):
        files += sorted(Path(folder).rglob("*.py"))
    return digest([file_hash(path) for path in files])


def _module_of(policy: object) -> ModuleType | None:
    return sys.modules.get((policy if isinstance(policy, type) else type(policy)).__module__)


def _file_of(module: ModuleType) -> Path | None:
    name = getattr(module, "__file__", None)
    return Path(name).resolve() if name and Path(name).is_file() else None


def _is_installed(file: Path) -> bool:
    libraries = (Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "stdlib"))
    return any(map(file.is_relative_to, (PACKAGE, *libraries)))
