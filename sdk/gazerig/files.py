"""Reading users' files with clear errors, and writing files whole or not at all."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gazerig.errors import GazeError

PathLike = str | os.PathLike[str]
T = TypeVar("T")

MAX_TEXT_BYTES = 4 * 2**20
MAX_YAML_VALUES = 10**6
MAX_ARRAY_BYTES = 4 * 2**30

_WORKSHOP = ".gazerig-{}.partial"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def cache_folder(kind: str) -> Path:
    """Where rebuildable files of one kind belong. It may not exist, nor be writable."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("GAZERIG_CACHE") or Path(base, "gazerig"), kind)


def read_text(path: PathLike, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file, with or without a byte-order mark."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise GazeError(f"{path} is over the limit of {max_bytes // 2**20} MB for such a file.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise GazeError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise GazeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def check_size(path: PathLike, max_bytes: int = MAX_ARRAY_BYTES, *, unpacked: bool = True) -> None:
    """Refuse a file that is too large, or a zip archive (.npz, .pt) that would unpack to be."""
    import zipfile

    size = Path(path).stat().st_size
    if unpacked and size <= max_bytes and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > max_bytes:
        raise GazeError(
            f"{path} holds {size / 2**20:.0f} MB, over the limit of {max_bytes // 2**20} MB "
            "for such a file."
        )


def read_yaml(path: PathLike) -> Any:
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: PathLike) -> Any:
    """Plain data from YAML. A key that is given twice is refused, since one would be lost."""
    import yaml

    @cache
    def values(node: yaml.Node) -> int:
        """With every alias written out: a few lines of them can stand for billions."""
        if isinstance(node, yaml.MappingNode):
            return 1 + sum(values(key) + values(value) for key, value in node.value)
        return 1 + (sum(map(values, node.value)) if isinstance(node, yaml.SequenceNode) else 0)

    class Loader(yaml.SafeLoader):
        def construct_document(self, node: yaml.Node) -> Any:
            if values(node) > MAX_YAML_VALUES:
                raise GazeError(f"{path} is over the limit of {MAX_YAML_VALUES} values.")
            return super().construct_document(node)

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        line = key.start_mark.line + 1
                        raise GazeError(f"{path}, line {line}: `{key.value}` is given twice.")
                    seen.add(key.value)
            return super().construct_mapping(node, deep)

    def plain_number(loader: Loader, node: yaml.ScalarNode) -> Any:
        """YAML 1.1 reads 0165 as octal and 1:30 as 90. Such values stay text, to be refused."""
        if ":" in node.value or re.fullmatch(r"[-+]?0[0-9_]+", node.value):
            return node.value
        return yaml.SafeLoader.yaml_constructors[node.tag](loader, node)

    def whole_text(_: Loader, node: yaml.ScalarNode) -> str:
        """JSON escapes some characters in two halves, which YAML leaves apart."""
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16")

    Loader.add_constructor("tag:yaml.org,2002:str", whole_text)
    for kind in ("int", "float"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", plain_number)
    try:
        return yaml.load(text, Loader)
    except (
        yaml.YAMLError,
        ValueError,
        LookupError,
        AttributeError,
        TypeError,
        RecursionError,
    ) as error:
        # A tag on a value that does not suit it, such as `!!bool maybe`, gives the odd kinds.
        raise GazeError(f"{path} is not valid YAML: {error}") from error


def validate(data: Any, kind: type[T], path: PathLike) -> T:
    """Plain data as a msgspec structure. Numbers that YAML leaves as text (`1e3`) are numbers."""
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        raise GazeError(f"{path}: {error}.") from error


def check_version(version: object, newest: int, path: PathLike) -> None:
    """Call it before reading a file's other fields, which a newer format may have changed."""
    if isinstance(version, Integral) and int(version) > newest:
        raise GazeError(
            f"{path} has format version {version}, but this gazerig reads up to {newest}. "
            "Upgrade gazerig."
        )


def read_versioned_json(path: PathLike, kind: type[T], newest: int) -> T:
    """A JSON file that gazerig wrote, whose `format_version` is checked before its fields."""
    try:
        data = msgspec.json.decode(read_text(path), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazeError(f"{path} is damaged: {error}.") from error
    check_version(data.get("format_version"), newest, path)
    return validate(data, kind, path)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path near `path`, with its suffix. On success it becomes `path`.

    The caller makes a file or a folder there. A folder replaces a folder.
    """
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise GazeError(f"Cannot write {path}: it is a device or a pipe. Name a file.")
        with _workshop(target.parent) as workshop:
            scratch = workshop / f"new{target.suffix}"
            yield scratch
            for written in scratch.rglob("*") if scratch.is_dir() else [scratch]:
                _flush(written)
            if target.exists() and target.is_dir() == scratch.is_dir():
                shutil.copymode(target, scratch)
            if scratch.is_dir() and target.is_dir():
                _swap(scratch, target)
            else:
                scratch.replace(target)
    except OSError as error:
        cause: str | None = _lack_of_room(error) or error.strerror or str(error)
        raise GazeError(f"Cannot write {path}: {cause}.") from error
    except Exception as error:
        if cause := _lack_of_room(error):
            raise GazeError(f"Cannot write {path}: {cause}.") from error
        raise


@contextmanager
def _workshop(parent: Path) -> Iterator[Path]:
    """A hidden folder, locked while in use, so that a later write can clear what a kill left."""
    parent.mkdir(parents=True, exist_ok=True)
    for left in parent.glob(_WORKSHOP.format("*")):
        # An empty one may be too new to have been locked.
        with suppress(OSError), _opened(left) as descriptor:
            if any(left.iterdir()) and _lock(descriptor):
                shutil.rmtree(left)
    folder = parent / _WORKSHOP.format(uuid.uuid4().hex[:12])
    try:
        folder.mkdir()
        with _opened(folder) as descriptor:
            _lock(descriptor)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:  # Another process has it, or the file system has no locks.
        return False
    return True


def _flush(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


def _swap(new: Path, target: Path) -> None:
    """In one step where the system can, so that no kill finds the target missing."""
    import ctypes

    exchange = getattr(ctypes.CDLL(None), "renameat2", None)
    if exchange and not exchange(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE):
        return
    previous = target.rename(new.with_name("previous"))
    try:
        new.rename(target)
    except BaseException:
        previous.rename(target)
        raise


def _lack_of_room(error: BaseException | None) -> str | None:
    """torch, safetensors and HDF5 each report a full disk inside an error of their own kind."""
    causes = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
    while error is not None:
        if found := next((cause for cause in causes if cause in str(error)), None):
            return found
        error = error.__context__
    return None
