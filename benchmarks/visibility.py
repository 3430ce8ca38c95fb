"""What a viewer may see of a benchmark. Every page, route, download and export gets its rows here.

    visible = visibility.for_request(request, slug)
    visible.models, visible.prompts, visible.outputs, visible.scores(source)

Five things are decided here and nowhere else:

- Private models, withdrawn images and people's labels on hidden splits show only in the private
  view.
- Prompts outside the chosen version are left out, with all that was said of them.
- While people are judging, only members learn which model made an image.
- Only members see raters' names.
- An excluded rater's observations, and superseded ones, count for nobody.

`permissions` decides who is a member, and who may open a benchmark at all.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from benchmarks import code_names, permissions
from benchmarks.models import (
    Benchmark,
    Image,
    Model,
    ModelScore,
    Observer,
    Output,
    Preference,
    Prompt,
    Score,
    Source,
    Version,
    VersionCategory,
    WithdrawnImage,
)

PRIVATE = "private"
DRAFT = "draft"
#: In `request.META` while pages are copied into static files: the slugs of the benchmarks to show.
STATIC_SITE = "static-site"


@dataclass(frozen=True)
class Visible:
    """One viewer's part of a benchmark. By default, what anyone may see.

    It remembers what it has looked up, so make a new one for each request or job.
    """

    benchmark: Benchmark
    #: The viewer runs the benchmark.
    member: bool = False
    #: With private models and hidden splits.
    private: bool = False
    #: A published version's number or "draft". Empty for the latest, and None for every prompt.
    version: str | None = ""

    @classmethod
    def everything(cls, benchmark: Benchmark) -> "Visible":
        return cls(benchmark, member=True, private=True, version=None)

    @property
    def widest(self) -> "Visible":
        """All that the viewer may open by its own address, whichever view they came from."""
        return Visible.everything(self.benchmark) if self.member else self

    @property
    def with_private(self) -> "Visible":
        """The private view for a member, who then need not ask for it."""
        return replace(self, private=True) if self.member else self

    @property
    def parameters(self) -> dict[str, str]:
        """What a link needs in order to stay in this view and version."""
        chosen = {"view": PRIVATE if self.private else "", "version": self.version}
        return {name: value for name, value in chosen.items() if value}

    # Private models and hidden splits

    @property
    def models(self) -> QuerySet[Model]:
        models = self.benchmark.ranked_models.all()
        return models if self.private else models.filter(public=True)

    @property
    def listed_models(self) -> QuerySet[Model]:
        """Those to show side by side: of each series, only the latest step in this view."""
        later = self.models.filter(series=OuterRef("series"), step__gt=OuterRef("step"))
        return self.models.filter(Q(step=None) | ~Exists(later))

    @cached_property
    def hidden_models(self) -> dict[int, str]:
        """The names, by id, of the models that are left out."""
        hidden = self.benchmark.ranked_models.filter(public=False).order_by("pk")
        return {} if self.private else dict(hidden.values_list("pk", "name"))

    @property
    def hidden_splits(self) -> list[str]:
        """The splits on which people's labels are left out. Their prompts and images still show."""
        return [] if self.private else self.benchmark.hidden_splits

    def hidden_splits_of(self, source: Source) -> list[str]:
        return [] if source.kind == Source.Kind.METRIC else self.hidden_splits

    def shows(self, models: Iterable[str], splits: Iterable[str]) -> bool:
        """Whether something stored earlier, of these models and labelled splits, may be shown."""
        hides_a_model = set(models).intersection(self.hidden_models.values())
        return not hides_a_model and set(splits).isdisjoint(self.hidden_splits)

    # Versions

    @cached_property
    def versions(self) -> dict[str, int]:
        """The ids of the published versions by their numbers, oldest first."""
        published = self.benchmark.versions.order_by("number").values_list("number", "pk")
        return {str(number): pk for number, pk in published}

    @property
    def version_name(self) -> str:
        """The chosen version, or else the latest. Empty while none is published."""
        return self.version or next(reversed(self.versions), "")

    def check_version(self) -> None:
        """Raise Http404 if the chosen version does not exist."""
        if self.version and self.version not in (known := [*self.versions, DRAFT]):
            raise Http404(f'There is no version "{self.version}". Known: {", ".join(known)}.')

    @property
    def prompts(self) -> QuerySet[Prompt]:
        """The version's prompts, on which models are ranked."""
        return self.benchmark.prompts.filter(self._in_version)

    @property
    def listed_prompts(self) -> QuerySet[Prompt]:
        """A named version's prompts.

        With none named, the latest one's and the draft's, since a model needs outputs for both.
        """
        if self.version != "":
            return self.prompts
        return self.benchmark.prompts.filter(self._in_version | Q(retired=False))

    @property
    def categories(self) -> list[str]:
        """The names of those that have a listed prompt."""
        links = self.category_links.filter(category=OuterRef("pk"))
        listed = links.filter(Exists(self.listed_prompts.filter(pk=OuterRef("prompt"))))
        found = self.benchmark.categories.filter(Exists(listed)).exclude(name="")
        return list(found.order_by("name").values_list("name", flat=True))

    @property
    def category_links(self) -> QuerySet[Any]:
        """Rows of a `prompt` and a `category`: as a named version has them, or else the draft."""
        if published := self.versions.get(self.version or ""):
            return VersionCategory.objects.filter(version=published)
        return Prompt.categories.through.objects.filter(category__benchmark=self.benchmark)

    def in_category(self, name: str) -> Q:
        return Q(pk__in=self.category_links.filter(category__name=name).values("prompt"))

    def name_categories(self, prompts: Iterable[Prompt]) -> None:
        """Give each of these prompts its `category_names`."""
        by_id = {each.pk: vars(each).setdefault("category_names", []) for each in prompts}
        links = self.category_links.filter(prompt__in=by_id).values_list("category__name", "prompt")
        for name, prompt in sorted(links):
            by_id[prompt].append(name)

    @property
    def _in_version(self) -> Q:
        if self.version is None:
            return Q()
        if self.version_name in ("", DRAFT):
            return Q(retired=False)
        own = Version.prompts.through.objects.filter(version=self.versions.get(self.version_name))
        return Q(pk__in=own.values("prompt"))

    @cached_property
    def other_prompts(self) -> QuerySet[Prompt]:
        """Those outside the version."""
        others = self.benchmark.prompts.exclude(self._in_version)
        return others if self.version is not None and others.exists() else others.none()

    # Blindness

    @cached_property
    def blind(self) -> bool:
        """Whether the viewer may yet judge some images, and must not learn their models."""
        return bool(self._judging)

    @cached_property
    def _judging(self) -> list[int]:
        if self.member or self.benchmark.simulated:
            return []
        studies = self.benchmark.sources.filter(kind=Source.Kind.STUDY, blind=True)
        return list(studies.values_list("pk", flat=True))

    @property
    def named_prompts(self) -> QuerySet[Prompt]:
        """The listed prompts that no study is dealing."""
        undealt = Source.undealt.through.objects.filter(prompt=OuterRef("pk"))
        return self.listed_prompts.filter(
            *(Exists(undealt.filter(source=pk)) for pk in self._judging)
        )

    @property
    def outputs(self) -> QuerySet[Output]:
        """Those whose images may be shown with their models or scores."""
        return self._outputs.filter(prompt__in=self.named_prompts) if self.blind else self._outputs

    def unnamed_images(self, prompt: Prompt) -> QuerySet[Image]:
        """The prompt's images in the order of their hashes, which gives no model away.

        While a model has a code name there are none: a voter would know its image by its absence.
        """
        own = self._outputs.filter(prompt=prompt, model__in=self.listed_models)
        if self.blind and code_names.in_use(self.benchmark).exists():
            own = own.filter(prompt__in=self.named_prompts)
        return Image.objects.filter(pk__in=own.values("image")).order_by("sha256")

    @property
    def _outputs(self) -> QuerySet[Output]:
        listed = Output.objects.filter(model__in=self.models, prompt__in=self.listed_prompts)
        return listed if self.private else listed.filter(withdrawn=False)

    # Observations

    def scores(self, source: Source, *, with_draft: bool = False) -> QuerySet[Score]:
        """The source's scores that count, failures included."""
        rows = self._counting(Score.objects.all(), source, "output__prompt", "output__model")
        others = self.other_prompts.filter(retired=True) if with_draft else self.other_prompts
        return rows.exclude(output__prompt__in=others)

    def preferences(self, source: Source) -> QuerySet[Preference]:
        """The source's preferences that count. One that names no prompt is in every version."""
        rows = self._counting(Preference.objects.all(), source, "prompt", "model_a", "model_b")
        return rows.exclude(prompt__in=self.other_prompts)

    def model_scores(self, source: Source) -> QuerySet[ModelScore]:
        return ModelScore.newest(source=source, model__in=self.models).order_by("model")

    def _counting(
        self, rows: QuerySet[Any], source: Source, prompt: str, *models: str
    ) -> QuerySet[Any]:
        rows = rows.filter(source=source, active=True).exclude(observer__excluded=True)
        if not self.private:
            rows = rows.filter(**{f"{model}__public": True for model in models})
        hidden = self.hidden_splits_of(source)
        return rows.exclude(**{f"{prompt}__split__in": hidden}) if hidden else rows

    def observer_names(self, observers: Iterable[int | None]) -> dict[int, str]:
        """By id. To those who are not members a rater is a number, as names may be workers' ids."""
        named = self.benchmark.observers.order_by("pk").values_list("pk", "name", "kind")
        wanted, names, raters = set(observers), {}, 0
        for pk, name, kind in named:
            raters += (is_rater := kind == Observer.Kind.RATER)
            if pk in wanted:
                names[pk] = f"rater {raters}" if is_rater and not self.member else name
        return names


