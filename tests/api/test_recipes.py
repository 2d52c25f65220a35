"""A recipe repeats its run, and runs many tests as one."""

import gc
import os
import shutil
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit import progress
from difkit.api import programme
from difkit.data.formats.table import RowBatch
from difkit.data.spool import Spool
from difkit.settings.recipe import Recipe
from difkit.stored import record_tables

from support import as_frame, exam, run

SAVED = Path(__file__).with_name("saved") / "recipe-v1.toml"
SHARED = {"group": ["group", "region"], "reference": ["ref", "north"], "alpha": 0.01}


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """The recipe of version 1 with its data, in a folder that is not the current one."""
    folder = tmp_path / "spring [1]"
    (folder / "parts").mkdir(parents=True)
    for seed, name in enumerate(["maths.csv", "parts/reading-1.csv", "parts/reading-2.csv"]):
        frame = as_frame(*exam(300, seed=seed, harder=[1.5]), region=np.tile(["north", "south", "west"], 200))
        frame.write_csv(folder / name)
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(SAVED, folder / "spring.toml"))


def assert_same(one, other):
    assert record_tables(one).keys() == record_tables(other).keys()
    for name, table in record_tables(one).items():
        assert_frame_equal(table, getattr(other, name))


def add(recipe, text):
    recipe.write_text(f"{recipe.read_text()}\n{text}\n")


def test_each_test_of_version_1_equals_its_analysis_alone(recipe):
    heard = []
    with progress.heard_by(lambda *told: heard.append(told)):
        result = difkit.run(recipe)
    assert heard == [("Tests", 1, 2), ("Tests", 2, 2)]
    assert (result.title, result.recipe, result.items.columns[0]) == ("Spring", "spring.toml", "test")
    maths = difkit.analyze(recipe.with_name("maths.csv"), **SHARED, methods="std", exclude="Q12")
    reading = difkit.analyze(sorted(recipe.with_name("parts").iterdir()), **SHARED, purify="none")
    assert_same(result.part("Maths"), maths)
    assert_same(result.part("reading-*"), reading)
    assert_frame_equal(result.agreement.kappas.filter(test="Maths").drop("test"), maths.agreement.kappas)


def test_a_run_saves_its_recipe_for_another_folder(recipe, tmp_path):
    result = difkit.run(recipe)
    result.save("copy.toml")
    assert str(tmp_path) not in Path("copy.toml").read_text()
    assert_same(again := difkit.run("copy.toml"), result)
    assert again.title == "Spring"


def test_a_saved_recipe_repeats_its_run_after_its_folder_has_moved(capsys, tmp_path, monkeypatch):
    (tmp_path / "old" / "recipes").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "old")
    scores, group = exam(300, harder=[1])
    frame = as_frame(scores, group).with_columns(pl.col("^Q.*$").replace_strict({1: "B", 0: "C"}))
    frame.rename({"group": 'the "sex"'}).write_csv("é x.csv")
    pl.DataFrame({"item": frame.columns[:-1], "key": "B"}).write_csv("key.csv")
    options = ["--group", 'the "sex"', "--key", "key.csv", "--crane", 10, "--anchor", "Q2:Q9", "--screen"]
    assert (
        run(capsys, "analyze", "é x.csv", *options, "--out", "recipes/r.toml", "--out", "../1.json")[0] == 0
    )
    monkeypatch.chdir(tmp_path)
    Path("old").rename("new")
    assert run(capsys, "run", "new/recipes/r.toml", "--out", "2.json")[0] == 0
    assert_same(difkit.load("2.json").part(), difkit.load("1.json"))
    assert difkit.load("2.json").settings.key == "key.csv"
    assert tmp_path.name not in Path("2.json").read_text()


def test_tests_with_unlike_references_say_so(recipe):
    assert not [note for note in difkit.run(recipe).notes if "reference" in note]
    add(recipe, 'reference = ["foc", "north"]')
    assert "The reference of 'group' differs between the tests (ref, foc)" in " ".join(
        repr(difkit.run(recipe)).split()
    )


def test_data_in_memory_have_no_recipe(tmp_path):
    result = difkit.analyze(as_frame(*exam()), group="group")
    with pytest.raises(difkit.InputError, match="did not come straight from files"):
        result.save(tmp_path / "items.csv", tmp_path / "recipe.toml")
    assert not list(tmp_path.iterdir())


def test_a_failed_test_is_listed_and_loses_no_other(capsys, recipe, tmp_path):
    pl.read_csv(recipe.with_name("maths.csv"), glob=False).with_columns(pl.col("^Q.*$") + 1).write_csv(
        recipe.with_name("12.csv")
    )
    add(recipe, '[[test]]\nname = "Lost"\ndata = "lost.csv"\n[[test]]\nname = "Coded"\ndata = "12.csv"')
    status, out, _ = run(capsys, "run", recipe, "--out", "all.csv", "--out", "all.json")
    assert status == 1
    assert out.endswith("Not analysed: Lost and Coded.\n")
    lost, coded = difkit.load("all.json").failures
    assert lost.cause.startswith("There is no file 'lost.csv'.")
    assert 'correct = "2"' in coded.cause
    table = pl.read_csv("all.csv", infer_schema_length=None)
    assert table["test"].unique(maintain_order=True).to_list() == ["Maths", "reading-*", "Lost", "Coded"]
    assert table["failure"].drop_nulls().to_list() == [lost.cause, coded.cause]

    add(recipe, 'correct = "2"')
    assert [failure.name.test for failure in difkit.run(recipe).failures] == ["Lost"]


