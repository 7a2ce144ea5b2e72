from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._json import decode
from ._schema import Reply, Status

# The values of hotledger_outcome.
ANSWERED, NOT_RUN, UNKNOWN, PENDING = range(4)


class Error(Exception):
    """A call got no final answer. Its commands may be sent again, unchanged.

    `reply` says why. For `run_all`, `replies` has the reply to each command, if there are any.
    """

    def __init__(self, reply: Reply, replies: Sequence[Reply] = ()) -> None:
        super().__init__(reply, replies)
        self.reply = reply
        self.replies = replies

    @property
    def status(self) -> Status:
        return self.reply.status

    def __str__(self) -> str:
        return f"{self.status}: {self.reply.message}"


class NotRun(Error):
    """This attempt was turned away, such as by a rate limit, and used up no key."""


class OutcomeUnknown(Error):
    """The command may or may not have taken effect. Send it again, under the same key."""


def unreachable(why: str) -> NotRun:
    return NotRun(Reply({"status": "unreachable", "message": why}))


def timed_out(timeout: float) -> OutcomeUnknown:
    message = f"there was no reply within {timeout} s; send the command again unchanged"
    return OutcomeUnknown(Reply({"status": "outcome_unknown", "message": message}))


def answer(outcome: int, text: bytes, cause: int = 0) -> Any:
    """Returns the reply or the list of replies in `text`, or raises if they are not final.

    `cause` is the place of the reply that gave the outcome.
    """
    fields = decode(text)
    if outcome == ANSWERED:
        return Reply(fields) if type(fields) is dict else [Reply(one) for one in fields]
    replies = [Reply(one) for one in ([fields] if type(fields) is dict else fields)]
    raise (NotRun if outcome == NOT_RUN else OutcomeUnknown)(replies[cause], replies)
