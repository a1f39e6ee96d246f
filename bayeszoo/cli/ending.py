"""How a command ends when something other than a fit goes wrong. Exit code 1 is kept for `disagrees`."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, NoReturn, TextIO

from typer import Exit

BAD_INPUT, CRASH, INTERRUPTED, CLOSED_PIPE = 2, 70, 130, 141


class _OutputLost(BaseException):
    """No OSError, which Click and Rich would each turn into exit code 1."""


class _Stream:
    """Escapes what the encoding lacks, and goes quiet once it cannot be written to."""

    def __init__(self, stream: TextIO | None, essential: bool) -> None:
        self._stream: Any = stream or open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
        self._essential = essential

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._watched():
            try:
                self._stream.write(text)
            except UnicodeEncodeError:
                self._stream.write(text.encode(self.encoding, "backslashreplace").decode(self.encoding))
        return len(text)

    def flush(self) -> None:
        with self._watched():
            self._stream.flush()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError):  # or Python would fail again as it flushes at exit
                os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if self._essential:
                raise _OutputLost(error) from None


@contextmanager
def guarded_streams() -> Iterator[None]:
    """The work goes on without standard error. Losing standard output ends a command, which has saved by then."""
    out, err = _Stream(sys.stdout, essential=True), _Stream(sys.stderr, essential=False)
    with redirect_stdout(out), redirect_stderr(err):
        try:
            try:
                yield
            finally:
                out.flush()
        except _OutputLost as lost:
            if isinstance(error := lost.args[0], BrokenPipeError):  # as with `| head`
                sys.exit(CLOSED_PIPE)
            _refuse(f"Cannot write to standard output: {error.strerror}. Any files were saved first.")


@contextmanager
def shown_if_unsaved(show: Callable[[], None]) -> Iterator[None]:
    """Around the saving of a result, whose failure is then the error that is reported."""
    try:
        yield
    except Exception:
        with suppress(_OutputLost):
            show()
        raise


@contextmanager
def explained() -> Iterator[None]:
    """Bad input is one message."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except ValueError as error:
        from bayeszoo.data.errors import InputError

        if not isinstance(error, InputError):
            raise
        _refuse(str(error))


@contextmanager
def crashes_apart() -> Iterator[None]:
    """Python ends a crash with 1, as Click does an EOFError, and a user's model file may do."""
    try:
        yield
    except SystemExit as stop:
        if isinstance(stop.__context__, Exit) or stop.code in (None, 0, BAD_INPUT, INTERRUPTED, CLOSED_PIPE):
            raise
        _crash(stop)
    except Exception as error:
        _crash(error)


def _crash(error: BaseException) -> NoReturn:
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("bayeszoo_user_model_")
    ]
    if isinstance(error, SyntaxError) and str(error.filename).endswith(".py"):
        places.append(f"{error.filename}, line {error.lineno}")
    if places and not os.environ.get("BAYESZOO_DEBUG"):
        cause = f"{type(error).__name__}: {''.join(str(error).strip().splitlines()[:1])}"
        _refuse(f"{places[-1]}, failed with {cause}. Set BAYESZOO_DEBUG=1 to see more.")
    traceback.print_exception(error)
    sys.exit(CRASH)


def _refuse(message: str) -> NoReturn:
    from bayeszoo.reports.text import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)
