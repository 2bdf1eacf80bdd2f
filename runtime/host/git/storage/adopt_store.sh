# Runs in the sandbox. Makes a worktree from release 0.1.0 borrow from its Run's store in place of
# the mirror. The arguments are the commits whose history stays in the mirror.
# Prints a word if the worktree's own repository cannot be read.
set -euo pipefail
printf '%s\n' "$STORE" "$GIT_WORK_TREE/.git/objects" >"$GIT_DIR/objects/info/alternates"
unset GIT_DIR GIT_WORK_TREE

# A stash, another branch or the index may use an object that only the old mirror had.
chmod -R u+rwX .git && echo "$STORE" >.git/objects/info/alternates &&
  git -c core.fsmonitor= rev-list --objects --all --reflog --indexed-objects --not "$@" |
  git pack-objects -q --non-empty .git/objects/pack/pack >/dev/null || echo damaged

# A check that was cut off had moved ignored files aside.
[ ! -d .git/withheld ] || { cp -alfT .git/withheld . && rm -rf .git/withheld; } || true
