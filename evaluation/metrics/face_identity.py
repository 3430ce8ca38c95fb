"""Whether an edit still shows the same person (ECHO: Ge, Luo et al., 2025)."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image

from evaluation.encoders import embeddings, faces, weights
from evaluation.metrics import papers
from evaluation.metrics.assignment import ASSIGNING, Assigned
from evaluation.metrics.base import OVERALL, Dimension, Needs, Option, Picture, Result, Sample

Prepared = tuple[Sample, dict[str, PIL.Image.Image]]


class FaceIdentity(Assigned):
    name = "face-identity"
    summary = "Whether an edit still shows the same person"
    title, citation = "Face identity", papers.ECHO
    in_a_paper = "is the similarity of a face before and after an edit"
    revision = 2
    needs = frozenset({Needs.INPUT_IMAGE})
    dimensions = (
        Dimension(OVERALL, "The highest cosine between a face of the inputs and one of the output"),
    )
    takes = (
        Option("weights", "fal/AuraFace-v1", "On the Hugging Face hub, or a folder.", True),
        Option("detector", "scrfd_10g_bnkps.onnx", "Its SCRFD model with landmarks.", True),
        Option("recogniser", "glintr100.onnx", "Its ArcFace model.", True),
        *ASSIGNING,
    )
    batch_size = 8

    def identity(self) -> dict[str, Any]:
        name, *files = (self.options[each] for each in ("weights", "detector", "recogniser"))
        self.faces = faces.loaded(name, *files)
        fingerprint = weights.fingerprint(name, files[0])
        digest = hashlib.sha256(repr((fingerprint, files, self.revision)).encode()).hexdigest()
        self.vectors = embeddings.EmbeddingStore(f"face:{digest}")
        return self.options | {"fingerprint": fingerprint}

    def screen(self, batch: Sequence[Sample]) -> Sequence[Result | None]:
        if hasattr(self, "vectors"):  # A rehearsal loads no weights.
            self.vectors.recall(p.sha256 for each in batch for p in (*each.inputs, each.image))
        return super().screen(batch)

    def prepare(self, sample: Sample) -> Prepared:
        new = (each for each in (*sample.inputs, sample.image) if each.sha256 not in self.vectors)
        return sample, {each.sha256: each.decode() for each in new}

    def score(self, batch: Sequence[Prepared]) -> list[Result]:
        new = {key: image for _, own in batch for key, image in own.items()}
        self.vectors.keep(
            {key: self.faces.embed(image) for key, image in new.items() if key not in self.vectors}
        )
        return [self._result(sample) for sample, _ in batch]

    def _result(self, sample: Sample) -> Result:
        """The best match between any face of the output and any face of an input."""
        before = np.concatenate([self._faces(each) for each in sample.inputs])
        after = self._faces(sample.image)
        if not (before.size and after.size):
            lacking = "output" if before.size else "input"
            return Result.not_applicable(f"No face was found in the {lacking}.")
        return Result({OVERALL: float((before @ after.T).max())})

    def _faces(self, picture: Picture) -> faces.Floats:
        return self.vectors[picture.sha256].reshape(-1, self.faces.width)
