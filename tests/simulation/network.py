"""Calls and their replies, which may be lost, repeated, late or reordered."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

NOBODY_THERE, TIMED_OUT = "no responders", "timed out"


@dataclass(eq=False)
class Message:
    label: str
    arrive: Callable[[], None]
    not_before: float = 0


@dataclass(eq=False)
class Call:
    caller: object
    label: str
    then: Callable[[object], None]
    deadline: float


class Network:
    def __init__(self, world):
        self._world = world
        self._messages, self._calls, self._arrived = [], [], []

    @property
    def empty(self):
        return not self._messages

    def send(self, label, arrive):
        self._messages.append(Message(label, arrive))

    def call(self, caller, label, serve, then, seconds):
        """`then` is given the first reply, or why there is none."""
        call = Call(caller, label, then, self._world.seconds + seconds)
        self._calls.append(call)
        self.send(label, lambda: self.send(f"reply to {label}", partial(self._end, call, serve())))

    def hang_up(self, caller):
        """What it has sent still travels, but no reply reaches it."""
        self._calls = [call for call in self._calls if call.caller is not caller]

    def moves(self):
        now = self._world.seconds
        moves = [(self._deliver, each) for each in self._messages if each.not_before <= now]
        return moves + [(self._time_out, call) for call in self._calls if call.deadline <= now]

    def lose(self):
        if message := self._world.pick(self._messages):
            self._messages.remove(message)
            self._world.note("the network loses", message.label)
            self._world.reach("message lost")

    def repeat(self):
        """Any message of the past may come again, even to a process that has since restarted."""
        if message := self._world.pick(self._arrived):
            self._messages.append(replace(message))
            self._world.note("the network repeats", message.label)
            self._world.reach("message repeated")

    def delay(self):
        if message := self._world.pick(self._messages):
            message.not_before = self._world.seconds + self._world.pick((1, 10, 100))
            self._world.note("the network holds back", message.label)
            self._world.reach("message late")

    def _deliver(self, message):
        if message is not self._messages[0]:
            self._world.reached.add("messages reordered")
        self._messages.remove(message)
        self._arrived.append(message)
        self._world.note("arrives:", message.label)
        message.arrive()

    def _time_out(self, call):
        self._world.note("times out:", call.label)
        self._end(call, TIMED_OUT)

    def _end(self, call, reply):
        if call in self._calls:
            self._calls.remove(call)
            call.then(reply)
