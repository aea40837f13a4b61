BEGIN TRANSACTION;
CREATE TABLE msglife_accounts (
    name TEXT PRIMARY KEY,
    identity TEXT,
    identity_name TEXT,
    fingerprint TEXT,
    vetted_for TEXT,
    paused_by TEXT CONSTRAINT known_pause CHECK (paused_by IN ('operator', 'platform')),
    state TEXT,
    detail TEXT,
    owner_host TEXT,
    owner_pid BIGINT,
    owner_serves BIGINT,
    serving_since DOUBLE PRECISION,
    polled_at DOUBLE PRECISION
, settings TEXT);
INSERT INTO "msglife_accounts" VALUES('bot','fake-bot','Fake bot','b134e200','b134e200',NULL,'ready','Fake bot','host',1,1,1.79876160002063775061e+09,1.7987616000292658806e+09,NULL);
CREATE TABLE msglife_audience_parts (
    audience BIGINT PRIMARY KEY REFERENCES msglife_audiences ON DELETE CASCADE,
    parts TEXT NOT NULL
);
CREATE TABLE msglife_audiences (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    broadcast BIGINT NOT NULL REFERENCES msglife_broadcasts ON DELETE CASCADE,
    account TEXT NOT NULL,
    variant TEXT NOT NULL,
    on_unknown TEXT NOT NULL,
    total BIGINT NOT NULL DEFAULT 0,
    waiting BIGINT NOT NULL DEFAULT 0
);
CREATE TABLE msglife_blob_uses (
    blob TEXT NOT NULL,
    intent BIGINT NOT NULL,
    PRIMARY KEY (blob, intent)
);
CREATE TABLE msglife_blobs (
    id TEXT PRIMARY KEY,
    created_at DOUBLE PRECISION NOT NULL
, broadcast BIGINT);
CREATE TABLE msglife_broadcasts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,
    state TEXT NOT NULL CONSTRAINT known_broadcast_state
        CHECK (state IN ('running', 'paused', 'cancelled')),
    ttl DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    was_restored BIGINT NOT NULL DEFAULT 0,
    created_at DOUBLE PRECISION NOT NULL,
    active_at DOUBLE PRECISION NOT NULL
);
CREATE TABLE msglife_chunks (
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (blob, number)
);
CREATE TABLE msglife_fallbacks (
    intent BIGINT PRIMARY KEY REFERENCES msglife_intents ON DELETE CASCADE,
    body TEXT,
    successor BIGINT
);
CREATE TABLE msglife_followups (
    intent BIGINT NOT NULL REFERENCES msglife_intents ON DELETE CASCADE,
    kind TEXT NOT NULL CONSTRAINT known_followup CHECK (kind IN ('after_commit', 'undelivered')),
    account TEXT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0,
    due_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (intent, kind)
);
CREATE TABLE msglife_holders (
    name TEXT NOT NULL,
    account TEXT NOT NULL,
    machine TEXT NOT NULL,
    pid BIGINT NOT NULL,
    PRIMARY KEY (name, account)
);
INSERT INTO "msglife_holders" VALUES('holder-1','bot','host',1);
CREATE TABLE msglife_inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    identity TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    message TEXT,
    digest TEXT,
    state TEXT NOT NULL CONSTRAINT known_event_state CHECK (state IN ('new', 'taken', 'dropped')),
    turn BIGINT,
    detail TEXT,
    received_at DOUBLE PRECISION NOT NULL,
    body TEXT
);
INSERT INTO "msglife_inbox" VALUES(1,'bot','1','click','','1','ed2fc324322c25a8','taken',1,NULL,1.79876160002666759486e+09,'{"id":"1","conversation":"click","sender":{"id":"person","name":"person"},"text":"deploy","message_id":"1","sent_at":1798761600.0207076,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(2,'bot','4','type','','4','ed2fc324322c25a8','taken',2,NULL,1.79876160003847646714e+09,'{"id":"4","conversation":"type","sender":{"id":"person","name":"person"},"text":"deploy","message_id":"4","sent_at":1798761600.0383267,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(3,'bot','7','answered','','7','ed2fc324322c25a8','taken',3,NULL,1.79876160004453706738e+09,'{"id":"7","conversation":"answered","sender":{"id":"person","name":"person"},"text":"deploy","message_id":"7","sent_at":1798761600.0444264,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(4,'bot','10','ignored','','10','ed2fc324322c25a8','taken',4,NULL,1.79876160005010724074e+09,'{"id":"10","conversation":"ignored","sender":{"id":"person","name":"person"},"text":"deploy","message_id":"10","sent_at":1798761600.049999,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(5,'bot','13','answered','',NULL,NULL,'taken',3,'answered a question',1.79876160005556702614e+09,'{"id":"13","conversation":"answered","sender":{"id":"person","name":"person"},"text":"msglife-ask:9f3508ede8d1582a:0","kind":"click","message_id":"9","raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(6,'bot','14','ignored','','14','d46ab49622b0ae1b','taken',6,NULL,1.79876160006134557726e+09,'{"id":"14","conversation":"ignored","sender":{"id":"person","name":"person"},"text":"something else","message_id":"14","sent_at":1798761600.0612187,"raw":{"addressed":true}}');
CREATE TABLE msglife_intents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    token TEXT NOT NULL,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    role TEXT NOT NULL,
    key TEXT,
    digest TEXT,
    preview TEXT,
    on_unknown TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL,
    state TEXT NOT NULL,
    status TEXT NOT NULL,
    underway BIGINT NOT NULL DEFAULT 0,
    due_at DOUBLE PRECISION NOT NULL,
    settled_at DOUBLE PRECISION,
    revision BIGINT NOT NULL DEFAULT 0,
    progress TEXT NOT NULL,
    parts TEXT, priority BIGINT NOT NULL DEFAULT 1, thread TEXT, send_at DOUBLE PRECISION, turn BIGINT, upsert_key TEXT, audience BIGINT,
    CONSTRAINT queued_until_settled CHECK ((status = 'queued') = (settled_at IS NULL))
);
INSERT INTO "msglife_intents" VALUES(1,'5f048ef35f686ea3','bot','click','message','msglife-turn:1:6d3503ce5fa11cb18a526f540ec2dd64#1','6d3503ce5fa11cb18a526f540ec2dd64',NULL,'hold',1.7987616000313796997e+09,1.79884800003137969963e+09,'sent','sent',1,0.0,1.79876160003397369386e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["2"],"sent_at":1798761600.0339558,"reply_to_id":"1"}]}','[{"text":{"text":"Looking"},"reply_to":"1"}]',0,'',NULL,1,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(2,'b5a9760561ddcb71','bot','click','message','msglife-turn:1:3539d010cf42d36fe93fa518a35b23e3#1','948621223630bdad2778735dbe770b36',NULL,'hold',1.79876160003592395781e+09,1.79884800003592395783e+09,'sent','sent',1,0.0,1.79876160003678297995e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["3"],"sent_at":1798761600.036776,"reply_to_id":"1"}]}','[{"text":{"text":"Deploy?"},"buttons":[[{"label":"Keep","value":"msglife-ask:18b3491318a4d375:0"},{"label":"Delete","value":"msglife-ask:18b3491318a4d375:1"}]],"reply_to":"1"}]',0,'',NULL,1,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(3,'7943c0778bc96d34','bot','type','message','msglife-turn:2:6d3503ce5fa11cb18a526f540ec2dd64#1','6d3503ce5fa11cb18a526f540ec2dd64',NULL,'hold',1798761600.0404,1798848000.0404,'sent','sent',1,0.0,1.79876160004115390775e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["5"],"sent_at":1798761600.0411453,"reply_to_id":"4"}]}','[{"text":{"text":"Looking"},"reply_to":"4"}]',0,'',NULL,2,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(4,'ee5d8e720653622d','bot','type','message','msglife-turn:2:3539d010cf42d36fe93fa518a35b23e3#1','e3bd4d2cea5f6e55d5b668b77bd9c5c6',NULL,'hold',1.79876160004245090485e+09,1.79884800004245090478e+09,'sent','sent',1,0.0,1.79876160004325485229e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["6"],"sent_at":1798761600.043248,"reply_to_id":"4"}]}','[{"text":{"text":"Deploy?"},"buttons":[[{"label":"Keep","value":"msglife-ask:14c015b23582cafd:0"},{"label":"Delete","value":"msglife-ask:14c015b23582cafd:1"}]],"reply_to":"4"}]',0,'',NULL,2,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(5,'ce13b37c9ad29a02','bot','answered','message','msglife-turn:3:6d3503ce5fa11cb18a526f540ec2dd64#1','6d3503ce5fa11cb18a526f540ec2dd64',NULL,'hold',1.79876160004614949229e+09,1.79884800004614949222e+09,'sent','sent',1,0.0,1.79876160004689097408e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["8"],"sent_at":1798761600.0468826,"reply_to_id":"7"}]}','[{"text":{"text":"Looking"},"reply_to":"7"}]',0,'',NULL,3,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(6,'4a6704dae48d6c9b','bot','answered','message','msglife-turn:3:3539d010cf42d36fe93fa518a35b23e3#1','c822aa1ba1e3979a9836a432459cd08d',NULL,'hold',1.79876160004820847505e+09,1.79884800004820847511e+09,'sent','sent',1,0.0,1.79876160004881811144e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["9"],"sent_at":1798761600.0488112,"reply_to_id":"7"}]}','[{"text":{"text":"Deploy?"},"buttons":[[{"label":"Keep","value":"msglife-ask:9f3508ede8d1582a:0"},{"label":"Delete","value":"msglife-ask:9f3508ede8d1582a:1"}]],"reply_to":"7"}]',0,'',NULL,3,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(7,'a0c95a829c8e8e33','bot','ignored','message','msglife-turn:4:6d3503ce5fa11cb18a526f540ec2dd64#1','6d3503ce5fa11cb18a526f540ec2dd64',NULL,'hold',1.79876160005165433878e+09,1.7988480000516543388e+09,'sent','sent',1,0.0,1.79876160005229878422e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["11"],"sent_at":1798761600.0522916,"reply_to_id":"10"}]}','[{"text":{"text":"Looking"},"reply_to":"10"}]',0,'',NULL,4,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(8,'5b0fea26c79f765b','bot','ignored','message','msglife-turn:4:3539d010cf42d36fe93fa518a35b23e3#1','e89dcb8586b81b84a3d66fe883ae290b',NULL,'hold',1.7987616000535566807e+09,1.79884800005355668071e+09,'sent','sent',1,0.0,1.79876160005415797237e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["12"],"sent_at":1798761600.0541515,"reply_to_id":"10"}]}','[{"text":{"text":"Deploy?"},"buttons":[[{"label":"Keep","value":"msglife-ask:1abce7a6291ba14a:0"},{"label":"Delete","value":"msglife-ask:1abce7a6291ba14a:1"}]],"reply_to":"10"}]',0,'',NULL,4,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(9,'1b45c214aa705ab7','bot','answered','message','msglife-turn:3:3539d010cf42d36fe93fa518a35b23e3#1:closed',NULL,NULL,'hold',1.79876160006032133104e+09,1.79884800006032133097e+09,'sent','sent',1,0.0,1.79876160006112599367e+09,1,'{"state":"sent","receipts":[{"kind":"edit","index":0,"platform_message_ids":["9"],"sent_at":1798761600.0611115}]}','[{"operation":"edit","text":{"text":"Deploy?\n\n→ Keep"},"target":"9"}]',0,'',NULL,3,NULL,NULL);
CREATE TABLE msglife_links (
    token TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    file TEXT NOT NULL,
    once BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
CREATE TABLE msglife_long_parts (
    intent BIGINT PRIMARY KEY REFERENCES msglife_intents ON DELETE CASCADE,
    parts TEXT NOT NULL
);
CREATE TABLE msglife_questions (
    tag TEXT PRIMARY KEY,
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT NOT NULL CONSTRAINT known_question_state
        CHECK (state IN ('open', 'decided', 'closed')),
    after_event BIGINT NOT NULL,
    body TEXT NOT NULL,
    answer TEXT
);
INSERT INTO "msglife_questions" VALUES('18b3491318a4d375',1,'bot','click','','open',1,'{"key":"msglife-turn:1:3539d010cf42d36fe93fa518a35b23e3#1","text":"Deploy?","choices":[{"label":"Keep","value":"k"},{"label":"Delete","value":"d"}],"who":["person"],"asked_at":1798761600.0347648}',NULL);
INSERT INTO "msglife_questions" VALUES('14c015b23582cafd',2,'bot','type','','open',2,'{"key":"msglife-turn:2:3539d010cf42d36fe93fa518a35b23e3#1","text":"Deploy?","choices":[{"label":"Keep","value":"k"},{"label":"Delete","value":"d"}],"who":["person"],"asked_at":1798761600.0417478}',NULL);
INSERT INTO "msglife_questions" VALUES('9f3508ede8d1582a',3,'bot','answered','','closed',3,'{"key":"msglife-turn:3:3539d010cf42d36fe93fa518a35b23e3#1","text":"Deploy?","choices":[{"label":"Keep","value":"k"},{"label":"Delete","value":"d"}],"who":["person"],"asked_at":1798761600.047544}','{"label":"Keep","value":"k","sender":{"id":"person","name":"person"}}');
INSERT INTO "msglife_questions" VALUES('1abce7a6291ba14a',4,'bot','ignored','','open',4,'{"key":"msglife-turn:4:3539d010cf42d36fe93fa518a35b23e3#1","text":"Deploy?","choices":[{"label":"Keep","value":"k"},{"label":"Delete","value":"d"}],"who":["person"],"asked_at":1798761600.052895}',NULL);
CREATE TABLE msglife_recipients (
    broadcast BIGINT NOT NULL,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    audience BIGINT NOT NULL,
    place BIGINT,
    parts TEXT,
    PRIMARY KEY (broadcast, account, conversation)
);
CREATE TABLE msglife_reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    made_at DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL
);
CREATE TABLE msglife_runs (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    place BIGINT NOT NULL,
    number BIGINT NOT NULL,
    ending TEXT NOT NULL,
    detail TEXT NOT NULL,
    ended_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, place)
);
CREATE TABLE msglife_schema
               (version BIGINT PRIMARY KEY, moved_from TEXT, moved_to TEXT);
INSERT INTO "msglife_schema" VALUES(1,NULL,NULL);
INSERT INTO "msglife_schema" VALUES(2,NULL,NULL);
CREATE TABLE "msglife_state" (
    account TEXT NOT NULL,
    space TEXT NOT NULL,
    key TEXT NOT NULL,
    long_key TEXT,
    value TEXT NOT NULL,
    expires_at DOUBLE PRECISION,
    PRIMARY KEY (account, space, key)
);
CREATE TABLE msglife_steps (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    name TEXT NOT NULL,
    number BIGINT NOT NULL,
    result TEXT,
    stored_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, name, number)
);
CREATE TABLE msglife_threads (
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT,
    answered_at DOUBLE PRECISION,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (account, conversation, thread)
);
CREATE TABLE msglife_turns (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT NOT NULL CONSTRAINT known_turn_state CHECK (state IN (
        'queued', 'waiting', 'suspect', 'ready', 'running', 'asking', 'suspended', 'done', 'dead')),
    urgency BIGINT NOT NULL DEFAULT 0,
    gathering TEXT,
    refusal TEXT,
    is_interrupted BIGINT NOT NULL DEFAULT 0,
    waits_since DOUBLE PRECISION NOT NULL DEFAULT 0,
    due_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    runs BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0,
    strikes BIGINT NOT NULL DEFAULT 0,
    group_size BIGINT NOT NULL DEFAULT 1,
    detail TEXT,
    reply TEXT,
    holder TEXT,
    needs_owner BIGINT NOT NULL DEFAULT 0,
    opened_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    CONSTRAINT open_until_finished CHECK ((state IN ('done', 'dead')) = (finished_at IS NOT NULL))
);
INSERT INTO "msglife_turns" VALUES(1,'bot','click','','asking',0,NULL,NULL,0,1.7987616000372879505e+09,1.7987622000347647667e+09,1,0,0,0,1,NULL,NULL,'holder-1',0,1.79876160002922344215e+09,NULL);
INSERT INTO "msglife_turns" VALUES(2,'bot','type','','asking',0,NULL,NULL,0,1.79876160004372119905e+09,1.79876220004174780845e+09,1,0,0,0,1,NULL,NULL,'holder-1',0,1.79876160003941345209e+09,NULL);
INSERT INTO "msglife_turns" VALUES(3,'bot','answered','','running',0,NULL,NULL,0,1.79876160005791711805e+09,0.0,1,0,0,0,1,NULL,NULL,'holder-1',0,1.79876160004525351525e+09,NULL);
INSERT INTO "msglife_turns" VALUES(4,'bot','ignored','','asking',0,NULL,NULL,0,1.79876160005472898479e+09,1.79876220005289506908e+09,1,0,0,0,1,NULL,NULL,'holder-1',0,1798761600.05079,NULL);
INSERT INTO "msglife_turns" VALUES(6,'bot','ignored','','queued',0,NULL,NULL,0,1798761600.06266,0.0,0,0,0,0,1,NULL,NULL,NULL,0,1798761600.06266,NULL);
CREATE TABLE msglife_wakeups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    topic TEXT NOT NULL,
    conversation TEXT NOT NULL,
    priority BIGINT NOT NULL,
    body TEXT NOT NULL DEFAULT ''
);
CREATE INDEX msglife_intents_queue ON msglife_intents (account, conversation, underway DESC, id)
    WHERE settled_at IS NULL AND state <> 'scheduled';
