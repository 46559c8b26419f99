#!/usr/bin/env bash
# gpu.sh [check] [sanitize] [12b] [24b]
#
# Builds the engine alone, with this machine's CMake, compiler and CUDA toolkit, then checks and
# measures it on the GPU: the named parts, or all. A part that fails does not stop the next.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${CORRAL_BUILD_DIR:-$root/build}/gpu

(($#)) || set -- check sanitize 12b 24b
for part; do
  [[ $part =~ ^(check|sanitize|12b|24b)$ ]] && continue
  echo "There is no part '$part'; name check, sanitize, 12b or 24b, or none for all." >&2
  exit 2
done
PATH=$PATH:/usr/local/cuda/bin
for tool in cmake nvcc; do
  type -P $tool >/dev/null && continue
  echo "This needs CMake and NVIDIA's CUDA toolkit, and $tool is not on PATH." >&2
  exit 2
done

cmake -S "$root/src/inference/engine" -B "$build" --log-level=WARNING -DCORRAL_CUDA=ON
cmake --build "$build" -j "${CORRAL_BUILD_JOBS:-$(nproc)}"

failed=()
# attempt NAME SECONDS COMMAND...: the limits add up to 10 minutes.
attempt() {
  printf '\n== %s\n' "$1"
  timeout "${@:2}" || failed+=("$1 (status $?)")
}

# cuBLASLt probes the driver with calls that fail.
sanitize() {
  attempt "$1" "$2" compute-sanitizer --tool "$1" "${@:3}" --report-api-errors no \
    "$build/checks/gpu_check" --brief
}

# On Hopper racecheck reports cuBLASLt's own kernels, and crashes if told to leave them out.
check_races() {
  local log=$build/racecheck.log
  sanitize racecheck 150 --print-limit 0 --log-file "$log"
  if grep 'access at ' "$log" | grep -vE 'access at [^+]*(nvjet|cublas|cutlass|xmma|gemm)'; then
    failed+=("racecheck (see $log)")
  fi
}

for part; do
  case $part in
    check) attempt check 120 "$build/checks/gpu_check" ;;
    sanitize)
      sanitize memcheck 45 --error-exitcode 1 --print-limit 10
      sanitize synccheck 45 --error-exitcode 1 --print-limit 10 --kernel-name kns=corral
      check_races
      ;;
    *) attempt "$part" 120 "$build/checks/gpu_benchmark" "$part" ;;
  esac
done

if ((${#failed[@]})); then
  printf '\nFailed: %s' "${failed[@]}" >&2
  echo >&2
  exit 1
fi
