#!/usr/bin/env bash
# Runs install.sh from first install to purge, in a new Debian root file system booted with real systemd.
# usage: sudo tests/systemd/container_trial.sh PYTHON [SUITE [all|install]]
# The SUITE pip22 is Bookworm with the Python, pip and build tools of Ubuntu 22.04 and JetPack 6.
set -euo pipefail
cd "$(dirname "$0")/../.."
python=$1
suite=${2:-bookworm}
steps=${3:-all}
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT

system_packages=systemd-sysv,dbus,ca-certificates,iproute2,jq
# apt's own scripts need Debian's Python, so what install.sh requires is installed before that is replaced.
if [ "$suite" = pip22 ]; then system_packages+=,python3-venv,python3-numpy,tzdata; fi
mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
    --include="$system_packages" "${suite/pip22/bookworm}" "$root"
if [ "$suite" = pip22 ]; then tests/systemd/install_old_python.sh "$root"; fi
chmod 755 "$root"
mkdir "$root/root/clone"
# The symbolic links in transom/ stay links, as in a clone, so their targets are copied too.
mapfile -t packages < <(find transom -maxdepth 1 -type l -printf '%f\n')
cp -R pyproject.toml README.md transom systemd "${packages[@]}" "$root/root/clone"
cp tests/systemd/{container_steps.sh,compare_crossings.py} "$root/root"
"$python" -m tests.systemd.write_clip "$root/srv"

# The container reaches the package servers as this machine does.
cp /etc/hosts "$root/etc"
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-authorities.crt"
printf '[global]\ncert = /etc/host-authorities.crt\n' >"$root/etc/pip.conf"

systemd-nspawn --quiet --directory "$root" --register=no --keep-unit --timezone=off --console=read-only \
    --boot -- systemd.run=/root/container_steps.sh systemd.show_status=no "systemd.setenv=STEPS=$steps"
[ -e "$root/root/passed" ]
