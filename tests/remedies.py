"""Assertions that a refusal's remedies work, as Python's keywords and as the command line prints them."""

import ast
import contextlib
import io
import pickle
import re
import shlex
import sys
import tempfile
from pathlib import Path

import polars as pl
import pytest

import difkit
from difkit.cli.main import main
from difkit.errors import InputError, respelled
from difkit.settings.base import flag


def refused(data, command="analyze", **options):
    """Return the InputError that the command's function raises."""
    with pytest.raises(InputError) as caught:
        getattr(difkit, command)(data, **options)
    return caught.value


def assert_remedied(data, command="analyze", **options):
    """Assert that the run is refused, that each remedy gets past that, and that the first gives a result.

    `data` is a polars frame or a path, and `options` hold no arrays, so that the command line can be tried
    too. Returns the result under the first remedy.
    """
    error, function = refused(data, command, **options), getattr(difkit, command)
    assert error.remedies, error.cause
    assert "--" not in respelled(error.cause, str.upper) + "".join(remedy.label for remedy in error.remedies)
    assert pickle.loads(pickle.dumps(error)).remedies == error.remedies
    for remedy in error.remedies[1:]:
        try:
            function(data, **(options | remedy.settings))
        except InputError as later:
            assert later.cause != error.cause, remedy
    result = function(data, **(options | error.remedies[0].settings))
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(data, pl.DataFrame):
            data.write_parquet(data := Path(folder, "data.parquet"))
        out = Path(folder, "result.json")
        _follow_the_printed_remedy([command, str(data), "--out", str(out)], options)
        assert difkit.load(out).items.equals(result.items)
    return result


def _follow_the_printed_remedy(command, options):
    typed = [
        flag(name) if value is True else f"{flag(name)}={value}"
        for name, given in options.items()
        for value in (given if isinstance(given, list | tuple) else [given])
    ]
    status, message = _run([*command, *typed])
    assert status == 2
    for verb, text in re.findall(r"^  (add|remove) (.*)", message.split("\n\n")[1], re.MULTILINE):
        if verb == "add":
            typed += shlex.split(text)
        else:
            typed = [word for word in typed if word.partition("=")[0] != text]
    assert _run([*command, *typed]) == (0, "")


def _run(arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        return main(arguments), errors.getvalue()


@contextlib.contextmanager
def every_remedy_is_met(package, kinds=(InputError,), but=""):
    """Assert that the block reaches each place in `package` that makes one of `kinds` with a remedy.

    Run the cases of `assert_remedied` inside, so that a new remedy fails the test until it has a case. The
    subpackage named by `but` has such a test of its own.
    """
    met = set()

    def recording(initialise):
        def record(self, *arguments, **keywords):
            initialise(self, *arguments, **keywords)
            if self.remedies:
                caller = sys._getframe(1)
                met.add((Path(caller.f_code.co_filename), caller.f_lineno))

        return record

    with pytest.MonkeyPatch.context() as patch:
        for kind in kinds:
            patch.setattr(kind, "__init__", recording(kind.__init__))
        yield
    names = {kind.__name__ for kind in kinds}
    places = {
        (path, node.lineno)
        for path in Path(package.__file__).parent.rglob("*.py")
        if path.parent.name != but
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names and len(node.args) > 1
    }
    assert places
    assert not places - met, f"These refusals have a remedy that no case tries: {places - met}"
