"""Parse every workflow and action with GitHub's own parser. Run by scripts/check-github."""

import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.stand_ins import repository
from scripts.stand_ins.repository import EVAL_COMMAND, ROOT

PARSER = Path(__file__).parent / "build" / "parse.cjs"
FILES = [
    ".github/workflows/*.y*ml",
    "examples/workflows/*.y*ml",
    "tests/fixtures/init-workflow.yml",  # The longest that `init` writes. A test keeps it current.
    "action.yml",
    "full/action.yml",
]
INIT_FLAGS = {
    "a gate": [f"--eval-command={EVAL_COMMAND}", "--prod=none"],
    "drift from an artifact": ["--results=none", "--prod=artifact:prod-sample"],
    "commands and secrets": [
        f"--eval-command={EVAL_COMMAND}",
        "--prod=build/prod.csv",
        "--prod-command=scripts/export_prod.sh 7 build/prod.csv",
        "--secrets=LOGS_DATABASE_URL",
    ],
}
# If the parser accepted these typos, its accepting the real files would mean nothing.
TYPOS = [
    (".github/workflows/ci.yml", "runs-on:", "run-on:"),
    ("tests/fixtures/init-workflow.yml", "cancelled()", "canceled()"),
    ("action.yml", "using:", "usign:"),
]


def committed() -> dict[str, str]:
    texts = {}
    for pattern in FILES:
        paths = sorted(ROOT.glob(pattern))
        if not paths:
            sys.exit(f"No file matches {pattern}.")
        texts |= {str(path.relative_to(ROOT)): path.read_text("utf-8") for path in paths}
    return texts


def written_by_init() -> dict[str, str]:
    texts = {}
    for name, flags in INIT_FLAGS.items():
        with TemporaryDirectory() as folder:
            texts[f"init with {name}"] = repository.create(Path(folder), *flags).read_text("utf-8")
    return texts


def shown_in_docs() -> dict[str, str]:
    """Return the YAML blocks that are whole workflows. Most show only a step or a config."""
    texts = {}
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        blocks = re.findall(r"(?ms)^```ya?ml\n(.*?)^```", page.read_text("utf-8"))
        for number, block in enumerate(blocks, 1):
            if re.search(r"(?m)^on:", block) and re.search(r"(?m)^jobs:", block):
                texts[f"{page.relative_to(ROOT)}, YAML block {number}"] = block
    return texts


def errors_in(texts: dict[str, str]) -> list[str]:
    files = [
        {"name": name, "content": text, "isAction": Path(name).name == "action.yml"}
        for name, text in texts.items()
    ]
    printed = subprocess.check_output(["node", PARSER], input=json.dumps(files), text=True)
    return [error for errors in json.loads(printed) for error in errors]


def main() -> None:
    texts = committed() | written_by_init() | shown_in_docs()
    if errors := errors_in(texts):
        sys.exit("\n".join(errors))
    for name, right, wrong in TYPOS:
        if not errors_in({name: texts[name].replace(right, wrong)}):
            sys.exit(f"The parser did not notice `{wrong}` in place of `{right}` in {name}.")
    print(f"GitHub's parser accepts {len(texts)} files, and refuses {len(TYPOS)} planted typos.")


if __name__ == "__main__":
    main()
