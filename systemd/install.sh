#!/usr/bin/env bash
# Installs, upgrades or removes Transom on Raspberry Pi OS, JetPack, Debian or Ubuntu.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022

USAGE="usage: sudo $0 [--force] [SETTINGS]        install, or upgrade to this checkout
       sudo $0 --add-camera NAME SETTINGS  count with one more camera
       sudo $0 --remove-camera NAME        stop it, and keep its settings and counts
       sudo $0 --uninstall | --purge

  SETTINGS      for a new configuration: --bundle FILE, or any of --camera, --site, --id,
                --timezone and --mqtt, each with its value
  --force       keep the new version even if it does not become healthy
  --uninstall   remove the program, and keep settings and counts
  --purge       remove the settings, the counts and the user too"

SCRIPT_DIR=$(dirname "$(readlink -f "$0")")
CHECKOUT_DIR=$(dirname "$SCRIPT_DIR")
CAMERA_NAME_PATTERN='^[abcdefghijklmnopqrstuvwxyz0123456789][abcdefghijklmnopqrstuvwxyz0123456789-]{0,31}$'
source "$SCRIPT_DIR/lib/common.sh"
source "$SCRIPT_DIR/lib/release.sh"
source "$SCRIPT_DIR/lib/config.sh"
source "$SCRIPT_DIR/lib/services.sh"
source "$SCRIPT_DIR/lib/agents.sh"

install_or_upgrade() {
    local force=false release camera
    if [ "${1:-}" = --force ]; then force=true && shift; fi
    validate_config_options "" "$@" # Before the build, which is slow.
    check_system
    install_packages
    mkdir -p "$INSTALL_DIR/releases"
    trap roll_back_and_clean_up EXIT
    trap 'exit 1' HUP INT TERM PIPE
    release=$(mktemp -d "$INSTALL_DIR/releases/$(date +%Y%m%d)-XXXX")
    chmod 755 "$release"
    build_release "$release"
    prepare_user
    create_config "$release" "" "$@"
    for camera in "${cameras[@]}"; do
        check_config "$release" "$camera" ||
            exit_with_error "This version does not accept the settings, so it was not started."
    done
    record_broker_connections
    log_message "Starting the service and waiting for frames"
    start_release "$release"
    if $force || [ ! -e "$INSTALL_DIR/kept" ]; then replace_symlink "$INSTALL_DIR/kept" "$release"; fi
    if ! is_healthy; then
        [ "$release" -ef "$INSTALL_DIR/kept" ] || exit_with_error "The new version did not become healthy."
        restart_agents # A remote change may repair the settings.
        exit_with_error "Transom is installed, but is not counting. \`sudo transom doctor\` says why."
    fi
    replace_symlink "$INSTALL_DIR/kept" "$release"
    restart_agents
    log_message "Transom is counting. Next: \`sudo transom doctor\`," \
        "then calibrate it as docs/walkthrough.md shows."
}

validate_camera_name() {
    [[ $1 =~ $CAMERA_NAME_PATTERN ]] ||
        exit_with_error "the camera name \`$1\` is invalid; use up to 32 lower-case letters, digits and hyphens"
}

# usage: add_camera NAME [--bundle FILE | OPTION VALUE...]
add_camera() {
    local camera=$1 config_file
    shift
    validate_camera_name "$camera"
    [ -e "$UNIT_DIR/transom@.service" ] ||
        exit_with_error "install or upgrade Transom first: run this script without --add-camera"
    validate_config_options "$camera" "$@"
    config_file=$(get_config_file "$camera")
    if [ $# = 0 ] && [ ! -e "$config_file" ] && [ -e "$config_file.removed" ]; then
        mv "$config_file.removed" "$config_file"
    fi
    if [ ! -e "$config_file" ] && [ "${1:-}" != --bundle ]; then
        # The defaults of `transom init` are the first camera's source and name.
        [[ " $*" == *" --camera"* ]] || exit_with_error "--add-camera needs --camera SOURCE or --bundle FILE"
        set -- --id "$HOSTNAME-$camera" "$@"
    fi
    create_config "$INSTALL_DIR/current" "$camera" "$@"
    cameras=("$camera")
    start_services
    restart_agents
    is_healthy || exit_with_error "$(get_unit "$camera") is installed, but is not counting." \
        "\`sudo transom doctor --config $config_file\` says why."
    log_message "$(get_unit "$camera") is counting. Select it in any command with \`--config $config_file\`."
}

remove_camera() {
    local config_file
    validate_camera_name "$1"
    config_file=$(get_config_file "$1")
    [ -e "$config_file" ] || exit_with_error "there is no camera \`$1\`: $config_file does not exist"
    systemctl disable --quiet --now "$(get_unit "$1")" "$(get_agent_unit "$1")"
    mv "$config_file" "$config_file.removed"
    log_message "$(get_unit "$1") is stopped. \`--add-camera $1\` restores it, with its settings and counts."
}

remove_program() {
    remove_agents
    if [ -e "$UNIT_DIR/transom.service" ]; then run_systemctl_on_units disable --quiet --now; fi
    rm -rf "$UNIT_DIR"/transom{,@}.service "$COMMAND_LINK" "$INSTALL_DIR" "$CACHE_DIR"{,-cameras}
    systemctl daemon-reload
    log_message "Transom is removed."
}

remove_program_and_data() {
    remove_program
    rm -rf "$CONFIG_DIR" "$STATE_DIR"{,-agent,-cameras} "$RUNTIME_DIR"{,-cameras} "$UNIT_DIR"/transom{,@*}.service.d
    if id transom >/dev/null 2>&1; then userdel transom; fi
    log_message "Its settings and counts are deleted."
}

main() {
    case "$*" in -h | --help) echo "$USAGE" && exit ;; esac
    [ "$(id -u)" = 0 ] || exit_with_error "run it with sudo"
    exec 9>"$ROOT/run/transom-install.lock"
    flock --nonblock 9 || exit_with_error "another install is running"
    load_cameras
    case "$#:${1:-}" in
    1:--uninstall)
        remove_program
        log_message "Its settings stay in $CONFIG_DIR, and its counts in $STATE_DIR."
        ;;
    1:--purge) remove_program_and_data ;;
    2:--remove-camera) remove_camera "$2" ;;
    1:--add-camera) exit_with_error "$USAGE" ;;
    *:--add-camera) add_camera "${@:2}" ;;
    *) install_or_upgrade "$@" ;;
    esac
}

main "$@"
