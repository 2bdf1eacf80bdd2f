"""Where tree-sitter finds a command's compound statements and substitutions."""

import re
from functools import cache

import tree_sitter
import tree_sitter_bash

from domain.assessment.placeholders import Unreadable, is_known

LENGTH_MAX = 64_000
MARKS_MAX = {"|": 800, "(": 3000, ")": 3000, "<<": 100}
"""Limits on some characters. After an error, tree-sitter's time and memory grow with the square of
their number.
"""
BLOCKS = {
    "subshell",
    "compound_statement",
    "if_statement",
    "while_statement",
    "for_statement",
    "case_statement",
    "function_definition",
}
# To bash these are letters of a word, while tree-sitter takes them for blanks or for syntax.
MISREAD = re.compile(r"[^\t\n -~]|(?<!<<)\\[\\a-zA-Z ]|(?<!\$)\{(?=[\w,])")


class Outline:
    def __init__(self, source: str) -> None:
        if len(source) > LENGTH_MAX or any(source.count(m) > n for m, n in MARKS_MAX.items()):
            raise Unreadable("it is too long")
        if not is_known(source):
            raise Unreadable("some of its code is known only when it runs")
        masked = MISREAD.sub(lambda match: "_" * len(match[0]), source)
        root = tree_sitter.Parser(_bash()).parse(masked.encode()).root_node
        self.has_error = root.has_error
        self.blocks: dict[int, tuple[str, int]] = {}
        """The type and end of each compound statement, by its start."""
        self.substitutions: dict[int, int] = {}
        """The end of each substitution, by the start of its script."""
        nodes = [root]
        while nodes:
            node = nodes.pop()
            nodes += node.children
            if node.type in BLOCKS:
                self.blocks[node.start_byte] = (node.type, node.end_byte)
            elif node.type in ("command_substitution", "process_substitution"):
                self.substitutions[node.children[0].end_byte] = node.end_byte


@cache
def _bash() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_bash.language())
