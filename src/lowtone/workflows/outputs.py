"""Output that takes a while: resumable until it is finished, and then safe from overwriting."""

import os
import platform
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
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
        self._publishing = self.work / "publishing"
        self._refuse_existing()
        # Found out now, and not after hours of reading audio.
        nearest = next(folder for folder in self.work.parents if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise LowtoneError(f"{nearest} is not a folder that you can write in. Change --out.")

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
        made = [folder for folder in self.work.parents if not folder.exists()]
        private_folder(self.work.parent)
        lock = FileLock(private_folder(self.work) / "lock", timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise LowtoneError(f"Another lowtone is writing {self._files[0]}.") from None
        try:
            self._refuse_existing()
            yield
            # The mark goes last: a run that is killed while it tidies up can still be repeated.
            for each in set(self.work.iterdir()) - {self._publishing, self.work / "lock"}:
                shutil.rmtree(each) if each.is_dir() else each.unlink()
            self._publishing.unlink(missing_ok=True)
        finally:
            lock.release()
            self._remove_if_bare(made)

    def _remove_if_bare(self, made: list[Path]) -> None:
        """With no work to resume, leave nothing behind."""
        with suppress(OSError):
            if {each.name for each in self.work.iterdir()} <= {"lock"}:
                shutil.rmtree(self.work)
                for folder in made:
                    folder.rmdir()

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yield a folder to write the files in. Old ones go only when all the new ones exist."""
        staged = private_folder(self.work / "staged")
        yield staged
        self._publishing.touch(0o600)
        # The last file marks a finished run, so it must never stand among another run's.
        if len(self._files) > 1:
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
