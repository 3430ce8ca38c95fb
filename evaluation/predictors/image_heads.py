"""Small networks on the embeddings of what a prompt's models generated or retrieved."""

from typing import Any

import numpy as np

from evaluation.encoders import dual_encoder
from evaluation.predictors.base import Examples, Predictor, Table, mean_pearson, squared_error
from evaluation.training.gradient_descent import Arrays, Batch, Fitting, batches, descend, restore

EPOCHS = 25
BATCH = 32
RATE = 1e-3


class Head(Predictor):
    sees = "images"
    default_weights = dual_encoder.DEFAULT

    def build(self, width: int, targets: int) -> Any:
        raise NotImplementedError

    def forward(self, module: Any, queries: Any, images: Any, present: Any) -> Any:
        """`images` is (prompts, most images, width), with zeros where `present` is 0."""
        raise NotImplementedError

    def fit(
        self, train: Examples, validation: Examples, checkpoint: Arrays | None = None
    ) -> Fitting:
        import torch

        torch.manual_seed(0)
        module = self.build(train.images[0].shape[1], train.targets.shape[1])
        learned = yield from descend(
            module,
            batches([0] * len(train.texts), BATCH, EPOCHS),
            lambda rows: squared_error(self._read(module, train, rows), train.targets[rows]),
            lambda: mean_pearson(self._read_all(module, validation), validation.targets),
            rate=RATE,
            checkpoint=checkpoint,
        )
        return learned | {"shape": np.array([train.images[0].shape[1], train.targets.shape[1]])}

    def predict(self, state: Arrays, examples: Examples) -> Table:
        module = self.build(*state["shape"].tolist()).eval()
        restore(module, {name: value for name, value in state.items() if name != "shape"})
        return self._read_all(module, examples)

    def _read(self, module: Any, examples: Examples, rows: Batch) -> Any:
        import torch

        assert examples.queries is not None
        sets = [torch.tensor(examples.images[row]) for row in rows]
        images = torch.nn.utils.rnn.pad_sequence(sets, batch_first=True)
        present = images.any(-1).float()
        return self.forward(module, torch.tensor(examples.queries[rows]), images, present)

    def _read_all(self, module: Any, examples: Examples) -> Table:
        every = np.arange(len(examples.texts))
        cut = np.split(every, every[BATCH::BATCH])
        return np.vstack([self._read(module, examples, rows).detach().numpy() for rows in cut])


class Clip(Head):
    name = "clip"
    about = "A head on text and image embeddings scores each image; the prompt gets their mean"

    def build(self, width: int, targets: int) -> Any:
        from torch import nn

        hidden = nn.Linear(3 * width + 1, 256)
        return nn.Sequential(nn.Dropout(0.2), hidden, nn.GELU(), nn.Linear(256, targets))

    def forward(self, module: Any, queries: Any, images: Any, present: Any) -> Any:
        import torch

        scale = images.shape[-1] ** 0.5  # Brings a unit vector's entries to a deviation of 1.
        texts = queries[:, None].expand_as(images)
        cosine = (texts * images).sum(-1, keepdim=True)
        each = module(scale * torch.cat([texts, images, scale * texts * images, cosine], -1))
        return (each * present[..., None]).sum(1) / present.sum(1, keepdim=True)


class CorrelationCnn(Head):
    name = "correlation-cnn"
    about = "A small CNN on the correlation matrix of the images' embeddings"

    def build(self, width: int, targets: int) -> Any:
        from torch import nn

        layers = [nn.Conv2d(inputs, 32, 3, padding=1) for inputs in (1, 32, 32)]
        return nn.ModuleDict({"layers": nn.ModuleList(layers), "head": nn.Linear(32, targets)})

    def forward(self, module: Any, queries: Any, images: Any, present: Any) -> Any:
        import torch

        centred = torch.nn.functional.normalize(images - images.mean(-1, keepdim=True), dim=-1)
        maps = (centred @ centred.transpose(1, 2))[:, None]
        inside = (present[:, :, None] * present[:, None])[:, None]
        for layer in module.layers:  # Masked each time, so that a batch's padding changes nothing.
            maps = torch.nn.functional.gelu(layer(maps)) * inside
        return module.head(maps.sum((2, 3)) / inside.sum((2, 3)))
