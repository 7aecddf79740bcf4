#!/usr/bin/env bash
# Runs the tutorial's code, then installs this plugin and trains it. Needs spg on the PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The tutorial's blocks in one language, from the section numbered $2 to the one numbered $3.
blocks() {
  awk -v language="$1" -v first="$2" -v last="$3" '
    /^## / { section = $2 + 0 }
    /^```/ { if (inside) print ""; inside = $0 == "```" language && section >= first && section <= last; next }
    inside' "$here/../../docs/tutorial.md"
}
blocks python 1 4 | sed '$d' > task.py
diff task.py "$here/spg_reorder/task.py"
blocks sh 5 5 | bash -euo pipefail <(cat) 2> >(tail -n 6 >&2)
blocks python 5 5 | python - 2> >(tail -n 3 >&2)

cp -r "$here" plugin
pip install --quiet --no-deps --target site ./plugin
export PYTHONPATH="$scratch/site"
spg train --task reorder --algo reinforce --encoder chen-manning --no-use-tags \
  --pretrain-epochs 2 --epochs 1 --out installed 2>&1 | tail -n 6
