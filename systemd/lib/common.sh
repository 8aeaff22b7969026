# shellcheck shell=bash disable=SC2034
# The installed paths, and logging. A camera name of "" selects the board's first camera.

ROOT=${TRANSOM_ROOT:-}
PYTHON=$ROOT/usr/bin/python3
INSTALL_DIR=$ROOT/opt/transom
CONFIG_DIR=$ROOT/etc/transom
STATE_DIR=$ROOT/var/lib/transom
CACHE_DIR=$ROOT/var/cache/transom
RUNTIME_DIR=$ROOT/run/transom
UNIT_DIR=$ROOT/etc/systemd/system
COMMAND_LINK=$ROOT/usr/local/bin/transom
CONFIG_NAME=transom.yaml

# A write error, as after a lost SSH connection, must not abort a rollback.
log_message() { echo "$*" >&2 || true; }
exit_with_error() { log_message "$*"; exit 1; }

get_unit() { echo "transom${1:+@$1}"; }
get_config_directory() { echo "$CONFIG_DIR${1:+/cameras/$1}"; }
get_config_file() { echo "$(get_config_directory "$1")/$CONFIG_NAME"; }
get_state_directory() { echo "$STATE_DIR${1:+-cameras/$1}"; }

# Sets the array `cameras` to the name of every configured camera.
load_cameras() {
    local config_file
    cameras=("")
    for config_file in "$CONFIG_DIR"/cameras/*/"$CONFIG_NAME"; do
        if [ -e "$config_file" ]; then cameras+=("$(basename "$(dirname "$config_file")")"); fi
    done
}

replace_symlink() {
    ln -sfn "$2" "$1.new"
    mv -T "$1.new" "$1"
}
