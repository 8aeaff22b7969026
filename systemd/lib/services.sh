# shellcheck shell=bash disable=SC2154
# Switches the cameras' services to a release, and checks their health. Requires common.sh.
# Each function acts on the cameras in the array `cameras`.

HEALTH_TIMEOUT_S=90
STABILITY_PERIOD_S=15
EXIT_CAMERA_BLIND=3
UNIT_NAMES=(transom.service transom@.service)
connected_cameras=()

list_units() {
    local camera
    for camera in "${cameras[@]}"; do get_unit "$camera"; done
}

run_systemctl_on_units() {
    local units
    mapfile -t units < <(list_units)
    systemctl "$@" "${units[@]}"
}

# Does not wait: `is_healthy` detects a service that fails to start.
start_services() {
    run_systemctl_on_units enable --quiet
    run_systemctl_on_units start --no-block
}

# usage: start_release RELEASE_DIRECTORY
start_release() {
    local unit_name
    run_systemctl_on_units stop 2>/dev/null || true
    replace_symlink "$INSTALL_DIR/current" "$1"
    replace_symlink "$COMMAND_LINK" "$INSTALL_DIR/current/bin/transom"
    for unit_name in "${UNIT_NAMES[@]}"; do
        # Release 0.1.0 has no template unit.
        [ -e "$1/systemd/$unit_name" ] || continue
        cp "$1/systemd/$unit_name" "$UNIT_DIR/$unit_name.new"
        sync "$UNIT_DIR/$unit_name.new"
        mv "$UNIT_DIR/$unit_name.new" "$UNIT_DIR/$unit_name"
    done
    systemctl daemon-reload
    start_services
}

# usage: query_status CAMERA OPTION...
query_status() { "$COMMAND_LINK" status --config "$(get_config_file "$1")" "${@:2}"; }

# A dark or moved camera is not the release's fault, so an upgrade at night is not rolled back.
wait_for_frames() {
    local camera
    for camera in "${cameras[@]}"; do
        query_status "$camera" --wait "$1" >/dev/null || [ $? = "$EXIT_CAMERA_BLIND" ] || return 1
    done
}

is_broker_connected() { [[ $(query_status "$1" --json 2>/dev/null) == *'"connected": true'* ]]; }
get_main_pids() { run_systemctl_on_units show --property MainPID --value; }

# `is_healthy` requires these cameras to be connected again.
record_broker_connections() {
    local camera
    for camera in "${cameras[@]}"; do
        if is_broker_connected "$camera"; then connected_cameras+=("$camera"); fi
    done
}

is_healthy() {
    local first_pids camera
    wait_for_frames "$HEALTH_TIMEOUT_S" || return 1
    first_pids=$(get_main_pids) || return 1
    sleep "$STABILITY_PERIOD_S"
    wait_for_frames 5 || return 1
    [ "$(get_main_pids)" = "$first_pids" ] || return 1
    for camera in "${connected_cameras[@]}"; do is_broker_connected "$camera" || return 1; done
}

# An EXIT trap. The symbolic link `kept` points to the last release that was accepted.
roll_back_and_clean_up() {
    trap '' HUP INT TERM PIPE
    local accepted_release directory
    accepted_release=$(readlink -e "$INSTALL_DIR/kept" || readlink -e "$INSTALL_DIR/current" || true)
    if [ -n "$accepted_release" ] && [ ! "$accepted_release" -ef "$INSTALL_DIR/current" ]; then
        log_message "Rolling back to $accepted_release"
        start_release "$accepted_release"
        if is_healthy; then
            log_message "The previous version is counting again." \
                "\`journalctl -u transom\` shows why the new one did not."
        else
            log_message "The previous version is not healthy either." \
                "Run \`sudo transom doctor\`, or upgrade with --force."
        fi
    fi
    for directory in "$INSTALL_DIR"/releases/*; do
        # `previous` is the release to which a fleet update can be rolled back.
        [ "$directory" -ef "$INSTALL_DIR/current" ] || [ "$directory" -ef "$INSTALL_DIR/previous" ] ||
            rm -rf "$directory"
    done
}
