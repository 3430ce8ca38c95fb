"""Peak signal-to-noise ratio, by scikit-image."""

import numpy as np

from evaluation.metrics.base import OVERALL, Result
from evaluation.metrics.pixelwise import Pixels, Pixelwise

MOST_DECIBELS = 100.0  # Equal images would have an infinite ratio, which no mean survives.


class Psnr(Pixelwise):
    name = "psnr"
    summary = "How near an image's pixels are to those of the reference or the input"
    title = "PSNR"
    in_a_paper = "is the peak signal-to-noise ratio of an image against {against}"
    about = "Peak signal-to-noise ratio in dB"

    def measure(self, truth: Pixels, image: Pixels) -> Result:
        from skimage.metrics import peak_signal_noise_ratio

        with np.errstate(divide="ignore"):
            decibels = float(peak_signal_noise_ratio(truth, image, data_range=255))
        return Result({OVERALL: min(decibels, MOST_DECIBELS)})
