"""The usual tools for building, testing, linting and installing, in the notation of `usage`."""

from domain.assessment.programs.usage import read_table

COMMON = """write --output --output-file --outfile --outFile; flag --co --out;
    !opaque --exec --eval --command --script-shell --node-options --shell --call;
    !delete --clean --clear --delete --remove --purge --prune; !send --publish --upload --deploy;
    !outside --global --system"""

PYTHON = r"""
python: strict script; code -c; module -m; text -W -X;
    flag -u -B -E -I -O -S -s -q -b -v -P -V
pytest|py.test: read; text -k -m -W; delete --basetemp; !send --pastebin;
    write --junitxml --junit-xml --html --log-file --debug; !opaque --tx --pdb --override-ini
unittest|doctest|py_compile|compileall|build|ensurepip|venv|virtualenv: read; text -k -p
json.tool: reads read write; text --indent
ruff|flake8|pylint|bandit: work; write -o; !opaque --init-hook
black|isort|mypy|dmypy|pyright|ty|pyflakes|pycodestyle|autopep8|yapf|codespell|lint-imports: work
tox|nox|pre-commit|mkdocs|sphinx-build|yamllint|shellcheck|shfmt|hadolint|actionlint: work;
    !opaque -x --override
coverage: strict subcommand
coverage run: strict script; module -m; read --source --rcfile; text --omit --include;
    flag -a -p --branch --append --parallel-mode
coverage report|html|xml|json|lcov|combine: read; write -o
pip: strict subcommand; flag -q -V --quiet --no-cache-dir --disable-pip-version-check
pip install|download|wheel: read; !outside --user --break-system-packages
pip list|show|freeze|check: read
uv: strict subcommand; flag -q --quiet --offline --no-cache; enter --directory; read --project
uv sync|lock|add|venv|build|tree|export|init: read; write -o
uv pip|python|tool: strict subcommand
uv pip install|compile|list|show|freeze|check|tree: read; write -o
uv python list|find: read
uv run: strict command; module -m --module; read --with --python -p --env-file;
    text --extra --group --package;
    flag -q --frozen --locked --no-sync --all-extras --all-groups --dev --no-dev --no-project
uv tool run: strict package; read --with --python
uvx: strict package; read --with --python; flag -q
poetry|pipenv|pdm|hatch: strict subcommand; flag -q -n --no-interaction; enter -C
poetry|pipenv|pdm|hatch install|add|lock|sync|update|show|list|check|build|test|fmt: read
poetry|pipenv|pdm|hatch run: strict task
"""

NODE = r"""
node|nodejs|tsx|ts-node: strict script read; code -e -p --eval --print; instead --test --check -c;
    script -r --require --import --loader; read --env-file --project;
    text --test-name-pattern --test-reporter --max-old-space-size;
    flag -c -v --test --check --watch --no-warnings --enable-source-maps --trace-warnings
    --experimental-vm-modules --experimental-strip-types --transpile-only
npm|pnpm|yarn|bun: strict subcommand; enter -C --prefix --cwd --dir; work -w;
    text -F --workspace --filter;
    flag -s -r -v --silent --recursive --workspaces --if-present --frozen-lockfile --immutable
npm|pnpm|yarn|bun install|i|ci|add|update|dedupe|rebuild: read; !outside -g --location; read -C
npm|pnpm|yarn|bun test|t|start|ls|list|outdated|audit|why|explain|view|info|pack: read;
    text -t --testNamePattern --grep
npm|pnpm|yarn|bun run|run-script: strict task; flag -s -r; work -w
npm|pnpm|yarn|bun exec|dlx|x: strict package; flag -y --yes --no --no-install; shell -c --call
npm|pnpm|yarn|bun un|r|rb: !delete
npm|pnpm|yarn|bun link|global|config|set|cache|explore|version|create: !opaque
npm|pnpm|yarn|bun pub|deprecate|dist-tag|owner|access|adduser|token|npm: !send
yarn workspace: strict text task
npx|bunx|pnpx: strict package; flag -y -q --yes --no --no-install; shell -c --call
jest|vitest|mocha|ava|playwright|cypress|karma: work; text -t -g --grep --testNamePattern;
    write --outputFile; !delete --clearCache
eslint|stylelint|tailwindcss|postcss: work; write -o
tsc|vue-tsc|svelte-check|prettier|biome|oxlint|markdownlint: work
vite|webpack|rollup|esbuild|tsup|next|nuxt|astro|ng|turbo: work; !delete --emptyOutDir
deno: strict subcommand
deno test|lint|fmt|check: read
"""

