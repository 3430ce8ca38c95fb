"""Zip, tar and gzip files, unpacked within limits and never outside their folder."""

import errno
import gzip
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from benchmarks.files import limits, paths
from benchmarks.files.findings import quoted, refusal

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError)


def archive_kind(path: Path) -> str | None:
    """Tell by content whether a file is a "zip", "tar" or "gzip". An xlsx file is none of them."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(262)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None if path.suffix.lower() == ".xlsx" or _is_workbook(path) else "zip"
    if start[257:] == b"ustar" or start.startswith((b"BZh9", b"\xfd7zXZ")):
        return "tar"
    if start.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as inner:
                return "tar" if inner.read(262)[257:] == b"ustar" else "gzip"
        except (OSError, *_DAMAGE):
            return "gzip"
    return None


def unpack(path: Path, into: Path, name: str) -> Path:
    """Unpack an archive. Returns the folder or, for a gzip file, the one file."""
    into.mkdir(parents=True)
    unpacker = _Unpacker(path, into, name)
    try:
        return {"zip": unpacker.from_zip, "tar": unpacker.from_tar, "gzip": unpacker.from_gzip}[
            archive_kind(path) or "zip"
        ]()
    except (*_DAMAGE, gzip.BadGzipFile) as error:
        raise refusal(name, f"is damaged or cut off ({error}). Download it again.") from None
    except OSError as error:
        # Damage also shows as EINVAL, from a bad offset, or as no errno, from a bzip2 stream.
        if error.errno not in (errno.EINVAL, None):
            raise
        raise refusal(name, "is damaged or cut off. Download it again.") from None
    except NotImplementedError:
        raise refusal(name, "uses a compression that cannot be read. Unpack it first.") from None


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.NameToInfo
    except _DAMAGE:
        return False


class _Unpacker:
    def __init__(self, path: Path, into: Path, name: str) -> None:
        self.path, self.into, self.name = path, into, name
        by_ratio = max(limits.ARCHIVE_ALLOWANCE, limits.ARCHIVE_RATIO * path.stat().st_size)
        self.allowed = min(limits.ARCHIVE_BYTES, by_ratio)
        self.free = shutil.disk_usage(into).free
        self.bytes = self.members = 0

    def from_zip(self) -> Path:
        with zipfile.ZipFile(self.path) as archive:
            members = archive.infolist()
            # No member unpacks to more than its declared size, so the limits can be tried first.
            self._check(sum(member.file_size for member in members), len(members))
            for member in members:
                name = _zip_name(member)
                if member.flag_bits & 1:
                    raise refusal(self.name, "is protected by a password. Unpack it first.")
                if stat.S_ISLNK(member.external_attr >> 16):
                    raise self._link(name)
                if not name.endswith(("/", "\\")) and (target := self._target(name)):
                    with archive.open(member) as file:
                        self._copy(file, target)
        return self.into

    def from_tar(self) -> Path:
        declared = 0
        with tarfile.open(self.path) as archive:
            for member in archive:
                declared += member.size
                self.members += 1
                self._check(declared, self.members)
                if member.issym():
                    raise self._link(member.name)
                # A hard link is read through to the archive's own copy, never from the disk.
                if (member.isfile() or member.islnk()) and (target := self._target(member.name)):
                    try:
                        file = archive.extractfile(member)
                    except KeyError:
                        raise self._link(member.name) from None
                    if file:
                        self._copy(file, target)
        return self.into

    def from_gzip(self) -> Path:
        target = self.into / (Path(self.name).name.removesuffix(".gz") or "data")
        with gzip.open(self.path) as file:
            self._copy(file, target)
        return target

    def _target(self, name: str) -> Path | None:
        parts = [part for part in name.replace("\\", "/").split("/") if part not in {"", "."}]
        if ".." in parts or name.startswith(("/", "\\")) or name[1:2] == ":":
            raise refusal(self.name, f"holds {quoted(name)}, a path that leads out of it.")
        if not parts or any(map(paths.is_junk, parts)):
            return None
        if len(parts) > 32:
            raise refusal(self.name, f"holds {quoted(name)}, which is over 32 folders deep.")
        return self.into.joinpath(*parts)

    def _copy(self, source: IO[bytes] | gzip.GzipFile, target: Path) -> None:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            file = target.open("wb")
        except OSError as error:
            name = quoted(target.relative_to(self.into))
            raise refusal(self.name, f"{name} cannot be unpacked: {error.strerror}.") from None
        with file:
            while chunk := source.read(1 << 20):
                self.bytes += len(chunk)
                self._check(self.bytes, self.members)
                file.write(chunk)

    def _check(self, size: int, members: int) -> None:
        if size > self.allowed:
            limit = limits.size(self.allowed)
            raise refusal(self.name, f"unpacks to over {limit}, the limit for its size.")
        if size > self.free:
            raise refusal(self.name, f"unpacks to more than the {limits.size(self.free)} free.")
        if members > limits.ARCHIVE_MEMBERS:
            raise refusal(self.name, f"holds over {limits.ARCHIVE_MEMBERS:,} files, the limit.")

    def _link(self, name: str) -> Exception:
        return refusal(self.name, f"holds the link {quoted(name)}. Pack the file itself.")


def _zip_name(member: zipfile.ZipInfo) -> str:
    """Decode a member's name.

    macOS writes UTF-8 names without saying so, and zipfile then takes them as cp437.
    """
    try:
        unmarked = not member.flag_bits & 0x800
        return member.filename.encode("cp437").decode() if unmarked else member.filename
    except UnicodeError:
        return member.filename
