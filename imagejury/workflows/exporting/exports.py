"""Writes a benchmark to a folder, an archive or one file, whole or not at all."""

import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.files import File
from django.db.models import QuerySet

from benchmarks import uploads
from benchmarks.fetching import scratch_folder
from benchmarks.files import pixels, tables
from benchmarks.files.findings import quoted
from benchmarks.formats import registry
from benchmarks.models import Benchmark, Export, Output
from benchmarks.visibility import Visible
from imagejury.core import jobs, output_files
from imagejury.core.errors import UserError
from imagejury.core.jobs import PhaseReporter
from imagejury.core.plurals import first_few
from imagejury.workflows.exporting.contents import contents

KEPT = 5
#: What can be written besides the formats, with the endings that each may have as one file.
PRODUCTS = {"preferences": (".parquet",), "official": (), "report": (), "site": ()}


def export_benchmark(
    benchmark: Benchmark,
    format: str,
    output: Path,
    *,
    public: bool,
    overwrite: bool = False,
    progress: Callable[[str, int, int], None] = lambda *_: None,
    **options: Any,
) -> list[str]:
    """Write the export, with `public` only what anyone may see. Returns notes for the user."""
    output = output.expanduser().resolve()
    suffix = output.suffix.lower()
    alone = f"export{suffix}" if suffix in tables.SUFFIXES else ""
    is_product = format in PRODUCTS
    endings = PRODUCTS[format] if is_product else registry.format_named(format).single_file_suffixes
    if alone and suffix not in endings:
        other = f", or a {' or '.join(endings)} file" if endings else ""
        raise UserError(
            f"{format} is not written as one {suffix} file. Name a folder or a zip{other}."
        )
    packed = output.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz"))
    visible = Visible(benchmark, private=not public, version=None)
    omitted = [] if format == "official" else omissions(visible)

    def write(folder: Path) -> list[str]:
        if is_product:
            # Whoever asks for it runs the benchmark, so an open study hides nothing from them.
            theirs = Visible(benchmark, member=True, private=not public)
            return list(_writer(format)(theirs, folder, alone, progress, **options))
        found = contents(visible, progress=lambda *at: progress("Writing", *at))
        return registry.write(found, format, folder, omitted, alone)

    kind = format if format in ("report", "site") else "export"
    if not (packed or alone):
        # An export is imported as a whole folder, so other files would become part of it.
        if kind == "export" and not overwrite and (others := output_files.others_in(output, kind)):
            some = first_few(map(quoted, others), most=5)
            raise UserError(f"{output} has other files: {some}. Name another, or add --overwrite.")
        with output_files.folder(output, kind, overwrite=overwrite) as folder:
            return [*omitted, *write(folder)]
    with output_files.file(output, kind, overwrite=overwrite) as draft, scratch_folder() as scratch:
        (folder := scratch / "files").mkdir()
        # With its receipt, a report or a site can be written again where it was unzipped.
        receipted = nullcontext(folder) if kind == "export" else output_files.folder(folder, kind)
        with receipted as files:
            notes = write(files)
        if packed:
            progress("Packing", 0, 0)
            pack(folder, draft, benchmark.slug)
        else:
            shutil.move(folder / alone, draft)
    return [*omitted, *notes]


def _writer(product: str) -> Callable[..., list[str]]:
    """Each loads libraries of its own, which take seconds."""
    write: Callable[..., list[str]]
    if product == "preferences":
        from imagejury.workflows.exporting.preferences import write
    elif product == "official":
        from imagejury.workflows.exporting.official import write
    elif product == "report":
        from leaderboard.reports.writing import write
    else:
        from imagejury.workflows.static_site.copying import write
    return write


def start(benchmark: Benchmark, format: str, with_hidden: bool, **options: Any) -> Export:
    """Have a worker make a zip. Only a benchmark's latest few are kept."""
    ended = benchmark.exports.exclude(state__in=Export.UNFINISHED).order_by("-pk")
    for old in ended[KEPT - 1 :]:
        uploads.remove(old.file)
        old.delete()
    job = Export(benchmark=benchmark, format=format, with_hidden=with_hidden, options=options)
    jobs.enqueue(job)
    return job


def readable(benchmark: Benchmark, allowed: QuerySet[Benchmark]) -> QuerySet[Export]:
    """Newest first. A report on several benchmarks is only for those who run them all."""
    ids, every = set(allowed.values_list("pk", flat=True)), benchmark.exports.order_by("-pk")
    barred = [
        pk for pk, others in every.values_list("pk", "draws_on") if not ids.issuperset(others)
    ]
    return every.exclude(pk__in=barred)


def steps(job: Export) -> Iterator[tuple[int, int]]:
    with scratch_folder() as scratch:
        path, phases = scratch / f"{job.benchmark.slug}-{job.format}.zip", PhaseReporter(job)
        notes = export_benchmark(
            job.benchmark,
            job.format,
            path,
            public=not job.with_hidden,
            progress=phases,
            **job.options,
        )
        with path.open("rb") as file:
            name = uploads.keep(File(file, path.name), "exports")
        phases.update(file=name, size=path.stat().st_size, notes=notes)
        yield 1, 1


def omissions(visible: Visible) -> list[str]:
    """Notes on what an export leaves out."""
    notes = []
    if splits := ", ".join(visible.hidden_splits):
        notes.append(f"The human labels of the hidden splits are left out: {splits}.")
    if visible.hidden_models:
        notes.append("Private models are left out.")
    withdrawn = Output.objects.filter(model__in=visible.models, withdrawn=True)
    if not visible.private and withdrawn.exists():
        notes.append("Withdrawn images are left out.")
    return notes


def pack(folder: Path, archive: Path, top: str) -> Path:
    """Pack the folder's files under one named `top`, in the kind of archive that is named."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for path in files:
                dense = path.suffix in pixels.SUFFIXES | {".parquet"}
                method = zipfile.ZIP_STORED if dense else zipfile.ZIP_DEFLATED
                packed.write(path, f"{top}/{path.relative_to(folder).as_posix()}", method)
        return archive
    with tarfile.open(archive, "w" if archive.suffix.lower() == ".tar" else "w:gz") as tar:
        for path in files:
            member = tarfile.TarInfo(f"{top}/{path.relative_to(folder).as_posix()}")
            member.size, member.mtime = path.stat().st_size, int(path.stat().st_mtime)
            with path.open("rb") as file:
                tar.addfile(member, file)
    return archive
