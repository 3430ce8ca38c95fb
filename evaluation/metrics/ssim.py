"""Structural similarity (Wang et al., 2004), by scikit-image with the paper's window."""

from evaluation.metrics import papers
from evaluation.metrics.base import OVERALL, Result
from evaluation.metrics.pixelwise import Pixels, Pixelwise

WINDOW, SIGMA = 11, 1.5


class Ssim(Pixelwise):
    name = "ssim"
    summary = "How like an image's local structure is to that of the reference or the input"
    title, citation = "SSIM", papers.SSIM
    in_a_paper = "is the structural similarity of an image to {against}"
    about = "Structural similarity"

    def measure(self, truth: Pixels, image: Pixels) -> Result:
        from skimage.metrics import structural_similarity

        if min(truth.shape[:2]) < WINDOW:
            return Result.not_applicable(f"The other image is under {WINDOW} pixels on a side.")
        value = structural_similarity(
            truth,
            image,
            data_range=255,
            channel_axis=-1,
            gaussian_weights=True,
            sigma=SIGMA,
            use_sample_covariance=False,
        )
        return Result({OVERALL: float(value)})
