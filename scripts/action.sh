#!/usr/bin/env bash
# Installs a release of tfdeps on a runner of GitHub Actions. action.yml describes the inputs, which arrive as
# INPUT_* variables. Nothing is unpacked or run before its checksum has been checked.
#
# This must work with the bash 3.2 of macOS, and with Git's bash on Windows.
set -euo pipefail
export LC_ALL=C

# The runner obeys some lines of a step's output, so a message repeats only text that has been checked.
fail() {
  echo "::error title=tfdeps::$*" >&2
  exit 1
}

# Usage: tidy TEXT
# Prints the text on one line, without a byte order mark or the white space around it.
tidy() {
  printf '%s' "${1#$'\xef\xbb\xbf'}" | tr '\r\n\t' '   ' | sed -e 's/^ *//' -e 's/ *$//'
}

lower() {
  tr '[:upper:]' '[:lower:]'
}

# Usage: boolean NAME TEXT
boolean() {
  local value
  value=$(tidy "$2" | lower)
  [[ $value == true || $value == false ]] || fail "The input $1 must be true or false."
  echo "$value"
}

# Usage: convert_path --unix|--windows PATH
# On Windows, bash and the runner spell a path differently. Elsewhere the path stays as it is.
convert_path() {
  if [[ $os == windows ]]; then
    cygpath "$1" "$2"
  else
    printf '%s\n' "$2"
  fi
}

read_inputs() {
  local version_form='^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z][0-9A-Za-z.-]*)?$'
  version=$(tidy "${INPUT_VERSION:-}")
  version=${version#[vV]}
  [[ $version =~ $version_form ]] || fail "The input version must name one release, such as 1.2.3."

  local pins_form='^([0-9a-f]{64}( +|$))*$'
  pins=$(tidy "${INPUT_CHECKSUM:-}" | lower | sed 's/sha256:\([0-9a-f]\)/\1/g')
  [[ -z $pins || $pins =~ $pins_form ]] || fail "The input checksum must hold SHA-256 sums of 64 hex digits each."

  download_url=$(tidy "${INPUT_DOWNLOAD_URL:-}")
  [[ $download_url == https://* ]] || fail "The input download-url must begin with https://."

  stand_in=$(boolean stand-in "${INPUT_STAND_IN:-false}")
  cache=$(boolean cache "${INPUT_CACHE:-true}")
  [[ ${TFDEPS_CACHE_DIR:-} != *[$'\r\n']* ]] || fail "TFDEPS_CACHE_DIR holds a line break. Remove it."
}

choose_archive() {
  local arch extension=tar.gz
  program=tfdeps
  case ${RUNNER_OS:-} in
    Linux) os=linux ;;
    macOS) os=darwin ;;
    Windows) os=windows extension=zip program=tfdeps.exe ;;
    *) fail "There is no release for this RUNNER_OS. Use a Linux, macOS or Windows runner." ;;
  esac
  case ${RUNNER_ARCH:-} in
    X64) arch=amd64 ;;
    ARM64) arch=arm64 ;;
    *) fail "There is no release for this RUNNER_ARCH. Use an X64 or ARM64 runner." ;;
  esac
  archive=tfdeps_${version}_${os}_$arch.$extension
  list=tfdeps_${version}_checksums.txt
}

# Usage: download NAME
download() {
  curl --fail --silent --show-error --location --globoff --proto '=https' --proto-redir '=https' \
    --retry 3 --connect-timeout 30 --max-time 600 --url "${download_url%/}/v$version/$1" >"$downloads/$1" ||
    fail "$1 could not be downloaded. Check that release v$version is published and has that file."
}

# Prints the SHA-256 of its input.
sha256() {
  if command -v sha256sum >/dev/null; then
    sha256sum
  else
    shasum -a 256
  fi | cut -d ' ' -f 1
}

check_archive() {
  local listed actual
  # A line holds a sum and a name. Leaving out all but printable ASCII removes a CR or a byte order mark.
  listed=$(tr -cd '\t\n -~' <"$downloads/$list" |
    awk -v name="$archive" '$2 == name || $2 == "*" name { print $1 }' | lower | sort -u)
  actual=$(sha256 <"$downloads/$archive")
  if [[ -z $listed ]]; then
    fail "$list has no checksum for $archive. Choose a release that was built for this platform."
  fi
  if [[ $actual != "$listed" ]]; then
    fail "$archive has the SHA-256 $actual, which is not the one in $list." \
      "It is damaged or was replaced. Run the job again, and report this if it stays."
  fi
  if [[ -n $pins && " $pins " != *" $actual "* ]]; then
    fail "$archive has the SHA-256 $actual, which the input checksum does not list." \
      "Check that you pinned the sum of this version and platform. If you did, the release was replaced."
  fi
}

unpack_program() {
  if [[ $archive == *.zip ]]; then
    unzip -p "$downloads/$archive" "$program"
  else
    tar -xzOf - "$program" <"$downloads/$archive"
  fi >"$downloads/$program" || fail "$program could not be unpacked from $archive. Choose another release."
  chmod 755 "$downloads/$program"
}

# Tells the runner what later steps need. It puts each new line of GITHUB_PATH before the earlier ones.
announce() {
  convert_path --windows "$folder/bin" >>"$GITHUB_PATH"
  if [[ $stand_in == true ]]; then
    convert_path --windows "$folder/links" >>"$GITHUB_PATH"
  fi
  echo "path=$(convert_path --windows "$folder/bin/$program")" >>"$GITHUB_OUTPUT"
  if [[ $cache == true ]]; then
    # A cache is restored only to the path that it was saved from, so this one has no random part.
    local store=${TFDEPS_CACHE_DIR:-$(convert_path --windows "$temp/tfdeps-store")}
    echo "TFDEPS_CACHE_DIR=$store" >>"$GITHUB_ENV"
    echo "store=$store" >>"$GITHUB_OUTPUT"
  fi
}

read_inputs
choose_archive

temp=$(convert_path --unix "$RUNNER_TEMP")
folder=$(mktemp -d "$temp/tfdeps.XXXXXX")
trap 'rm -rf "$folder"' EXIT
downloads=$folder/downloads
mkdir "$downloads" "$folder/bin"

download "$list"
download "$archive"
check_archive
unpack_program
mv "$downloads/$program" "$folder/bin/"
rm -r "$downloads"

"$folder/bin/$program" version
if [[ $stand_in == true ]]; then
  "$folder/bin/$program" shim "$(convert_path --windows "$folder/links")" >/dev/null
fi
announce
trap - EXIT
