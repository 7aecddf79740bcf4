#!/usr/bin/env bash
# The runs behind docs/results-constituency.md. Run it again to go on after an interruption.
#
#     examples/experiments/constituency.sh [DATA [OUT]]
#
# DATA is "craft" or a folder of splits. TASKS and PARTS in the environment select fewer runs.
set -euo pipefail

data=${1:-craft}
out=${2:-runs/constituency}
tasks=${TASKS:-span top_down rnng in_order}
parts=${PARTS:-full fine-tuning}

train() {
    local run=$out/$1
    shift
    if [[ ! -e $run.done ]]; then
        spg train --resume --out "$run" --data "$data" --threads 1 "$@"
        touch "$run.done"
    fi
}

for task in $tasks; do
    if [[ $parts == *full* ]]; then
        train "$task-full" --task "con.$task" --use-tags
    fi
    if [[ $parts == *fine-tuning* ]]; then
        train "$task-base" --task "con.$task" --use-tags --train-limit 4000
        further=(--init "$out/$task-base" --train-limit 4000 --epochs 4)
        train "$task-supervised" "${further[@]}" --algo supervised
        train "$task-reinforce" "${further[@]}" --algo reinforce --samples 10
        train "$task-dynamic-oracle" "${further[@]}" --algo dynamic-oracle
    fi
done

python - "$out" <<'PYTHON'
import json, pathlib, statistics, sys

print(f"{'run':26} last F1  best F1  CPU minutes  median CPU seconds an epoch")
for done in sorted(pathlib.Path(sys.argv[1]).glob("*.done")):
    lines = (done.with_suffix("") / "metrics.jsonl").read_text().splitlines()
    epochs = [record for record in map(json.loads, lines) if record["epoch"]]
    f1, seconds = [e["dev"]["f1"] for e in epochs], [e["cpu_seconds"] for e in epochs]
    print(
        f"{done.stem:26} {f1[-1]:7.2f}  {max(f1):7.2f}  "
        f"{sum(seconds) / 60:11.1f}  {statistics.median(seconds):5.1f}"
    )
PYTHON
