"""The review token that a server uses when it is given none."""

import secrets

import sqlalchemy as sql

from rejoinder.store.tables import insert_into, tokens


def stored_token(engine: sql.Engine, bot: str) -> str:
    """Made once, so that it outlasts a restart and opens the page on every server of the store."""
    with engine.begin() as connection:
        new = insert_into(connection, tokens).values(bot=bot, token=secrets.token_urlsafe())
        connection.execute(new.on_conflict_do_nothing())
        return connection.execute(sql.select(tokens.c.token).filter_by(bot=bot)).scalar_one()
