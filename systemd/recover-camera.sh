#!/bin/sh
# Runs as root after a service exits, and performs the camera recovery steps that need privileges.
# It reboots only for a camera that has worked since the last boot, so a missing one causes no boot loop.
# usage: recover-camera.sh [UNIT]
set -eu

ROOT=${TRANSOM_ROOT:-}
UNIT=${1:-transom}
CAMERA_LOST_FLAG=$ROOT/run/$UNIT-camera-lost
CAMERA_ABSENT_FLAG=$ROOT/run/$UNIT-camera-absent
EXIT_CAMERA_LOST=75
EXIT_CAMERA_ABSENT=76
MIN_UPTIME_S=3600

get_start_time_us() { systemctl show --property ExecMainStartTimestampMonotonic --value "$1"; }

# The restart disconnects every camera on the board. If the daemon is newer than the process that exited, that
# was the cause, and a second restart would make the cameras disconnect each other indefinitely.
# The unit is ordered after the daemon, so its next start waits for this job.
restart_argus() {
    if systemctl is-enabled --quiet nvargus-daemon 2>/dev/null &&
        [ "$(get_start_time_us nvargus-daemon)" -le "$(get_start_time_us "$UNIT")" ]; then
        systemctl --no-block restart nvargus-daemon
    fi
}

case "${EXIT_STATUS:-}" in
"$EXIT_CAMERA_LOST")
    touch "$CAMERA_LOST_FLAG"
    rm -f "$CAMERA_ABSENT_FLAG"
    restart_argus
    ;;
"$EXIT_CAMERA_ABSENT")
    if [ -e "$CAMERA_LOST_FLAG" ] && [ "$(cut -d . -f 1 "$ROOT/proc/uptime")" -ge "$MIN_UPTIME_S" ]; then
        echo "The camera did not recover after a process restart; rebooting."
        systemctl --no-block reboot
    elif [ ! -e "$CAMERA_ABSENT_FLAG" ]; then
        # Only once, so that an unplugged camera does not keep interrupting the others.
        touch "$CAMERA_ABSENT_FLAG"
        restart_argus
    fi
    ;;
esac
