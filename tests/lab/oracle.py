"""What a benchmark should hold and show, worked out from what was done to it.

It shares no code with the product. What imports bring is kept as who said what, so that undoing
one only strikes out its number.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

thing = dataclass(eq=False)


@thing
class Prompt:
    key: str
    text: str
    split: str
    categories: dict = field(default_factory=dict)  # By import.
    retired: bool = False

    @property
    def category(self):
        return self.categories[max(self.categories)]


@thing
class Model:
    name: str
    public: bool = True
    held: bool = False  # Staff made it private, so its submitter may not show it.
    title: str = ""
    code_name: str = ""
    reference: bool = False
    renamed_from: list = field(default_factory=list)
    merged_from: list = field(default_factory=list)

    @property
    def names(self):
        return [self.name, *self.renamed_from, *self.merged_from]


@thing
class Output:
    prompt: Prompt
    model: Model
    sample: int = 0
    images: dict = field(default_factory=dict)  # By import, an image's number.

    @property
    def image(self):
        return self.images[max(self.images)]


@thing
class Label:
    """A score of one output, or with two a vote whose value is the first one's share of the win."""

    board: str
    rater: object
    outputs: list
    value: float

    def __post_init__(self):
        self.images = [each.image for each in self.outputs]

    @property
    def about(self):
        return self.board, self.rater, frozenset(self.outputs)


@thing
class Rater:
    name: str
    token: str
    browser: str
    role: str  # invited, arena or adjudicator
    person: str = ""
    account: str = ""  # Who they are to the provider.
    excluded: bool = False
    given: int = 0
    screen: dict | None = None
    last: object = None
    told: dict = field(default_factory=dict)  # By assignment, the images that an arena named.


@thing
class Answer:
    rater: Rater
    assignment: str
    task: int
    labels: list
    seated: bool = True
    late: bool = False


@thing
class Study:
    name: str
    protocol: str
    link: str
    arena: bool
    state: str = "open"
    models: list | None = None
    raters: list = field(default_factory=list)
    answers: list = field(default_factory=list)
    spared: set = field(default_factory=set)  # Images that were withdrawn after it had closed.
    former: list = field(default_factory=list)
    bonuses: Counter = field(default_factory=Counter)  # By worker, what the sheets have held.


class View(NamedTuple):
    private: bool = False
    version: str | None = ""  # None for every prompt.
    category: str = ""


