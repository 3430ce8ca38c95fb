"""The Fréchet distance between DINOv2 embeddings (Stein et al., 2023)."""

from evaluation import set_distances
from evaluation.encoders import dino
from evaluation.metrics import papers
from evaluation.metrics.embedded import weights_option
from evaluation.metrics.whole_set import AGAINST_REFERENCES, WholeSet


class FrechetDino(WholeSet):
    name = "frechet-dino"
    summary = "FID's formula on DINOv2: how far a model's images are from the reference images"
    title, citation = "FD-DINO", papers.FRECHET_DINO
    in_a_paper = "is the Fréchet distance of a model's images, as a set, from {against}"
    about = "The Fréchet distance"
    family = dino
    takes = (AGAINST_REFERENCES, weights_option(dino.DEFAULT, "A DINO or DINOv2 model"))
    enough, small_sets = 10_000, "far too high, the more so the smaller the set"
    distance = staticmethod(set_distances.frechet)
