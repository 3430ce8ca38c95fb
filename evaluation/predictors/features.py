"""Predictors that are a few numbers a prompt: one number as it is, or a regression on several."""

import numpy as np

from evaluation.predictors.base import Examples, Predictor, Table, mean_pearson
from evaluation.training.gradient_descent import Arrays, Fitting, Step

PENALTIES = (1.0, 10.0, 100.0, 1000.0)


class Features(Predictor):
    def features(self, examples: Examples) -> Table:
        raise NotImplementedError

    def fit(
        self, train: Examples, validation: Examples, checkpoint: Arrays | None = None
    ) -> Fitting:
        yield Step(0, 1)
        if self.alone:  # It learns nothing, so its correlation keeps its sign.
            return {"slopes": np.ones((1, train.targets.shape[1]))}
        known = self.features(train)
        state = {"mean": known.mean(0), "spread": np.where(np.ptp(known, 0), known.std(0), 1)}
        x, held = _standard(state, known), _standard(state, self.features(validation))
        moments = x.T @ train.targets
        fits = [np.linalg.solve(x.T @ x + p * np.eye(x.shape[1]), moments) for p in PENALTIES]
        return state | {
            "slopes": max(fits, key=lambda f: mean_pearson(held @ f, validation.targets))
        }

    def predict(self, state: Arrays, examples: Examples) -> Table:
        found = self.features(examples)
        return (found if self.alone else _standard(state, found)) @ state["slopes"]


def _standard(state: Arrays, features: Table) -> Table:
    return (features - state["mean"]) / state["spread"]