COMPILED = r"""
go: strict subcommand; enter -C
go build|test|vet|fmt|get|install|list|doc|version|generate|run: read; build -o -coverprofile;
    text -run -bench -skip -tags -f; !opaque -exec -toolexec -vettool -overlay -gccgoflags
go env: reads text; !outside -w -u
go mod|work|tool: strict subcommand
go mod|work tidy|download|verify|vendor|graph|why|init|edit|sync|use: read
go tool cover: read; read -func -html; write -o
gofmt|goimports|gofumpt|golangci-lint|staticcheck|govulncheck|rustfmt|clang-format|clang-tidy: work
cargo: strict subcommand; flag -q -v -V --quiet --locked --offline --frozen; !opaque --config
cargo build|b|check|c|test|t|bench|run|r|clippy|fmt|doc|add|update|fetch|tree|metadata|fix: read
cargo nextest|audit|deny|init|new|generate-lockfile: read
cargo install: !outside
cargo yank|owner: !send
gcc|g++|cc|c++|clang|clang++|rustc: read; build -o; write -MF; text -D -W -O -l;
    !opaque -wrapper -fplugin -specs -B -Xclang -Xlinker
make|gmake: target; enter -C --directory; script -f --file --makefile; joined -j -l; !opaque -E
ninja: target; enter -C; script -f; text -j; !opaque -t
cmake: read; target -t --target; text -G; variable -D; script -P;
    !opaque -E; !outside --install;
    !delete --clean-first --fresh
ctest: read; text -R -E; flag --output-on-failure; !opaque -S --test-command; !send -D -T -M
meson|bazel: work
java: read; read -cp -classpath -jar
javac: read; read -cp -classpath -d
mvn|mvnw: target; read -f --file -s -pl; text -D -P -T
gradle|gradlew: target; enter -p --project-dir; text -x -D -P --tests --exclude-task;
    script -I --init-script; !send --scan
"""

SCRIPTING = r"""
ruby: strict script; code -e; read -I; text -r; flag -w -c -v
perl|php|lua|Rscript: strict script; code -e -E -r; read -I; flag -w -c -v
bundle|bundler: strict subcommand; flag -v
bundle|bundler install|add|update|check|list|show|outdated|lock|info: read
bundle|bundler exec: strict command
gem: strict subcommand; flag -v
gem install|list|build: read
gem yank|owner: !send
rake|rails: target; enter -C; script -f --rakefile; !opaque -e -E -p --execute
rspec|rubocop|standardrb: read; text -e --example; write -o --out
"""

TASK_RUNNERS = r"""
just: target; enter -d --working-directory; script -f --justfile; !opaque -c --set
task|go-task: target; enter -d --dir; script -t --taskfile; text -C -I -o --output; !outside -g
mise: strict subcommand; enter -C --cd; flag -q -v -y --quiet --verbose --yes
mise run|r: task; enter -C; text -j -o --jobs --output; !opaque -s
mise exec|x: text; enter -C; text -j --jobs; shell -c --command
mise install|i|trust|ls|list|current|which|where|env|doctor|version: read
mise tasks: subcommand
mise tasks run: task; enter -C; text -j -o --jobs --output; !opaque -s
mise tasks ls|info|deps: text
mage|poe|invoke|inv: target
cargo make: target
deno task: task
"""

TOOLCHAINS = read_table(PYTHON + NODE + COMPILED + SCRIPTING + TASK_RUNNERS, COMMON)
