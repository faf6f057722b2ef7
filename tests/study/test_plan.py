import pytest

from rejoinder import RejoinderError
from rejoinder.experiments.study.plan import read_plan


@pytest.fixture
def plan(tmp_path):
    def read(text, **changes):
        (tmp_path / "grid.toml").write_bytes(text.encode())
        return read_plan(tmp_path / "grid.toml", changes)

    return read


def test_every_list_is_an_axis(plan):
    cells = plan('[[grid]]\nmethod = ["vrb", "ppo"]\nuser = ["agenda", "plain"]\nclip = [0.1, 0.3]').cells
    assert len({cell.folder for cell in cells}) == 8
    assert cells[-1].title == "PPO, clip=0.3 (plain)"
    assert cells[-1].training["settings"]["clip"] == 0.3


def test_a_grid_overrides_the_common_keys_and_the_caller_both(plan):
    text = "[common]\nclip = 0.1\nseeds = 7\nturns = 1\n[[grid]]\nclip = 0.3\nturns = 2"
    (cell,) = plan(text, turns="3").cells
    assert (cell.seeds, cell.training["settings"]["clip"], cell.training["settings"]["turns"]) == (7, 0.3, 3)


def test_cells_that_train_alike_share_their_runs(plan):
    one, other = plan('[[grid]]\nlabel = "a"\n[[grid]]\nbottleneck = true\ndemonstrations = "all"').cells
    assert one.folder == other.folder


def test_a_file_from_a_windows_editor_is_the_same_study(plan):
    text = '[[grid]]\nmethod = "bc"\nlabel = "é"\n'
    assert plan("\ufeff" + text.replace("\n", "\r\n")) == plan(text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "grid: Field required"),
        ("[[grid]\n", "not valid TOML"),
        ("seeds = 3\n[[grid]]", r"seeds.*\[common\]"),
        ('[[grid]]\n[[grid]]\nmethod = "vbr"', "grid 2: unknown method 'vbr'"),
        ('[[grid]]\nmethods = ["vrb"]', "Did you mean 'method'"),
        ('[[grid]]\njudged_by = ["agend"]', "Did you mean 'agenda'"),
        ('[[grid]]\nmethod = "ppo"\nrecipe = "pure"', "for ppo, unknown key 'recipe'"),
        ("[[grid]]\nclip = []", "clip is an empty list"),
        ("[[grid]]\nseeds = [0, 1]", "seeds"),
        ("[[grid]]\nnoise = 2", "noise"),
        ("[[grid]]\nclip = 0.1\n[[grid]]\nclip = 0.3", "two different cells are called VRB"),
        (f"[[grid]]\nwidth = {[*range(1, 999)]}\nepochs = {[*range(1, 999)]}", "more than 10,000 cells"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file(plan, text, complaint):
    with pytest.raises(RejoinderError, match=rf"grid\.toml: .*{complaint}"):
        plan(text)


def test_an_unknown_study_lists_the_shipped_ones():
    with pytest.raises(RejoinderError, match="bottleneck, table"):
        read_plan("tabel")


def test_the_table_has_every_method_with_both_users_and_the_papers_figures():
    table = read_plan("table")
    cells = {(cell.name, cell.user): cell for cell in table.cells}
    methods = ["BC", "GP-MBCM", "ACER", "ALDM", "PPO", "GDPL", "VRB"]
    assert {(method, user) for method in methods for user in ("agenda", "vhus")} < cells.keys()
    assert {(each.name, each.user) for each in table.references if each.user} < cells.keys()
    for method in ("VRB", "GDPL"):
        assert cells[method, "agenda"].seeds == 30
        assert cells[method, "agenda"].training["settings"]["recipe"] == "pure"
    assert cells["VRB, default", "agenda"].training["settings"]["recipe"] == "default"
    assert not any(cell.training["settings"]["guard"] for cell in table.cells)


def test_the_bottleneck_varies_one_factor_at_a_time_and_leaves_the_printed_recipe_as_printed():
    from rejoinder.learn.settings import AS_PRINTED

    cells = read_plan("bottleneck").cells
    centres = {cell.given["method"]: cell.given for cell in cells if cell.name.endswith("repaired")}
    assert len({cell.folder for cell in cells}) <= 16
    for cell in cells:
        if cell.name.endswith("as printed"):
            assert AS_PRINTED.items() <= cell.training["settings"].items()
        else:
            assert len(cell.given.items() - centres[cell.given["method"]].items()) <= 1
