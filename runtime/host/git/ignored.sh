# Runs in the sandbox. An entry is an ignored file, or a folder that is ignored as a whole.
set -euo pipefail
entries() {
  git status --porcelain -z --ignored=matching --untracked-files=all --ignore-submodules |
    sed -zn 's/^!! //;T;s,/$,,;p'
}
each() { while IFS= read -rd '' path; do "$1" "./$path" ".git/withheld/$path"; done; }

written() { [ -z "$(find "$1" -newerct "@$SINCE" -print -quit)" ] || printf '%s\0' "${1#./}"; }
withhold() { mkdir -p "$(dirname "$2")" && mv -T "$1" "$2"; }
give_back() {
  [ -e "$2" ] || [ -L "$2" ] || return 0
  if [ -d "$1" ] && [ -d "$2" ] && [ ! -L "$1" ] && [ ! -L "$2" ]; then
    cp -alfT "$2" "$1" && rm -rf "$2"
  else
    rm -rf "$1" && mkdir -p "$(dirname "$1")" && mv -T "$2" "$1"
  fi
}

case $1 in
list) entries ;;
written) entries | each written ;;
withhold | give_back) each "$1" <"$GIT_DIR/withheld" ;;
esac
