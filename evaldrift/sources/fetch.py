"""Fetching the files that an input names, be it a path, a URL or an artifact.

Many runs upload an artifact of the same name. `Sources._candidates` decides which one is meant.
"""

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
from evaldrift.sources import artifacts, file_selection
from evaldrift.sources.artifacts import Artifact, Listing, NoArtifact
from evaldrift.sources.downloads import download_url, save
from evaldrift.sources.path_or_url import ARTIFACT_PREFIX, contains_url, is_artifact, is_url
from evaldrift.sources.paths import find_files
from evaldrift.sources.private_names import with_private_names
from evaldrift.sources.zips import Unpacker, is_archive

_PRODUCTION_DATA = ("prod", "reranker-scores")


class Sources:
    """Fetches the inputs of one command. Downloads go into the folder `scratch`."""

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
        # For each setting that was read from another run's artifact, this holds that artifact.
        self.artifacts_from_other_runs: dict[str, Artifact] = {}

    def fetch(self, spec: str, *, setting: str) -> list[SourceFile]:
        """Return the data files that `spec` names, in order of name, without the empty ones.

        Fetch `prod` first, since the first URL decides who gets the auth header, and `results`
        before `baseline`, so that a run is never compared with itself.
        """
        spec = spec.strip()
        if not spec:
            raise Unavailable(f"{setting} is empty. If it comes from a secret, set the secret.")
        try:
            files = self._files(spec, setting)
            if setting in _PRODUCTION_DATA:
                files = with_private_names(files, spec, setting)
            non_empty = [file for file in files if file.path.stat().st_size]
        except OSError as error:  # Its own text would quote a path, which may be a mistyped URL.
            raise Unavailable(f"{setting} could not be read: {error.strerror}.") from None
        if not non_empty:
            cause = f"{files[0].name} is empty" if files else "it holds no data file"
            raise Unavailable(f"{setting}: {cause}. Check the step that produces it.")
        if setting == "results":
            self._results = non_empty
        return non_empty

    @cached_property
    def merged_onto(self) -> str | None:
        return git.merged_onto(self.github) if self._context.is_change else None

    def listing(self, name: str) -> Listing:
        return self._listings.setdefault(name, Listing(self.github, name))

    def download(self, artifact: Artifact, *, only: str | None = None) -> list[SourceFile]:
        """Return the artifact's files, empty ones too. In the glob `only`, `*` crosses folders."""
        return self._members(artifact, partial(fnmatchcase, pat=only or "*"), self._unpacker())

    def _files(self, spec: str, setting: str) -> list[SourceFile]:
        if is_artifact(spec):
            if contains_url(spec):
                raise InputError(
                    f"{setting} has a URL after {ARTIFACT_PREFIX}. Give one or the other."
                )
            name, _, pattern = spec.removeprefix(ARTIFACT_PREFIX).strip().partition("/")
            return self._from_artifact(name, pattern.lstrip("/"), setting)
        if "://" in spec:
            files = [self._from_url(spec, setting)]
        else:
            found = find_files(spec, setting=setting, in_actions=self._context.in_actions)
            if setting in _PRODUCTION_DATA:  # A damaged zip is named before it is opened.
                found = with_private_names(found, spec, setting)
            files = [self._copy_if_pipe(file) for file in found]
        unpacker = self._unpacker()
        return [data for file in files for data in unpacker.data_files(file)]

    def _from_url(self, url: str, setting: str) -> SourceFile:
        if not is_url(url):
            raise InputError(
                f"{setting} must be a path, an https:// URL or artifact:NAME. For a file in "
                "cloud storage, give a signed https:// URL or copy it here in an earlier step."
            )
        # Only the server of the first URL gets the header, so that it cannot leak to another.
        self._auth_origin = self._auth_origin or http.origin(url)
        header = self._auth_header if http.origin(url) == self._auth_origin else None
        return download_url(url, setting=setting, auth_header=header, scratch=self._new_folder())

    def _copy_if_pipe(self, file: SourceFile) -> SourceFile:
        """Copy a pipe such as /dev/stdin to a file, because a pipe can be read only once."""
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
            if artifact.run_id not in self._own_run_ids():
                self.artifacts_from_other_runs[setting] = artifact
            return files
        if setting == "baseline":
            self._refuse_own_baseline(name, pattern)
        raise self._no_artifact(name, setting, expired)

    def _candidates(self, name: str, setting: str) -> Iterator[Artifact]:
        """Yield the artifacts that the setting may use, best first, with few requests."""
        if setting == "baseline":
            # The best baseline is that of the commit which the change is merged onto.
            for batch in self._from_trusted_branches(name):
                base = self.merged_onto
                yield from (artifact for artifact in batch if base and artifact.commit == base)
                yield from (artifact for artifact in batch if not base or artifact.commit != base)
            return

        yield from self._from_this_run(name)
        if setting != "results" or self._may_use_results_of_other_commits():
            for batch in self._from_trusted_branches(name):
                yield from batch
        elif self._context.sha and not self._context.is_change:
            for batch in self.listing(name).batches(commit=self._context.sha):
                yield from batch

    def _may_use_results_of_other_commits(self) -> bool:
        """A change, push or release may not, or it would pass without having been measured."""
        context = self._context
        if context.is_change or context.is_release or context.event in ("push", "workflow_run"):
            return False
        return context.branch in (None, context.default_branch)

    def _own_run_ids(self) -> list[str]:
        return [run for run in (self._context.run_id, self._context.upstream_run_id) if run]

    def _from_this_run(self, name: str) -> Iterator[Artifact]:
        for run_id in self._own_run_ids():
            yield from artifacts.in_run(self.github, name, run_id)

    def _from_trusted_branches(self, name: str) -> Iterator[list[Artifact]]:
        """Yield other runs' artifacts from the base branch, and then from the default branch."""
        default = self._context.default_branch
        if not default and any(self.listing(name).batches()):
            default = self.github.call("GET", "", needs="contents: read")["default_branch"]
        branches = [branch for branch in (self._context.base_branch, default) if branch]
        for branch in dict.fromkeys(branches):
            for batch in self.listing(name).batches(branch=branch):
                yield [artifact for artifact in batch if artifact.run_id not in self._own_run_ids()]

    def _refuse_own_baseline(self, name: str, pattern: str) -> None:
        """Raise if this run uploaded the baseline itself, rather than go on without one.

        An upload that equals this run's results is fine: it is the baseline for later runs.
        """
        own = next((a for a in self._from_this_run(name) if not a.expired), None)
        if own is None:
            return
        files = self._data_in(own, pattern, "baseline")
        holds_results = any(
            filecmp.cmp(file.path, results.path, shallow=False)
            for file in files
            for results in self._results
        )
        if files and not holds_results:
            raise Unavailable(
                f'baseline: only this run has uploaded "{name}", and a run is never compared with '
                "its own upload. If it holds the base branch's results, fetch it with "
                "actions/download-artifact and give its path."
            )

    def _data_in(self, artifact: Artifact, pattern: str, setting: str) -> list[SourceFile]:
        unpacker = self._unpacker()
        members = self._members(
            artifact, partial(file_selection.is_data, pattern=pattern), unpacker
        )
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
        if wanted(artifact.name):
            return [artifacts.as_raw_file(download)]
        return []

    def _no_artifact(self, name: str, setting: str, expired: bool) -> NoArtifact:
        where = f"this run or from {self._context.base_branch or 'the default branch'}"
        if setting == "results" and not self._may_use_results_of_other_commits():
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
