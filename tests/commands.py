"""Running `lowtone` as a user does, and interrupting it as a user or a scheduler does."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time

import psutil

PATIENCE_SECONDS = 240


def command_line(*arguments):
    return [sys.executable, "-m", "lowtone", *map(str, arguments)]


def flags(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def run_command(*arguments, **options):
    return subprocess.run(
        command_line(*arguments),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        **options,
    )


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def interrupt_then_finish(arguments, work, signals, *, seed=0):
    """Start `lowtone *arguments` once for each of `signals`, and then let it finish.

    Each signal comes a random moment after the run has saved something new under `work`, its
    `.unfinished` folder, so that it lands mid-run on a machine of any speed. The run must save
    often enough to last through all of them.
    """
    rng = random.Random(seed)
    for number in signals:
        before = saved_work(work)
        interrupt(arguments, number, lambda _, old=before: saved_work(work) - old, rng.random() / 8)
    finished = run_command(*arguments)
    assert finished.returncode == 0, finished.stderr
    assert not work.exists()


def interrupt(arguments, number, ready, delay_seconds=0):
    """Send a signal once `ready(process)`. The run must end cleanly and leave no process."""
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            command_line(*arguments),
            stdout=log,
            stderr=log,
            start_new_session=True,
            # A shell has its background jobs, such as these tests may be, ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            wait_for(lambda: process.poll() is not None or ready(process))
            time.sleep(delay_seconds)
            # A terminal gives Ctrl-C to the whole group; `kill -9` takes the parent alone.
            with contextlib.suppress(ProcessLookupError):
                (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
            status = process.wait(PATIENCE_SECONDS)
            wait_for(lambda: not _living_in_group(process.pid))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        printed = log.read()
    assert status in (-number, 128 + number), printed
    assert "Traceback" not in printed, printed


def saved_work(work):
    """The whole files under `work`, each with the time of its writing."""
    found = set()
    for folder, _, names in os.walk(work):
        for name in names:
            if name != "lock" and not name.endswith(".part"):
                with contextlib.suppress(FileNotFoundError):
                    found.add((name, os.lstat(f"{folder}/{name}").st_mtime_ns))
    return found


def _living_in_group(group):
    living = []
    for process in psutil.process_iter():
        with contextlib.suppress(ProcessLookupError, psutil.Error):
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living
