"""Read the team's documents: rows with an id and a text, or a folder with a file for each."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path, PurePosixPath

from evaldrift.errors import InputError
from evaldrift.readers import field_names
from evaldrift.readers.fields import Field
from evaldrift.readers.formats.opening import input_name, open_tables
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.field_hints import field_hint
from evaldrift.readers.values import BadRow, as_id, as_label
from evaldrift.records import Document, Source

MOST_DOCUMENTS = 200_000

_TEXT_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc")
_MOST_CHARACTERS = 20_000  # of a document; the rest is not searched
_ID = Field((*field_names.LISTED_DOCUMENT, "_id", "slug", "path", "url", "source"))
_TEXT = Field((*field_names.PASSAGE_TEXT, "contents", "body", "document", "answer"))
_TITLE = Field(("title", "metadata.title", "name", "heading", "question"))
_SPELLINGS: Sequence[Callable[[PurePosixPath, Path], str]] = (
    lambda path, _: str(path),
    lambda path, _: str(path.with_suffix("")),
    lambda path, folder: str(folder.name / path),
    lambda path, folder: str(folder.name / path.with_suffix("")),
    lambda path, _: path.name,
    lambda path, _: path.stem,
)


def read_corpus(files: Sequence[Source]) -> list[Document]:
    """Rows with the same id, such as the chunks of one article, are joined."""
    documents: dict[str, Document] = {}
    for table in open_tables(files, ReadOptions()):
        for place, row in table.rows():
            with table.locating_errors(place):
                id_ = as_id(_ID.get(row))
                title, text = (as_label(field.get(row)) or "" for field in (_TITLE, _TEXT))
                if id_ is None or (not title and _TEXT.get(row) is None):
                    raise BadRow(
                        'a document needs an id and a text. Write each like {"id": "refunds", '
                        f'"text": "…"}}.{field_hint(table)}'.removesuffix(".")
                    )
            if id_ in documents:
                title, text = documents[id_].title, f"{documents[id_].text}\n{text}"
            documents[id_] = Document(id_, title, text[:_MOST_CHARACTERS])
            _check_count(len(documents), input_name(files))
    if not documents:
        raise InputError(f"{input_name(files)}: it has no documents. Add some, or remove `corpus`.")
    return list(documents.values())


def text_files_in(folder: Path) -> list[Path]:
    """Return the folder's documents, or nothing if it is a folder of rows with a README."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _TEXT_SUFFIXES and path.is_file()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return files if any(path.stem.lower() != "readme" for path in files) else []


def read_text_files(folder: Path, files: list[Path], known_ids: Collection[str]) -> list[Document]:
    """A document's id is its path, spelled in the way that gives the most of `known_ids`."""
    _check_count(len(files), str(folder))
    paths = [PurePosixPath(file.relative_to(folder).as_posix()) for file in files]
    spelled = [[spell(path, folder.resolve()) for path in paths] for spell in _SPELLINGS]
    unique = [ids for ids in spelled if len(set(ids)) == len(ids)]
    ids = max(unique, key=lambda ids: sum(id_ in known_ids for id_ in ids))
    return [Document(id_, "", _start_of(file)) for id_, file in zip(ids, files, strict=True)]


def _start_of(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            return stream.read(_MOST_CHARACTERS)
    except UnicodeDecodeError:
        raise InputError(f"{file}: it is not UTF-8 text. Save it as UTF-8.") from None


def _check_count(count: int, name: str) -> None:
    if count > MOST_DOCUMENTS:
        raise InputError(
            f"{name}: it has more than the limit of {MOST_DOCUMENTS:,} documents. Give `corpus` "
            "only those that this eval set is about."
        )
