# Runs in the sandbox. Prints "<snapshot commit> <HEAD>", a newline, and a pack of its new objects.
# The arguments are the paths that were copied in, which may enter no commit.
#
# GIT_DIR is Signoff's own and out of the agent's reach, so the agent's git settings, excludes and
# index flags can neither run anything here nor hide a file from the snapshot.
set -euo pipefail
theirs() { env -u GIT_DIR -u GIT_WORK_TREE git -c core.hooksPath=/dev/null -c core.fsmonitor= "$@"; }
rm -f "$GIT_DIR/index.lock"

if [ -n "$RESTORE" ]; then
  git read-tree --reset -u "$RESTORE"
  # Removing a .gitignore can uncover more. No snapshot holds what was ignored until just now.
  others() { git ls-files --others --exclude-standard "$@"; }
  while [ -n "$(others)" ]; do
    [ -z "$SET_ASIDE" ] || others -z | tar -rf "$GIT_DIR/set-aside.tar" --null -T -
    others -z | xargs -0 rm -rf --
  done
  rm -f .git/index.lock
  theirs reset -q "$RESTORE_HEAD" --
  [ ! -s "$GIT_DIR/staged-$RESTORE" ] || theirs read-tree "$(cat "$GIT_DIR/staged-$RESTORE")"
fi

head=$(theirs rev-parse -q --verify 'HEAD^{commit}') || head=$BASE
git read-tree --reset "$head"
git add --all
[ $# = 0 ] || git rm -rqf --cached --ignore-unmatch -- "$@"
if unsaved=$(git diff-files --raw --ignore-submodules=untracked | grep '^:160000'); then
  echo "Changes inside a submodule cannot be promoted. Undo them in: $(cut -f2 <<<"$unsaved")" >&2
  exit 1
fi

# History that left the base, or that ever held a copied-in file, is dropped. Its result is kept.
parent=$head
if [ "$head" != "$BASE" ]; then
  git merge-base --is-ancestor "$BASE" "$head" || parent=$BASE
  [ $# = 0 ] || [ -z "$(git rev-list -1 --full-history "$BASE..$head" -- "$@")" ] || parent=$BASE
fi
commit=$(git commit-tree -p "$parent" -m snapshot "$(git write-tree)")
if theirs diff-index --cached --quiet "$head"; then
  rm -f "$GIT_DIR/staged-$commit"
else  # So that a rewind also puts back what was staged. An index in conflict has no tree.
  theirs write-tree >"$GIT_DIR/staged-$commit" || true
fi
echo "$commit $head"
printf '%s\n' "$commit" "^$BASE" "^$KNOWN" | git pack-objects -q --revs --stdout
