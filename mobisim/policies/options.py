"""Check a policy's options, from a scenario's `policy` section or `--set policy.<option>`."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from mobisim.errors import POLICY_FAULTS, PolicyError
from mobisim.scenario.validation import validate

PREFIX, MOVER_PREFIX = "policy.", "policy.reposition."

M = TypeVar("M", bound=BaseModel)

Untyped = Annotated[int | float | bool | Any, Field(union_mode="left_to_right")]


def checked(model: type[M], options: Mapping[str, Any], policy: str, prefix: str = PREFIX) -> M:
    """Return `options` as `model`, or raise an error that names the policy and the option."""
    return validate(model, options, f"Policy {policy}", prefix)


def construct(cls: type, options: Mapping[str, Any], policy: str, prefix: str) -> Any:
    """Call `cls` with `options`, each converted to its parameter's type."""
    try:
        signature = inspect.signature(cls, eval_str=True)
    except NameError:  # annotations that exist only for type checkers
        signature = inspect.signature(cls)
    fields: dict[str, Any] = {
        name: (_type_of(p), Field(... if p.default is p.empty else None, alias=name.lower()))
        for name, p in signature.parameters.items()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and not name.startswith("_")
    }
    config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, protected_namespaces=())
    given = checked(create_model("Options", __config__=config, **fields), options, policy, prefix)
    try:
        return cls(**{name: getattr(given, name) for name in given.model_fields_set})
    except POLICY_FAULTS as error:
        raise PolicyError(
            f"Policy {policy} cannot be made: {type(error).__name__}: {error}"
        ) from error


def _type_of(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str):
        return parameter.annotation
    return type(parameter.default) if isinstance(parameter.default, bool | str) else Untyped


def policy_options(overrides: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Part the values of `policy.<option>` from all others, where there is no scenario."""
    values = {key.strip().lower(): value for key, value in overrides.items()}
    others = {key: value for key, value in values.items() if not key.startswith(PREFIX)}
    return {k.removeprefix(PREFIX): v for k, v in values.items() if k not in others}, others
