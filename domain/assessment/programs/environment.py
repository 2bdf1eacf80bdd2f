"""Variables that change what a program, or the shell, would run or reach."""

import re

from domain.assessment.effects import URL, Effects

LOCAL_HOSTS = {"localhost", "127.0.0.1", "0.0.0.0"}
STEERING = re.compile(
    r"""PATH|path|c?dpath|fpath|CDPATH|IFS|ENV|HOME|(OLD)?PWD|DIRSTACK|PS\d|PROMPT.*|GLOBIGNORE
    |(LD|DYLD|BASH|GIT|SSH|XDG|GCONV|GCC|RIPGREP|GREP|TAR|MAKE|PERL5?|SUDO|LESS|RSYNC)(_.*)?
    |.*(SHELL|PAGER|EDITOR|VISUAL|BROWSER|ASKPASS|WRAPPER|RUNNER|LINKER|LAUNCHER|COMMAND|CMD)
    |.*(OPTS|OPTIONS|OPT|_ARGS|_CONFIG|_HOME)|(?i:.*_proxy|npm_config_.*|yarn_.*|pip_.*)
    |(MAKE|GNUMAKE|M|GO|RUST|RUSTDOC|C|CXX|CPP|LD)FLAGS|MAKEFILES|GO(PROXY|ENV|ROOT)|LESSOPEN
    |CC|CXX|CPP|AR|AS|RM|RUSTC|RUSTDOC|ZDOTDIR|NULLCMD|READNULLCMD|POSIXLY_CORRECT|BASHOPTS
    |PYTHON(STARTUP|HOME|INSPECT|BREAKPOINT|WARNINGS)|E?UID|PPID|RANDOM|SECONDS|LINENO|OPTIND""",
    re.X,
)
HARMLESS = re.compile(
    r"""GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE)=.*|GIT_(TERMINAL_PROMPT|OPTIONAL_LOCKS)=0
    |\w*(PAGER|EDITOR)=(cat|true|:|)|(CC|CXX)=(gcc|g\+\+|clang|clang\+\+|cc)
    |NODE_OPTIONS=(\ ?--(max-old-space-size=\d+|experimental-vm-modules|no-warnings))*+
    |\w+FLAGS=(\ ?(-O\w|-g|-W[\w-]+|-D\ ?\w+|-std=[\w+]+|-fsanitize=[\w,]+|-mod=\w+|-j\d+))*+
    |PYTHONWARNINGS=\w+""",
    re.X,
)


def judge_variable(effects: Effects, name: str, value: str, *, exported: bool) -> None:
    if not re.fullmatch(r"[a-zA-Z_]\w{0,200}", name, re.A):
        effects.hides_calls("would set a variable in a way that can run commands")
    elif HARMLESS.fullmatch(f"{name}={value}"):
        return
    elif STEERING.fullmatch(name):
        effects.hides_calls(f"would set {name}, which changes what programs run or reach")
    elif exported:
        for each in value.split(":") if name.endswith("PATH") else [value]:
            judge_value(effects, each)


def judge_value(effects: Effects, value: str) -> None:
    """Judges text that a program may take for an address, a path or a list of paths."""
    for host in URL.findall(value):
        if host not in LOCAL_HOSTS:
            effects.send(host)
    text = URL.sub("", value).lstrip("/:") if URL.match(value) else value.removeprefix("sqlite:///")
    for path in dict.fromkeys([text, *re.split(r"^@|[,=]|:(?!//\w)", text)]):
        effects.read(path)
