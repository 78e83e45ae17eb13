"""A cache of Claude's replies, so that no request is paid for twice."""

from collections.abc import Iterator, MutableMapping

from evaldrift.models.cache import DiskCache


class Replies(MutableMapping[str, str]):
    """Replies by the hash of their request: from the saved state, or else from the disk cache."""

    def __init__(self, remembered: dict[str, str], disk: DiskCache | None) -> None:
        self._known = dict(remembered)
        self._disk = disk

    def __getitem__(self, key: str) -> str:
        if key not in self._known and self._disk:
            stored = self._disk.get([key])
            if key in stored:
                self._known[key] = stored[key].decode()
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
