#!/usr/bin/env bash
# Makes Python 3.10 the system's Python in the Debian 12 root file system ROOT, with Ubuntu 22.04's versions of
# pip, setuptools, packaging and numpy. These are upstream's releases, without Ubuntu's patches.
# usage: install_old_python.sh ROOT     (needs micromamba)
set -euo pipefail
root=$1
prefix=/opt/python3.10
python=$root$prefix/bin/python3.10

micromamba create --quiet --yes --always-copy --prefix "$root$prefix" --relocate-prefix "$prefix" \
    --channel conda-forge python=3.10 pip
"$python" -m pip install --quiet --no-compile setuptools==59.6.0 packaging==21.3 numpy==1.21.5

# `venv` installs the pip that ensurepip bundles.
ensurepip=$root$prefix/lib/python3.10/ensurepip
rm "$ensurepip"/_bundled/*.whl
"$python" -m pip download --quiet --no-deps --dest "$ensurepip/_bundled" pip==22.0.2 setuptools==59.6.0
sed -i 's/^_PIP_VERSION = .*/_PIP_VERSION = "22.0.2"/; s/^_SETUPTOOLS_VERSION = .*/_SETUPTOOLS_VERSION = "59.6.0"/' \
    "$ensurepip/__init__.py"
ln -sfn "$prefix/bin/python3.10" "$root/usr/bin/python3"

# Without the install script's pip upgrade, the build must fail here. Otherwise this root would test nothing.
cat >"$root/root/check_old_pip.sh" <<'END'
set -eu
python3 -m venv --system-site-packages /root/old
/root/old/bin/pip --version | grep '^pip 22.0.2 '
mkdir /root/source
cp -RL /root/clone/pyproject.toml /root/clone/README.md /root/clone/transom /root/source
/root/old/bin/pip install --quiet --no-deps /root/source 2>&1 | grep Error || true
[ ! -e /root/old/bin/transom ]
END
