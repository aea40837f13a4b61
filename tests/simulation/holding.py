"""The promises about who holds a turn. Triggers judge each row as a process writes it."""

from msglife_core._previews.keys import turn_of_preview

_WAS_LOST = """EXISTS (SELECT 1 FROM claims
                       WHERE turn = new.turn AND writer = writer() AND NOT is_present(holder))"""
_HELD_BY_ANOTHER = """old.holder IS NOT NULL AND new.holder IS NULL AND NOT EXISTS (
    SELECT 1 FROM claims WHERE turn = old.id AND writer = writer() AND holder = old.holder)"""
_STORES_NOTHING = "a lost turn stores nothing"
_WATCHED = (
    ("INSERT ON msglife_steps", _WAS_LOST, _STORES_NOTHING, "new.turn", "a step"),
    ("UPDATE ON msglife_steps", _WAS_LOST, _STORES_NOTHING, "new.turn", "a step"),
    ("INSERT ON msglife_questions", _WAS_LOST, _STORES_NOTHING, "new.turn", "a question"),
    (
        "INSERT ON msglife_intents",
        # The owner, too, may close a question.
        f"new.key LIKE 'msglife-turn:%' AND new.key NOT LIKE '%:closed' AND {_WAS_LOST}",
        _STORES_NOTHING,
        "new.turn",
        "a message",
    ),
    (
        "UPDATE OF holder ON msglife_turns",
        f"new.state IN ('done', 'dead', 'suspended') AND {_HELD_BY_ANOTHER}",
        _STORES_NOTHING,
        "old.id",
        "the end",
    ),
    (
        "UPDATE OF holder ON msglife_turns",
        f"{_HELD_BY_ANOTHER} AND is_present(old.holder)",
        "a live host keeps its turns",
        "old.id",
        "the release",
    ),
)

TABLES = ("claims", "breaches", "drafts_of_others")
SCHEMA = """
    CREATE TEMP TABLE claims (turn, writer, holder, PRIMARY KEY (turn, writer));
    CREATE TEMP TABLE breaches (promise, detail);
    CREATE TEMP TRIGGER note_claim AFTER UPDATE OF runs ON msglife_turns WHEN new.runs > old.runs
    BEGIN INSERT OR REPLACE INTO claims VALUES (new.id, writer(), new.holder); END;
    CREATE TEMP TABLE drafts_of_others (preview);
    CREATE TEMP TRIGGER note_draft AFTER INSERT ON msglife_intents
    WHEN new.role = 'draft' AND writer() <> owner()
    BEGIN INSERT INTO drafts_of_others VALUES (new.preview); END;
""" + "".join(
    f"""CREATE TEMP TRIGGER watch_{number} AFTER {change} WHEN {condition} BEGIN
            INSERT INTO breaches
            VALUES ('{promise}', writer() || ' stored {what} of turn ' || {turn});
        END;"""
    for number, (change, condition, promise, turn, what) in enumerate(_WATCHED)
)


def breaches(disk):
    return disk.tx.execute("SELECT promise, detail FROM breaches")


def seconds_to_remove_orphans(disk):
    """How long the owner may take to find a preview that another process wrote and left."""
    sql = """SELECT preview FROM drafts_of_others, msglife_state
             WHERE space = 'preview' AND instr(value, preview)"""
    minutes = (16 if turn_of_preview(key) is None else 2 for (key,) in disk.tx.execute(sql))
    return 60 * max(minutes, default=0)
