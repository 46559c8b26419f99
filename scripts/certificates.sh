# shellcheck shell=bash

# Prints the path of this system's certificate bundle, and fails if it has none.
system_certificates() {
  local bundle
  for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt \
    /etc/ssl/ca-bundle.pem; do
    [[ -s $bundle ]] && echo "$bundle" && return
  done
  return 1
}
