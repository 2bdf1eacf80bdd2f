# Runs in the sandbox, after restore.sh and unchanged.sh. Prints a line with the snapshot's commit,
# the worktree's HEAD and any unfinished git operation, and then a pack of the new objects.
# If the changes exceed BYTES_MAX, it copies nothing and prints only their size.
# The arguments are the paths that were copied in, which may enter no commit.
refuse() { [ -z "$2" ] || { printf '%s\n%s\n' "$1" "$2" >&2; exit 1; }; }

# The index is still the last snapshot's, so this lists what has changed since, each with its size.
changes() {
  git ls-files -z --others --modified --exclude-standard |
    { xargs -0r stat -c '%s %n' -- 2>/dev/null || true; }
}

add_all_changes() {
  git read-tree --reset "$head"
  refuse "A repository inside the worktree would land as an empty folder. Remove the .git of:" \
    "$(git ls-files --others --exclude-standard | sed -n '/\/$/p')"
  # Git only warns about a folder that it cannot read.
  { said=$(git add --all 2>&1) && [ -z "$said" ]; } || { unlock && git add --all; }
  { theirs ls-files -z --cached --ignored --exclude-standard || true; } |
    git update-index --add --remove --replace -z --stdin  # What `git add --force` staged.
}

# After a Run has filled the disk, its edits are kept without copying what filled it.
SMALL_BYTES=$((2 ** 21))
add_small_changes() {
  git read-tree --reset "${RESTORE:-$KNOWN}"
  # A snapshot that was cut off has left its copies. The store has those of all earlier ones.
  rm -rf "$GIT_DIR"/objects/{??,pack/*}
  { git ls-files --deleted; changes | sort -n |
    awk -v most=$SMALL_BYTES '(sum += $1) <= most { sub(/^[0-9]+ /, ""); print }'; } |
    git update-index --add --remove --replace --stdin
}

# A read-only view has no index, and would count every file.
if [ -z "$READ_ONLY$ONLY_SMALL" ]; then
  changes | sort -rn >"$TMPDIR/sizes"
  bytes=$(awk '{ sum += $1 } END { printf "%.0f", sum }' "$TMPDIR/sizes")
  [ "$bytes" -le $((2 ** 30)) ] || refuse "More than 1 GiB has changed in one step. Remove or ignore the largest:" \
    "$(sed -En '1,5s/^[0-9]+ //p' "$TMPDIR/sizes")"
  [ "$bytes" -le $SMALL_BYTES ] || [ "$bytes" -le "$BYTES_MAX" ] || { echo "too large: $bytes"; exit; }
fi

head=$(theirs rev-parse -q --verify 'HEAD^{commit}') || head=$BASE
if [ -n "$ONLY_SMALL" ]; then add_small_changes; else add_all_changes; keep_sparse_files; fi
keep_converted_files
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
  if [ -n "$ONLY_SMALL" ]; then  # Its commits may hold what filled the disk.
    committed=$(git rev-list --objects --no-object-names "$head" "^$BASE" "^$KNOWN" |
      git cat-file --batch-check='%(objectsize:disk)' | awk '{ sum += $1 } END { printf "%.0f", sum }')
    [ "$committed" -le $SMALL_BYTES ] || parent=$BASE
  fi
fi
commit=$(git commit-tree -p "$parent" -m snapshot "$(git write-tree)")
if [ -n "$READ_ONLY" ] || theirs diff-index --cached --quiet "$head"; then
  rm -f "$GIT_DIR/staged-$commit"
else  # So that a rewind also puts back what was staged. An index in conflict has no tree.
  theirs write-tree >"$GIT_DIR/staged-$commit" || true
fi
echo "$commit $head $(unfinished)"
printf '%s\n' "$commit" "^$BASE" "^$KNOWN" | git pack-objects -q --revs --stdout
