#!/bin/sh
# Build the wheel, install it far from the checkout, and run the demo. Usage: try_wheel.sh [PYTHON]
set -eu

project=$(cd "$(dirname "$0")/.." && pwd)
uv="$project/.venv/bin/uv"
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT

"$uv" build --quiet --wheel --out-dir "$away" "$project"
"${1:-python3}" -m venv --without-pip "$away/env"
cd "$away"
"$uv" pip install --quiet --python env/bin/python --compile-bytecode --constraint "$project/requirements.lock" ./*.whl
env/bin/feeddock demo --once --dir demo
env/bin/feeddock verify --config demo/feeddock.toml
