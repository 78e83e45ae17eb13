"""Rewrite the images' lock files with the newest versions that pyproject.toml allows. Needs uv."""

import re
import subprocess
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
# Only conversion and other models use these, so the light image goes without.
HEAVY = {"onnxscript", "sentence-transformers", "torch", "transformers"}
# The Dockerfile takes torch's CPU build from PyTorch's index. `pip check` holds it to this list.
FOR_TORCH = ["fsspec", "jinja2", "networkx", "setuptools", "sympy"]


def name_of(requirement: str) -> str:
    return re.split(r"[<>=\s]", requirement)[0]


def lock(requirements: list[str], to: Path, *flags: str) -> None:
    command = ["uv", "pip", "compile", "-", "--generate-hashes", "--no-header", "--no-annotate"]
    command += ["--python-version=3.11", "--python-platform=x86_64-manylinux_2_36", *flags]
    locked = subprocess.check_output(
        [*command, "--quiet"], input="\n".join(requirements), text=True
    )
    to.write_text(f"# Written by scripts/lock.py.\n{locked}")


if __name__ == "__main__":
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    full, light = ROOT / "requirements/full.txt", ROOT / "requirements/light.txt"
    with TemporaryDirectory() as scratch:
        Path(scratch, "torch.txt").write_text("torch")
        lock([*wanted, *FOR_TORCH], full, f"--excludes={scratch}/torch.txt")
    lock([one for one in wanted if name_of(one) not in HEAVY], light, f"--constraints={full}")