def test_a_run_in_which_every_test_fails_is_refused(capsys, recipe, tmp_path):
    status, _, error = run(capsys, "run", shutil.copy(recipe, tmp_path), "--out", "all.csv")
    assert (status, error.count("was not analysed")) == (2, 2)
    assert not Path("all.csv").exists()


@pytest.mark.parametrize("output", ["spring.toml", "maths.csv", "parts/reading-2.csv", "broken.csv"])
def test_no_output_is_written_over_any_tests_input(capsys, recipe, output):
    recipe.with_name("broken.csv").write_text("nothing")
    add(recipe, '[[test]]\ndata = ["broken.csv", "lost.csv"]')
    status, _, error = run(capsys, "run", recipe, "--out", recipe.parent / output)
    assert status == 2
    assert "It is an input" in error
    with pytest.raises(difkit.InputError, match="It is an input"):
        difkit.run(recipe).save(recipe.parent / output)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "has version 2"),
        ("version = 1", "", "In the recipe, 'version' is needed"),
        ("title", "titel", "no key 'titel'. Did you mean 'title'"),
        ("[[test]]", "[[tests]]", "no key 'tests'. Did you mean 'test'"),
        ("[settings]", "", "no key 'alpha'. Put it under"),
        ('exclude = "Q12"', 'key = ["A", "B"]', "'key' cannot be a list"),
        ("alpha", "alfa", r"In \[settings\] there is no key 'alfa'. Did you mean 'alpha'"),
        ("0.01", "5", r"In \[settings\], 'alpha' cannot be 5"),
        ("exclude", "exclud", "In the test 'Maths' there is no key 'exclud'"),
        ('"none"', '"never"', r"In \[\[test\]\] number 2, 'purify' cannot be 'never'"),
        ('data = "maths.csv"', "", "In the test 'Maths', 'data' is needed"),
        ('exclude = "Q12"', "irt_lrt = true", "In the test 'Maths', 'irt_lrt' has no effect"),
        ('exclude = "Q12"', 'group = ""', "In the test 'Maths', 'group' is needed"),
        ('exclude = "Q12"', 'title = "x"', "'title' is about the whole report"),
        ('exclude = "Q12"', "exclude = {Q1 = false}", "In the test 'Maths', 'exclude' cannot be a table"),
        ('purify = "none"', 'name = "Maths"', "2 tests are called 'Maths'"),
    ],
)
def test_a_mistake_names_its_key(old, new, message):
    with pytest.raises(difkit.InputError, match=message):
        Recipe.parse(tomllib.loads(SAVED.read_text().replace(old, new)))


def test_two_workers_give_the_same_result(recipe):
    assert_same(difkit.run(recipe, workers=2), difkit.run(recipe))


def test_a_worker_that_dies_loses_only_its_own_test(recipe, monkeypatch):
    def outcome(test):
        return os._exit(1) if test.name == "Maths" else difkit.analyze(list(test.data), **test.options)

    monkeypatch.setattr(programme, "_outcome", outcome)
    result = difkit.run(recipe, workers=2)
    assert [failure.name.test for failure in result.failures] == ["Maths"]
    assert result.items["test"].unique().to_list() == ["reading-*"]


def test_a_dask_cluster_gives_the_same_result(recipe):
    distributed = pytest.importorskip("distributed")
    here = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(**here, n_workers=1, threads_per_worker=2) as cluster:
        assert_same(difkit.run(recipe, scheduler=cluster.scheduler_address), difkit.run(recipe))
        assert cluster.scheduler.n_tasks >= 2


def test_a_cautions_remedy_is_worded_as_a_key(tmp_path):
    data = difkit.simulate(items=10).responses
    data.with_columns(1 - data["Q2"]).rename({"Q2": "stray"}).write_csv(tmp_path / "a.csv")
    test = {"data": str(tmp_path / "a.csv"), "group": "group", "items": "Q*,stray"}
    shown = str(difkit.run({"version": 1, "test": [test]}))
    assert 'exclude = "stray"' in shown
    assert "--exclude" not in shown


def test_a_finished_test_frees_its_data_without_the_garbage_collector(tmp_path):
    def held():
        return sum(type(thing) in (Spool, RowBatch) for thing in gc.get_objects())

    difkit.simulate(items=10).save(data := tmp_path / "maths.csv")
    gc.collect()
    gc.disable()
    try:
        before = held()
        difkit.run({"version": 1, "test": [{"data": str(data), "group": "group"}]})
        assert held() == before
    finally:
        gc.enable()
