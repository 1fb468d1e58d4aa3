# Installs conda environments into $GRAPHOPT_CACHE. Sourced by ./dev.

find_installer() {
  local candidate
  for candidate in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    type -P "$candidate" && return
  done
  echo "error: ./dev installs its tools with micromamba, mamba or conda, and found none on PATH." >&2
  echo "Install one (micromamba is a single file and needs no root), then try again." >&2
  return 1
}

# install_environment PREFIX FILE. The lock makes a concurrent caller wait. The marker is written
# last, so an interrupted install starts again from nothing.
install_environment() (
  installer=$(find_installer) || exit
  mkdir -p "$GRAPHOPT_CACHE" && exec 9>"$1.lock" && flock 9 || exit
  [[ -e $1/.complete ]] && exit
  echo "Installing $2 into $1 (once)"
  rm -rf "$1"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$installer" env create --quiet --prefix "$1" --file "$2" </dev/null &&
    touch "$1/.complete"
)

# environment NAME FILE prints the folder that holds FILE's packages, installing them on first use.
environment() {
  local hash prefix
  hash=$(grep -v '^#' "$2" | sha256sum) || return
  prefix=$GRAPHOPT_CACHE/$1-${hash:0:12}
  [[ -e $prefix/.complete ]] || install_environment "$prefix" "$2" >&2 || return
  echo "$prefix"
}
