"""What scikit-learn warns of during a fit."""

import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from statlearn.base.library_warnings import captured_warnings


@contextmanager
def _interruptible() -> Iterator[None]:
    """scikit-learn's networks swallow Ctrl-C, and return as if they were trained. This raises it again."""
    usual_handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual_handler):
        yield
        return
    was_interrupted = False

    def handler(number: int, frame: FrameType | None) -> None:
        nonlocal was_interrupted
        try:
            usual_handler(number, frame)
        except KeyboardInterrupt:
            was_interrupted = True
            raise

    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    if was_interrupted:
        raise KeyboardInterrupt


@contextmanager
def complaints() -> Iterator[list[str]]:
    """This thread's warnings about the fit, as text, so that they stay with the result and are told once for all folds.

    The list is filled when the block ends. Warnings about the code, such as deprecations, are passed on.
    """
    messages: list[str] = []
    with captured_warnings() as caught, _interruptible():
        yield messages
    for found in caught:
        if not issubclass(found.category, UserWarning | RuntimeWarning):
            warnings.warn_explicit(found.message, found.category, found.filename, found.lineno)
        elif (text := " ".join(str(found.message).split())) not in messages:
            messages.append(text)
