# shellcheck shell=bash
# What the scripts share: finding out what is missing, and installing it.

# shellcheck disable=SC2034
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PATH="$PATH:$HOME/.cargo/bin:/usr/sbin"
from_apt=()
from_brew=()

has() { command -v "$1" >/dev/null; }

has_postgres() {
  has initdb ||
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
    compgen -G '/opt/homebrew/opt/postgresql*/bin/initdb' >/dev/null ||
    compgen -G '/usr/local/opt/postgresql*/bin/initdb' >/dev/null
}

# want APT_PACKAGE BREW_PACKAGE; the second is empty for what macOS has already.
want() {
  from_apt+=("$1")
  [ -z "$2" ] || from_brew+=("$2")
}

want_postgres() { has_postgres || want postgresql postgresql@18; }

want_compiler() {
  if ! has cargo && ! has brew; then
    echo "Rust 1.95 or later is needed, and apt's is too old. Install it from https://rustup.rs" >&2
    exit 1
  fi
  has cargo || from_brew+=(rust)
  if ! has cc || ! has make; then want build-essential ""; fi
}

# librdkafka is built from source, against these.
want_kafka_headers() {
  has pkg-config || want pkg-config pkgconf
  pkg-config --exists openssl 2>/dev/null || want libssl-dev openssl@3
  pkg-config --exists zlib 2>/dev/null || want zlib1g-dev ""
  pkg-config --exists libcurl 2>/dev/null || want libcurl4-openssl-dev ""
}

install_wanted() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  if has apt-get; then
    [ ${#from_apt[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    echo "Installing with apt: ${from_apt[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${from_apt[@]}" >&2
  elif has brew; then
    [ ${#from_brew[@]} -gt 0 ] || return 0
    echo "Installing with Homebrew: ${from_brew[*]}" >&2
    brew install "${from_brew[@]}" >&2
  elif [ ${#from_apt[@]} -gt 0 ]; then
    echo "Neither apt nor Homebrew is here. Install these, and run this again: ${from_apt[*]}" >&2
    exit 1
  fi
}

# build_revision REV builds Weekboard as of that commit, once, and sets `old` to the binary's path.
build_revision() {
  local commit target
  if ! commit=$(git rev-parse --quiet --verify "$1^{commit}"); then
    echo "$1 is not a commit of this repository" >&2
    exit 2
  fi
  mkdir -p "${CARGO_TARGET_DIR:-target}/upgrade"
  target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
  old="$target/upgrade/weekboard-$commit"
  [ ! -x "$old" ] || return 0

  # The two builds share their dependencies. Cargo tells sources apart by their times alone and could take
  # one Weekboard for the other, so Weekboard's own output is removed before the old build and after it.
  forget_weekboard() { cargo clean --quiet --release --locked --target-dir "$target" --package weekboard; }
  (
    sources=$(mktemp -d "$target/upgrade/sources.XXXXXX")
    trap 'forget_weekboard; rm -rf "$sources"' EXIT
    git archive "$commit" | tar -x -C "$sources"
    forget_weekboard
    cargo build --release --locked --target-dir "$target" --manifest-path "$sources/Cargo.toml"
    # Renamed into place, so that an interrupted copy never passes for a binary.
    cp "$target/release/weekboard" "$sources/built"
    mv "$sources/built" "$old"
  )
}
