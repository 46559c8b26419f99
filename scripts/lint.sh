# shellcheck shell=bash
# The lint and format commands of ./run. Sourced with the environments on PATH.

: "${root:?}" "${build_dir:?}" "${env_dir:?}"

# sources PATTERN...: the checkout's files that match, committed or not.
sources() {
  git -C "$root" ls-files --cached --others --exclude-standard -- "$@" |
    while read -r file; do [[ ! -f $root/$file ]] || echo "$root/$file"; done
}

# tidy [FILE...]: lints the unity files that hold the named sources, or all of them. One pass over
# a folder's headers instead of one for each file is what keeps a cold CI run short. The
# kernels are linted as the emulation compiles them.
tidy() {
  local patterns=(-e '#include') file flags
  mapfile -t flags < <(clang_flags)
  if (($#)); then
    patterns=()
    for file; do patterns+=(-e "$(realpath "$file")"); done
  fi
  ninja -C "$build_dir" --quiet build.ninja >/dev/null
  grep -o '"file": ".*/unity_[^"]*cxx"' "$build_dir/compile_commands.json" | cut -d '"' -f 4 |
    xargs -d '\n' grep -lF "${patterns[@]}" |
    xargs -d '\n' -n 1 -P "${CORRAL_BUILD_JOBS:-$(nproc)}" \
      clang-tidy --quiet -p "$build_dir" --config-file "$root/.clang-tidy" "${flags[@]/#/--extra-arg=}"
}

lint() {
  if (($#)); then
    clang-format --dry-run --Werror "$@"
    tidy "$@"
    return
  fi
  cd "$root" || exit 1
  sources '*.cpp' '*.h' '*.cu' '*.cuh' | xargs -d '\n' clang-format --dry-run --Werror
  sources run .ci/run '*.sh' | xargs -d '\n' shellcheck
  sources '.github/workflows/*' | xargs -d '\n' actionlint
  ruff format --check --quiet
  ruff check --quiet
  sources '*.py' ':!tests/' | xargs -d '\n' -r mypy
  tidy
}

format() {
  if (($#)); then
    clang-format -i "$@"
    return
  fi
  sources '*.cpp' '*.h' '*.cu' '*.cuh' | xargs -d '\n' clang-format -i
  ruff format --quiet "$root"
}
