"""The maximum mean discrepancy between CLIP embeddings (CMMD: Jayasumana et al., 2024)."""

from evaluation import set_distances
from evaluation.metrics import papers
from evaluation.metrics.embedded import weights_option
from evaluation.metrics.whole_set import AGAINST_REFERENCES, WholeSet


class Cmmd(WholeSet):
    name = "cmmd"
    summary = "How far a model's images are, as a set, from the reference images, by CLIP"
    title, citation = "CMMD", papers.CMMD
    in_a_paper = "is the kernel distance of a model's images, as a set, from {against}"
    about = "CMMD, the distance"
    takes = (
        AGAINST_REFERENCES,
        weights_option("openai/clip-vit-large-patch14-336", "A CLIP or SigLIP model"),
    )
    enough, small_sets = 1000, "too high, the more so the smaller the set"
    distance = staticmethod(set_distances.cmmd)
