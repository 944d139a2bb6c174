"""JSON objects as typed values.

A subclass of `Typed` lists its keys as annotated attributes, so mypy catches a misspelt one. A value remembers which
keys it was given, and keeps those that it does not know. It is therefore written back as it was read.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, TypeVar, Union, cast, dataclass_transform, get_args, get_origin

from ghb_core import Json
from ghb_core.base.times import Timestamp

T = TypeVar("T")
_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


class ShapeError(ValueError):
    """Some JSON is not what its type asks for. `keys` lead to the value at fault."""

    def __init__(self, expected: str, keys: Sequence[str] = ()) -> None:
        super().__init__(f"`{'.'.join(keys)}` must be {expected}" if keys else f"it must be {expected}")
        self.expected, self.keys = expected, keys


@dataclass_transform(kw_only_default=True)
class Typed:
    _fields: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        cls._fields = cls._fields | cls.__annotations__

    def __init__(self, **values: object) -> None:
        vars(self).update(values)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.to_json()})"

    @classmethod
    def parse(cls, data: object, *, lenient: bool = False) -> Self:
        """Raise ShapeError at a bad value. With `lenient`, give that key its default instead, if it has one."""
        if not isinstance(data, dict):
            raise ShapeError("a JSON object")
        parsed = cls()
        for key, value in data.items():
            if key in cls._fields:
                parsed._parse_field(key, value, lenient=lenient)
            else:
                vars(parsed).setdefault("_unknown", {})[key] = value
        for key in cls._fields:
            if not hasattr(parsed, key):
                raise ShapeError("given", [key])
        return parsed

    def _parse_field(self, key: str, value: object, *, lenient: bool) -> None:
        try:
            setattr(self, key, _convert(self._fields[key], value, lenient))
        except ShapeError as error:
            # Where null is not a value of its own, it means the same as leaving the key out.
            if not lenient and value is not None:
                raise ShapeError(error.expected, [key, *error.keys]) from None

    def to_json(self) -> Json:
        known = {key: _plain(value) for key, value in vars(self).items() if key in self._fields}
        return known | dict(vars(self).get("_unknown", {}))

    def copy(self) -> Self:
        return type(self)(**vars(self))

    def has(self, key: str) -> bool:
        """Whether the key was given, even as null."""
        assert key in self._fields, key
        return key in vars(self)

    def drop(self, *keys: str) -> None:
        for key in filter(self.has, keys):
            delattr(self, key)


def shaped(kind: type[T], data: object) -> T:
    """Stored JSON as a plain container of this type, such as `dict[str, int]`. If it is damaged, an empty one."""
    try:
        return cast(T, _convert(kind, data, lenient=True))
    except ShapeError:
        return kind()


def _convert(kind: Any, value: object, lenient: bool) -> object:
    if kind in _NAMES:
        return _scalar(kind, value)
    if kind is Timestamp:
        return _timestamp(value)
    origin = get_origin(kind)
    if origin in (Union, UnionType):
        return _first_fit(get_args(kind), value, lenient)
    if origin:
        return _container(origin, get_args(kind), value, lenient)
    if issubclass(kind, StrEnum):
        return _member(kind, value)
    return kind.parse(value, lenient=lenient) if issubclass(kind, Typed) else kind.parse(value)


def _scalar(kind: type, value: object) -> object:
    # JSON has one kind of number, and Python counts true and false as numbers.
    fits = isinstance(value, (int, float) if kind is float else kind) and isinstance(value, bool) == (kind is bool)
    if not fits or (isinstance(value, float) and not math.isfinite(value)):
        raise ShapeError(_NAMES[kind])
    return value


def _timestamp(value: Any) -> object:
    try:
        datetime.fromisoformat(value).astimezone(UTC)
    except (ValueError, TypeError, OverflowError):
        raise ShapeError("a time such as 2027-01-02T16:00:00Z") from None
    return value


def _member(kind: type[StrEnum], value: Any) -> object:
    try:
        return kind(value)
    except ValueError:
        raise ShapeError(f"one of {', '.join(kind)}") from None


def _first_fit(kinds: tuple[Any, ...], value: object, lenient: bool) -> object:
    if value is None and NoneType in kinds:
        return None
    first, *others = (kind for kind in kinds if kind is not NoneType)
    for kind in others:
        with suppress(ShapeError):
            return _convert(kind, value, lenient)
    return _convert(first, value, lenient)


def _container(origin: type, kinds: tuple[Any, ...], value: object, lenient: bool) -> object:
    if issubclass(origin, Mapping):
        if not isinstance(value, dict):
            raise ShapeError("a JSON object")
        return {key: _convert(kinds[1], each, lenient) for key, each in value.items()}
    if not isinstance(value, list) or (origin is tuple and len(value) != len(kinds)):
        raise ShapeError("a list")
    if origin is tuple:
        return tuple(_convert(kind, each, lenient) for kind, each in zip(kinds, value, strict=True))
    return [_convert(kinds[0], each, lenient) for each in value]


def _plain(value: Any) -> object:
    if hasattr(value, "to_json"):
        return value.to_json()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value