CREATE INDEX msglife_intents_scheduled ON msglife_intents (account, due_at)
    WHERE state = 'scheduled';
CREATE INDEX msglife_intents_trouble ON msglife_intents (account, state, conversation)
    WHERE settled_at IS NOT NULL AND status <> 'sent';
CREATE UNIQUE INDEX msglife_intents_key ON msglife_intents (account, key) WHERE key IS NOT NULL;
CREATE INDEX msglife_followups_due ON msglife_followups (account, kind, due_at);
CREATE INDEX msglife_intents_backlog ON msglife_intents (account, priority, conversation, id)
    WHERE status = 'queued' AND state <> 'scheduled';
CREATE INDEX msglife_intents_came_due ON msglife_intents (account, conversation, send_at, id)
    WHERE send_at IS NOT NULL AND state IN ('pending', 'sending', 'unknown_after_send');
CREATE INDEX msglife_intents_expiry ON msglife_intents (account, expires_at)
    WHERE state = 'pending';
CREATE INDEX msglife_intents_history ON msglife_intents (account, conversation, id)
    WHERE role = 'message';
CREATE INDEX msglife_intents_turn ON msglife_intents (turn) WHERE turn IS NOT NULL;
CREATE INDEX msglife_intents_wordings
    ON msglife_intents (account, conversation, upsert_key, state, id) WHERE upsert_key IS NOT NULL;
