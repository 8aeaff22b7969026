#!/usr/bin/env bash
# Replays a clip on Debian's arm64 Python with PyPI's aarch64 wheels, under qemu, and compares the crossings.
# usage: sudo [CPU=a53|a76] tests/systemd/arm_trial.sh PYTHON [DETECTOR]
set -euo pipefail
cd "$(dirname "$0")/../.."
python=$(realpath --no-symlinks "$1")
cpu=${CPU:-a53}
case $cpu in
a53) # A Pi 3 with Bookworm.
    suite=bookworm
    python_version=3.11
    pins=(numpy==1.24.2 'opencv-python-headless<4.12')
    cpu_part=0xd03
    cpu_features='fp asimd'
    ;;
a76) # A Pi 5 with Trixie. `asimddp` selects the dot-product kernels.
    suite=trixie
    python_version=3.13
    pins=(numpy==2.2.4)
    cpu_part=0xd0b
    cpu_features='fp asimd atomics fphp asimdhp asimdrdm asimddp'
    ;;
*) echo "CPU is $cpu; use a53 or a76" >&2 && exit 2 ;;
esac
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT

mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,libstdc++6 "$suite" "$root"
[ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
# LiteRT selects kernels by /proc/cpuinfo, which qemu takes from the host. These files describe one core.
mkdir -p "$root/clone" "$root/proc" "$root/sys/devices/system/cpu"
printf '%s\n' 'processor : 0' "Features : $cpu_features" 'CPU implementer : 0x41' 'CPU architecture: 8' \
    'CPU variant : 0x0' "CPU part : $cpu_part" 'CPU revision : 1' >"$root/proc/cpuinfo"
echo 0 | tee "$root"/sys/devices/system/cpu/{possible,present} >/dev/null

cp -RL pyproject.toml README.md transom "$root/clone"
"$python" -m pip install --quiet --no-warn-conflicts --no-compile --target "$root/wheels" \
    --only-binary :all: --python-version "$python_version" --platform=manylinux{2014,_2_26,_2_27,_2_28}_aarch64 \
    --constraint systemd/constraints.txt "$root/clone" "${pins[@]}"
"$python" -m tests.systemd.write_clip "$root" "${@:2}"

run_arm_python() (
    cd "$root/wheels"
    PYTHONPATH=$root/wheels qemu-aarch64-static -cpu "cortex-$cpu" -L "$root" \
        "$root/usr/bin/python$python_version" "$@"
)
run_arm_python -c 'import platform, ai_edge_litert, cv2, numpy
print(platform.machine(), platform.python_version(), *(m.__version__ for m in (numpy, cv2, ai_edge_litert)))'
run_arm_python -m transom replay "$root/clip.mp4" --config "$root/site.yaml" --events "$root/actual.jsonl"
"$python" tests/systemd/compare_crossings.py "$root/actual.jsonl" "$root/expected.jsonl"
echo PASSED
