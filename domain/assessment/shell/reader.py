"""Reads a command into its parts.

tree-sitter says whether it parses, and where its compound statements and substitutions are. Words,
redirections and here-documents are then read by bash's own rules, because there tree-sitter
differs: it splits `r\\<newline>m`, joins some lines into one command, gives `a >f b` two targets,
ends a here-document at an indented delimiter and misses backquotes. Where the two disagree about
the extent of anything, the command is unreadable.
"""

import re
from collections.abc import Callable

from domain.assessment.placeholders import Unreadable, is_known
from domain.assessment.shell import syntax
from domain.assessment.shell.outline import Outline

DEPTH_MAX = 24
NO_PARSE = "it does not parse, or uses rare shell syntax"
BLANKS = r"(?:[ \t]|\\\n)*+"
BREAK = r"(?=[ \t\n;&|()<>]|\Z)"
REDIRECTION = r"(?:(\d*)(<<<|<<-?|<[&>]|>[>&|]|[<>](?!\())|(&>>?))"
PATTERN = r"""\s*+\(?(?:[\w*?.,\[\]|/:=+! -]|"[\w .:/-]*"|'[\w .:/-]*')++\)"""
DELIMITER = rf"""{BLANKS}(?:'([^'\n]+)'|"([\w .-]+)"|\\([\w.-]+)|([\w.-]+)){BREAK}"""
PARAMETER = r"\{(#?(?:\w+|[?$!#@*]))(?:\[\d+\])?(:?[-+?]|##?|%%?|//?|\^\^?|,,?|(?=\}))"
BRACES = {"{", ",", "}"}
ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", re.S)
ESCAPED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Reader:
    def __init__(self, source: str, spend: Callable[[int], None], depth: int = 0) -> None:
        spend(1 + len(source) // 4)
        self._source, self._spend, self._depth = source, spend, depth
        self._outline = Outline(source)
        self._at = 0
        self._substituting = False
        self._documents: list[tuple[syntax.Redirection, str, bool]] = []
        """The here-documents that start at the next line, each with its delimiter and whether that
        is quoted.
        """

    def read(self) -> syntax.Script:
        _expect(not self._outline.has_error)
        script = self._script(len(self._source))
        _expect(not self._documents)
        return script

    def _take(self, pattern: str) -> re.Match[str] | None:
        if match := re.compile(pattern, re.S | re.A).match(self._source, self._at):
            self._at = match.end()
        return match

    def _need(self, pattern: str) -> re.Match[str]:
        if match := self._take(pattern):
            return match
        raise Unreadable(NO_PARSE)

    def _script(self, end: int, keywords: str = "") -> syntax.Script:
        self._depth += 1
        if self._depth > DEPTH_MAX:
            raise Unreadable("it is nested too deeply")
        script: syntax.Script = []
        after = ";"
        while self._skip_lines() < end:
            if keywords and (keyword := self._take(keywords)):
                after = ";" if keyword[0] in ("then", "do") and after == ";" else "else"
                continue
            script.append(self._pipeline(after, end))
            joint = self._take(r"&&|\|\||&|;(?![;&])") if self._at < end else None
            after = joint[0] if joint else ";"
        _expect(self._at == end)
        self._depth -= 1
        return script

    def _skip_lines(self) -> int:
        while self._take(rf"{BLANKS}(?:#[^\n]*+)?") and self._take(r"\n"):
            documents, self._documents = self._documents, []
            for redirection, delimiter, quoted in documents:
                redirection.word = self._body(delimiter, quoted, redirection.operator == "<<-")
        return self._at

    def _pipeline(self, after: str, end: int) -> syntax.Pipeline:
        self._take(r"time +(?=[({])")
        pipeline = syntax.Pipeline(after, negated=bool(self._take(r"![ \t]+")))
        pipeline.commands.append(self._command(end))
        while self._take(r"\|(?!\|)&?"):
            self._skip_lines()
            pipeline.commands.append(self._command(end))
        return pipeline

    def _command(self, end: int) -> syntax.Command:
        command = syntax.Command(block=self._block())
        if self._take(rf"\[\[{BREAK}"):
            command.words = self._condition()
        while self._take(BLANKS) and self._at < end:
            if operator := self._take(REDIRECTION):
                command.redirections.append(self._redirection(operator))
            elif self._source[self._at] != "#" and (word := self._word()):
                _expect(not command.block)
                command.words.append(word)
            else:
                break
        _expect(command != syntax.Command() and not self._take(r"\("))
        return command

    def _condition(self) -> list[syntax.Word]:
        """Reads the words between `[[` and `]]`, where operators are words too."""
        words: list[syntax.Word] = [(syntax.Text("[[", quoted=True),)]
        while self._take(BLANKS) and not self._take(rf"\]\]{BREAK}"):
            if not self._take(r"&&|\|\|?|[()]|[<>](?!\()"):
                words.append(self._word())
                _expect(words[-1])
        return words

    def _block(self) -> syntax.Block | None:
        if self._take(r"\(\("):
            expression = syntax.Command(words=[(syntax.Text(":"),), (self._arithmetic(),)])
            return syntax.Block("group", [syntax.Pipeline(";", [expression])])
        kind, end = self._outline.blocks.get(self._at, ("", 0))
        match kind:
            case "subshell":
                return syntax.Block("subshell", self._between(r"\(", ")", end))
            case "compound_statement":
                return syntax.Block("group", self._between(r"\{\s", "}", end))
            case "if_statement":
                keywords = f"(?:then|elif|else){BREAK}"
                return syntax.Block("branch", self._between(f"if{BREAK}", "fi", end, keywords))
            case "while_statement":
                start = f"(?:while|until){BREAK}"
                return syntax.Block("while", self._between(start, "done", end, f"do{BREAK}"))
            case "for_statement":
                name, words = self._need(rf"for[ \t]+(\w+)\s+in{BREAK}")[1], []
                while self._take(BLANKS) and (word := self._word()):
                    words.append(word)
                script = self._between(r";?", "done", end, f"do{BREAK}")
                return syntax.Block("for", script, name, words)
            case "case_statement":
                self._need(r"case[ \t]+")
                words, keywords = [self._word()], rf"(?:;;&?|;&)(?:{PATTERN})?"
                script = self._between(rf"\s+in\s{PATTERN}", "esac", end, keywords)
                return syntax.Block("branch", script, words=words)
            case "function_definition":
                name = self._need(r"(?:function +)?([\w-]+) *(?:\( *\))?\s*")[1]
                return syntax.Block("function", [syntax.Pipeline(";", [self._command(end)])], name)
        return None

    def _between(self, opening: str, closing: str, end: int, keywords: str = "") -> syntax.Script:
        self._need(opening)
        script = self._script(end - len(closing), keywords)
        self._need(re.escape(closing))
        return script

    def _redirection(self, operator: re.Match[str]) -> syntax.Redirection:
        redirection = syntax.Redirection(operator[1] or "", operator[2] or operator[3], ())
        if redirection.operator in ("<<", "<<-"):
            spelled = self._need(DELIMITER)
            self._documents.append((redirection, "".join(spelled.groups("")), not spelled[4]))
        else:
            self._take(BLANKS)
            redirection.word = self._word()
            _expect(redirection.word)
        return redirection

    def _body(self, delimiter: str, quoted: bool, strips_tabs: bool) -> syntax.Word:
        start = self._at
        while True:
            _expect((end := self._at) < len(self._source))
            line = self._need(r"([^\n]*+)\n?" if quoted else r"((?:[^\\\n]|\\.?)*+)\n?")[1]
            line = line.replace("\\\n", "").lstrip("\t" * strips_tabs)
            if line == delimiter:
                break
            if self._substituting and line.startswith(delimiter) and ")" in line:
                self._at = end
                self._need(rf"\t*{re.escape(delimiter)}(?=\))")
                break
        if quoted:
            return (syntax.Text(self._source[start:end], quoted=True),)
        after, self._at = self._at, start
        body = self._quoted("", end)
        _expect(self._at == end)
        self._at = after
        return body

    def _word(self) -> syntax.Word:
        parts: list[syntax.Part] = []
        while True:
            self._spend(1)
            if plain := self._take(r"""[{,}]|[^ \t\n;&|()<>{,}\\'"$`]+"""):
                parts.append(syntax.Text(plain[0]))
            elif self._take(r"\\\n"):
                _expect(not parts or isinstance(parts[-1], syntax.Text))
            elif literal := self._take(r"\\(.)|'([^']*)'"):
                parts.append(syntax.Text(literal[1] or literal[2], quoted=True))
            elif escaped := self._take(r"\$'((?:[^'\\]|\\.)*+)'"):
                parts.append(syntax.Text(ESCAPE.sub(_unescape, escaped[1]), quoted=True))
            elif self._take(r'\$?"'):
                parts += self._quoted('"', len(self._source))
                self._need('"')
            elif self._take(r"[<>]\("):
                parts.append(syntax.Substitution(self._substitution(), quoted=True, is_file=True))
            elif expansion := self._expansion(quoted=False):
                parts.append(expansion)
            else:
                _expect(not self._take(r"['\\]"))
                return _joined(parts)

    def _quoted(self, stops: str, end: int) -> syntax.Word:
        """Reads text in which only expansions and backslashes have a meaning."""
        plain = re.compile(rf"[^\\$`{stops}]+")
        parts: list[syntax.Part] = [syntax.Text("", quoted=True)]
        while self._at < end and self._source[self._at] not in stops:
            self._spend(1)
            if text := plain.match(self._source, self._at, end):
                self._at = text.end()
                parts.append(syntax.Text(text[0], quoted=True))
            elif escaped := self._take(rf"\\\n|\\([\\$`{stops}])|(\\)"):
                parts.append(syntax.Text(escaped[1] or escaped[2] or "", quoted=True))
            elif expansion := self._expansion(quoted=True):
                parts.append(expansion)
        return tuple(parts)

    def _expansion(self, *, quoted: bool) -> syntax.Part | None:
        if backquoted := self._take(r"`((?:[^`\\]|\\.)*+)`"):
            source = re.sub(r'\\([\\$`"])' if quoted else r"\\([\\$`])", r"\1", backquoted[1])
            _expect('\\"' not in backquoted[1])  # In a here-document it would stay as it is.
            return syntax.Substitution(Reader(source, self._spend, self._depth).read(), quoted)
        _expect(not self._take("`"))
        if not self._take(r"\$"):
            return None
        if self._take(r"\(\("):
            return self._arithmetic()
        if self._take(r"\("):
            return syntax.Substitution(self._substitution(), quoted)
        if name := self._take(r"[a-zA-Z_]\w*+|[\d?$!#@*-]"):
            _expect(not self._take(r"\\\n" if quoted else r"\{|[,}]\w"))
            return syntax.Variable(name[0], quoted)
        if parameter := self._take(PARAMETER):
            _expect("[" not in parameter[0] or parameter[1] == "PIPESTATUS")
            operand = self._quoted("}\"'(", len(self._source))
            self._need(r"\}")
            return syntax.Variable(parameter[1], quoted, parameter[2], operand)
        _expect(not self._take(r"[\[{]|\\\n" if quoted else r"[\[{,}]|\\\n"))
        return syntax.Text("$", quoted=True)

    def _substitution(self) -> syntax.Script:
        _expect(self._at in self._outline.substitutions)
        outer, self._documents, self._substituting = (self._documents, self._substituting), [], True
        script = self._between("", ")", self._outline.substitutions[self._at])
        _expect(not self._documents)
        self._documents, self._substituting = outer
        return script

    def _arithmetic(self) -> syntax.Arithmetic:
        parts: list[syntax.Part] = []
        depth = 1
        while depth:
            parts += self._quoted("()", len(self._source))
            depth += 1 if self._need(r"[()]")[0] == "(" else -1
            parts.append(syntax.Text(" ", quoted=True))
        self._need(r"\)")
        return syntax.Arithmetic(tuple(parts))


def _expect(condition: object) -> None:
    if not condition:
        raise Unreadable(NO_PARSE)


def _unescape(escape: re.Match[str]) -> str:
    if escape[3]:
        _expect(escape[3] not in "uUcx")
        return ESCAPED.get(escape[3], escape[0])
    character = chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))
    _expect(character.isascii() and is_known(character))
    return character


def _joined(parts: list[syntax.Part]) -> syntax.Word:
    """Joins unquoted texts that only a line continuation separated. Braces stay separate."""
    word: list[syntax.Part] = []
    for part in parts:
        last = word[-1] if word else None
        match last, part:
            case syntax.Text(left, False), syntax.Text(right, False) if not {left, right} & BRACES:
                word[-1] = syntax.Text(left + right)
            case _:
                word.append(part)
    return tuple(word)
