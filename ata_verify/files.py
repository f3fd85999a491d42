"""Read input files, and write outputs atomically, so that a failure never damages an existing file."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ata_verify.errors import InputError

MAX_BYTES = 2**29
PathLike = str | os.PathLike[str]

_DEFAULT_ENCODINGS = ("utf-8", "windows-1252")
_input_files: set[tuple[int, ...]] = set()
_staged_files: ContextVar[dict[Path, Path] | None] = ContextVar("staged_files", default=None)


def read_bytes(path: PathLike) -> bytes:
    """Return the content of a file, or raise ``InputError`` if it is unreadable or exceeds ``MAX_BYTES``."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size <= MAX_BYTES:
                data = file.read(MAX_BYTES + 1)
                if len(data) <= MAX_BYTES:
                    return data
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")


def decode_text(data: bytes) -> str:
    """Decode UTF-8, Windows-1252, or any encoding with a byte-order mark."""
    from bs4.dammit import UnicodeDammit

    if not data:
        return ""
    return UnicodeDammit(data, user_encodings=_DEFAULT_ENCODINGS).unicode_markup or ""


def get_stream_encoding(start: bytes) -> str:
    """Return the encoding that ``decode_text`` uses for the whole lines in ``start``, the beginning of a stream."""
    from bs4.dammit import UnicodeDammit

    end = max(start.rfind(b"\n"), start.rfind(b"\r")) + 1
    whole_lines = start[: end - end % 2]  # Whole characters, in UTF-16 too.
    text = whole_lines or start.rstrip(bytes(range(128, 256))) or b" "  # A long line may end within a character.
    return UnicodeDammit(text, user_encodings=_DEFAULT_ENCODINGS).original_encoding or "utf-8"


def _identify_file(path: PathLike) -> tuple[int, ...]:
    """Return a key that all links to a file share. It changes when the file is modified or its inode is reused."""
    status = os.stat(path)
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def protect_input(path: PathLike) -> None:
    """Make every writer in this process refuse to replace ``path``, until something else modifies it."""
    with suppress(OSError):  # The reader reports a missing file.
        _input_files.add(_identify_file(path))


@contextmanager
def _report_write_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def require_writable(path: PathLike) -> None:
    """Raise ``InputError`` if ``path`` is an input, read-only, not a regular file, or in a read-only directory."""
    target = Path(os.path.realpath(path))
    with _report_write_errors(path):
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(target.stat().st_mode):
                raise InputError(f"cannot write {path}: it is not a regular file")
            if _identify_file(target) in _input_files:
                raise InputError(f"cannot write {path}: it is the input; choose another name")
            if _is_read_only(target):
                raise InputError(f"cannot write {path}: it is read-only; choose another name, or make it writable")
        # Windows ignores the read-only attribute of a directory.
        if os.name == "posix" and _is_read_only(target.parent):
            raise InputError(f"cannot write {path}: the directory {target.parent} is read-only")


def _is_read_only(path: Path) -> bool:
    # os.access alone would let root write anything.
    return not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(path, os.W_OK)


def _make_temporary_path(target: Path, suffix: str) -> Path:
    return target.with_name(f".ata-verify-{os.urandom(6).hex()}{suffix}")


def _commit_files(staged_files: dict[Path, Path]) -> None:
    """Rename each temporary file to its target. If a rename fails or is interrupted, undo the earlier ones."""
    backups: list[Path] = []
    try:
        with ExitStack() as rollback:
            for index, (target, temporary) in enumerate(staged_files.items(), start=1):
                with _report_write_errors(target):
                    if not target.exists():
                        rollback.callback(target.unlink, missing_ok=True)
                    elif index < len(staged_files):  # The last rename is atomic, and needs no backup.
                        backup = _make_temporary_path(target, target.suffix)
                        target.replace(backup)
                        rollback.callback(backup.replace, target)
                        backups.append(backup)
                    temporary.replace(target)
            rollback.pop_all()
    except OSError as error:
        raise InputError(f"cannot restore the outputs after a failed write: {error}") from None
    for backup in backups:
        with suppress(OSError):
            backup.unlink()


@contextmanager
def write_atomically() -> Iterator[dict[Path, Path]]:
    """Commit all files written in the block when it ends, or none if it raises. A nested block joins the outer one.

    Yields the temporary file of each target so far.
    """
    if (outer_files := _staged_files.get()) is not None:
        yield outer_files
        return
    staged_files: dict[Path, Path] = {}
    try:
        with _staged_files.set(staged_files):
            yield staged_files
        _commit_files(staged_files)
    finally:
        for temporary in staged_files.values():
            temporary.unlink(missing_ok=True)


@contextmanager
def stage_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary file with the same extension, which replaces ``path`` only if the block succeeds."""
    require_writable(path)
    target, suffix = Path(os.path.realpath(path)), Path(path).suffix
    with write_atomically() as staged_files, _report_write_errors(path):
        if target not in staged_files:
            temporary = _make_temporary_path(target, suffix)
            temporary.touch(exist_ok=False)
            staged_files[target] = temporary
        elif staged_files[target].suffix != suffix:
            raise InputError(f"cannot write {path}: another output links to the same file; choose another name")
        yield staged_files[target]
        if target.exists():
            shutil.copymode(target, staged_files[target])


def write_text(path: PathLike, text: str) -> None:
    """Write ``text`` atomically, as UTF-8."""
    with stage_file(path) as temporary:
        temporary.write_bytes(text.encode())
