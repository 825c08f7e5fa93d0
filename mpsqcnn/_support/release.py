"""What tells one release from another, even where both have one version number."""

import hashlib
from functools import cache
from pathlib import Path

from mpsqcnn import version


@cache
def release() -> str:
    """The version, and a hash of the package's source."""
    root = Path(version.__file__).parent
    sources = sorted(
        (p.relative_to(root).as_posix(), p.read_text("utf-8")) for p in root.rglob("*.py")
    )
    return f"{version.__version__} ({hashlib.sha256(ascii(sources).encode()).hexdigest()[:8]})"
