# shellcheck shell=bash
# Builds a release from the clone in CHECKOUT_DIR. Requires common.sh.

MIN_FREE_MB=1000
# The isolated builds of older versions import the system's packages first. Ubuntu 22.04 has pip 22.0.2.
PIP_REQUIREMENT='pip>=23'

check_system() {
    [ -f "$CHECKOUT_DIR/pyproject.toml" ] || exit_with_error "run this script from a clone of Transom"
    [ -d "$CHECKOUT_DIR/transom/appliance" ] ||
        exit_with_error "the symbolic links in $CHECKOUT_DIR/transom are broken; run git clone on the board"
    [ -d "$ROOT/run/systemd/system" ] ||
        exit_with_error "this system does not run systemd; use \`transom run\` directly"
    command -v apt-get >/dev/null || exit_with_error "this script needs apt; see docs/install.md"
    [ "$(getconf LONG_BIT)" = 64 ] ||
        exit_with_error "Transom needs a 64-bit system; install the 64-bit OS image"
    local free_mb
    free_mb=$(df --output=avail --block-size=1M "$ROOT/opt" | tail -n 1)
    ((free_mb >= MIN_FREE_MB)) ||
        exit_with_error "/opt has $((free_mb)) MB free, and installing needs $MIN_FREE_MB"
}

list_required_packages() {
    echo passwd python3-venv python3-numpy tzdata ca-certificates
    if [ -e "$ROOT/etc/nv_tegra_release" ]; then
        echo python3-gi gir1.2-gstreamer-1.0 gstreamer1.0-plugins-base
    fi
}

is_package_installed() {
    [[ $(dpkg-query --show --showformat='${Status}' "$1" 2>/dev/null) == *' installed' ]]
}

install_packages() {
    local package missing_packages=() needs_picamera2=false
    for package in $(list_required_packages); do
        is_package_installed "$package" || missing_packages+=("$package")
    done
    if grep -qs 'Raspberry Pi' "$ROOT/sys/firmware/devicetree/base/model"; then
        is_package_installed python3-picamera2 || needs_picamera2=true
    fi
    ((${#missing_packages[@]})) || $needs_picamera2 || return 0
    apt-get update -qq
    # Only Raspberry Pi OS offers it. The other camera sources do not need it.
    if $needs_picamera2 && [[ $(LC_ALL=C apt-cache policy python3-picamera2) =~ Candidate:\ [0-9] ]]; then
        missing_packages+=(python3-picamera2)
    fi
    ((${#missing_packages[@]})) || return 0
    log_message "Installing the packages ${missing_packages[*]}"
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing_packages[@]}"
}

# apt's picamera2 is compiled for apt's numpy, and does not load beside a newer one.
list_pip_constraints() {
    local numpy_version
    numpy_version=$("$PYTHON" -I -c 'import numpy; print(numpy.__version__)')
    if dpkg --compare-versions "$numpy_version" ge 1.24; then
        echo "numpy==$numpy_version"
    else
        echo 'numpy<2'
    fi
    if dpkg --compare-versions "$numpy_version" lt 2; then echo 'opencv-python-headless<4.12'; fi
}

# usage: build_release RELEASE_DIRECTORY
build_release() {
    local release=$1 pip_install=("$1/bin/pip" install --quiet --no-cache-dir --only-binary :all:)
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        exit_with_error "Transom needs Python 3.10 or later: Raspberry Pi OS Bookworm, or JetPack 6"
    log_message "Building $release"
    "$PYTHON" -m venv --system-site-packages "$release"
    "${pip_install[@]}" "$PIP_REQUIREMENT"
    list_pip_constraints >"$release/pins.txt"
    # pip writes into the source tree, so it gets a copy. -L follows the symbolic links in transom/.
    mkdir "$release/source"
    cp -RL --no-preserve=mode "$CHECKOUT_DIR"/{pyproject.toml,README.md,transom} "$release/source"
    "${pip_install[@]}" --constraint "$CHECKOUT_DIR/systemd/constraints.txt" \
        --constraint "$release/pins.txt" "$release/source"
    rm -r "$release/source"
    cp -R --no-preserve=mode "$CHECKOUT_DIR/systemd" "$release"
    chmod 755 "$release"/systemd/*.sh
    cat "$release"/systemd/{transom.service,camera-instance.conf} >"$release/systemd/transom@.service"
    sync --file-system "$release"
}
