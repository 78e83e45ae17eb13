"""A script that turns a default model into an ONNX graph and a tokenizer file.

conversion.py embed|entail SOURCE_FOLDER GRAPH TOKENIZER

The graph takes token ids without padding. It stays in 32-bit floats: see benchmarks/speed.md.
"""

import sys
from typing import Any

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

_LARGE_VOCABULARY = 100_000


class Embedding(torch.nn.Module):
    """A unit vector for each text."""

    def __init__(self, source: str) -> None:
        super().__init__()
        model = SentenceTransformer(source, device="cpu", local_files_only=True)
        self.tokenizer = model.tokenizer
        self.max_tokens = model.max_seq_length
        self.body: Any = model.transformers_model

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(self.body(ids).last_hidden_state.mean(dim=1))


class Entailment(torch.nn.Module):
    """The chances of entailment and of contradiction for each pair."""

    def __init__(self, source: str) -> None:
        super().__init__()
        model = CrossEncoder(source, device="cpu", local_files_only=True)
        self.tokenizer = model.tokenizer
        self.max_tokens = model.max_seq_length
        self.body: Any = model.transformers_model
        labels = self.body.config.label2id
        self.columns = [labels["entailment"], labels["contradiction"]]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.body(ids).logits.softmax(dim=1)[:, self.columns]


def convert(job: str, source: str, graph: str, tokenizer: str) -> None:
    network = Embedding(source) if job == "embed" else Entailment(source)
    words = network.body.get_input_embeddings()
    if words.num_embeddings > _LARGE_VOCABULARY:
        # It is most of the file, and is only looked up, so half precision will do.
        words.half().register_forward_hook(lambda _layer, _ids, vectors: vectors.float())
    network.body.set_attn_implementation("eager")
    torch.onnx.export(
        network.eval(),
        (torch.ones((2, 17), dtype=torch.long),),
        graph,
        input_names=["ids"],
        dynamic_shapes=({0: "batch", 1: "tokens"},),
        external_data=False,
    )
    backend = network.tokenizer.backend_tokenizer
    backend.no_padding()
    backend.enable_truncation(network.max_tokens)
    backend.save(tokenizer, pretty=False)


if __name__ == "__main__":
    convert(*sys.argv[1:])
