"""The image's last build step: download the default models, and use each of them once.

That proves they load. It also leaves bytecode for just the modules that a run imports: compiling
every installed module would make the image larger and its build slower.
"""

import importlib
import os
from pathlib import Path

import torch

from evaldrift.judges import LOCAL_MODEL, Answer, make_judge, score_answers
from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.encoder import ModelEncoder
from evaldrift.models.hub import download

IMPORTED_ON_DEMAND = [
    "anthropic",
    "evaldrift.app.commands.run",
    "httpcore2",
    "jsonschema",
    "openpyxl",
    "pyarrow.parquet",
    "scipy.stats",
    "sklearn.cluster",
    "yaml",
]

if torch.version.cuda:
    raise SystemExit("A dependency replaced the CPU build of torch with a CUDA build.")

for name in (DEFAULT_MODEL, LOCAL_MODEL):
    download(name, Path(os.environ["EVALDRIFT_MODELS"], name))

encoder = ModelEncoder(DEFAULT_MODEL)
answer = Answer("When do you open?", "The doors are unlocked at nine.", ("We open at nine.",))
score_answers([answer], make_judge("local", encoder, claude=None, cache={}), encoder)

for name in IMPORTED_ON_DEMAND:
    importlib.import_module(name)
