"""The dataclasses that a saved model may hold, under names that outlive a class's name."""

from collections.abc import Callable
from typing import Any

CLASSES: dict[str, Any] = {}
NAMES: dict[type, str] = {}


def record[T: type](name: str) -> Callable[[T], T]:
    """Let a dataclass be saved as `name`.

    The name and the fields are part of the file format. A change to either needs a new format
    version and a migration.
    """

    def register(kind: T) -> T:
        CLASSES[name], NAMES[kind] = kind, name
        return kind

    return register
