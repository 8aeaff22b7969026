#!/usr/bin/env bash
# Replaces every program through which install.sh would change the machine. Its file name selects the program.
# The text of a release's unit file selects how that release behaves:
# dead, dark, restarting, no-broker, one-camera or hang-up.
name=${0##*/}
root=$TRANSOM_ROOT
echo "$name $*" >>"$root/calls"

is_running() { grep -qs "$1" "$root/running"; }

case "$name $*" in
"id -u") echo "${USER_ID:-0}" ;;
"id transom") [ -e "$root/user" ] ;;
useradd*) touch "$root/user" ;;
userdel*) rm "$root/user" ;;
getconf*) echo "${BITS:-64}" ;;
df*) echo "${FREE_MB:-9000}" ;;
"getent group render") [ -n "$HAS_RENDER_GROUP" ] ;;
usermod*) [ -n "$HAS_RENDER_GROUP" ] ;;
dpkg-query*) grep -qsw -- "${*: -1}" "$root/packages" && echo "install ok installed" ;;
apt-cache*) [ -n "$IS_PLAIN_DEBIAN" ] || echo "  Candidate: 0.3.31-1" ;;
"apt-get install"*picamera2*) [ -z "$IS_PLAIN_DEBIAN" ] && echo "$*" >>"$root/packages" ;;
"apt-get install"*) echo "$*" >>"$root/packages" ;;
runuser*) "${@:4}" ;;
python3*numpy*) echo "${NUMPY_VERSION:-1.24.2}" ;;
python3*version_info*) [ -z "$IS_PYTHON_TOO_OLD" ] ;;
python3*venv*) mkdir "$4/bin" && cp "$0" "$4/bin/pip" && cp "$0" "$4/bin/transom" ;;
pip*"pip>=23") touch "$0.upgraded" ;;
# Like the real build, it fails with pip 22, and if a package is a dangling symbolic link.
pip*) [ -z "$IS_OFFLINE" ] && [ -e "$0.upgraded" ] && [ -f "${*: -1}/transom/appliance/__init__.py" ] ;;
"transom init"*) echo "${*:4}" >"$3" ;;
"transom check"*) ! grep -q invalid "$3" ;;
"transom status"*--json) is_running no-broker || echo '{"connected": true}' ;;
"transom status"*)
    if is_running hang-up; then kill -HUP $PPID; fi
    if is_running dark; then exit 3; fi
    if [[ $3 == */cameras/* ]] && is_running one-camera; then exit 1; fi
    is_running . && ! is_running dead
    ;;
"systemctl start"*) cp "$root/etc/systemd/system/transom.service" "$root/running" ;;
"systemctl disable --quiet --now transom@"*) ;;
"systemctl stop"* | "systemctl disable"*) rm -f "$root/running" ;;
"systemctl show"*Monotonic*nvargus-daemon) echo "${ARGUS_START_US:-100}" ;;
"systemctl show"*Monotonic*) echo 200 ;;
"systemctl show"*) if is_running restarting; then echo $$; else echo 1; fi ;;
"systemctl is-enabled"*) [ -e "$root/etc/nv_tegra_release" ] ;;
esac
