# Sourced by the other scripts. `set_up EXTRA` activates a virtual environment (.venv, or
# $PYEVDTL_VENV) that holds this checkout with that extra, building only if something changed.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

set_up() {
  local extra=$1 venv=${PYEVDTL_VENV:-$root/.venv}
  local stamp=$venv/installed-$extra
  [ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
  export PATH=$venv/bin:$PATH
  if [ ! -e "$stamp" ] || [ -n "$(cd "$root" && find csrc cuda pyevdtl CMakeLists.txt pyproject.toml \
      -type f ! -name '*.pyc' -newer "$stamp" -print -quit)" ]; then
    echo "Building pyevdtl into $venv" >&2
    # The release that is tested. Any from 2.6 works with a plain pip install.
    pip install --quiet "$root[$extra]" torch==2.14.1
    touch "$stamp"
  fi
}
