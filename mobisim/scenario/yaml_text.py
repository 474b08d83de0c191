"""YAML with every value left as text, for the key's own type to read.

PyYAML's guesses turn 8:30 into 510 and `no` into False, and let a repeated key win silently.
"""

from typing import Any

import yaml

from mobisim.errors import InputError

MAX_CHARACTERS = 5_000_000
NULLS = ("", "~", "null", "none")


def parse(text: str, source: str) -> Any:
    """Return nested dicts with lower-case keys, lists, strings and None."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{source}: longer than the limit of {MAX_CHARACTERS:,} characters.")
    try:
        root = yaml.compose(text, yaml.BaseLoader)
        return None if root is None else _plain(root, source, set())
    except yaml.YAMLError as error:
        reason = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{source}: not valid YAML: {reason}") from error
    except RecursionError as error:
        raise InputError(f"{source}: nested too deeply.") from error


def _plain(node: yaml.Node, source: str, seen: set[int]) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return None if node.style is None and node.value.lower() in NULLS else node.value
    if id(node) in seen:
        line = node.start_mark.line + 1
        raise InputError(f"{source}, line {line}: aliases are not supported. Write the values out.")
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, source, seen) for item in node.value]
    mapping = {}
    for key_node, value_node in node.value:
        key = str(key_node.value).strip().lower()
        if key in mapping:
            line = key_node.start_mark.line + 1
            raise InputError(f"{source}, line {line}: '{key}' is given twice. Keep one.")
        mapping[key] = _plain(value_node, source, seen)
    return mapping
