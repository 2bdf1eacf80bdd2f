"""What git's subcommands do with their arguments.

The table's words, such as `reads`, `instead` and `joined`, are explained at the top of `usage.py`.
"""

from domain.assessment.programs.usage import read_table

TABLE = r"""
git: strict subcommand; enter -C; text -c; write --output;
    flag -P --no-pager --no-optional-locks --literal-pathspecs --version;
    !opaque --git-dir --work-tree --exec-path --config-env --ext-diff --exec --upload-pack
    --receive-pack --template --pathspec-from-file --open-files-in-pager
git status|ls-files|ls-tree|rev-list|merge-base|describe|cat-file|show-ref|name-rev: reads read
git check-ignore|check-attr|count-objects|for-each-ref|cherry|range-diff|version: reads read
git rev-parse: reads read; flag --git-dir
git diff|log|show|shortlog|blame|whatchanged|diff-tree|diff-index|diff-files: reads read;
    text -S -G -L --grep --author --since --until; joined --format --pretty --date
git grep: reads text read; text -e -A -B -C; read -f; instead -e -f; !opaque -O
git add|stage|init|write-tree|format-patch: read
git commit: read; text -m --message --author --date --trailer; read -F --file
git merge|cherry-pick|revert: read; text -m; !overwrite --abort --skip; !opaque -s --strategy
git fetch|pull: remote; text --depth; !overwrite -f --force -u --update-head-ok
git clone|ls-remote: !send remote
git push|send-pack|http-push|subtree|lfs|svn|p4: !push remote
git send-email|imap-send|request-pull|daemon|instaweb: !send remote
git switch: text; text -c --create; !overwrite -C -f -m --force-create --force --discard-changes
git checkout: text; text -b; !overwrite -B -f -p -m --force --patch --merge --ours --theirs
git restore: read; text -s --source; flag -S --staged; !overwrite -W --worktree
git reset: read; !overwrite --hard --merge --keep
git rm: read; flag --cached
git mv: strict; flag -f -k -v --force
git apply: reads read
git branch: reads text; text --contains --sort --format; !delete -d -D --delete;
    !overwrite -f -M -C --force
git tag: reads text; text -m --message --contains --sort; read -F --file; !delete -d --delete;
    !overwrite -f --force
git config: reads text; !outside --global --system; !opaque -e -f --edit --file
git stash: subcommand; text -m --message
git stash push|save|pop|apply: read; text -m
git stash list|show: reads read
git remote: reads strict subcommand; flag -v --verbose
git remote show|get-url: remote
git remote add|set-url: !opaque remote
git reflog: reads text
git worktree|submodule|bisect: strict subcommand
git worktree|submodule list|status: reads read
git submodule init|update: read; !overwrite -f --force
git bisect start|good|bad|skip|log: text
git submodule|bisect foreach|run: !opaque text
git submodule deinit: !delete text
git clean|prune|gc|repack|prune-packed|maintenance|sparse-checkout: !delete read
git rebase|am|checkout-index|read-tree|update-ref|update-index|symbolic-ref|replace: !overwrite read
git merge-file|filter-repo|fast-import|archive|bundle: !overwrite read
git filter-branch|difftool|mergetool|hook|credential|for-each-repo|merge-index|help: !opaque text
"""

GIT = read_table(TABLE)
