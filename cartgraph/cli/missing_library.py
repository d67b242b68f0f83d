"""Explains a failed import that a missing system library caused, such as a C++ or OpenMP runtime."""

import re

# The dynamic loader's words on Linux, macOS and Windows.
LOADER_ERRORS = (
    r"([^\s/:]+): cannot open shared object file",
    r"Library not loaded: '?(?:\S*/)?([^\s']+)",
    r"DLL load failed while importing (\w+)",
    r"Could not find module '(?:.*\\)?(.+?)' \(or one of its dependencies\)",
)


def explain_missing_library(error: ImportError | OSError) -> str | None:
    """Return one sentence that names the library and the fix, or None if the error has another cause."""
    for pattern in LOADER_ERRORS:
        if found := re.search(pattern, str(error)):
            return f"The system library {found[1]} cannot be loaded; {_remedy(found[1])}, and run the command again."
    return None


def _remedy(library: str) -> str:
    """Return advice on installing a system library. The operating system is inferred from the library's file name."""
    if library.startswith("libgomp"):
        return "install OpenMP (`apt install libgomp1` or `dnf install libgomp`)"
    if library.startswith("libomp"):
        return "install OpenMP (`brew install libomp`)"
    if ".so" in library or library.endswith(".dylib"):
        return "install the system package that provides it"
    return "install the Microsoft Visual C++ Redistributable"
