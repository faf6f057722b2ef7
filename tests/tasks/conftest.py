import json
import os
import uuid

import pytest
import sqlalchemy as sa

TASK = """name = "clinic"
{top}
[domains.doctor]
table = "doctors.csv"
search = ["name", "area", "fee"]
request = ["phone"]
compare = {{ fee = "at most" }}
book = {{ day = ["monday", "tuesday"], people = "number" }}
{more}
"""
DOCTORS = "name,area,fee,phone\nAda,north,45.50,0101\nZoë,south,1200,0102\nLi,south,,\n"


@pytest.fixture
def clinic(tmp_path):
    """Writes a small task and returns its folder. `logs` is a list of dialogues, or the file's bytes."""

    def write(table=DOCTORS, logs=None, top="", more="", task=None):
        if logs is not None:
            lines = logs if isinstance(logs, bytes) else "\n".join(map(json.dumps, logs)).encode()
            (tmp_path / "logs.jsonl").write_bytes(lines)
            top += '\ndialogues = "logs.jsonl"'
        (tmp_path / "doctors.csv").write_bytes(table.encode())
        (tmp_path / "task.toml").write_bytes((task or TASK.format(top=top, more=more)).encode())
        return tmp_path

    return write


@pytest.fixture
def postgres(request):
    """The URL of a new database, for a user with a password."""
    if not os.environ.get("REJOINDER_POSTGRES"):
        pytest.skip("set REJOINDER_POSTGRES to the URL of a PostgreSQL superuser")
    url, name = sa.make_url(os.environ["REJOINDER_POSTGRES"]), f"rejoinder_{uuid.uuid4().hex}"
    admin = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with admin.connect() as connection:
        encoding = getattr(request, "param", "UTF8")
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}'")
        yield url.set(database=name, password=url.password or "hunter2").render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
