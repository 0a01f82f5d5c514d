"""Runs an agent's scratch script as Python itself would."""

import io
import runpy
import sys
import traceback
from pathlib import Path

from .failure import Code, Failure


def run(script: str) -> None:
    # Triton reads the source of a kernel from its file.
    path = Path("probe.py")
    path.write_text(script, encoding="utf-8")
    # Nothing is buffered, so that what was printed before a crash is there.
    output = io.FileIO(1, "w", closefd=False)
    sys.stdout = sys.stderr = io.TextIOWrapper(output, encoding="utf-8", write_through=True)
    sys.argv = [path.name]
    try:
        runpy.run_path(path.name, run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise Failure(Code.RAISED, f"it exited with {ending.code}") from None
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path.name:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        raise Failure(Code.RAISED, f"it raised {type(error).__name__}") from None
