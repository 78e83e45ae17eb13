"""From a setting's value to local files, and which artifact a name means."""

import filecmp
import tempfile
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from evaldrift import http
from evaldrift.errors import InputError, Unavailable
from evaldrift.github import git
from evaldrift.github.client import GitHub
from evaldrift.github.context import Context
from evaldrift.records import SourceFile
from evaldrift.sources import artifacts, clutter
from evaldrift.sources.addresses import is_address, is_url
from evaldrift.sources.artifacts import Artifact, Listing, NoArtifact
from evaldrift.sources.paths import find_files
from evaldrift.sources.urls import download_url, save
from evaldrift.sources.zips import Unpacker, is_archive

ARTIFACT = "artifact:"


class Sources:
    def __init__(
        self, context: Context, *, token: str, auth_header: str | None, scratch: Path
    ) -> None:
        self._context = context
        self.github = GitHub(context, token)
        self._auth_header = auth_header
        self._auth_origin: tuple[str, str, int] | None = None
        self._scratch = scratch
        self._listings: dict[str, Listing] = {}
        self._results: list[SourceFile] = []
        self.taken: dict[str, Artifact] = {}  # by setting, the artifacts that came from other runs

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
        if setting == "results":
            self._results = filled
        return filled

    @cached_property
    def merged_onto(self) -> str | None:
        return git.merged_onto(self.github) if self._context.is_change else None

    def listing(self, name: str) -> Listing:
        return self._listings.setdefault(name, Listing(self.github, name))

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
            if artifact.run_id not in self._own_runs():
                self.taken[setting] = artifact
            return files
        if setting == "baseline":
            self._refuse_own_baseline(name, pattern)
        raise self._no_artifact(name, setting, expired)

    def _candidates(self, name: str, setting: str) -> Iterator[Artifact]:
        """Artifacts in order of preference. Each list is asked for only if it is needed."""
        if setting != "baseline":
            yield from self._from_this_run(name)
        if setting != "results" or self._may_judge_other_code():
            for batch in self._from_trusted_branches(name):
                base = self.merged_onto if setting == "baseline" else None
                yield from sorted(batch, key=lambda a: not (base and a.commit == base))
        elif self._context.sha and not self._context.is_change:
            for batch in self.listing(name).batches(commit=self._context.sha):
                yield from batch

    def _may_judge_other_code(self) -> bool:
        """Another commit's results would pass a change, push or release that nobody measured."""
        context = self._context
        is_for_code = context.is_change or context.event in ("push", "workflow_run")
        on_default = context.branch in (None, context.default_branch)
        return on_default and not (is_for_code or context.is_release)

    def _own_runs(self) -> list[str]:
        return [run for run in (self._context.run_id, self._context.upstream_run_id) if run]

    def _from_this_run(self, name: str) -> Iterator[Artifact]:
        for run_id in self._own_runs():
            yield from artifacts.in_run(self.github, name, run_id)

    def _from_trusted_branches(self, name: str) -> Iterator[list[Artifact]]:
        default = self._context.default_branch
        if not default and any(self.listing(name).batches()):
            default = self.github.call("GET", "", needs="contents: read")["default_branch"]
        for branch in dict.fromkeys(filter(None, (self._context.base_branch, default))):
            for batch in self.listing(name).batches(branch=branch):
                yield [artifact for artifact in batch if artifact.run_id not in self._own_runs()]

    def _refuse_own_baseline(self, name: str, pattern: str) -> None:
        """An upload that is not this run's results was meant as its baseline: do not go without."""
        own = next((a for a in self._from_this_run(name) if not a.expired), None)
        files = self._data_in(own, pattern, "baseline") if own else []
        if files and not any(
            filecmp.cmp(file.path, results.path, shallow=False)
            for file in files
            for results in self._results
        ):
            raise Unavailable(
                f'baseline: only this run has uploaded "{name}", and a run is never compared with '
                "its own upload. If it holds the base branch's results, fetch it with "
                "actions/download-artifact and give its path."
            )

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
        download = artifacts.download_artifact(self.github, artifact, self._new_folder())
        if is_archive(download):
            return unpacker.unpack(download, wanted)
        return [artifacts.as_raw_file(download)] if wanted(artifact.name) else []

    def _no_artifact(self, name: str, setting: str, expired: bool) -> NoArtifact:
        where = f"this run or from {self._context.base_branch or 'the default branch'}"
        if setting == "results" and not self._may_judge_other_code():
            where = "this run" if self._context.is_change else "this run or this commit"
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
