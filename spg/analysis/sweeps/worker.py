"""The process that runs one job of a parallel sweep. Its argument is the job, as JSON."""

import json
import sys

from spg.analysis.sweeps.jobs import Job
from spg.core.errors import SpgError
from spg.core.process import tune_process

if __name__ == "__main__":
    tune_process()
    try:
        Job.from_fields(json.loads(sys.argv[1])).run()
    except (SpgError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted")
