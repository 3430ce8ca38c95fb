"""Drawn scenes with simulated labels in EvalMuse's format. What each image shows is known."""

import itertools
import json
import random

from imagejury.demo import scenes

SKILLS = {"count": "counting", "colour": "color", "shape": "object", "ground": "location"}


def write_scenes(folder, prompts, painters, slips=0.45):
    rng, records = random.Random(0), []
    every = list(itertools.product(scenes.COUNTS, scenes.COLOURS, scenes.CORNERS, scenes.GROUNDS))
    for key, parts in enumerate(rng.sample(every, prompts)):
        asked = scenes.Scene(*parts)
        count, colour, shape, _, _, ground, _ = asked.text.split()
        words = dict(zip(SKILLS, (count, colour, shape, ground), strict=True))
        for painter in range(painters):
            drawn = scenes.Painter("", slips).attempt(asked, rng)
            if rng.random() < slips:
                other = next(each for each in scenes.GROUNDS if each != asked.ground)
                drawn = scenes.Scene(drawn.count, drawn.colour, drawn.shape, other)
            name = f"painter{painter}/{key}.png"
            (folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
            scenes.draw(drawn, rng).reduce(2).save(folder / "images" / name)
            shown = {
                f"{words[part]} ({skill})": [int(getattr(asked, part) == getattr(drawn, part))]
                for part, skill in SKILLS.items()
            }
            record = {"prompt": asked.text, "prompt_id": key, "img_path": name}
            score = [5 - scenes.mistakes(asked, drawn)]
            records.append(record | {"total_score": score, "element_score": shown})
    (folder / "scenes.json").write_text(json.dumps(records))
    return folder
