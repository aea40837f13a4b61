"""Lists as people and spreadsheets save them. These run in this process, for speed."""

import io
import random
from pathlib import Path

import pytest

from msglife_core import AddressError, Host
from msglife_core.cli._broadcast.cells import as_text, plain
from msglife_core.cli._broadcast.recipients import Recipients
from msglife_core.cli._broadcast.table import Table

EXPECTED = ["bot:5123456789", "bot:-1001234567890", "bot:6234567"]
IDS = "5123456789\n-1001234567890\n6234567\n"
CSV = 'name,chat_id,age\nZoë,5123456789,31\n"Lee, Bob",-1001234567890,42\nDan,6234567,53\n'


@pytest.fixture
async def read(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("site"))
    from loopback import NumberedChannel

    accounts = {"bot": {"plugin": NumberedChannel, "token": "t"}, "any": {"plugin": "console"}}

    async def read(saved, **given):
        file = io.BufferedReader(io.BytesIO(saved.encode() if isinstance(saved, str) else saved))
        options = {"account": "bot", "column": None, "skip_bad": False, "exact_ids": False} | given
        return [each async for each in Recipients(Table(file, "list"), host, accounts, **options)]

    async with Host(tmp_path / "bot.db", accounts, worker=False) as host:
        yield read


SAVED = {
    "ids": IDS,
    "addresses": "\n".join(EXPECTED),
    "csv": CSV,
    "mark and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "code page": CSV.encode("cp1252"),
    "unicode text": CSV.replace(",", "\t").encode("utf-16"),
    "semicolons": "Preis;Kunde\n1,50;5123456789\n2,75;-1001234567890\n3,25;6234567\n",
    "declared delimiter": "sep=;\n" + CSV.replace(",", ";"),
    "title": "Customers, spring 2027\nExported 2027-01-02\n\n" + CSV,
    "padded title": "Customers,,\n,,\n" + CSV + ",,\nTotal,,126\n",
    "title over ids": "Spring sale 2027\nKunde\n" + IDS,
    "no header": "Zoë,5123456789\nTo,-1001234567890\nDan,6234567\n",
    "a usual heading as data": "member,bot:5123456789\nmember,bot:-1001234567890\nx,bot:6234567",
    "row numbers": "id,Bot ID\n1,5123456789\n2,-1001234567890\n3,6234567\n",
    "joined files": "id\n5123456789\nid\n-1001234567890\n6234567\n",
    "joined files with marks": '\ufeff"id"\n5123456789\n\ufeff"id"\n-1001234567890\n6234567\n',
    "a number in the title": "Subscribers:,3\n\n" + CSV,
    "padding": "\n \u202a5123456789\u202c\u00a0\n\t\n\u22121001234567890 \n6234567\u200b",
    "trailing commas": IDS.replace("\n", ",\n"),
    "marked as text": '"=""5123456789"""\n\'-1001234567890\n="6234567"\n',
    "formatted": '"5,123,456,789"\n-1.001.234.567.890\n6234567.0\n',
    "a cell of two lines": CSV.replace("Lee, Bob", "Lee\n1234"),
}


@pytest.mark.parametrize("name", SAVED)
async def test_each_gives_the_same_recipients(read, name):
    assert await read(SAVED[name]) == EXPECTED


async def test_ids_with_a_colon_or_a_semicolon_stay_whole(read):
    assert await read("group:1\nany:me") == ["bot:group:1", "any:me"]
    assert await read("sms;+;1\nsms;-;2") == ["bot:sms;+;1", "bot:sms;-;2"]


async def test_a_channel_that_takes_any_name_gets_no_title_or_heading(read):
    assert await read("Spring sale\nid\nann\nbob", account="any") == ["any:ann", "any:bob"]
    assert await read("name,to\nAnn,ann\nBob,bob", account="any") == ["any:ann", "any:bob"]


async def test_it_does_not_guess_between_columns(read):
    table = "id,tg\n1,1001\n2,1002\n"
    with pytest.raises(AddressError, match="'id' and 'tg' could each"):
        await read(table)
    assert await read(table, column="TG") == await read(table, column="2")
    assert await read(table, column="2") == ["bot:1001", "bot:1002"]


@pytest.mark.parametrize(
    "table", ["No;Handle\n1;ann\n2;bob\n", "Spring sale,\n,nick\n0,ann\n1,bob\n", "1,ann\n2,bob\n"]
)
async def test_row_numbers_are_not_taken_for_ids(read, table):
    with pytest.raises(AddressError, match="Column 1 of list only numbers the rows"):
        await read(table)


