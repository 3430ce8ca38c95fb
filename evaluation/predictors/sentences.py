"""Embeddings from a frozen text encoder."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evaluation.encoders import weights
from evaluation.training.gradient_descent import batches

MAX_TOKENS = 128


def embed(name: str, texts: Sequence[str]) -> NDArray[np.float32]:
    """For each text, the mean token after the encoder's middle layer and after its last.

    The shape is (texts, 2, width). The middle layer keeps the syntax that the last has dropped.
    """
    import torch
    from transformers import AutoModel, AutoTokenizer

    device = weights.device()
    tokenizer = weights.load(AutoTokenizer, name)
    encoder = weights.load(AutoModel, name, dtype=torch.float32).to(device).eval()
    tokens = tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS).input_ids
    found = np.zeros((len(texts), 2, encoder.config.hidden_size), dtype=np.float32)
    with torch.inference_mode():
        for rows in batches([len(each) for each in tokens], 64, 1)[0]:
            padded = tokenizer.pad({"input_ids": [tokens[i] for i in rows]}, return_tensors="pt")
            layers = encoder(**padded.to(device), output_hidden_states=True).hidden_states
            mask = padded.attention_mask[..., None]
            for place, states in enumerate((layers[len(layers) // 2], layers[-1])):
                found[rows, place] = ((states * mask).sum(1) / mask.sum(1)).cpu().numpy()
    return found
