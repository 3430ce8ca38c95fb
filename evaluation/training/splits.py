"""Which prompts are learned from, tuned on and tested on."""

import hashlib
from collections.abc import Mapping

SPLITS = TRAIN, VALIDATION, TEST = ("train", "validation", "test")
_NAMES = {TRAIN: TRAIN, "training": TRAIN, TEST: TEST}
_NAMES |= dict.fromkeys((VALIDATION, "val", "valid", "dev"), VALIDATION)
HELD_SHARE = 0.2


def text_hash(text: str) -> str:
    """Hash a prompt's text, ignoring case and spacing, to recognise it in any benchmark."""
    return hashlib.sha256(" ".join(text.casefold().split()).encode()).hexdigest()[:20]


def role(split: str) -> str:
    """Map a split's name to TRAIN, VALIDATION or TEST, or to "" if it is none of them."""
    return _NAMES.get(split.lower(), "")


def assign(prompts: Mapping[int, tuple[str, str]]) -> dict[int, str]:
    """Assign each prompt, given as its text and split, to training, validation or test.

    A split of another name, or none, counts as training. If that leaves no validation or no test
    prompts, a fifth of the training texts become them.
    """
    found = {pk: role(split) or TRAIN for pk, (_, split) in prompts.items()}
    marks = {pk: text_hash(prompts[pk][0]) for pk, split in found.items() if split == TRAIN}
    free = sorted(set(marks.values()))
    moved: dict[str, str] = {}
    size = round(len(free) * HELD_SHARE)
    for held in (TEST, VALIDATION):
        if held not in found.values():
            moved |= dict.fromkeys(free[:size], held)
            free = free[size:]
    return found | {pk: moved.get(each, TRAIN) for pk, each in marks.items()}
