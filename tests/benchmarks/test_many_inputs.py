"""An editing benchmark of a usual size, such as KRIS-Bench's 1,267 prompts."""

from benchmarks.models import Image, Prompt, PromptInput
from tests.factories import make_benchmark


def test_a_thousand_input_images_are_listed_on_one_page(db, client):
    benchmark, numbers = make_benchmark(models=(), prompts=0), range(1100)
    facts = {"format": "png", "width": 1, "height": 1, "size": 1}
    images = Image.objects.bulk_create(Image(sha256=f"{n:064}", **facts) for n in numbers)
    prompts = Prompt.objects.bulk_create(Prompt(benchmark=benchmark, key=n) for n in numbers)
    both = zip(prompts, images, strict=True)
    PromptInput.objects.bulk_create(PromptInput(prompt=p, image=image) for p, image in both)
    rows = client.get("/api/v1/benchmarks/shapes/prompts?size=1000").json()["rows"]
    assert len({row["inputs"][0] for row in rows}) == 1000
