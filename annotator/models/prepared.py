"""Queries that every save and poll makes. Django takes several times as long to write one's SQL as to run it."""

from collections.abc import Callable
from copy import copy
from datetime import date
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BigIntegerField, Expression, Field, QuerySet, Value

P = ParamSpec("P")
Row = TypeVar("Row")


class _Argument(Expression):
    """Stands for a function's argument, in the queryset and then among the parameters of its SQL."""

    def __init__(self, position: int) -> None:
        super().__init__(Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Turn a function that makes a queryset into one that fetches its rows, with SQL that is written once.

    The function runs once, on stand-ins. So it may only compare fields with its arguments, which are given by position.
    """

    @cache
    def compiled(count: int, vendor: str) -> tuple[QuerySet[Any, Row], Any, str, Any]:
        queryset = build(*map(_Argument, range(count)))  # type: ignore[call-arg, arg-type]
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        if any(isinstance(node, date) for node in _compared(queryset.query.where)):
            raise TypeError(f"{build.__name__} would keep one time for ever. Make that an argument.")
        return queryset, compiler, sql, parameters

    @wraps(build)
    def fetch(*arguments: Any) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]  # this thread's
        template, compiler, sql, parameters = compiled(len(arguments), connection.vendor)
        compiler = copy(compiler)
        compiler.connection = connection
        values = [_adapt(arguments[p.position], compiler) if isinstance(p, _Argument) else p for p in parameters]
        compiler.as_sql = lambda: (sql, values)
        queryset = template.all()
        queryset.query.get_compiler = lambda *args, **kwargs: compiler  # type: ignore[method-assign]
        return list(queryset)

    return fetch  # type: ignore[return-value]


def _compared(where: Any) -> list[object]:
    return [leaf.rhs for leaf in where.leaves() if hasattr(leaf, "rhs")]


def _adapt(value: object, compiler: Any) -> object:
    """NULL equals nothing, and so stands for a number that no column can hold."""
    if isinstance(value, int):
        return value if abs(value) <= BigIntegerField.MAX_BIGINT else None
    if value is None or isinstance(value, str):
        return value
    return Value(value).as_sql(compiler, compiler.connection)[1][0]


def first(rows: list[Row]) -> Row | None:
    return rows[0] if rows else None
