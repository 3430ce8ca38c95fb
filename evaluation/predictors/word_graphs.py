"""How specific a text's words are, from their neighbourhoods (Arabzadeh et al., 2020)."""

from functools import cached_property
from typing import Any

import numpy as np

from evaluation.encoders import weights
from evaluation.predictors.base import Examples, Table
from evaluation.predictors.features import Features
from evaluation.predictors.ngrams import words

NEIGHBOURS = 24
REACH = 0.8  # An edge needs this share of the likeness between the word and its nearest one.
DAMPING = 0.85
MEASURES = 7


def graph_measures(likeness: Table) -> list[float]:
    """Of the graph around node 0: edge count, edge weight sum, inverse edge frequency, and that
    node's degree, closeness and betweenness centrality and PageRank."""
    size = len(likeness)
    apart = ~np.eye(size, dtype=bool)
    edges = ((likeness >= REACH * likeness[0, 1:].max()) & apart).astype(float)
    # The walks that first reach a node are the shortest paths to it.
    distance, paths, walks = np.where(apart, np.inf, 0), np.eye(size), np.eye(size)
    for length in range(1, size):
        walks = walks @ edges
        if not (new := (walks > 0) & np.isinf(distance)).any():
            break
        distance[new], paths[new] = length, walks[new]
    through = np.isfinite(distance) & (distance[:, :1] + distance[:1] == distance)
    shares = (through * np.outer(paths[0], paths[0]) / paths.clip(1))[1:, 1:]
    reached = distance[0, np.isfinite(distance[0])]
    degrees = edges.sum(0)
    moves = np.where(degrees > 0, edges / degrees.clip(1), 1 / size)
    rank = np.linalg.solve(np.eye(size) - DAMPING * moves, np.full(size, (1 - DAMPING) / size))
    return [
        edges.sum() / 2,
        (edges * likeness).sum() / 2,
        np.log(max(edges.sum() / 2, 1) / max(degrees[0], 1)),
        degrees[0] / (size - 1),
        (len(reached) - 1) ** 2 / max(reached.sum(), 1) / (size - 1),
        shares.sum() / ((size - 1) * (size - 2)),
        rank[0],
    ]


class NeuralEmbeddings(Features):
    name = "neural-embeddings"
    about = "Ridge regression on measures of each word's neighbourhood in embedding space"
    default_weights = "sentence-transformers/all-MiniLM-L6-v2"

    def features(self, examples: Examples) -> Table:
        """The mean, least and greatest of each measure over the words that the encoder knows."""
        rows, vectors = self._vocabulary
        by_word = {}
        for word in {word for text in examples.texts for word in words(text)} & rows.keys():
            likeness = vectors @ vectors[rows[word]]
            likeness[rows[word]] = np.inf
            nearest = np.argpartition(-likeness, range(min(NEIGHBOURS + 1, len(rows))))
            near = vectors[nearest[: NEIGHBOURS + 1]]
            by_word[word] = graph_measures(near @ near.T)
        found = np.zeros((len(examples.texts), 3, MEASURES))
        for row, text in enumerate(examples.texts):
            if each := [by_word[word] for word in words(text) if word in by_word]:
                found[row] = np.mean(each, 0), np.min(each, 0), np.max(each, 0)
        return found.reshape(len(found), -1)

    @cached_property
    def _vocabulary(self) -> tuple[dict[str, int], Any]:
        from transformers import AutoModel, AutoTokenizer

        tokens = weights.load(AutoTokenizer, self.weights).get_vocab()
        whole = sorted(token for token in tokens if token.isalpha() and token.islower())
        table = weights.load(AutoModel, self.weights).get_input_embeddings().weight
        vectors = table.detach().float().numpy()[[tokens[word] for word in whole]]
        vectors -= vectors.mean(0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return {word: row for row, word in enumerate(whole)}, vectors
