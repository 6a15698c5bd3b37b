"""A cache that is bounded by the size of what it holds."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    def __init__(self, make: Callable[[Key], Value], weigh: Callable[[Value], int], limit: int) -> None:
        self._make, self._weigh, self._room = make, weigh, limit
        self._values: OrderedDict[Key, Value] = OrderedDict()

    def __contains__(self, key: Key) -> bool:
        return key in self._values

    def __call__(self, key: Key) -> Value:
        if key in self._values:
            self._values.move_to_end(key)
            return self._values[key]
        value = self._values[key] = self._make(key)
        self._room -= self._weigh(value)
        while self._room < 0:
            self._room += self._weigh(self._values.popitem(last=False)[1])
        return value
