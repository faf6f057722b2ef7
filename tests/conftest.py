import compileall
import gc
import hashlib
import os
import secrets
import shutil
import tempfile
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
import sqlalchemy
import tomlkit
from calendars import EXAMPLES, write_task
from compiling import brief_programs
from filelock import FileLock
from hypothesis import settings
from weights import with_the_expert

import rejoinder
from rejoinder.garbage import collected_rarely

FIXTURES = Path(__file__).with_name("fixtures")
TRAINING = ("arrays", "learn", "dialogue", "runs", "training/policy", "tasks")
"""The parts of the source that decide what a run learns."""

LONGEST = """test_docs training/test_multiwoz study/test_running test_examples study/test_cluster
training/test_runs web/test_loop training/test_privacy talk/test_learning web/test_retraining
dialogue/test_properties story/test_training learn/test_methods web/test_review_page web/test_kills
story/test_page story/test_export integrations/test_gymnasium integrations/test_convlab arrays/test_worlds
web/test_mcp web/test_store training/test_offline dialogue/test_vhus"""
"""The files that take longest go first, so that no worker is left with one at the end.

The first two train on different tasks, or both workers would compile the same programs at once.
"""

# Compiled programs are shared among workers and subprocesses, and kept apart from the user's own cache.
os.environ.setdefault("REJOINDER_CACHE", str(Path(__file__).parents[1] / ".test_cache"))
# The workers inherit this. Idle BLAS threads would spin on another worker's core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The server's default store stays out of the user's data folder.
_data = tempfile.TemporaryDirectory(prefix="rejoinder-data-")
os.environ["REJOINDER_DATA"] = _data.name

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    config.option.loadscopereorder = False  # or xdist starts with the files that have the most tests
    session = ExitStack()
    session.enter_context(collected_rarely())
    config.add_cleanup(session.close)
    # An editable install has no bytecode, and where Python writes none, each subprocess would compile anew.
    compileall.compile_dir(Path(rejoinder.__file__).parent, quiet=2)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    places = {Path(__file__).parent / f"{name}.py": place for place, name in enumerate(LONGEST.split())}
    items.sort(key=lambda item: places.get(item.path, len(places)))
    gc.freeze()


@pytest.fixture(scope="module")
def briefly():
    """For a file whose programs all have little to do."""
    with brief_programs():
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder with the corpora, which are not part of the project."""
    folder = os.environ.get("REJOINDER_SHARED")
    if not folder:
        pytest.skip("set REJOINDER_SHARED to a folder that holds data/multiwoz and data/camrest")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def node_modules():
    if not (folder := os.environ.get("REJOINDER_NODE_MODULES")):
        pytest.skip("set REJOINDER_NODE_MODULES to a folder that holds npm's inkjs and vega-datasets")
    return Path(folder)


def trained(name, task, text="", **options):
    """A run that is trained once for the code as it is now, and for the `text` of its task."""
    source, digest = Path(rejoinder.__file__).parent, hashlib.sha256(text.encode())
    for path in sorted(path for part in TRAINING for path in (source / part).rglob("*.*")):
        if path.suffix in (".py", ".toml", ".csv"):
            digest.update(path.read_bytes())
    run = Path(os.environ["REJOINDER_CACHE"]) / f"{name}-runs" / digest.hexdigest()[:16]
    run.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(run.with_suffix(".lock")):  # the workers share one
        if not (run / "result.json").exists():
            shutil.rmtree(run, ignore_errors=True)
            rejoinder.train(task, out=run, **options)
    return run


def cloned(name, folder):
    with brief_programs():
        text = "".join(path.read_text("utf-8") for path in sorted(folder.iterdir()))
        return trained(name, folder, text, method="bc")


@pytest.fixture(scope="session")
def town_run(tmp_path_factory):
    """A run on `town` with default settings, trained by the code as it is now. Do not write into it."""
    return shutil.copytree(trained("town", "town"), tmp_path_factory.mktemp("town") / "run")


@pytest.fixture(scope="session")
def calendar_run(tmp_path_factory):
    """One run with the examples' doctors and rooms, and with the other kinds of calendar."""
    return with_the_expert(write_task(tmp_path_factory.mktemp("calendars")))


@pytest.fixture(scope="session")
def orders_run(tmp_path_factory):
    """The order desk's private rows and the clinic's calendar, in one task."""
    folder, domains = tmp_path_factory.mktemp("orders"), {}
    for example in (EXAMPLES / "clinic", EXAMPLES / "orders"):
        domains |= tomllib.loads((example / "task.toml").read_text("utf-8"))["domains"]
        shutil.copytree(example, folder, dirs_exist_ok=True)
    (folder / "task.toml").write_text(tomlkit.dumps({"name": "town hall", "domains": domains}), "utf-8")
    return cloned("orders", folder)


@pytest.fixture(scope="session")
def bazaar_run():
    """A policy cloned from the expert, on made-up tables with list cells, dates and an FAQ."""
    return cloned("bazaar", Path(__file__).parent / "talk" / "conversations" / "bazaar")


@pytest.fixture(scope="session")
def stored_town_run(tmp_path_factory):
    """A copy of the run on `town` that 0.1 stored."""
    return shutil.copytree(FIXTURES / "town-run", tmp_path_factory.mktemp("stored") / "run")


@pytest.fixture
def sqlite(tmp_path):
    return tmp_path / "store.sqlite"


@pytest.fixture
def postgres(request):
    """The URL of a new, empty database, for a user with a password. A parameter is its encoding."""
    if not (address := os.environ.get("REJOINDER_POSTGRES")):
        pytest.skip("set REJOINDER_POSTGRES to the URL of a PostgreSQL superuser")
    url, name = (
        sqlalchemy.make_url(address).set(drivername="postgresql+psycopg"),
        f"store_{secrets.token_hex(6)}",
    )
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        encoding = getattr(request, "param", "UTF8")
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}'")
        own = url.set(drivername="postgresql", database=name, password=url.password or "hunter2")
        yield own.render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def postgres_url(postgres):
    """The same with its driver, for SQLAlchemy itself."""
    return postgres.replace("postgresql:", "postgresql+psycopg:")
