"""A user's repository, made of the examples, in which `evaldrift init` has been run."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ACTION = "acme/evaldrift@0123456789abcdef0123456789abcdef01234567"
WORKFLOW = ".github/workflows/evaldrift.yml"
EVAL_COMMAND = "python3 scripts/run_eval.py evals/golden.jsonl build/results.jsonl"


def create(folder: Path, *init_flags: str) -> Path:
    """Make the repository in `folder`, and return the path of the workflow that `init` wrote."""
    for name in ("evals", "scripts"):
        shutil.copytree(ROOT / "examples" / name, folder / name)
    (folder / ".gitignore").write_text("build\n")
    run(folder, "git", "init", "--initial-branch=main")
    run(folder, "git", "remote", "add", "origin", "https://github.com/acme/search")
    run(folder, *EVAL_COMMAND.split())
    # The workflow is the same without a model, and nothing has to be downloaded.
    init = [sys.executable, "-m", "evaldrift", "init", f"--action={ACTION}", "--model=none"]
    run(folder, *init, *init_flags)
    run(folder, "git", "add", ".")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(folder, "git", *author, "commit", "--no-gpg-sign", "--message=Adopt evaldrift")
    return folder / WORKFLOW


def run(folder: Path, *command: str) -> None:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