CREATE INDEX msglife_intents_audience ON msglife_intents (audience, state, id)
    WHERE audience IS NOT NULL AND state <> 'sent';
CREATE UNIQUE INDEX msglife_audiences_name ON msglife_audiences (broadcast, account, variant);
CREATE INDEX msglife_audiences_waiting ON msglife_audiences (account, id) WHERE waiting > 0;
CREATE INDEX msglife_recipients_waiting ON msglife_recipients (audience, place)
    WHERE place IS NOT NULL;
CREATE UNIQUE INDEX msglife_inbox_identity ON msglife_inbox (account, identity);
CREATE INDEX msglife_inbox_new ON msglife_inbox (account, id) WHERE state = 'new';
CREATE INDEX msglife_inbox_turn ON msglife_inbox (turn) WHERE turn IS NOT NULL;
CREATE INDEX msglife_inbox_history ON msglife_inbox (account, conversation, id);
CREATE INDEX msglife_inbox_message ON msglife_inbox (account, message, conversation, id)
    WHERE message IS NOT NULL;
CREATE INDEX msglife_inbox_dropped ON msglife_inbox (account, detail, id)
    WHERE state = 'dropped' AND detail <> 'echo';
CREATE INDEX msglife_inbox_strangers ON msglife_inbox (account, detail, id)
    WHERE state = 'dropped' AND
    detail IN ('not_allowed', 'unverified', 'bot', 'unreadable', 'no_content', 'failure_notice');
