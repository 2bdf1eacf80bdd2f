"""A puppet that writes down what it hears, where neither Signoff nor a crash can change it."""

import textwrap

from tests.rig.product import eventually, numbers

PRELUDE = """
def note(line):
    with open({notes!r}, "a") as notes:
        notes.write(line + "\\n")

def request(command):
    note(f"{{command}}: {{ask(command)}}")

go = {go!r}
"""


class Witness:
    """Its code may call `note(line)`, `request(command)`, and `until(go)` to wait for `let_go`."""

    def __init__(self, product, code="request('deploy')", **choices):
        self._notes = product.board / f"notes-{next(numbers)}"
        self._go = self._notes.with_suffix(".go")
        self._notes.touch()
        prelude = PRELUDE.format(notes=str(self._notes), go=str(self._go))
        self.run = product.launch(f"{prelude}{textwrap.dedent(code)}\nwrite('new.txt')", **choices)

    @property
    def notes(self):
        return self._notes.read_text().splitlines()

    def has_noted(self, line):
        eventually(lambda: line in self.notes)

    def let_go(self):
        self._go.touch()

    def finishes(self):
        """Gives all that it noted."""
        self.run.request("review")
        return self.notes
