"""Writing a report's files."""

from os import PathLike
from pathlib import Path

from rejoinder.errors import missing_extra
from rejoinder.experiments.report.comparison import contests_of
from rejoinder.experiments.report.formats import comma_separated, flat_records, latex, markdown
from rejoinder.experiments.report.page import page
from rejoinder.experiments.report.results import Results, read_results
from rejoinder.experiments.report.tables import every_run, tables_of
from rejoinder.files import write_bytes

PAGE = "report.html"


def report(
    source: str | PathLike[str], out: str | PathLike[str] | None = None, *, tensorboard: bool = False
) -> Path:
    """Report on a run, a folder of runs or a study, finished or not, and return the page's path.

    The page and the tables go into `out`, by default the folder `report` in `source`, and replace an earlier
    report's. With `tensorboard`, so do the runs' logs.
    """
    source = Path(source)
    results, folder = read_results(source), Path(out) if out else source / "report"
    if tensorboard:
        _write_logs(results, source, folder / "tensorboard")
    contests = contests_of(results)
    tables = tables_of(results, contests)
    verdicts = {contest.title: contest.verdict for contest in contests if len(contest.entrants) > 1}
    files = {f"{table.name}.csv": comma_separated(flat_records(table)) for table in tables}
    files |= {"runs.csv": comma_separated(every_run(results)), PAGE: page(results, tables, contests)}
    files |= {"tables.md": markdown(tables, verdicts), "tables.tex": latex(tables)}
    for name, text in files.items():
        write_bytes(folder / name, text.encode())
    return folder / PAGE


def _write_logs(results: Results, source: Path, folder: Path) -> None:
    try:
        from rejoinder.experiments.report.tensorboard import write_log
    except ModuleNotFoundError:
        raise missing_extra("--tensorboard", "tensorboard") from None
    for trial in results.trials:
        write_log(trial, folder / trial.run.path.relative_to(source))
