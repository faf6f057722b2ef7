"""A writer's own pictures of a suspect. They lie beside the case's file, and travel with it."""

import base64
from pathlib import Path, PurePosixPath
from typing import NamedTuple

LARGEST_PICTURE = 300_000
_MEDIA = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp", ".gif": "gif", ".svg": "svg+xml"}


class Picture(NamedTuple):
    file: str
    """From the case's folder."""
    content: bytes

    @property
    def address(self) -> str:
        """The picture itself, as a data URL."""
        media = _MEDIA[PurePosixPath(self.file).suffix.lower()]
        return f"data:image/{media};base64,{base64.b64encode(self.content).decode()}"


def read_picture(file: object, folder: Path) -> Picture:
    if not isinstance(file, str) or PurePosixPath(file).suffix.lower() not in _MEDIA:
        raise ValueError(f"name a picture's file that ends in one of {', '.join(_MEDIA)}.")
    if Path(file).anchor or ".." in Path(file).parts:
        raise ValueError(f"{file} is outside the case's folder. Move it there, and name it from there.")
    if not (path := folder / file).is_file():
        raise ValueError(f"there is no {path}.")
    if path.stat().st_size > LARGEST_PICTURE:
        raise ValueError(f"{file} is over {LARGEST_PICTURE // 1000} kB. Make it smaller.")
    return Picture(file, path.read_bytes())
