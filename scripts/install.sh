# shellcheck shell=bash
# The install command of ./run.

: "${root:?}" "${build_dir:?}" "${env_dir:?}"
# shellcheck source=scripts/certificates.sh
source "$root/scripts/certificates.sh"

# Everything that the program loads from the build environment. Only glibc stays the system's.
bundle_libraries() {
  local library environment
  environment=$(realpath "$env_dir/build")
  ldd "$build_dir/corral" | sed -n 's/^.* => \(.*\) (0x[0-9a-f]*)$/\1/p' |
    while read -r library; do
      # Unlike cp, install replaces a file without disturbing a server that has it open.
      [[ $(realpath "$library") != "$environment"/* ]] || install -m 755 "$library" "$1"
    done
}

# The system's certificates are linked, so that its updates and its own authorities apply.
bundle_certificates() {
  local bundle
  if bundle=$(system_certificates); then
    ln -sf "$bundle" "$1/cacert.pem"
  else
    install -m 644 "$env_dir/build/ssl/cacert.pem" "$1"
  fi
}

install_corral() {
  if (($# != 1)) || [[ -z $1 || $1 == -* ]]; then
    echo "Name one folder to install in: ./run install ~/.local" >&2
    exit 2
  fi
  local prefix
  prefix=$(realpath -ms "$1")
  if ! mkdir -p "$prefix/lib/corral" 2>/dev/null || [[ ! -w $prefix/lib/corral ]]; then
    echo "Cannot write to $prefix; name another folder, or use sudo." >&2
    exit 2
  fi
  build
  bundle_libraries "$prefix/lib/corral"
  bundle_certificates "$prefix/lib/corral"
  cmake --install "$build_dir" --prefix "$prefix" >/dev/null
  echo "Installed Corral $("$prefix/bin/corral" --version) as $prefix/bin/corral"
}