async def test_ids_that_count_up_are_read_when_nothing_else_can_be_meant(read):
    assert await read("1\n2\n") == await read("1,ann\n2,bob\n", column="1") == ["bot:1", "bot:2"]


async def test_a_column_of_postal_addresses_leads_to_the_right_option(read):
    table = "Address,user_id\n1 High St,1001\n2 Low Rd,1002\n"
    with pytest.raises(AddressError, match="another column, name it with --column"):
        await read(table)
    assert await read(table, column="user_id") == ["bot:1001", "bot:1002"]


async def test_it_does_not_guess_the_account(read):
    with pytest.raises(AddressError, match="--account"):
        await read(IDS, account=None)


@pytest.mark.parametrize(
    ("saved", "line", "words"),
    [
        ("10O1\n1002\n", 1, "'10O1' is not a room"),
        ("id\n\n1001\r\nnobody\n", 4, "'nobody' is not a room"),
        ('name,to\n"Ann\nLee",1001\nBob,\n', 4, "Column 2 is empty"),
        ("name,age,to\nAnn,1,1001\nLee, Bob,2,1002\n", 3, "more cells than the header"),
        ("name,to\nAnn,1001\nBob,1002\nTotal,2003\n", 4, "2003 may be a total"),
        ("id,chat_id\n1,nobody\n", 2, "is not a room"),
        ("1001\n1.23457E+11\n", 2, "has rounded"),
        ("1001\n1002\n1,23457E+11\n1003\n", 3, "has rounded"),
        ("name;id\nAnn;-1,00123E+12\n", 2, "has rounded"),
        ("1001\n234567890123456780.0\n", 2, "has rounded"),
        ("any:ann\nany:5.12346E+09\n", 2, "has rounded"),
        ("any:ann\nany:zoë\n".encode("cp1252"), 2, "not UTF-8"),
    ],
)
async def test_a_bad_row_is_named(read, capsys, saved, line, words):
    with pytest.raises(AddressError, match="Nothing was sent: list has 1 bad row"):
        await read(saved)
    [named] = [each for each in capsys.readouterr().err.splitlines() if each.startswith("Line")]
    assert named.startswith(f"Line {line} of list: ")
    assert words in named


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ('name,to\nAnn,1\n"Bob,2\nCy,3\n"Dee",4\n', "stray quote .* after line 2"),
        ("1," * 60_000, "Line 1 .* 100,000 characters"),
        ("1,23457E+11\n1,34568E+11\n", "2 bad rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
        ("chat_id\n", "lists no recipient"),
    ],
    ids=["quote", "long line", "decimal commas", "picture", "header alone"],
)
async def test_a_file_that_cannot_be_read_is_refused(read, saved, words):
    with pytest.raises(AddressError, match=words):
        await read(saved)


@pytest.mark.parametrize(("count", "rounded"), [(1, 1), (3, 1), (2000, 100), (2000, 2000)])
async def test_long_ids_that_have_lost_their_last_digits_are_refused(read, count, rounded):
    choose = random.Random(count).randrange
    ids = [choose(10**17, 10**18) >> 12 << 12 for _ in range(count)]
    assert len(await read("\n".join(map(str, ids)))) == count

    damaged = "\n".join(str(round(id, -3) if n < rounded else id) for n, id in enumerate(ids))
    with pytest.raises(AddressError, match=r"Line 1 .* looks rounded"):
        await read(damaged)
    assert len(await read(damaged, exact_ids=True)) == count


async def test_a_few_rounded_ids_pasted_into_a_long_list_are_refused(read):
    choose = random.Random(0).randrange
    ids = [choose(10**17, 10**18) for _ in range(3000)]
    ids[1000:1009] = [round(ids[1000], -3)] * 9
    ids[2000:2005] = [round(id, -3) for id in ids[2000:2005]]
    with pytest.raises(AddressError, match=r"Line 2,001 .* looks rounded"):
        await read("\n".join(map(str, ids)))


@pytest.mark.parametrize("value", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "12:30", "1/2", "007"])
def test_an_exported_cell_is_text(value):
    assert as_text(value) == f"'{value}"
    assert as_text(value, is_first=True) == f"'{value}"


def test_no_formula_follows_another_delimiter_but_an_address_stays_whole():
    assert as_text("no such room;=1+1\t=2") == "no such room;'=1+1\t'=2"
    assert as_text("imessage:SMS;-;+1555", is_first=True) == "imessage:SMS;-;+1555"
    marked = as_text("any:a;=1", is_first=True)
    assert (marked, plain(marked)) == ("any:a;'=1", "any:a;=1")
