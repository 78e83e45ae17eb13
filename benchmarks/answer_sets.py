"""Read answers that people labelled, split them in halves, and add falsified sentences."""

import json
import random
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.faithfulness_edits import HARD_EDITS, PLAIN_EDITS, Edit
from evaldrift.judges import Answer
from evaldrift.judges.claims import find_claims

SETS = ("ragtruth-qa", "qags", "begin-wow", "mtrag")
EDITED = ("begin-wow", "mtrag")


@dataclass(frozen=True)
class Row:
    kind: str  # the name of a data set, or of the edit that this sentence tests
    source: str  # answers that share it stay in one half, and are resampled together
    answer: Answer
    faithful: bool
    flawless: bool = False  # it has the top rating

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.source.encode()) % 2 == 1


def read_set(data: Path, name: str) -> list[Row]:
    rows = []
    for line in (data / name / "answers.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        answer = Answer(row["question"], row["answer"], tuple(row["contexts"]))
        flawless = row["faithfulness_rating"] == (4 if name == "mtrag" else 1)
        rows.append(Row(name, _source(name, row), answer, row["faithful"] == 1, flawless))
    return rows


def _source(name: str, row: dict[str, Any]) -> str:
    """Identify the text that an answer is about: by the start of its id, or by its context."""
    if name == "mtrag":
        return "-".join(row["id"].split("-")[:2])
    if name == "ragtruth-qa":
        return row["id"].split("-")[0]
    return row["contexts"][0].lower().replace(" ", "")


def read_half(data: Path, *, held_out: bool) -> list[Row]:
    rows = [row for name in SETS for row in read_set(data, name) if row.is_held_out == held_out]
    editable = [row for row in rows if row.kind in EDITED]
    return rows + edited_rows(editable, PLAIN_EDITS, 120) + edited_rows(editable, HARD_EDITS, 90)


def edited_rows(rows: list[Row], edits: dict[str, Edit], count: int) -> list[Row]:
    """`count` sentences of top-rated answers, each followed by its falsified copy."""
    rng = random.Random(1)
    pool = [
        (row, claim)
        for row in rows
        if row.flawless and row.answer.contexts
        for claim in find_claims(row.answer.answer).sentences
        if len(claim.split()) >= 6
    ]
    rng.shuffle(pool)
    found: list[Row] = []
    for pair in range(count):
        kind = list(edits)[pair % len(edits)]
        for position, (row, claim) in enumerate(pool):
            falsified = edits[kind](claim, " ".join(row.answer.contexts), rng)
            if falsified:
                for text in (claim, falsified):
                    answer = Answer(row.answer.question, text, row.answer.contexts)
                    found.append(Row(kind, row.source, answer, faithful=text == claim))
                del pool[position]
                break
    return found
