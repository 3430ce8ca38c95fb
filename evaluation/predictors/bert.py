"""BERT, fine-tuned whole, under a small regression head with one output a target."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evaluation.encoders import weights
from evaluation.predictors.base import Examples, Predictor, Table, mean_pearson, squared_error
from evaluation.training.gradient_descent import Arrays, Fitting, batches, descend, restore

EPOCHS = 2
BATCH = 32
RATE = 6e-5
MAX_TOKENS = 128


class Bert(Predictor):
    name = "bert"
    about = "BERT, fine-tuned"
    default_weights = "google-bert/bert-base-cased"

    def fit(
        self, train: Examples, validation: Examples, checkpoint: Arrays | None = None
    ) -> Fitting:
        self._load(train.targets.shape[1])
        tokens, held = self._tokens(train.texts), self._tokens(validation.texts)
        return descend(
            self.module,
            batches([len(each) for each in tokens], BATCH, EPOCHS),
            lambda rows: squared_error(self._read([tokens[i] for i in rows]), train.targets[rows]),
            lambda: mean_pearson(self._read_all(held), validation.targets),
            rate=RATE,
            checkpoint=checkpoint,
        )

    def predict(self, state: Arrays, examples: Examples) -> Table:
        self._load(len(state["head.bias"]))
        restore(self.module.eval(), state)
        return self._read_all(self._tokens(examples.texts))

    def _load(self, targets: int) -> None:
        import torch
        from transformers import AutoModel, AutoTokenizer

        torch.manual_seed(0)
        self.tokenizer = weights.load(AutoTokenizer, self.weights)
        encoder = weights.load(AutoModel, self.weights, dtype=torch.float32)
        head = torch.nn.Linear(encoder.config.hidden_size, targets)
        self.module = torch.nn.ModuleDict({"encoder": encoder, "head": head}).to(weights.device())

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self.tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS).input_ids)

    def _read(self, tokens: list[list[int]]) -> Any:
        padded = self.tokenizer.pad({"input_ids": tokens}, return_tensors="pt")
        states = self.module.encoder(**padded.to(weights.device())).last_hidden_state
        mask = padded.attention_mask[..., None]
        return self.module.head((states * mask).sum(1) / mask.sum(1))

    def _read_all(self, tokens: list[list[int]]) -> Table:
        import torch

        found = np.zeros((len(tokens), self.module.head.out_features))
        with torch.no_grad():
            for rows in batches([len(each) for each in tokens], 2 * BATCH, 1)[0]:
                found[rows] = self._read([tokens[i] for i in rows]).cpu().numpy()
        return found