@thing
class Benchmark:
    owner: str
    slug: str
    public: bool = False
    former: list = field(default_factory=list)
    hidden_splits: set = field(default_factory=set)
    prompts: list = field(default_factory=list)
    models: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    imported: dict = field(default_factory=dict)  # By import, its labels.
    versions: list = field(default_factory=list)  # Each has its prompts' categories.
    studies: list = field(default_factory=list)
    withdrawn: set = field(default_factory=set)  # Of images.
    private_names: dict = field(default_factory=dict)  # Of models that are gone: was each held?

    def model_named(self, name):
        return next((each for each in self.models if name in each.names), None)

    def output_at(self, prompt, model, sample=0):
        place = (prompt, model, sample)
        return next((o for o in self.outputs if (o.prompt, o.model, o.sample) == place), None)

    def undo(self, number):
        del self.imported[number]
        for said in [o.images for o in self.outputs] + [p.categories for p in self.prompts]:
            said.pop(number, None)
        self.remove(prompts=[each for each in self.prompts if not each.categories])

    def forget_private(self, model):
        self.private_names = {n: h for n, h in self.private_names.items() if n not in model.names}

    def remove(self, prompts=(), models=()):
        self.private_names |= {name: m.held for m in models if not m.public for name in m.names}
        self.prompts = [each for each in self.prompts if each not in prompts]
        self.models = [each for each in self.models if each not in models]
        self.outputs = [
            o
            for o in self.outputs
            if o.images and o.prompt in self.prompts and o.model in self.models
        ]
        for labels in self._lists_of_labels():
            labels[:] = [each for each in labels if self._has_images_of(each)]
        for study in (each for each in self.studies if each.protocol == "pair-form"):
            for answer in study.answers:  # With either image, all that was said of the pair goes.
                answer.labels[:] = answer.labels * any(x.outputs[1:] for x in answer.labels)
        self.versions = [
            {p: c for p, c in each.items() if p in self.prompts} for each in self.versions
        ]
        while self.versions and not self.versions[-1]:
            self.versions.pop()

    def merge(self, model, into):
        same = {}
        for output in sorted(self.outputs, key=lambda each: each.sample):
            other = output.model is model and self.output_at(output.prompt, into, output.sample)
            if other and other.image == output.image:
                other.images |= output.images
                same[output] = other
            elif other:
                both = [
                    o for o in self.outputs if o.prompt is other.prompt and o.model in (model, into)
                ]
                output.sample = 1 + max(each.sample for each in both)
        for output in self.outputs:
            output.model = into if output.model is model and output not in same else output.model
        for labels in self._lists_of_labels():
            for label in labels:
                label.outputs = [same.get(each, each) for each in label.outputs]
            labels[:] = [x for x in labels if [o.model for o in x.outputs] != [into, into]]
        for study in self.studies:
            if study.models and model in study.models:
                study.models.append(into)
        into.merged_from += model.names
        model.public = True  # Its names live on, and are not remembered as private.
        self.remove(models=[model])

    def counting(self, study):
        """A study's labels that count, each with its answer. Of two on one thing, the first."""
        verdicts, found = {}, {}
        for answer in study.answers:
            if answer.rater.role == "adjudicator":
                verdicts.setdefault(answer.task, answer)
        for answer in study.answers:
            rater = answer.rater
            overruled = rater.role != "arena" and verdicts.get(answer.task, answer) is not answer
            if not (overruled or rater.excluded or answer.late or not answer.seated):
                for label in answer.labels:
                    if (self.withdrawn - study.spared).isdisjoint(label.images):
                        found.setdefault(label.about, (label, answer))
        return list(found.values())

    def imported_labels(self):
        """Those of today's images. Of two on one thing, the later."""
        every = [label for _, labels in sorted(self.imported.items()) for label in labels]
        current = (x for x in every if x.images == [each.image for each in x.outputs])
        return list({label.about: label for label in current}.values())

    def labels(self):
        answered = (label for study in self.studies for label, _ in self.counting(study))
        return [*self.imported_labels(), *answered]

    def shows(self, label, view):
        prompt = label.outputs[0].prompt
        listed = {p: p.category for p in self.prompts if view.version is None or not p.retired}
        if self.versions and view.version not in ("draft", None):
            listed = self.versions[int(view.version or 0) - 1]
        hidden = prompt.split in self.hidden_splits or not all(
            o.model.public for o in label.outputs
        )
        chosen = prompt in listed and view.category in ("", listed[prompt])
        return chosen and (view.private or not hidden)

    def _lists_of_labels(self):
        answers = (answer for study in self.studies for answer in study.answers)
        return [*self.imported.values(), *(answer.labels for answer in answers)]

    def _has_images_of(self, label):
        sides = zip(label.outputs, label.images, strict=True)
        return all(o in self.outputs and image in o.images.values() for o, image in sides)


def board(labels):
    """The counts, and by model its labels with their mean over prompts, or its share of wins."""
    cells = defaultdict(lambda: defaultdict(list))
    for label in labels:
        first, *rival = label.outputs
        cells[first.model.name][None if rival else first.prompt].append(label.value)
        for each in rival:
            cells[each.model.name][None].append(1 - label.value)
    counts = {
        "observations": len(labels),
        "prompts": len({label.outputs[0].prompt for label in labels}),
        "raters": len({label.rater for label in labels}),
    }
    rows = {
        model: (sum(map(len, own.values())), round(fmean(map(fmean, own.values())), 6))
        for model, own in cells.items()
    }
    return counts, rows
