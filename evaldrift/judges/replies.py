"""Claude's replies, kept so that nothing is paid for twice."""

from collections.abc import Iterator, MutableMapping

from evaldrift.models.cache import DiskCache


class Replies(MutableMapping[str, str]):
    """Claude's replies by hash: from the state, else from the disk cache."""

    def __init__(self, remembered: dict[str, str], disk: DiskCache | None) -> None:
        self._known, self._disk = dict(remembered), disk

    def __getitem__(self, key: str) -> str:
        if key not in self._known and self._disk:
            self._known |= {k: stored.decode() for k, stored in self._disk.get([key]).items()}
        return self._known[key]

    def __setitem__(self, key: str, reply: str) -> None:
        self._known[key] = reply
        if self._disk:
            self._disk.put({key: reply.encode()})

    def __delitem__(self, key: str) -> None:
        del self._known[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)
