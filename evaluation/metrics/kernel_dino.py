"""The kernel distance between DINOv2 embeddings (Stein et al., 2023)."""

from evaluation import set_distances
from evaluation.encoders import dino
from evaluation.metrics import papers
from evaluation.metrics.embedded import weights_option
from evaluation.metrics.whole_set import AGAINST_REFERENCES, WholeSet


class KernelDino(WholeSet):
    name = "kernel-dino"
    summary = "KID's formula on DINOv2: how far a model's images are from the reference images"
    title, citation = "KD-DINO", papers.KID
    in_a_paper = "is the kernel distance of a model's images, as a set, from {against}"
    about = "The kernel distance"
    family = dino
    takes = (AGAINST_REFERENCES, weights_option(dino.DEFAULT, "A DINO or DINOv2 model"))
    enough, small_sets = 1000, "noisy, and too low if each image resembles its own reference"
    distance = staticmethod(set_distances.kernel)
