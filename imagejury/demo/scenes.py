"""Scenes of coloured shapes, and made-up painters that get them wrong in known ways."""

import math
import random
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw, ImageFilter

SIDE = 512
COUNTS = {1: "one", 2: "two", 3: "three", 4: "four", 5: "five"}
COLOURS = {"red": "#d9453b", "blue": "#2f6fde", "green": "#2e9e5b", "yellow": "#f2b824"}
CORNERS = {"circle": 90, "square": 4, "triangle": 3, "hexagon": 6}
GROUNDS = {"light": "#f4efe6", "dark": "#23283a"}


@dataclass(frozen=True)
class Scene:
    count: int
    colour: str
    shape: str
    ground: str

    @property
    def text(self) -> str:
        shapes = self.shape + "s" * (self.count > 1)
        return f"{COUNTS[self.count].title()} {self.colour} {shapes} on a {self.ground} background"


@dataclass(frozen=True)
class Painter:
    name: str
    slips: float  # The chance of getting each of count, colour and shape wrong.
    blur: float = 0

    def attempt(self, scene: Scene, rng: random.Random) -> Scene:
        for part, choices in (("count", COUNTS), ("colour", COLOURS), ("shape", CORNERS)):
            if rng.random() < self.slips:
                others = [each for each in choices if each != getattr(scene, part)]
                scene = replace(scene, **{part: rng.choice(others)})  # type: ignore[arg-type]
        return scene


def random_scene(rng: random.Random) -> Scene:
    return Scene(
        rng.choice(list(COUNTS)),
        rng.choice(list(COLOURS)),
        rng.choice(list(CORNERS)),
        rng.choice(list(GROUNDS)),
    )


def mistakes(asked: Scene, drawn: Scene) -> int:
    return sum(a != b for a, b in zip(vars(asked).values(), vars(drawn).values(), strict=True))


def draw(scene: Scene, rng: random.Random, blur: float = 0) -> Image.Image:
    side = 2 * SIDE  # Drawn large and then halved, for smooth edges.
    image = Image.new("RGB", (side, side), GROUNDS[scene.ground])
    pen, cell, corners = ImageDraw.Draw(image), side / 3, CORNERS[scene.shape]
    for place in rng.sample(range(9), scene.count):
        x, y = ((index + 0.5 + rng.uniform(-0.06, 0.06)) * cell for index in divmod(place, 3))
        radius, turn = cell * rng.uniform(0.32, 0.42), rng.uniform(0, math.tau)
        angles = (turn + math.tau * corner / corners for corner in range(corners))
        points = [(x + radius * math.cos(a), y + radius * math.sin(a)) for a in angles]
        pen.polygon(points, fill=COLOURS[scene.colour])
    return image.reduce(2).filter(ImageFilter.GaussianBlur(blur))
