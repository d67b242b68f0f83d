"""Neo4j's jars, fetched once into the user's cache and shared by all homes."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from cartgraph.core.errors import DatabaseError
from cartgraph.core.runtime.progress import log, progress

LOCK = Path(__file__).with_name("jars.lock")
DOWNLOADS_AT_ONCE = 8


def locked() -> dict[str, str]:
    """Read the lock file: each jar's path in a Maven repository, and its SHA-256."""
    lines = LOCK.read_text(encoding="utf-8").splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def library(mirror: str | None = None) -> Path:
    """Return the folder that holds the lock file's jars, after downloading any that are missing."""
    jars = locked()
    # Everything in the folder goes on the class path, so each lock file has a folder of its own.
    folder = user_cache_path("cartgraph") / f"neo4j-{hashlib.sha256(''.join(jars.values()).encode()).hexdigest()[:12]}"
    if _missing(jars, folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "download.lock"):
            fetch(_missing(jars, folder), folder, mirror)
    return folder


def fetch(jars: dict[str, str], folder: Path, mirror: str | None) -> None:
    """Download jars in parallel. Each gets its name only once its checksum is right."""
    import jgo
    import pooch

    repository = (mirror or jgo.MAVEN_CENTRAL_URL).rstrip("/")
    names = {_file_name(path): path for path in jars}
    source = pooch.create(
        folder,
        base_url=repository,
        registry={name: jars[path] for name, path in names.items()},
        urls={name: f"{repository}/{path}" for name, path in names.items()},
        retry_if_failed=2,
    )
    pooch.get_logger().setLevel("WARNING")
    log.info("Fetching Neo4j, once, into %s", folder)
    try:
        with progress("Fetching Neo4j", len(jars)) as advance, ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
            for _ in pool.map(source.fetch, names):
                advance(1)
    except ValueError as error:
        raise DatabaseError(
            "A downloaded Neo4j jar has the wrong checksum and was discarded; "
            "try again, or set another maven_mirror under [database] in cartgraph.toml."
        ) from error
    except OSError as error:
        # The error's own text holds the address, and a mirror's may hold a password.
        raise DatabaseError(
            f"Neo4j could not be downloaded ({error.strerror or type(error).__name__}); check the network, "
            "set maven_mirror under [database] in cartgraph.toml, or point NEO4J_URI at a server."
        ) from error


def _missing(jars: dict[str, str], folder: Path) -> dict[str, str]:
    """Return the entries of `jars` whose files are not in the folder yet."""
    return {path: sha256 for path, sha256 in jars.items() if not (folder / _file_name(path)).exists()}


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]
