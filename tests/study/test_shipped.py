from itertools import product

from rejoinder.experiments.study.plan import read_plan
from rejoinder.learn.methods import settings_for


def test_the_table_has_every_method_with_both_users_and_the_papers_figures():
    table = read_plan("table")
    cells = {(cell.name, cell.user): cell for cell in table.cells if cell.conditions.rules == "paper"}
    methods = ["BC", "GP-MBCM", "ACER", "ALDM", "PPO", "GDPL", "VRB"]
    assert {(method, user) for method in methods for user in ("agenda", "vhus")} < cells.keys()
    assert {(each.name, each.user) for each in table.references if each.user} < cells.keys()
    for key in product(("VRB", "GDPL"), ("agenda", "vhus")):
        assert (cells[key].seeds, cells[key].training["settings"]["recipe"]) == (30, "pure")
    bare = {cell.name: cell.seeds for cell in table.cells if cell.conditions.rules == "bare"}
    assert bare.keys() > set(methods) and {bare[method] for method in methods[2:]} == {30}
    assert {cell.training["rules"] for cell in table.cells} == {"bare", "paper"}
    assert not any(cell.training["settings"]["guard"] for cell in table.cells)


def test_the_bottleneck_varies_one_factor_at_a_time_and_leaves_the_printed_recipe_as_printed():
    cells = read_plan("bottleneck", controls=False).cells
    centres = {cell.given["method"]: cell.given for cell in cells if cell.name.endswith("repaired")}
    assert len({cell.folder for cell in cells}) <= 17
    for cell in cells:
        if cell.name.endswith("as printed"):
            assert (
                cell.training["settings"]
                == settings_for(cell.given["method"], {"recipe": "printed"}).model_dump()
            )
        else:
            assert len(cell.given.items() - centres[cell.given["method"]].items()) <= 1
