"""Damaging valid input, so that most of it still gets deep into a parser."""

import copy
from functools import reduce
from operator import getitem

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)

ABSENT = ...
ODD_VALUES = (ABSENT, None, True, 0, -1, 2**64, 1.5, "", "x", "\0\ud800", [], ["x"], {}, {"x": 1})
_ODD_TEXT = " \t\n\0:/@#~.+-;_%[]0١²ſKİ\u200b\ud800"

_values = st.sampled_from(ODD_VALUES) | st.text(max_size=8) | st.integers(-(2**64), 2**64)


def paths_in(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield (*path, key)
        yield from paths_in(value[key], (*path, key))


def changed(document, path, value):
    document = copy.deepcopy(document)
    parent = reduce(getitem, path[:-1], document)
    if value is ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return document


def each_single_change(document):
    return (changed(document, path, value) for path in paths_in(document) for value in ODD_VALUES)


@st.composite
def damaged(draw, documents):
    document = draw(st.sampled_from(documents))
    for _ in range(draw(st.integers(1, 4))):
        if paths := list(paths_in(document)):
            document = changed(document, draw(st.sampled_from(paths)), draw(_values))
    return document


@st.composite
def misspelt(draw, texts):
    text = draw(st.sampled_from(texts))
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.integers(0, 3))
        piece = st.sampled_from(["", *_ODD_TEXT, *texts, text[start:end].swapcase()])
        text = text[:start] + draw(piece | st.text(max_size=3)) + text[end:]
    return text
