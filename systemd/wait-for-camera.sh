#!/bin/sh
# Runs as root before the service starts. The camera libraries probe the board only once in a process, so a
# process that starts too early cannot recover.
set -u

ROOT=${TRANSOM_ROOT:-}
UDEV_TIMEOUT_S=10
ARGUS_TIMEOUT_S=30

# picamera2 assumes a Pi 4 if a Pi 5's device nodes do not exist yet.
if command -v udevadm >/dev/null; then udevadm settle --timeout="$UDEV_TIMEOUT_S"; fi

systemctl is-enabled --quiet nvargus-daemon 2>/dev/null || exit 0
# The socket's file outlives the daemon, but its entry in this table does not.
for _ in $(seq "$ARGUS_TIMEOUT_S"); do
    grep -q '/argus_socket$' "$ROOT/proc/net/unix" && exit 0
    sleep 1
done
echo "nvargus-daemon has not opened its socket after $ARGUS_TIMEOUT_S s; starting without it."
