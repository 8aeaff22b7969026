# shellcheck shell=bash disable=SC2154
# The fleet agents of the cameras in the array `cameras`. They run the release `kept`. Requires common.sh.

get_agent_unit() { echo "transom-agent${1:+@$1}"; }

run_systemctl_on_agents() {
    local camera units=()
    for camera in "${cameras[@]}"; do units+=("$(get_agent_unit "$camera")"); done
    systemctl "$@" "${units[@]}"
}

restart_agents() {
    local source_directory=$INSTALL_DIR/kept/systemd
    # Release 0.1.0 has no agent.
    [ -e "$source_directory/transom-agent.service" ] || return 0
    cp "$source_directory/transom-agent.service" "$UNIT_DIR"
    cat "$source_directory"/{transom-agent.service,agent-instance.conf} >"$UNIT_DIR/transom-agent@.service"
    sync "$UNIT_DIR"/transom-agent{,@}.service
    systemctl daemon-reload
    run_systemctl_on_agents enable --quiet
    run_systemctl_on_agents restart --no-block
}

remove_agents() {
    if [ -e "$UNIT_DIR/transom-agent.service" ]; then run_systemctl_on_agents disable --quiet --now; fi
    rm -f "$UNIT_DIR"/transom-agent{,@}.service
}
