"""Limits on the size and download time of one input. A hosted runner has about 14 GB of disk."""

from evaldrift.errors import InputError

MAX_DOWNLOAD_BYTES = 2 * 2**30  # This is the size after the response is decompressed.
# A response that decompresses to this many times its size is refused before it fills the disk.
MAX_EXPANSION = 300
EXPANSION_CHECKED_FROM_BYTES = 128 * 2**20
MAX_DOWNLOAD_SECONDS = 15 * 60
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_FILES = 10_000
MAX_ZIP_DEPTH = 2  # An artifact is a zip, so an uploaded zip arrives inside another.


def check_download(size: int, name: str) -> None:
    if size > MAX_DOWNLOAD_BYTES:
        raise _too_big(name, f"is larger than {MAX_DOWNLOAD_BYTES / 2**30:g} GiB")


def check_expansion(size: int, received: int, name: str) -> None:
    if size > max(EXPANSION_CHECKED_FROM_BYTES, MAX_EXPANSION * received):
        raise _too_big(name, f"expands to over {MAX_EXPANSION} times the bytes that were sent")


def check_unpacked(size: int, name: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise _too_big(name, f"unpacks to more than {MAX_UNPACKED_BYTES / 2**30:g} GiB")


def check_file_count(count: int, name: str) -> None:
    if count > MAX_FILES:
        raise _too_big(name, f"holds more than {MAX_FILES:,} files")


def _too_big(name: str, cause: str) -> InputError:
    return InputError(f"Refused {name}: it {cause}. Export a sample or a shorter period.")
