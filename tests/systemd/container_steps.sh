#!/usr/bin/env bash
# The steps that container_trial.sh runs inside its container.
# It purges Transom, so it refuses to run elsewhere.
set -Eeuo pipefail
[ "$(systemd-detect-virt)" = systemd-nspawn ]
trap 'echo "FAILED at line $LINENO"; journalctl --unit transom --lines 40 --no-pager' ERR
install=/root/clone/systemd/install.sh

query_status() { transom status --json --wait 60 | jq --raw-output "$1"; }
get_in_count() { query_status '.state.lifetime_lines.door.in // 0'; }
get_main_pid() { systemctl show --property MainPID --value transom; }

assert_side_camera_counts() {
    local previous_total=$side_total
    sleep 15
    side_total=$(transom status --config /etc/transom/cameras/side/transom.yaml --json --wait 60 |
        jq .state.lifetime_lines.door.in)
    [ "$side_total" -gt "$previous_total" ]
    echo "$side_total people in at the second camera"
}

assert_counting_continues() {
    [ "$(get_in_count)" -ge "$total" ]
    sleep 20
    [ "$(get_in_count)" -gt "$total" ]
    cmp /etc/transom/transom.yaml /root/settings
    total=$(get_in_count)
    echo "$total people in"
}

purge_and_pass() {
    echo "== Purge"
    $install --purge
    remains=$(find /etc /opt /usr /var -name '*transom*'; grep transom /etc/passwd /etc/group || true)
    echo "Remaining: ${remains:-nothing}"
    [ -z "$remains" ]
    touch /root/passed
    echo PASSED
}

if [ -e /root/check_old_pip.sh ]; then sh /root/check_old_pip.sh; fi

echo "== Install"
umask 077
systemd-sysusers --inline 'g render -'
$install --camera /srv/clip.mp4 --site trial
grep --quiet "^Groups:.*\b$(getent group render | cut -d : -f 3)\b" "/proc/$(get_main_pid)/status"
[ "$(stat --format %U "/proc/$(get_main_pid)")" = transom ]
[[ $(ss --listening --tcp --udp --processes) != *"pid=$(get_main_pid),"* ]]
/opt/transom/current/bin/python -c 'import sys, numpy
assert numpy.__file__.startswith("/usr/lib/") or sys.version_info < (3, 11)'
/opt/transom/current/bin/pip list --local
echo "# An installer's edit." >>/etc/transom/transom.yaml
cp /etc/transom/transom.yaml /root/settings
total=0
assert_counting_continues

echo "== Replay"
transom replay /srv/clip.mp4 --config /srv/site.yaml --events /root/actual.jsonl
python3 /root/compare_crossings.py /root/actual.jsonl /srv/expected.jsonl

echo "== Doctor, with the permissions of the service's user"
transom doctor
chmod 600 /etc/transom/transom.yaml
[[ $(transom doctor || true) == *FAIL*settings*"Permission denied"* ]]
chmod 644 /etc/transom/transom.yaml

echo "== A second camera, from a bundle"
mkdir /root/bundle
jq '. + {device: {site: "trial", id: "side"}, camera: {source: "file", path: "/srv/clip.mp4", loop: true}}' \
    /srv/site.yaml >/root/bundle/transom.yaml
tar --create --gzip --file /root/side.tar.gz --directory /root/bundle .
first_pid=$(get_main_pid)
/opt/transom/current/systemd/install.sh --add-camera side --bundle /root/side.tar.gz
[ "$(get_main_pid)" = "$first_pid" ]
[ -e /var/lib/transom-cameras/side/outbox.db ]
side_total=0
assert_side_camera_counts

if [ "$STEPS" = install ]; then
    purge_and_pass
    exit
fi

echo "== Upgrade"
first_release=$(readlink /opt/transom/current)
$install
second_release=$(readlink /opt/transom/current)
[ "$second_release" != "$first_release" ]
[ ! -e "$first_release" ]
assert_counting_continues

echo "== Upgrade to a version that crashes on its first frame"
cp /root/clone/appliance/pipeline/frame_pipeline.py /root
echo 'FramePipeline.process_frame = None' >>/root/clone/appliance/pipeline/frame_pipeline.py
[[ $($install 2>&1 || true) == *"The previous version is counting again"* ]]
[ "$(readlink /opt/transom/current)" = "$second_release" ]
cp /root/frame_pipeline.py /root/clone/appliance/pipeline
assert_counting_continues
assert_side_camera_counts

echo "== Uninstall, and install again"
/opt/transom/current/systemd/install.sh --uninstall
[ "$(get_main_pid)" = 0 ]
$install
assert_counting_continues

purge_and_pass
