import json

import pytest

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
