"""The process that runs one job of a parallel sweep. Its argument is the job, pickled."""

import pickle
import sys

from spg.core.errors import SpgError
from spg.core.process import interruptible, tune_process

if __name__ == "__main__":
    tune_process()
    try:
        job = pickle.loads(bytes.fromhex(sys.argv[1]))
        with interruptible():
            job.run()
    except (SpgError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted")
