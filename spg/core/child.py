"""Calling a function in a new process.

Unlike `multiprocessing`, this needs no main guard in users' scripts, and a crash ends one call.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from spg.core.errors import SpgError
from spg.core.process import interruptible, tune_process


class Child(subprocess.Popen[bytes]):
    """Starts the call at once, and appends its messages to the file `log`."""

    def __init__(self, call: Callable[[], None], log: Path, **variables: str) -> None:
        self.log = log
        command = [sys.executable, "-m", __name__, pickle.dumps(call).hex()]
        env = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with log.open("ab") as out:
            super().__init__(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out, env=env)

    def failure(self) -> str | None:
        """Wait for the end, and say why the call failed, if it did."""
        if (status := self.wait()) < 0:
            return f"it was stopped by signal {-status}"
        last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        return (last or f"exit status {status}") if status else None


if __name__ == "__main__":
    tune_process()
    try:
        call = pickle.loads(bytes.fromhex(sys.argv[1]))
        with interruptible():
            call()
    except (SpgError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted")
