# shellcheck shell=bash
# Installs what the tests and benchmarks need, if it is missing. Sourced from the project's root.

tools=$PWD/target/tools

# Installs Debian packages. Each argument is PROGRAM:PACKAGE, where PROGRAM is a command or a path with wildcards.
need() {
  local missing=() as_root=() pair
  for pair in "$@"; do
    command -v "${pair%:*}" >/dev/null || compgen -G "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Makes the virtual environment $tools/NAME with these packages.
python_with() {
  local folder=$tools/$1
  shift
  [[ -f $folder/packages && $(<"$folder/packages") == "$*" ]] && return
  python3 -c 'import ensurepip' 2>/dev/null || need /nonexistent:python3-venv
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet "$@" >&2
  echo "$*" >"$folder/packages"
}
