"""Output that takes a while: resumable until it is finished, and then safe from overwriting."""

import platform
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from lowtone import __version__
from lowtone.errors import LowtoneError
from lowtone.files import private_folder

_LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "pandas", "soundfile", "soxr", "av")


class Output:
    """`files` appear together at the end; until then, finished jobs wait in the `work` folder."""

    def __init__(self, files: Sequence[Path], work: Path, *, overwrite: bool) -> None:
        self.work = work.absolute()
        self._files, self._overwrite = files, overwrite
        self._publishing = work / "publishing"
        self._refuse_existing()

    @classmethod
    def folder(cls, out: Path, names: Sequence[str], *, overwrite: bool) -> "Output":
        if out.exists() and not out.is_dir():
            raise LowtoneError(f"{out} is a file. --out names a folder.")
        return cls([out / name for name in names], out / ".unfinished", overwrite=overwrite)

    @classmethod
    def file(cls, out: Path, *, overwrite: bool) -> "Output":
        if out.is_dir():
            raise LowtoneError(f"{out} is a folder. --out names a file.")
        return cls([out], out.with_name(f".{out.name}.unfinished"), overwrite=overwrite)

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Keep other runs out, and clear the work away once all has gone well."""
        private_folder(self.work.parent)
        lock = FileLock(private_folder(self.work) / "lock", timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise LowtoneError(f"Another lowtone is writing {self._files[0]}.") from None
        try:
            self._refuse_existing()
            yield
        finally:
            lock.release()
        self._publishing.unlink(missing_ok=True)
        shutil.rmtree(self.work, ignore_errors=True)

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yield a folder to write the files in. Old ones go only when all the new ones exist."""
        staged = private_folder(self.work / "staged")
        yield staged
        self._publishing.touch(0o600)
        # The last file marks a finished run, so it must never stand among another run's.
        self._files[-1].unlink(missing_ok=True)
        for file in self._files:
            (staged / file.name).replace(file)

    def _refuse_existing(self) -> None:
        existing = [file for file in self._files if file.exists()]
        if existing and not self._overwrite and not self._publishing.exists():
            raise LowtoneError(
                f"{existing[-1]} exists already. Choose another --out, or add --overwrite."
            )


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"lowtone": __version__, "python": platform.python_version(), **libraries}
