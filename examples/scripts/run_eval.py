"""Run the eval set through a retriever, and write the `results` file that evaldrift gates.

    python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl

Replace `search` with a call to your own system. The rest can stay.
"""

import json
import re
import sys
from pathlib import Path

HELP_PAGES = {
    "refunds": "refund money back for a returned order, a double charge or a cancelled purchase",
    "shipping": "track a parcel, delivery times, shipping abroad, late or lost package",
    "login": "reset a password, sign in, locked account, two-factor login code",
    "invoices": "download an invoice or receipt, VAT number, billing address",
}


def search(query: str) -> list[str]:
    """Document ids, best first. This stand-in ranks by the words shared with the query."""
    shared = {id: len(words(query) & words(page)) for id, page in HELP_PAGES.items()}
    return sorted((id for id in shared if shared[id]), key=lambda id: -shared[id])


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower()))


def main(eval_set: Path, results: Path) -> None:
    with eval_set.open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines if line.strip()]
    rows = [{"id": case["id"], "retrieved_ids": search(case["query"])} for case in cases]
    results.parent.mkdir(parents=True, exist_ok=True)
    results.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
