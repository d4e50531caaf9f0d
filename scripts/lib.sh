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

# A transaction pooler must keep prepared statements, which PgBouncer does from 1.21 on.
is_new_pgbouncer() { "$1" --version 2>/dev/null | grep -Eq '^PgBouncer (1\.(2[1-9]|[3-9][0-9])|[2-9])'; }

# provide_pgbouncer FOLDER builds Debian 13's PgBouncer there, unless the installed one will do. Debian 12's is too old.
provide_pgbouncer() {
  if is_new_pgbouncer pgbouncer || is_new_pgbouncer "$1/pgbouncer"; then return 0; fi
  if ! has apt-get; then
    echo "PgBouncer 1.21 or later is needed. Install it, and run this again." >&2
    exit 1
  fi
  local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  from_apt=()
  [ -e $keyring ] || want debian-archive-keyring ""
  has dpkg-source || want dpkg-dev ""
  pkg-config --exists libevent || want libevent-dev ""
  install_wanted

  echo "Building PgBouncer from Debian 13's source package" >&2
  mkdir -p "$1"
  (
    folder=$(cd "$1" && pwd)
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    # With lists of its own, so that the machine's apt learns nothing of another release.
    mkdir -p lists/partial
    # shellcheck disable=SC2016  # apt expands it.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
    echo "deb-src [signed-by=$keyring] $mirror trixie main" >sources.list
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
      -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
    if ! { "${apt[@]}" update && "${apt[@]}" source pgbouncer && cd pgbouncer-*/ &&
      ./configure --without-cares CFLAGS=-O0 && make -j2 pgbouncer; } >"$work/log" 2>&1; then
      tail -n 20 "$work/log" >&2
      exit 1
    fi
    mv pgbouncer "$folder"
  )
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

# prepare_pages puts the tests' build of Weekboard on the PATH, and sets TMPDIR to a folder that goes at the exit.
prepare_pages() {
  want_compiler
  want_postgres
  want_kafka_headers
  has curl || want curl ""
  has openssl || want openssl openssl@3
  has sqlite3 || want sqlite3 ""
  python3 -c 'import ensurepip' 2>/dev/null || want python3-venv python
  install_wanted

  cd "$project" || exit
  # With the tests' features and dependencies, so that it shares their build.
  cargo build --locked --all-features --all-targets
  PATH="$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/debug:$PATH"
  unset DATABASE_URL REDIS_URL "${!WEEKBOARD_@}"
  TMPDIR=$(mktemp -d)
  chmod 755 "$TMPDIR"
  export TMPDIR no_proxy="127.0.0.1,${no_proxy:-}"
  trap 'while compgen -G "$TMPDIR/*/postgres/cluster/postmaster.pid" >/dev/null; do sleep 0.2; done; rm -rf "$TMPDIR"' EXIT
}

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

# run_page PAGE PATTERN... runs a page's commands as they are written, but for the ports. Each pattern must match a line
# that they print.
run_page() {
  local page=$1 server receiver fence='```' commands guard expected
  shift
  server=$(free_port)
  receiver=$(free_port)
  commands=$(sed -n "/^${fence}sh$/,/^${fence}$/{/^${fence}/d;p;}" "$page" | sed "s/:8080/:$server/; s/:9000/:$receiver/")
  # The servers must end even if a command fails or hangs.
  guard="trap 'kill \$(jobs -p) 2>/dev/null || true; wait' EXIT; sleep() { [ \$SECONDS -lt 300 ] && command sleep \$1; }"
  PORT=$receiver WEEKBOARD_LISTEN="127.0.0.1:$server" bash -eo pipefail -c "$guard
$commands" >"$TMPDIR/printed" 2>&1 || { cat "$TMPDIR/printed"; exit 1; }
  for expected in "$@"; do
    grep -Eq "$expected" "$TMPDIR/printed" || { cat "$TMPDIR/printed"; echo "expected a line like: $expected" >&2; exit 1; }
  done
  echo "$page works as written."
}
