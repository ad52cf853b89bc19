#!/usr/bin/env bash
# Runs a command of tfdeps on the root modules that a change touches. .pre-commit-hooks.yaml calls this.
#
# Usage: hook.sh COMMAND [FLAG...] -- [FILE...]
#
# This must work with the bash 3.2 of macOS, and with Git's bash on Windows.
set -euo pipefail

fail() {
  echo "$*" >&2
  exit 1
}

command -v tfdeps >/dev/null || fail "tfdeps is not on the PATH. Install it as its docs/installing.md says."

# pre-commit puts the files straight after the hook's args. Only "--" tells a flag from a file that is named like one.
check=(tfdeps)
while [[ $# -gt 0 && $1 != -- ]]; do
  check+=("$1")
  shift
done
[[ $# -gt 0 ]] || fail "In .pre-commit-config.yaml, end this hook's args with --, as in [-platform=linux_amd64, --]."
shift

files=()
ask_git=false
for file in "$@"; do
  if [[ -d $file ]]; then
    ask_git=true # This is a link to a folder, which tfdeps would take for a root module.
  else
    files+=("./$file")
  fi
done
if [[ ${#files[@]} -gt 0 ]]; then
  "${check[@]}" -- "${files[@]}"
fi

# pre-commit does not pass deleted files. If there are any, tfdeps is told to ask git what changed.
if [[ -n ${PRE_COMMIT_FROM_REF:-} ]]; then
  base=$PRE_COMMIT_FROM_REF
  change=$base...${PRE_COMMIT_TO_REF:-HEAD}
elif git rev-parse --quiet --verify HEAD >/dev/null; then
  base=HEAD
  change=--cached
else
  exit 0 # The first commit passes every file.
fi
deleted=$(git diff --name-only --no-renames --diff-filter=D "$change" --)
if [[ -n $deleted || $ask_git == true ]]; then
  "${check[@]}" "-changed=$base"
fi
