"""The runs' metrics as TensorBoard logs."""

from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import RecordWriter

from rejoinder.experiments.report.results import Trial


def write_log(trial: Trial, folder: Path) -> None:
    """One file of a fixed name, so that a second export replaces the first. A step is a turn trained."""
    folder.mkdir(parents=True, exist_ok=True)
    writer = RecordWriter(str((folder / "events.out.tfevents.rejoinder").resolve()))
    try:
        writer.write(Event(file_version="brain.Event:2").SerializeToString())
        for row in trial.metrics:
            values = [
                Summary.Value(tag=_tag(name), simple_value=value)
                for name, value in row.items()
                if name not in ("iteration", "turns_trained")
            ]
            event = Event(step=int(row["turns_trained"]), summary=Summary(value=values))
            writer.write(event.SerializeToString())
    finally:
        writer.close()


def _tag(name: str) -> str:
    return name.replace("_", "/", 1) if name.startswith("selection_") else f"training/{name}"