def narrowed(rows: QuerySet[Any], **few: Any) -> QuerySet[Any]:
    """Filter to a few outputs or prompts by their own index. SQLite would read the whole board."""
    return rows.filter(pk__in=rows.model.objects.filter(**few).values("pk"))


def may_see_image(user: permissions.Visitor, image: Image) -> bool:
    """Whether its address opens. A withdrawn one's does only if the user has it by another way."""
    if not WithdrawnImage.objects.filter(sha256=image.sha256).exists():
        return True
    public = Q(model__benchmark__public=True, model__public=True, withdrawn=False)
    theirs = Q(model__benchmark__in=permissions.managed_benchmarks(user))
    given = Prompt.objects.filter(benchmark__in=permissions.visible_benchmarks(user))
    return (
        Output.objects.filter(public | theirs, image=image).exists()
        or given.filter(Q(reference=image) | Q(mask=image) | Q(inputs__image=image)).exists()
    )


def for_request(request: Any, slug: str) -> Visible:
    """What a page or route may show, in the `view` and `version` that its address asks for.

    Takes Django's request or the API's. Raises Http404 for what is not the viewer's to open.
    """
    benchmark = permissions.visible_benchmarks(request.user).filter(slug=slug).first()
    if benchmark is None:
        raise Http404(f'There is no benchmark "{slug}".')
    member, view = permissions.manages(request.user, benchmark), request.GET.get("view")
    if view and not member:
        raise Http404("Only those who run the benchmark see its private view.")
    return Visible(benchmark, member, view == PRIVATE, request.GET.get("version", ""))
