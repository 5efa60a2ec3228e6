"""Reading users' files with clear errors, and writing files whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gazerig.errors import GazeError

PathLike = str | os.PathLike[str]
T = TypeVar("T")

MAX_TEXT_BYTES = 4 * 2**20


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


def read_yaml(path: PathLike) -> Any:
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: PathLike) -> Any:
    """Plain data from YAML. A key that is given twice is refused, since one would be lost."""
    import yaml

    class Loader(yaml.SafeLoader):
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

    for kind in ("int", "float"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", plain_number)
    try:
        return yaml.load(text, Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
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
    """Yield a scratch path beside `path`, with its suffix. On success it becomes `path`.

    The caller makes a file or a folder there. A folder replaces a folder.
    """
    target = Path(path).resolve()
    scratch = target.with_name(f".{target.stem}.{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        for written in scratch.rglob("*") if scratch.is_dir() else [scratch]:
            _flush(written)
        if scratch.is_dir() and target.is_dir():
            _replace_folder(scratch, target)
        else:
            scratch.replace(target)
    except OSError as error:
        raise GazeError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        elif scratch.exists():
            scratch.unlink()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _replace_folder(new: Path, target: Path) -> None:
    previous = target.rename(new.with_name(f"{new.name}.previous"))
    try:
        new.rename(target)
    except BaseException:
        previous.rename(target)
        raise
    shutil.rmtree(previous)
