"""A sequence of exact numbers that are built on first access."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload

from ata_verify.arithmetic.array_types import Floats, Indices


class LazySequence[T](Sequence[T]):
    """The cached values of ``build_item(index)``. ``floats`` holds an approximation of each."""

    def __init__(self, build_item: Callable[[int], T], floats: Floats) -> None:
        self._build_item = build_item
        self._cache: dict[int, T] = {}
        self._positions = range(len(floats))
        self.floats = floats

    def __len__(self) -> int:
        return len(self.floats)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: Any) -> T | Sequence[T]:
        item = self._cache.get(index)
        if item is None:
            positions = self._positions[index]
            if isinstance(positions, range):
                return tuple(map(self.__getitem__, positions))
            item = self._cache[positions] = self._build_item(positions)
        return item

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, self._positions)


def build_at_index[T](build_item: Callable[[int], T], indices: Indices, position: int) -> T:
    """Return ``build_item(indices[position])``. Unlike a closure, a ``partial`` of this function can be pickled."""
    return build_item(indices.item(position))
