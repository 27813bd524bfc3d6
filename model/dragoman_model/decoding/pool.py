"""Hands out the blocks of a cache that is allocated once and never moves."""


class BlockPool:
    def __init__(self, blocks: int) -> None:
        # A stack: the blocks used last are used next, so a quiet server touches little of its cache.
        self._free = list(reversed(range(blocks)))

    @property
    def free(self) -> int:
        return len(self._free)

    def take(self, count: int) -> list[int]:
        if count > self.free:
            raise ValueError(f"{count} blocks were asked for, but only {self.free} are free")
        return [self._free.pop() for _ in range(count)]

    def give_back(self, blocks: list[int]) -> None:
        self._free.extend(reversed(blocks))
