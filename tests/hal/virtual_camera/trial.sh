#!/usr/bin/env bash
# Runs checks.py with the real picamera2 and libcamera, in a Debian 13 root file system.
# usage: sudo tests/hal/virtual_camera/trial.sh PYTHON
set -euo pipefail
cd "$(dirname "$0")/../../.."
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT

# The virtual pipeline of Trixie's own libcamera 0.4 delivers no frames.
# shellcheck disable=SC2016
mmdebstrap --quiet --variant=extract \
    --setup-hook='sed -n "1s/ trixie / trixie-backports /p" "$1/etc/apt/sources.list" >"$1/etc/apt/sources.list.d/backports.list"' \
    --include=python3,python3-libcamera/trixie-backports,libcamera-ipa/trixie-backports trixie "$root"
for name in lib lib64; do [ -e "$root/$name" ] || ln -s "usr/$name" "$root/$name"; done
cp tests/hal/virtual_camera/virtual.yaml "$root/usr/share/libcamera/pipeline/virtual"
"$1" -m pip install --quiet --no-warn-conflicts --no-compile --no-deps --target "$root/source" \
    --only-binary :all: --python-version 3.13 picamera2 numpy pillow videodev2
mkdir "$root/source/transom" "$root/source/tests"
cp -R hal "$root/source/transom"
cp -R tests/hal "$root/source/tests"
LIBCAMERA_LOG_LEVELS='*:FATAL' PYTHONPATH=/source chroot "$root" /usr/bin/python3.13 -m tests.hal.virtual_camera.checks
