#!/usr/bin/env bash
# Installs the wheel, the sdist and the last commit, each into a clean environment outside the
# checkout. There it trains and tags, and prints the environment's size.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
for source in dist/*.whl dist/*.tar.gz "git+file://$root"; do
  python -m venv --clear --without-pip clean
  python -m pip --python clean/bin/python install --quiet "$source"
  clean/bin/python "$root/tests/installed.py" 2>check.log || { cat check.log; exit 1; }
  if clean/bin/python -c "import torch" 2>/dev/null; then echo "it has PyTorch"; exit 1; fi
  echo "$source: $(du -sm clean | cut -f1) MB"
done
