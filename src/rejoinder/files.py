"""Reading with errors that name the file, and writing that never leaves half a file."""

import hashlib
import os
import re
import tomllib
from pathlib import Path
from typing import Any

import orjson
import platformdirs

from rejoinder.errors import RejoinderError


def cache_folder() -> Path:
    """Where downloads and compiled programs are kept; `REJOINDER_CACHE` moves it."""
    return Path(os.environ.get("REJOINDER_CACHE") or platformdirs.user_cache_dir("rejoinder"))


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise RejoinderError(f"{path}: {error.strerror}. Check the path.") from None


def digest(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RejoinderError(f"{path}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from None


def parse_json(text: str | bytes, place: object) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise RejoinderError(f"{place}: not valid JSON ({error}). Mend or restore it.") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Quote the line with escapes: the cause is often a character that an editor does not show.
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"at line (\d+)", str(error))]
        quoted = "".join(f" That line reads {line[:120]!a}." for line in lines)
        raise RejoinderError(f"{path}: not valid TOML: {error}.{quoted}") from None


def write_bytes(path: Path, data: bytes) -> None:
    """Replace `path` in one step: a crash or a full disk leaves the old content whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RejoinderError(
            f"{path}: cannot write ({error.strerror}). Free some space or choose another folder; "
            "what was saved before is intact."
        ) from None


def write_json(path: Path, data: Any) -> None:
    write_bytes(path, orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
