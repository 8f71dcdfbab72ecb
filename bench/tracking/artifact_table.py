"""Artifact contents in a table of a shared database, where every machine can read them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import MEDIUMBLOB
from sqlalchemy.exc import IntegrityError

_CHUNK_BYTES = 2**20  # well below MySQL's default packet limit

_TABLE = sa.Table(
    "decobench_artifacts",
    sa.MetaData(),
    sa.Column("uri_hash", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(255), primary_key=True),
    sa.Column("chunk_index", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("content", sa.LargeBinary().with_variant(MEDIUMBLOB, "mysql", "mariadb")),
)


def _hash_uri(artifact_uri: str) -> str:
    return hashlib.sha256(artifact_uri.encode()).hexdigest()


@cache
def _get_engine(database_uri: str) -> sa.Engine:
    """Keep one connection pool per URI, with MLflow's pool and TLS settings."""
    from mlflow.store.db.utils import create_sqlalchemy_engine

    return create_sqlalchemy_engine(database_uri)


class ArtifactTable:
    """Files by MLflow artifact URI and name. The constructor connects to `database_uri`."""

    def __init__(self, database_uri: str) -> None:
        self._engine = _get_engine(database_uri)
        self._engine.connect().close()
        self._exists = False

    def create_table(self) -> None:
        """Create the table if it does not exist."""
        _TABLE.create(self._engine, checkfirst=True)

    def write_files(self, artifact_uri: str, files: Mapping[str, bytes]) -> None:
        """Add or replace `files` in one transaction."""
        uri_hash = _hash_uri(artifact_uri)
        # A conflict means that another machine has just written the same names.
        with suppress(IntegrityError), self._engine.begin() as connection:
            connection.execute(
                _TABLE.delete().where(_TABLE.c.uri_hash == uri_hash, _TABLE.c.name.in_(list(files)))
            )
            for name, content in files.items():
                for chunk_index, start in enumerate(range(0, len(content) or 1, _CHUNK_BYTES)):
                    chunk = content[start : start + _CHUNK_BYTES]
                    connection.execute(_TABLE.insert().values((uri_hash, name, chunk_index, chunk)))

    def read_files(self, artifact_uri: str, names: Collection[str]) -> dict[str, bytes]:
        """Return those of `names` that exist, or every file if `names` is empty."""
        # A read-only user cannot create the table in a store of DecoBench 0.1.
        self._exists = self._exists or sa.inspect(self._engine).has_table(_TABLE.name)
        if not self._exists:
            return {}
        query = _TABLE.select().where(_TABLE.c.uri_hash == _hash_uri(artifact_uri))
        if names:
            query = query.where(_TABLE.c.name.in_(names))
        chunks = defaultdict(list)
        with self._engine.connect() as connection:
            for row in connection.execute(query.order_by(_TABLE.c.chunk_index)):
                chunks[row.name].append(row.content)
        return {name: b"".join(parts) for name, parts in chunks.items()}

    def delete_files(self, artifact_uri: str) -> None:
        """Delete every file of `artifact_uri`."""
        with self._engine.begin() as connection:
            connection.execute(_TABLE.delete().where(_TABLE.c.uri_hash == _hash_uri(artifact_uri)))

    def select_absent_uris(self, artifact_uris: Collection[str]) -> list[str]:
        """Return those of `artifact_uris` that have no file in the table."""
        with self._engine.connect() as connection:
            uri_hashes = set(connection.scalars(sa.select(_TABLE.c.uri_hash).distinct()))
        return [uri for uri in artifact_uris if _hash_uri(uri) not in uri_hashes]
