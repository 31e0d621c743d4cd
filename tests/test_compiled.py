import gc
import shutil

import numba
import numpy as np

from tests.footage import PROJECT
from vidalign.align.forests import sample
from vidalign.engine.startup import making_lasting_objects
from vidalign.kernels import compiled
from vidalign.kernels.intrinsics import least, most, times


def test_a_kernels_cache_files_are_named_for_the_key():
    assert compiled.cache_key() in sample._cache._impl.filename_base


def test_another_processor_has_another_key(monkeypatch):
    monkeypatch.setattr(numba.config, "CPU_NAME", "generic")
    assert compiled.cache_key.__wrapped__() != compiled.cache_key()


def test_an_edit_to_a_callee_changes_the_key_and_one_elsewhere_does_not(tmp_path, monkeypatch):
    here = compiled.cache_key()
    copy = shutil.copytree(
        PROJECT / "vidalign", tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__", "*.npz")
    )
    monkeypatch.setattr(compiled, "__file__", str(copy / "kernels/compiled.py"))
    for file, changes_key in ("errors.py", False), ("kernels/intrinsics.py", True):
        (copy / file).write_text((copy / file).read_text() + "LANES = 16\n")
        assert (compiled.cache_key.__wrapped__() != here) == changes_key


def test_the_short_words_mean_what_pythons_do_and_garbage_is_collected_again_after_compiling():
    paused = []

    def pause():
        paused.append(not gc.isenabled())
        return making_lasting_objects()

    clamped = compiled.inner_kernel(lambda value: least(most(value, 0), 9))
    both = numba.njit(lambda value, point: (clamped(value), times(point, 1 + 2j)))
    with compiled.around_compiling(pause):
        assert [both(value, 3 - 1j)[0] for value in (-2.0, 4.5, 12.0, np.nan)] == [0, 4.5, 9, 0]
    assert both(0.0, 3 - 1j)[1] == (3 - 1j) * (1 + 2j)
    assert paused == [False, True] and gc.isenabled()
