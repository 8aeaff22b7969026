# shellcheck shell=bash
# Creates the service's user, and a camera's directories and first settings. Requires common.sh.

INIT_OPTION_PATTERN='^--(camera|site|id|timezone|mqtt)$'

prepare_user() {
    id transom >/dev/null 2>&1 ||
        useradd --system --user-group --groups video \
            --home-dir /var/lib/transom --shell /usr/sbin/nologin transom
    # On JetPack 6 the GPU's device nodes belong to this group.
    if getent group render >/dev/null; then usermod --append --groups render transom; fi
}

# usage: prepare_directories CAMERA
prepare_directories() {
    local config_directory state_directory
    config_directory=$(get_config_directory "$1")
    state_directory=$(get_state_directory "$1")
    mkdir -p "$config_directory" "$state_directory"
    chown transom:transom "$state_directory"
    chown root:transom "$config_directory"
    chmod 750 "$state_directory"
    chmod 2750 "$config_directory" # setgid: the service can read a password file saved here; other users cannot
    [ -e "$config_directory/state" ] || ln -sfn "$state_directory" "$config_directory/state"
}

# Prints the archive's members, without the entry that `tar -c .` writes for the directory itself.
list_bundle_members() { tar --list --quoting-style=literal --file "$@" | sed '/^\(d.* \)\?\.\/$/d'; }

# usage: validate_bundle BUNDLE CONFIG_FILE
validate_bundle() {
    local members member name config_member=
    members=$(list_bundle_members "$1") || exit_with_error "cannot read $1 as a tar archive"
    [ -z "$(list_bundle_members "$1" --verbose | sed '/^-/d')" ] ||
        exit_with_error "$1 contains a link or a directory; a bundle holds only regular files"
    while read -r member; do
        name=${member#./}
        [[ $name != */* && $name != state && $name != cameras ]] ||
            exit_with_error "$1 contains the path $member, which a bundle may not write"
        if [ "$name" = "$CONFIG_NAME" ]; then config_member=$member; fi
    done <<<"$members"
    [ -n "$config_member" ] || exit_with_error "$1 contains no $CONFIG_NAME"
    [ ! -e "$2" ] || tar --extract --to-stdout --file "$1" "$config_member" | cmp --silent - "$2" ||
        exit_with_error "$2 exists and differs from the bundle's; omit --bundle, and use \`transom apply\`"
}

# usage: validate_config_options CAMERA [--bundle FILE | OPTION VALUE...]
validate_config_options() {
    local config_file option
    config_file=$(get_config_file "$1")
    shift
    if [ $# = 2 ] && [ "$1" = --bundle ]; then
        validate_bundle "$(realpath -m -- "$2")" "$config_file"
        return
    fi
    for option; do
        [[ $option != -* || ${option%%=*} =~ $INIT_OPTION_PATTERN ]] || exit_with_error "$USAGE"
    done
    [ $# = 0 ] || [ ! -e "$config_file" ] ||
        exit_with_error "$config_file exists, and the options apply only to a new one;" \
            "omit them, and use \`transom apply\`"
}

# usage: install_bundle BUNDLE CONFIG_DIRECTORY
install_bundle() {
    local staging_directory
    staging_directory=$(mktemp -d "$2/.bundle-XXXX")
    tar --extract --no-same-owner --file "$1" --directory "$staging_directory" --no-overwrite-dir
    find "$staging_directory" -type f -exec chown root:transom {} + -exec chmod 640 {} +
    sync --file-system "$staging_directory"
    # The settings move last, so that an interrupted run leaves no settings without their credentials.
    find "$staging_directory" -type f ! -name "$CONFIG_NAME" -exec mv -t "$2" {} +
    mv -t "$2" "$staging_directory/$CONFIG_NAME"
    rmdir "$staging_directory"
}

# usage: check_config RELEASE_DIRECTORY CAMERA
check_config() {
    runuser -u transom -- "$1/bin/transom" check --config "$(get_config_file "$2")" >&2
}

# Writes the camera's settings unless they exist. New settings that the release rejects are not kept.
# usage: create_config RELEASE_DIRECTORY CAMERA [--bundle FILE | OPTION VALUE...]
create_config() {
    local release=$1 camera=$2 config_file
    shift 2
    config_file=$(get_config_file "$camera")
    prepare_directories "$camera"
    [ ! -e "$config_file" ] || return 0
    if [ "${1:-}" = --bundle ]; then
        install_bundle "$(realpath -- "$2")" "$(get_config_directory "$camera")"
    else
        "$release/bin/transom" init --config "$config_file" "$@" >/dev/null
    fi
    if ! check_config "$release" "$camera"; then
        rm "$config_file"
        exit_with_error "This version does not accept the new settings, so they were not installed."
    fi
}
