"""Fetch files once, with a progress bar, and keep only those that are what they should be."""

import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path

import filelock

from rejoinder.errors import RejoinderError
from rejoinder.files import read_bytes


def blob_id(data: bytes) -> str:
    """The id that Git gives to a file with this content."""
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def fetch(base_url: str, blob_ids: Mapping[str, str], folder: Path) -> None:
    """Bring every file that `folder` lacks, or holds in a damaged form."""
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"):
        for name, expected in blob_ids.items():
            path = folder / name
            if not (path.exists() and blob_id(read_bytes(path)) == expected):
                _fetch_one(f"{base_url.rstrip('/')}/{name}", path, expected)


def _fetch_one(url: str, path: Path, expected: str) -> None:
    import pooch

    print(f"Downloading {url}", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.part")
    remedy = "Try again, or pass a folder that holds the corpus with --data."
    try:
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=30)(url, str(draft), None)
        if blob_id(draft.read_bytes()) != expected:
            raise RejoinderError(f"{url}: the download is cut short or altered. {remedy}")
        draft.replace(path)
    except OSError as error:
        raise RejoinderError(f"{url}: cannot download it ({error}). {remedy}") from None
    finally:
        draft.unlink(missing_ok=True)
