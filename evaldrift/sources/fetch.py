"""From a setting's value to local files, and which artifact a name means."""

import tempfile
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from evaldrift import http
from evaldrift.errors import InputError, Unavailable
from evaldrift.github.client import GitHub
from evaldrift.github.context import Context
from evaldrift.records import SourceFile
from evaldrift.sources import artifacts, clutter
from evaldrift.sources.addresses import is_address, is_url
from evaldrift.sources.artifacts import Artifact, NoArtifact
from evaldrift.sources.paths import find_files
from evaldrift.sources.urls import download_url, save
from evaldrift.sources.zips import Unpacker, is_archive

ARTIFACT = "artifact:"


class Sources:
    def __init__(
        self, context: Context, *, token: str, auth_header: str | None, scratch: Path
    ) -> None:
        self._context = context
        self._github = GitHub(context, token)
        self._auth_header = auth_header
        self._auth_origin: tuple[str, str, int] | None = None
        self._scratch = scratch
        self._results_read: set[tuple[int, str]] = set()  # artifact id and file name

    def fetch(self, spec: str, *, setting: str) -> list[SourceFile]:
        """The non-empty data files that `spec` names, in order of name.

        Fetch `prod` first, since the first URL decides who gets the auth header, and `results`
        before `baseline`, so that a run is never compared with itself.
        """
        spec = spec.strip()
        if not spec:
            raise Unavailable(f"{setting} is empty. If it comes from a secret, set the secret.")
        try:
            files = self._files(spec, setting)
            filled = [file for file in files if file.path.stat().st_size]
        except OSError as error:  # Its own text would quote a path, which may be a mistyped URL.
            raise Unavailable(f"{setting} could not be read: {error.strerror}.") from None
        if not filled:
            cause = f"{files[0].name} is empty" if files else "it holds no data file"
            raise Unavailable(f"{setting}: {cause}. Check the step that produces it.")
        return filled

    def artifacts(self, name: str) -> list[Artifact]:
        """All of that name from this repository itself, newest first, expired ones included."""
        return artifacts.in_repository(self._github, name)

    def download(self, artifact: Artifact, *, only: str | None = None) -> list[SourceFile]:
        """Its files, empty ones too, or those matching `only`, in which `*` crosses folders."""
        return self._members(artifact, partial(fnmatchcase, pat=only or "*"), self._unpacker())

    def _files(self, spec: str, setting: str) -> list[SourceFile]:
        if spec.startswith(ARTIFACT):
            if is_address(spec):
                raise InputError(f"{setting} has a URL after {ARTIFACT}. Give one or the other.")
            name, _, pattern = spec.removeprefix(ARTIFACT).strip().partition("/")
            return self._from_artifact(name, pattern.lstrip("/"), setting)
        if "://" in spec:
            files = [self._from_url(spec, setting)]
        else:
            found = find_files(spec, setting=setting, in_actions=self._context.in_actions)
            files = [self._rereadable(file) for file in found]
        unpacker = self._unpacker()
        return [data for file in files for data in unpacker.data_files(file)]

    def _from_url(self, url: str, setting: str) -> SourceFile:
        if not is_url(url):
            raise InputError(
                f"{setting} must be a path, an https:// URL or artifact:NAME. For a file in "
                "cloud storage, give a signed https:// URL or copy it here in an earlier step."
            )
        self._auth_origin = self._auth_origin or http.origin(url)
        header = self._auth_header if http.origin(url) == self._auth_origin else None
        return download_url(url, setting=setting, auth_header=header, scratch=self._new_folder())

    def _rereadable(self, file: SourceFile) -> SourceFile:
        """A pipe, such as /dev/stdin, can be read only once."""
        if not file.path.is_fifo():
            return file
        copy = self._new_folder() / "piped"
        with file.path.open("rb") as pipe:
            save(iter(partial(pipe.read, 2**20), b""), copy, file.name)
        return SourceFile(copy, file.name)

    def _from_artifact(self, name: str, pattern: str, setting: str) -> list[SourceFile]:
        if not name:
            raise InputError(f"{setting} names no artifact. Write artifact:NAME[/file].")
        expired = False
        for artifact in self._candidates(name, setting):
            if artifact.expired:
                expired = True
                continue
            try:
                files = self._data_in(artifact, pattern, setting)
            except NoArtifact:  # It expired after it was listed.
                expired = True
                continue
            read = {(artifact.id, file.name) for file in files}
            if setting == "results":
                self._results_read |= read
            if setting != "baseline" or not read & self._results_read:
                return files
        raise self._no_artifact(name, setting, expired)

    def _candidates(self, name: str, setting: str) -> Iterator[Artifact]:
        """Artifacts in order of preference. Each list is asked for only if it is needed."""
        if setting == "baseline":
            earlier = self._from_trusted_branches(name)
            # If earlier runs uploaded this name too, this run's is the candidate, not a baseline.
            yield from earlier or self._from_this_run(name)
            return
        yield from self._from_this_run(name)
        if not self._must_be_own(setting):
            yield from self._from_trusted_branches(name)

    def _must_be_own(self, setting: str) -> bool:
        """The base branch's results would pass a change that nobody has measured."""
        return setting == "results" and self._context.is_change

    def _own_runs(self) -> list[str]:
        return [run for run in (self._context.run_id, self._context.upstream_run_id) if run]

    def _from_this_run(self, name: str) -> Iterator[Artifact]:
        for run_id in self._own_runs():
            yield from artifacts.in_run(self._github, name, run_id)

    def _from_trusted_branches(self, name: str) -> list[Artifact]:
        earlier = [a for a in self.artifacts(name) if a.run_id not in self._own_runs()]
        default = self._context.default_branch
        if earlier and not default:
            default = self._github.call("GET", "", needs="contents: read")["default_branch"]
        branches = dict.fromkeys(filter(None, (self._context.base_branch, default)))
        return [
            artifact for branch in branches for artifact in earlier if artifact.branch == branch
        ]

    def _data_in(self, artifact: Artifact, pattern: str, setting: str) -> list[SourceFile]:
        unpacker = self._unpacker()
        members = self._members(artifact, partial(clutter.is_data, pattern=pattern), unpacker)
        if pattern and not members:
            raise Unavailable(
                f'{setting}: no file in artifact:{artifact.name} matches "{pattern}". Paths in an '
                "artifact start below the folder that was uploaded."
            )
        return [data for member in members for data in unpacker.data_files(member, depth=1)]

    def _members(
        self, artifact: Artifact, wanted: Callable[[str], bool], unpacker: Unpacker
    ) -> list[SourceFile]:
        download = artifacts.download_artifact(self._github, artifact, self._new_folder())
        if is_archive(download):
            return unpacker.unpack(download, wanted)
        return [artifacts.as_raw_file(download)] if wanted(artifact.name) else []

    def _no_artifact(self, name: str, setting: str, expired: bool) -> NoArtifact:
        where = f"this run or from {self._context.base_branch or 'the default branch'}"
        if self._must_be_own(setting):
            where = "this run"
        elif setting == "baseline":
            where = f"an earlier run on {self._context.base_branch or 'the default branch'}"
        if expired:
            message = f'every artifact "{name}" from {where} has expired. Upload a new one.'
        else:
            message = f'there is no artifact "{name}" from {where}. Check the name, or upload it.'
        return NoArtifact(f"{setting}: {message}", expired=expired)

    def _unpacker(self) -> Unpacker:
        return Unpacker(self._new_folder)

    def _new_folder(self) -> Path:
        self._scratch.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._scratch))