CREATE INDEX msglife_turns_due ON msglife_turns (account, state, due_at, id) WHERE state <> 'done';
CREATE INDEX msglife_turns_line ON msglife_turns (account, conversation, thread, urgency DESC, id)
    WHERE state = 'queued';
CREATE UNIQUE INDEX msglife_turns_front ON msglife_turns (account, conversation, thread)
    WHERE state IN ('waiting', 'suspect', 'ready', 'running', 'asking');
CREATE INDEX msglife_turns_suspended ON msglife_turns (account, conversation, thread)
    WHERE state = 'suspended';
CREATE INDEX msglife_turns_unspoken ON msglife_turns (account, id)
    WHERE state = 'done' AND detail IS NOT NULL;
CREATE INDEX msglife_turns_gathering ON msglife_turns (account, conversation, thread)
    WHERE gathering IS NOT NULL;
CREATE INDEX msglife_questions_turn ON msglife_questions (turn);
CREATE INDEX msglife_questions_open
    ON msglife_questions (account, conversation, thread, after_event) WHERE state = 'open';
CREATE INDEX msglife_threads_used ON msglife_threads (used_at);
CREATE INDEX msglife_wakeups_account ON msglife_wakeups (account, id);
CREATE INDEX msglife_reports_due ON msglife_reports (account, due_at, id);
CREATE INDEX msglife_blob_uses_intent ON msglife_blob_uses (intent);
CREATE INDEX msglife_links_blob ON msglife_links (blob);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('msglife_inbox',6);
INSERT INTO "sqlite_sequence" VALUES('msglife_wakeups',1);
INSERT INTO "sqlite_sequence" VALUES('msglife_intents',9);
COMMIT;
