"""An image's last build step: use each default model once, converting it if it is not there.

That proves they load. It also leaves bytecode for just the modules that a run imports, and those
named as arguments: compiling every module would make the image larger and its build slower.
"""

import importlib
import sys

from evaldrift.judges import Answer, make_judge, score_answers
from evaldrift.models import DEFAULT_MODEL, MULTILINGUAL_MODEL
from evaldrift.models.encoder import ModelEncoder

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

ModelEncoder(MULTILINGUAL_MODEL).encode(["Wann öffnen Sie?"])
encoder = ModelEncoder(DEFAULT_MODEL)
answer = Answer("When do you open?", "The doors are unlocked at nine.", ("We open at nine.",))
score_answers([answer], make_judge("local", encoder, claude=None, cache={}), encoder)

for name in [*IMPORTED_ON_DEMAND, *sys.argv[1:]]:
    importlib.import_module(name)
