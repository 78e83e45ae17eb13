"""Unpacking zips safely, since anyone may have made them."""

import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath

from evaldrift.errors import InputError
from evaldrift.records import SourceFile
from evaldrift.sources import limits
from evaldrift.sources.file_selection import is_data

_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")  # The second starts a zip with no files.
# These formats are zips inside, but their readers take them whole.
_DOCUMENT_SUFFIXES = {".xlsx", ".xlsm", ".ods", ".npz", ".eval"}
# These members mark an Office document and an Inspect AI log, whatever the file is called.
_DOCUMENT_MEMBERS = {"[Content_Types].xml", "_journal/start.json"}
_ENCRYPTED_FLAG = 1
_DAMAGED_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)


class Unpacker:
    """Unpacks the zips of one input. The limits on files and bytes apply to their total."""

    def __init__(self, new_folder: Callable[[], Path]) -> None:
        self._new_folder = new_folder
        self._bytes = 0
        self._files = 0

    def data_files(self, file: SourceFile, depth: int = 0) -> list[SourceFile]:
        """Return the data files in a zip and in the zips inside it. Any other file is kept."""
        if not is_archive(file):
            return [file]
        if depth >= limits.MAX_ZIP_DEPTH:
            raise InputError(f"{file.name} is nested too deep in zips. Zip the files only once.")
        members = self.unpack(file, lambda member: is_data(member, None))
        return [found for member in members for found in self.data_files(member, depth + 1)]

    def unpack(self, file: SourceFile, wanted: Callable[[str], bool]) -> list[SourceFile]:
        folder = self._new_folder()
        try:
            with zipfile.ZipFile(file.path) as archive:
                members = self._choose_members(archive, file.name, wanted)
                for name, member in members.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    # Copying bytes, unlike extracting, can create no link or device.
                    with archive.open(member) as source, (folder / name).open("xb") as target:
                        shutil.copyfileobj(source, target)
        except (*_DAMAGED_ZIP_ERRORS, FileExistsError, NotADirectoryError) as error:
            raise _damaged(file) from error
        return [
            SourceFile(folder / name, f"{file.name}/{name}", file.uploaded)
            for name in sorted(members)
        ]

    def _choose_members(
        self, archive: zipfile.ZipFile, name: str, wanted: Callable[[str], bool]
    ) -> dict[str, zipfile.ZipInfo]:
        """Limits are checked on the declared sizes, which zipfile never reads past."""
        chosen: dict[str, zipfile.ZipInfo] = {}
        for member in archive.infolist():
            path = _safe_path(member, name)
            if member.filename.endswith(("/", "\\")) or not wanted(path):
                continue
            if path in chosen:
                raise InputError(f"{name} holds two files named {path}. Zip it again.")
            _check_readable(member, name)
            chosen[path] = member
            self._files += 1
            self._bytes += member.file_size
            limits.check_file_count(self._files, name)
            limits.check_unpacked(self._bytes, name)
        return chosen


def is_archive(file: SourceFile) -> bool:
    if file.path.suffix.lower() in _DOCUMENT_SUFFIXES:
        return False
    with file.path.open("rb") as stream:
        if stream.read(4) not in _SIGNATURES:
            return False
    try:
        with zipfile.ZipFile(file.path) as archive:
            return _DOCUMENT_MEMBERS.isdisjoint(archive.namelist())
    except _DAMAGED_ZIP_ERRORS as error:
        raise _damaged(file) from error


def _safe_path(member: zipfile.ZipInfo, name: str) -> str:
    path = PurePosixPath(member.filename.replace("\\", "/"))  # Some Windows tools write "\".
    if ".." in path.parts or PureWindowsPath(path).anchor:
        raise InputError(f"{name} holds a path that leads outside it. Zip it with relative paths.")
    return str(path)


def _check_readable(member: zipfile.ZipInfo, name: str) -> None:
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise InputError(f"{name} is protected by a password. Zip it without one.")
    # zipfile bounds the memory it uses for these two methods only.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} uses an unusual compression method. Zip it with Deflate.")


def _damaged(file: SourceFile) -> InputError:
    return InputError(f"{file.name} is a damaged or incomplete zip. Create it again.")
