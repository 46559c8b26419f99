#!/usr/bin/env bash
# image.sh FILE TAG PROGRAM [ARGUMENT...]
#
# Writes a container image that holds only PROGRAM, the libraries that it loads on this machine and
# this machine's certificates. `ctr images import`, `docker load`, podman, skopeo and crane read it.
set -euo pipefail
file=$(realpath -m "$1") tag=$2 program=$3
shift 3
# shellcheck source=scripts/certificates.sh
source "$(dirname "${BASH_SOURCE[0]}")/certificates.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/tree
entry=/usr/local/bin/$(basename "$program")
install -D -m 755 "$program" "$tree$entry"
install -d -m 1777 "$tree/tmp" "$tree/data"
# The loader keeps its path; the libraries, which have an arrow before theirs, go in one folder.
ldd "$program" | while read -r name arrow path _; do
  if [[ $name == /* ]]; then
    install -D -m 755 "$name" "$tree$name"
  elif [[ $arrow == "=>" ]]; then
    install -D -m 755 "$path" "$tree/usr/local/lib/$name"
  fi
done
if bundle=$(system_certificates); then
  install -D -m 644 "$bundle" "$tree/etc/ssl/cacert.pem"
fi
install -D -m 644 /dev/stdin "$tree/etc/passwd" <<<'corral:x:65532:65532::/data:/nonexistent'
chmod -R a+rX "$tree"

tar -C "$tree" --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 -cf "$work/layer.tar" .
digest=$(sha256sum "$work/layer.tar" | cut -d ' ' -f 1)
architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
entrypoint=$(printf '"%s",' "$entry" "$@")
cat >"$work/config.json" <<END
{"architecture": "$architecture", "os": "linux",
 "config": {"Entrypoint": [${entrypoint%,}], "User": "65532:65532", "WorkingDir": "/data",
            "Env": ["PATH=/usr/local/bin", "LD_LIBRARY_PATH=/usr/local/lib", "SSL_CERT_FILE=/etc/ssl/cacert.pem"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
END
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$tag\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
tar -C "$work" -cf "$file" layer.tar config.json manifest.json
