#!/usr/bin/env bash
# Fails unless every locked package has a wheel for each platform and Python that the tutorial names. Installs nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
uv export --quiet --locked --no-dev --no-emit-project --extra postgres --format pylock.toml >"$folder/pylock.toml"

failed=0
check() {
  local platform=$1 macos=$2 python
  for python in "${@:3}"; do
    MACOSX_DEPLOYMENT_TARGET=$macos uv pip install --quiet --dry-run --offline --no-config --only-binary :all: \
      --preview-features pylock --target "$folder/nothing" --python-platform "$platform" --python-version "$python" \
      --requirements "$folder/pylock.toml" ||
      { echo "Wheels are missing for Python $python on $platform $macos" >&2 && failed=1; }
  done
}

check x86_64-manylinux_2_28 "" 3.11 3.12 3.13 3.14
check aarch64-manylinux_2_28 "" 3.11 3.12 3.13 3.14
check aarch64-apple-darwin 14.0 3.11 3.12 3.13 3.14
check aarch64-apple-darwin 13.0 3.11 3.12 3.13
check x86_64-apple-darwin 13.0 3.11 3.12 3.13
exit $failed
