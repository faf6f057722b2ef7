"""Stores of earlier releases are brought up to date when they are opened, all at once or not at all."""

from typing import Any

import msgspec
import sqlalchemy as sql
from sqlalchemy.schema import CreateColumn

from rejoinder.store.ledger import caller_digest, listing_of, reference_digest
from rejoinder.store.tables import FORMAT, bookings, exchanges, formats, metadata
from rejoinder.store.transcripts import index_exchanges


def bring_up_to_date(connection: sql.Connection) -> int:
    """Returns the format that the store was in. One that is newer than ours is left alone."""
    formats.create(connection, checkfirst=True)
    found = connection.scalar(formats.select())
    if found is not None and found >= FORMAT:
        return found
    metadata.create_all(connection)
    if found is not None:
        _index_bookings(connection, found)
    if found in (1, 2):
        _index_transcripts(connection)
    connection.execute(formats.delete())
    connection.execute(formats.insert().values(version=FORMAT))
    return found or FORMAT


def _index_transcripts(connection: sql.Connection) -> None:
    """Before format 3 there were only the exchanges."""
    in_order = exchanges.select().order_by(exchanges.c.session, exchanges.c.number)
    for rows in connection.execute(in_order.execution_options(yield_per=5000)).mappings().partitions():
        index_exchanges(connection, [dict(row) for row in rows])


def _index_bookings(connection: sql.Connection, found: int) -> None:
    """Before format 4, the owner's list had no columns of its own."""
    present = {column["name"] for column in sql.inspect(connection).get_columns(bookings.name)}
    for column in bookings.columns:
        if column.name not in present:
            definition = CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {bookings.name} ADD COLUMN {definition}")
    for index in bookings.indexes:
        index.create(connection, checkfirst=True)
    changes = [
        {"of": key} | listing_of(data) | (_lacking_in_format_1(data) if found == 1 else {})
        for key, data in connection.execute(sql.select(bookings.c.key, bookings.c.booking))
    ]
    if changes:
        connection.execute(bookings.update().where(bookings.c.key == sql.bindparam("of")), changes)


def _lacking_in_format_1(data: bytes) -> dict[str, Any]:
    """It kept only bookings that were put to a hook, and found them only by key."""
    booking = msgspec.json.decode(data)
    return {
        "domain": booking["domain"],
        "reference": reference_digest(booking["reference"]),
        "caller": caller_digest(booking["caller"]),
        "hooked": True,
        "unguessable": False,
        "revision": 0,
    }
