"""Stores an archive's stories as samples, for the pipeline to work on."""

import hashlib
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from benchmarks import fetching, observations, uploads
from benchmarks.files import paths, pixels
from benchmarks.files.findings import Report
from benchmarks.former_names import benchmark_slug
from benchmarks.models import Benchmark
from evaluation.curation import post_archives, post_images, prompt_texts, reply_trees
from evaluation.curation.models import Collection, Sample, Stage
from evaluation.judging import judges
from imagejury.core import jobs, judge_names
from imagejury.core.errors import UserError
from imagejury.core.inputs import ask

DEFAULT_TOPIC = "making or editing images with an AI model"
# These bound what the judge is paid for one story. The rest of a longer one is left out.
MOST_POSTS, MOST_IMAGES, MOST_REPLIES, LONGEST_TEXT = 12, 8, 10, 4000


@dataclass(frozen=True)
class JudgingChoices:
    topic: str = ask(DEFAULT_TOPIC, label="Keep posts about")
    judge: str = ask("", "By default the first that is set up.")
    budget: int | None = ask(
        None, "The most tokens to spend, with those spent so far.", min_value=1, max_value=2**62
    )


def new(benchmark: Benchmark, title: str, chosen: JudgingChoices, upload: str = "") -> Collection:
    """An unsaved collection."""
    settings = asdict(chosen) | {"judge": judges.named(chosen.judge or judge_names.names()[0]).name}
    return Collection(benchmark=benchmark, title=title, upload=upload, **settings)


def check(upload: str) -> None:
    """Refuse an upload from which no prompt can come. It decodes no image, so a page can wait."""
    with uploads.on_disk(upload) as path, fetching.scratch_folder() as scratch:
        found = post_archives.read(fetching.fetch(path, scratch), Report())
    if not any(post.files for post in found):
        raise UserError("None of its posts has an image in the archive. Add the images to it.")


def read(collection: Collection, path: Path) -> None:
    """Store an archive's stories as samples, all or none.

    Posts that were read before, or withdrawn, are passed over. What an author has added to an old
    thread is a story of its own, and others' new replies join the sample that they answer.
    """
    report = Report()
    with fetching.scratch_folder() as scratch:
        found = post_archives.read(fetching.fetch(path, scratch), report)
        slug = benchmark_slug(collection.benchmark.slug)
        earlier = Sample.objects.filter(collection__benchmark__slug=slug)
        known = {post["id"] for posts in earlier.values_list("posts", flat=True) for post in posts}
        heard = {post["id"] for said in earlier.values_list("feedback", flat=True) for post in said}
        withdrawn = {
            post["id"]
            for lists in earlier.values_list("posts", "context", "feedback")
            for post in chain(*lists)
            if post.get("withdrawn")
        }
        stories = reply_trees.stories([post for post in found if post.id not in withdrawn])
        new = [reply_trees.without(story, known | heard) for story in stories]
        samples = [_sample(story, report) for story in new if story.posts]
    if repeated := len(stories) - len(samples):
        advice = "To judge them anew, try their archive again with another judge or topic."
        report.warn(collection.title, f"{repeated:,} of its stories were read before. {advice}")
    with transaction.atomic():
        collection.posts, collection.made_up = len(found), any(post.made_up for post in found)
        collection.benchmark = _stored(slug, collection.made_up)
        for story, news in zip(stories, new, strict=True):
            if news.replies and not news.posts:
                _add_replies(earlier.filter(key=_key(story)), news.replies)
        collection.warnings, collection.upload = list(map(str, report.warnings[:20])), ""
        fields = ["posts", "made_up", "warnings", "upload"]
        if collection.pk:
            collection.save(update_fields=fields)
        else:
            jobs.enqueue(collection)
        for sample in samples:
            sample.collection = collection
        Sample.objects.bulk_create(samples, 500)


def _add_replies(samples: QuerySet[Sample], replies: list[post_archives.Post]) -> None:
    for sample in samples.exclude(decision=Sample.Decision.WITHDRAWN):
        # The judge has been through this sample, so they count towards no theme.
        late = (each | {"theme": "none"} for each in map(_scrubbed, replies) if each["text"])
        said = [*sample.feedback, *late]
        Sample.objects.filter(pk=sample.pk).update(feedback=said[:MOST_REPLIES])


def _stored(slug: str, simulated: bool) -> Benchmark:
    found, _ = Benchmark.objects.get_or_create(slug=slug, defaults={"name": slug})
    if simulated and not found.simulated:
        found.simulated = True
        found.save(update_fields=["simulated"])
        observations.mark_all_changed(found)
    return found


def _key(story: reply_trees.Story) -> str:
    return hashlib.sha256(story.posts[0].id.encode()).hexdigest()[:12]


def _sample(story: reply_trees.Story, report: Report) -> Sample:
    own, room = [], MOST_IMAGES
    for post in story.posts[:MOST_POSTS]:
        hashes = []
        for file in post.files[:room]:
            try:
                hashes.append(post_images.store_without_metadata(pixels.decode(file)))
            except pixels.BadImage as error:
                report.warn(paths.shown(file.name), f"{error} It is left out.")
        room -= len(hashes)
        own.append(_scrubbed(post) | {"images": hashes})
    return Sample(
        key=_key(story),
        posts=own,
        context=list(map(_scrubbed, story.context)),
        feedback=[each for each in map(_scrubbed, story.replies) if each["text"]][:MOST_REPLIES],
        stage=Stage.READ,
        dropped="It has no image." if room == MOST_IMAGES else "",
    )


def _scrubbed(post: post_archives.Post) -> dict[str, Any]:
    url = post.url if post.url.startswith(("https://", "http://")) else ""
    return {"id": post.id, "url": url, "text": prompt_texts.scrub(post.text[:LONGEST_TEXT])}
