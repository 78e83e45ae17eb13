"""The files that `benchmarks.speed` times, written to the working directory."""

import json
import random
from pathlib import Path


def write_inputs(data):
    def texts(name):
        return _shuffled([row["text"] for row in _read(data / name / "queries.jsonl")])

    banking, bing = list(dict.fromkeys(texts("banking77"))), texts("bing-covid")
    mixed = banking + texts("clinc150")
    mixed = _shuffled(mixed + [f"please, {text}" for text in mixed])
    long = _edited(texts("arena-hard"), 2500)
    queries = {
        "eval": banking[:500],
        "prod": banking[500:2500],
        "bing-eval": bing[:500],
        "bing": bing,
        "long-eval": long[:500],
        "long": long[500:],
        "large-eval": mixed[:5000],
        "large": mixed[5000:55000],
        "small-eval": (small := texts("hwu64"))[:100],
        "small": small[100:600],
    }
    for name, rows in queries.items():
        _write(name, [{"text": text} for text in rows])
    answers = _read(data / "ragtruth-qa" / "answers.jsonl")[:200]
    _write(
        "answers", [{k: r[k] for k in ("id", "question", "answer", "contexts")} for r in answers]
    )
    for size in (200, 20_000):
        for seed, system in enumerate("abc"):
            rows = _rankings(mixed[:size], seed)
            _write(f"{system}-{size}", rows)
            _write(f"{system}-{size}-bare", [row | {"cluster": None} for row in rows])


def _edited(prompts, count):
    """Each round over the prompts drops one word of each and swaps two others."""
    rng, edited = random.Random(0), []
    for number in range(count):
        words = prompts[number % len(prompts)].split(" ")
        if number >= len(prompts) and len(words) > 3:
            del words[rng.randrange(len(words))]
            a, b = rng.sample(range(len(words)), 2)
            words[a], words[b] = words[b], words[a]
        edited.append(" ".join(words))
    return _shuffled(edited)


def _rankings(queries, seed):
    rng = random.Random(seed)
    return [
        {
            "id": f"q{n}",
            "query": query,
            "cluster": f"cluster {n % 20}",
            "retrieved_ids": [f"d{n + offset}" for offset in rng.sample(range(14), 10)],
            "relevant_ids": [f"d{n + offset}" for offset in range(3)],
        }
        for n, query in enumerate(queries)
    ]


def _shuffled(items):
    return random.Random(0).sample(items, len(items))


def _read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _write(name, rows):
    Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
