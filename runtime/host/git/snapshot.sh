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
  if [ -d "$GIT_DIR/submodules" ]; then
    git ls-files -z --stage | sed -zn 's/^160000 [^\t]*\t//p' | while IFS= read -rd '' path; do
      rm -rf -- "$path" && cp -a -- "$GIT_DIR/submodules/$path" "$path"
    done
    rm -rf .git/modules
    [ ! -d "$GIT_DIR/submodules/.git/modules" ] || cp -a "$GIT_DIR/submodules/.git/modules" .git/
    mv "$GIT_DIR/submodules" "$GIT_DIR/spent.$$" && rm -rf "$GIT_DIR"/spent.*
  fi
  # Removing a .gitignore can uncover more. No snapshot holds what was ignored until just now.
  others() { git ls-files --others --exclude-standard "$@"; }
  while [ -n "$(others)" ]; do
    [ -z "$SET_ASIDE" ] || others -z | tar -rf "$GIT_DIR/set-aside.tar" --null -T -
    others -z | xargs -0 rm -rf --
  done
fi
if [ -n "$RESTORE_HEAD" ]; then
  find .git -path .git/objects -prune -o -name '*.lock' -type f -exec rm -f {} +  # A kill leaves them.
  theirs reset -q "$RESTORE_HEAD" --
  if [ "$BASE" != "$FIRST_BASE" ] && ! git merge-base --is-ancestor "$BASE" "$RESTORE_HEAD"; then
    echo "$BASE" >.git/MERGE_HEAD  # The target was merged in, and the next commit says so.
    theirs read-tree "$RESTORE"
  fi
  [ ! -s "$GIT_DIR/staged-$RESTORE" ] || theirs read-tree "$(cat "$GIT_DIR/staged-$RESTORE")"
fi

refuse() { [ -z "$2" ] || { printf '%s\n%s\n' "$1" "$2" >&2; exit 1; }; }
# The index is still the last snapshot's. An onlooker has none, and would count every file.
[ -n "$ONLOOKER" ] || refuse "More than 1 GiB has changed in one step. Remove or ignore the largest:" "$(
  git ls-files -z --others --modified --exclude-standard |
    { xargs -0r stat -c '%s %n' -- 2>/dev/null || true; } | sort -rn |
    awk '{ sum += $1 } NR <= 5 { sub(/^[0-9]+ /, ""); top = top $0 "\n" } END { if (sum > 2^30) print top }'
)"

head=$(theirs rev-parse -q --verify 'HEAD^{commit}') || head=$BASE
git read-tree --reset "$head"
refuse "A repository inside the worktree would land as an empty folder. Remove the .git of:" \
  "$(git ls-files --others --exclude-standard | sed -n '/\/$/p')"
git add --all
{ theirs ls-files -z --cached --ignored --exclude-standard || true; } |
  git update-index --add --remove --replace -z --stdin  # What `git add --force` staged.
[ $# = 0 ] || git rm -rqf --cached --ignore-unmatch -- "$@"
refuse "Changes inside a submodule, or to its commit, cannot be promoted. Undo them in:" "$(
  { git diff-files --ignore-submodules=untracked; git diff-index --cached "$BASE"; } |
    awk -F '\t' '/^:[0-7]* 160000/ { print $2 }'
)"
refuse "Signoff runs no git filter, so these would land unencrypted or outside LFS. Undo them:" "$(
  git diff-index --cached --name-only --diff-filter=d "$BASE" | git check-attr --stdin filter |
    sed -E '/: filter: (unspecified|unset)$/d'
)"

# History that left the base, or that ever held a copied-in file, is dropped. Its result is kept.
parent=$head
if [ "$head" != "$BASE" ]; then
  git merge-base --is-ancestor "$FIRST_BASE" "$head" || parent=$BASE
  [ $# = 0 ] || [ -z "$(git rev-list -1 --full-history "$BASE..$head" -- "$@")" ] || parent=$BASE
fi
commit=$(git commit-tree -p "$parent" -m snapshot "$(git write-tree)")
if [ -n "$ONLOOKER" ] || theirs diff-index --cached --quiet "$head"; then
  rm -f "$GIT_DIR/staged-$commit"
else  # So that a rewind also puts back what was staged. An index in conflict has no tree.
  theirs write-tree >"$GIT_DIR/staged-$commit" || true
fi
echo "$commit $head"
printf '%s\n' "$commit" "^$BASE" "^$KNOWN" | git pack-objects -q --revs --stdout
