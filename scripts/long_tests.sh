# shellcheck shell=bash
# ./run test long [PART [NAME...]]: fuzzers, sanitizers, the long fault run, and vLLM's own code.
# See docs/testing.md.

: "${root:?}" "${build_dir:?}" "${env_dir:?}"

jobs=${CORRAL_BUILD_JOBS:-$(nproc)}
in_parallel=(-n"$((jobs < 8 ? jobs : 8))" --dist=worksteal)
thread_programs=(engine net store)
thread_tests=(tests/inference/worker tests/e2e/test_{battles,lifecycle,openai,ratings}.py)

prepare_tests() {
  "$root/scripts/test_programs.sh"
  CORRAL_TEST_MODEL=$(python "$root/tests/support/real_model.py")
  export CORRAL_TEST_MODEL CORRAL_BUILD_DIR=$build_dir CORRAL_ENV_DIR=$env_dir
  cd "$root" || exit 1
}

# use_sanitized_build KIND [CMAKE_OPTION...]: from here on, `build` makes that one.
use_sanitized_build() {
  build_dir=$build_dir/$1
  CORRAL_CUDA=0 configure -DCORRAL_SANITIZE="$1" "${@:2}"
}

# The test environment's clang, with the build environment's libraries.
use_fuzzing_build() {
  use_sanitized_build fuzz -DCMAKE_CXX_COMPILER="$env_dir/test/bin/clang++-22" \
    -DCMAKE_CXX_FLAGS="$(clang_flags | xargs)"
}

long_fuzz() {
  use_fuzzing_build
  build fuzzer
  local fuzzer=$build_dir/tests/fuzz/fuzzer targets=("$@") target folder status=0
  (($#)) || mapfile -t targets < <("$fuzzer" --list)
  ((${#targets[@]}))
  for target in "${targets[@]}"; do
    folder=$build_dir/found/$target
    mkdir -p "$folder"
    if "$fuzzer" --target="$target" --prepare="$folder" "$folder/corpus" -dict="$folder/dictionary" \
      -artifact_prefix="$folder/" -max_total_time="${CORRAL_FUZZ_SECONDS:-60}" -max_len=8192 \
      -timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=512 >"$folder/log" 2>&1; then
      echo "$target: $(grep '^Done' "$folder/log")"
    else
      tail -n 60 "$folder/log"
      echo "$target FAILED; the whole log is $folder/log." >&2
      status=1
    fi
  done
  return $status
}

# Prints the reports that any process of this build has left, and fails if there is one.
check_no_reports() {
  local reports=("$build_dir"/reports/*)
  [[ -e ${reports[0]} ]] || return 0
  head -v -n 60 "${reports[@]}"
  echo "The sanitizer left ${#reports[@]} reports in $build_dir/reports." >&2
  return 1
}

clear_reports() {
  rm -rf "$build_dir/reports"
  mkdir "$build_dir/reports"
}

# With no environment and no reader, as in a job or a worker.
check_faults_are_reported() {
  local fault
  build planted_fault
  for fault; do
    clear_reports
    "${launcher[@]}" env -i "$build_dir/planted_fault" "$fault" >/dev/null 2>&1 || true
    if check_no_reports >/dev/null 2>&1; then
      echo "A planted $fault left no report, so the sanitizer does not work here." >&2
      exit 1
    fi
  done
  clear_reports
}

# run_sanitized KIND "FAULTS" "C++ PROGRAMS" [PYTEST_ARGUMENT...]: with no programs, all of them.
run_sanitized() {
  local kind=$1 faults programs status=0 launcher=()
  read -ra faults <<<"$2"
  read -ra programs <<<"$3"
  shift 3
  # TSan cannot lay out its memory where addresses are too random. A container may forbid the cure.
  if [[ $kind == thread ]] && setarch -R true 2>/dev/null; then launcher=(setarch -R); fi
  use_sanitized_build "$kind"
  check_faults_are_reported "${faults[@]}"
  if ((${#programs[@]})); then build "${programs[@]/%/_test}"; else build all; fi
  (($# == 0)) || build
  prepare_tests
  export CORRAL_TEST_SANITIZER=$kind
  "${launcher[@]}" ctest --test-dir "$build_dir" --output-on-failure --no-tests=error -j "$jobs" \
    -R "^($(IFS='|' && echo "${programs[*]:-.*}"))$" -E builds_alone || status=1
  (($# == 0)) || "${launcher[@]}" pytest "${in_parallel[@]}" "$@" || status=1
  check_no_reports || status=1
  return $status
}

long_address() {
  local python_tests=(--ignore tests/cluster)
  (($# == 0)) || python_tests=()
  run_sanitized address "overflow undefined leak" "$*" "${python_tests[@]}"
}

long_thread() {
  (($# == 0)) || thread_tests=()
  run_sanitized thread race "${*:-${thread_programs[*]}}" "${thread_tests[@]}"
}

long_faults() {
  build
  prepare_tests
  CORRAL_TEST_LONG=1 pytest "${in_parallel[@]}" tests/faults
  CORRAL_TEST_LONG=1 CORRAL_TEST_POSTGRES=1 pytest "${in_parallel[@]}" tests/faults/test_kills.py
}

# It stays off PATH, and its packages take several gigabytes.
make_vllm_environment() (
  use_environment vllm "$root/tests/vllm/environment.yml"
  python -m pip install --quiet --no-compile --root-user-action=ignore vllm==0.36.0
)

long_vllm() {
  make_vllm_environment
  build
  prepare_tests
  CORRAL_TEST_VLLM=1 pytest tests/vllm "$@"
}

long_tests() {
  local part failed=()
  if (($#)); then
    if [[ ! $1 =~ ^(fuzz|address|thread|faults|vllm)$ ]]; then
      echo "There is no part '$1'; the parts are fuzz, address, thread, faults and vllm." >&2
      exit 2
    fi
    use_build_environment
    use_test_environment
    "long_$1" "${@:2}"
    return
  fi
  # Each in a process of its own, so that one's failure neither stops nor hides the others.
  for part in fuzz address thread faults vllm; do
    "$root/run" test long "$part" || failed+=("$part")
  done
  ((${#failed[@]})) || return 0
  echo "These parts failed: ${failed[*]}." >&2
  return 1
}
