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
);
INSERT INTO "msglife_accounts" VALUES('bot','fake-bot','Fake bot','b134e200','b134e200',NULL,'ready','Fake bot','host',1,1,1.79876160001792764668e+09,1.79876247178973937028e+09);
CREATE TABLE msglife_blob_uses (
    blob TEXT NOT NULL,
    intent BIGINT NOT NULL,
    PRIMARY KEY (blob, intent)
);
INSERT INTO "msglife_blob_uses" VALUES('6cf46746f09369035a9bee359d7f001e',2);
INSERT INTO "msglife_blob_uses" VALUES('acac181e5706de7b788866591160ea4b',3);
INSERT INTO "msglife_blob_uses" VALUES('a633b216a24d426284893da38c90083a',14);
CREATE TABLE msglife_blobs (
    id TEXT PRIMARY KEY,
    created_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "msglife_blobs" VALUES('6cf46746f09369035a9bee359d7f001e',1.79876160005030775066e+09);
INSERT INTO "msglife_blobs" VALUES('acac181e5706de7b788866591160ea4b',1.79876160005992102625e+09);
INSERT INTO "msglife_blobs" VALUES('a633b216a24d426284893da38c90083a',1.79876247280314445495e+09);
CREATE TABLE msglife_chunks (
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (blob, number)
);
INSERT INTO "msglife_chunks" VALUES('6cf46746f09369035a9bee359d7f001e',0,X'6661696C6564');
INSERT INTO "msglife_chunks" VALUES('acac181e5706de7b788866591160ea4b',0,X'68656C64');
INSERT INTO "msglife_chunks" VALUES('a633b216a24d426284893da38c90083a',0,X'70656E64696E67');
CREATE TABLE msglife_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    identity TEXT NOT NULL,
    conversation TEXT NOT NULL,
    state TEXT NOT NULL,
    urgency BIGINT NOT NULL DEFAULT 0,
    turn BIGINT,
    failures BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0,
    detail TEXT,
    notes TEXT,
    received_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    body TEXT,
    CONSTRAINT open_until_finished
        CHECK ((state = 'pending' OR state = 'running') = (finished_at IS NULL))
);
INSERT INTO "msglife_events" VALUES(1,'bot','2','done','done',0,1,0,0,NULL,NULL,1.79876247178512167932e+09,1.79876247179922556882e+09,'{"id":"2","conversation":"done","sender":{"id":"person","name":"person"},"text":"done","kind":"message","message_id":"2","reply_to":null,"thread":null,"is_group":false,"is_own":false,"media":[],"album":null,"origin":null,"sent_at":1798762471.7849388,"route":null,"has_callback":false,"raw":{"addressed":true}}');
INSERT INTO "msglife_events" VALUES(2,'bot','3','dropped','dropped',0,NULL,0,0,'not_addressed',NULL,1.79876247178981304173e+09,1.79876247179588460924e+09,'{"id":"3","conversation":"dropped","sender":{"id":"person","name":"person"},"text":"dropped","kind":"message","message_id":"3","reply_to":null,"thread":null,"is_group":true,"is_own":false,"media":[],"album":null,"origin":null,"sent_at":1798762471.7849815,"route":null,"has_callback":false,"raw":{"addressed":false}}');
INSERT INTO "msglife_events" VALUES(3,'bot','4','dead','dead',0,3,3,0,'RuntimeError: a bug',NULL,1.79876247179577112202e+09,1.7987624727226295471e+09,'{"id":"4","conversation":"dead","sender":{"id":"person","name":"person"},"text":"dead","kind":"message","message_id":"4","reply_to":null,"thread":null,"is_group":false,"is_own":false,"media":[],"album":null,"origin":null,"sent_at":1798762471.7849984,"route":null,"has_callback":false,"raw":{"addressed":true}}');
INSERT INTO "msglife_events" VALUES(4,'bot','8','running','running',0,4,0,0,NULL,NULL,1.79876247273536014554e+09,NULL,'{"id":"8","conversation":"running","sender":{"id":"person","name":"person"},"text":"running","kind":"message","message_id":"8","reply_to":null,"thread":null,"is_group":false,"is_own":false,"media":[],"album":null,"origin":null,"sent_at":1798762472.7352688,"route":null,"has_callback":false,"raw":{"addressed":true}}');
INSERT INTO "msglife_events" VALUES(5,'bot','10','running','pending',0,NULL,0,0,NULL,NULL,1.79876247277347183235e+09,NULL,'{"id":"10","conversation":"running","sender":{"id":"person","name":"person"},"text":"pending","kind":"message","message_id":"10","reply_to":null,"thread":null,"is_group":false,"is_own":false,"media":[],"album":null,"origin":null,"sent_at":1798762472.7731705,"route":null,"has_callback":false,"raw":{"addressed":true}}');
CREATE TABLE msglife_followups (
    intent BIGINT NOT NULL REFERENCES msglife_intents ON DELETE CASCADE,
    kind TEXT NOT NULL CONSTRAINT known_followup CHECK (kind IN ('after_commit', 'undelivered')),
    account TEXT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0,
    due_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (intent, kind)
);
INSERT INTO "msglife_followups" VALUES(2,'undelivered','bot',0,0.0);
INSERT INTO "msglife_followups" VALUES(3,'undelivered','bot',0,0.0);
INSERT INTO "msglife_followups" VALUES(7,'after_commit','bot',1,1.79876247367381787299e+09);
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
    parts TEXT,
    CONSTRAINT queued_until_settled CHECK ((status = 'queued') = (settled_at IS NULL))
);
INSERT INTO "msglife_intents" VALUES(1,'137ee468d85cd102','bot','sent','message','sent','6d6067715c162681efc5b44d194a313a',NULL,'hold',1.79876160001776480676e+09,1.79884800001776480669e+09,'sent','sent',1,0.0,1.79876160003836274145e+09,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["1"],"sent_at":1798761600.038345}]}','[{"text":{"text":"sent"}}]');
INSERT INTO "msglife_intents" VALUES(2,'f15b895a459a7bff','bot','failed','message','failed','a9ec993dee325d9f0c1cc9b473e66788',NULL,'hold',1.79876160005161714553e+09,1.79884800005161714546e+09,'failed','failed',1,1.79876160034600877761e+09,1.79876160005714511871e+09,1,'{"state":"failed","due_at":1798761600.3460088,"attempts":{"count":1,"started_at":1798761600.0516994,"prepared":{"nonce":"f15b895a459a7bff-0"},"failure":{"kind":"not_found","posted":"no","detail":"refused"}},"story":[{"at":1798761600.0571141,"part":0,"text":"not posted: refused (not_found)"}]}','[{"text":{"text":"failed"},"files":[{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"6cf46746f09369035a9bee359d7f001e"}]}]');
INSERT INTO "msglife_intents" VALUES(3,'f04fa3c29e489b89','bot','held','message','held','7d1c1c3f4dc19d084040d947dd350947',NULL,'hold',1.79876160006067609782e+09,1.79884800006067609784e+09,'held','unknown_after_send',1,1.79876202801197338106e+09,1.79876202801209712032e+09,28,'{"state":"held","due_at":1798762028.0119734,"attempts":{"count":1,"started_at":1798761600.0607505,"prepared":{"nonce":"f04fa3c29e489b89-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798761600.0607505,"last_maybe_at":1798761600.063782,"maybes":1,"asks":26,"first_asked_at":1798761600.0646932},"story":[{"at":1798761600.063782,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762007.175278,"part":0,"text":"unresolved: the history cannot be read","times":26},{"at":1798762028.0120802,"part":0,"text":"held for an operator"}]}','[{"text":{"text":"held"},"files":[{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"acac181e5706de7b788866591160ea4b"}]}]');
INSERT INTO "msglife_intents" VALUES(4,'884d63d234a66755','bot','abandoned','message','abandoned','190f30c9f5c8a6f16303a1b86482401a',NULL,'hold',1.79876202804949092859e+09,1.79884842804949092866e+09,'abandoned','unknown_after_send',1,1.79876247177962040896e+09,1.79876247178380036352e+09,28,'{"state":"abandoned","due_at":1798762471.7796204,"attempts":{"count":1,"started_at":1798762028.0495827,"prepared":{"nonce":"884d63d234a66755-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762028.0495827,"last_maybe_at":1798762028.0515358,"maybes":1,"asks":25,"first_asked_at":1798762028.0525844},"story":[{"at":1798762028.0515358,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762446.5804396,"part":0,"text":"unresolved: the history cannot be read","times":25},{"at":1798762471.779725,"part":0,"text":"held for an operator"},{"at":1798762471.7838004,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"abandoned"}}]');
INSERT INTO "msglife_intents" VALUES(5,'e90ef0a3ccb3b2e5','bot','done','message',NULL,NULL,NULL,'hold',1.79876247179732203481e+09,1.79884887179732203487e+09,'sent','sent',1,0.0,1.79876247180388855939e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["5"],"sent_at":1798762471.8038695,"reply_to_id":"2"}]}','[{"text":{"text":"re: done"},"reply_to":"2"}]');
INSERT INTO "msglife_intents" VALUES(6,'f87e7f6ffd135c1f','bot','dead','message',NULL,NULL,NULL,'hold',1.79876247272193121908e+09,1.79884887272193121909e+09,'sent','sent',1,0.0,1.79876247272351956364e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["6"],"sent_at":1798762472.7235048,"reply_to_id":"4"}]}','[{"text":{"text":"Sorry, something went wrong and I could not answer that."},"reply_to":"4","origin":"msglife.failure"}]');
INSERT INTO "msglife_intents" VALUES(7,'74c8dc86fdfafb05','bot','owed','message','owed','6d83122f33e01fc4527c35548a7c88d8',NULL,'hold',1.79876247272470736505e+09,1.79884887272470736507e+09,'sent','partial_failed',1,0.0,1.79876247272744393349e+09,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["7"],"sent_at":1798762472.7261407}],"side_effect_failure":{"kind":"unknown","posted":"maybe","detail":"RuntimeError: not yet"}}','[{"text":{"text":"owed"}}]');
INSERT INTO "msglife_intents" VALUES(8,'6cde4aeb40eba2dc','bot','scheduled','message',NULL,NULL,NULL,'hold',1.79876247273131084441e+09,1.79885247273120307915e+09,'scheduled','queued',0,1.79876607273120307922e+09,NULL,0,'{"state":"scheduled","due_at":1798766072.731203}','[{"text":{"text":"scheduled"}}]');
INSERT INTO "msglife_intents" VALUES(9,'f9d1389c55fc11ca','bot','cancelled','message',NULL,NULL,NULL,'hold',1.79876247273215913776e+09,1.79885247273120307915e+09,'cancelled','suppressed',0,1.79876607273120307922e+09,1.79876247273449468618e+09,1,'{"state":"cancelled","due_at":1798766072.731203,"story":[{"at":1798762472.7344947,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"cancelled"}}]');
INSERT INTO "msglife_intents" VALUES(11,'42743ca7e0151859','bot','unknown','message',NULL,NULL,NULL,'hold',1.79876247277330350874e+09,1.79884887277330350876e+09,'unknown_after_send','queued',1,1.79876247310878372188e+09,NULL,2,'{"state":"unknown_after_send","due_at":1798762473.1087837,"attempts":{"count":1,"started_at":1798762472.7733645,"prepared":{"nonce":"42743ca7e0151859-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762472.7733645,"last_maybe_at":1798762472.7803175,"maybes":1,"asks":1,"first_asked_at":1798762472.785424},"story":[{"at":1798762472.7803175,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762472.785424,"part":0,"text":"unresolved: the history cannot be read"}]}','[{"text":{"text":"unknown"}}]');
INSERT INTO "msglife_intents" VALUES(12,'7d6e9174a00d767d','bot','long','message',NULL,NULL,NULL,'hold',1.79876247278002047535e+09,1.79884887278002047542e+09,'pending','queued',1,1.79876247278879451748e+09,NULL,3,'{"due_at":1798762472.7887945,"receipts":[{"kind":"text","index":0,"platform_message_ids":["11"],"sent_at":1798762472.7855496}],"attempts":{"count":1,"started_at":1798762472.7874227,"prepared":{"nonce":"7d6e9174a00d767d-1"},"failure":{"kind":"rate_limit","posted":"no","detail":"refused","retry_after":60}},"story":[{"at":1798762472.7887945,"part":1,"text":"not posted: refused (rate_limit)"}]}',NULL);
INSERT INTO "msglife_intents" VALUES(13,'7bfcbe2a50003ac9','bot','sending','message',NULL,NULL,NULL,'hold',1.79876247278516650197e+09,1.79884887278516650199e+09,'sending','queued',1,0.0,NULL,0,'{"state":"sending","attempts":{"count":1,"started_at":1798762472.7852094,"prepared":{"nonce":"7bfcbe2a50003ac9-0"}}}','[{"text":{"text":"sending"}}]');
INSERT INTO "msglife_intents" VALUES(14,'86b94cdc54bf3c03','bot','pending','message',NULL,NULL,NULL,'hold',1.79876247280479550361e+09,1.79884887280479550354e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"pending"},"files":[{"name":"pending.txt","kind":"file","media_type":"text/plain","size":7,"blob":"a633b216a24d426284893da38c90083a"}]}]');
INSERT INTO "msglife_intents" VALUES(15,'88611e0181fe849d','bot','pending','message',NULL,NULL,NULL,'hold',1.79876247280700039864e+09,1.79884887280700039866e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"\u8336 \ud83c\udf75","spans":[{"style":"bold","start":0,"end":1}]},"buttons":[[{"label":"Yes","value":"Yes"}]]}]');
INSERT INTO "msglife_intents" VALUES(16,'4f7df0c896f0d0d5','bot','pending','message',NULL,NULL,NULL,'hold',1.79876247280803585053e+09,1.79884887280803585059e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"poll":{"question":"Tea?","options":["Yes","No"]}}]');
CREATE TABLE msglife_links (
    token TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    file TEXT NOT NULL,
    once BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "msglife_links" VALUES('IkELEMBGNRst8sW3p0itm49oMbow1unF','bot','6cf46746f09369035a9bee359d7f001e','{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"6cf46746f09369035a9bee359d7f001e"}',1,1.79876520005507779123e+09);
INSERT INTO "msglife_links" VALUES('K7p4cmxjhfSEbBCnJly_xOR4AwSs7l8M','bot','acac181e5706de7b788866591160ea4b','{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"acac181e5706de7b788866591160ea4b"}',1,1.79876520006265139574e+09);
CREATE TABLE msglife_long_parts (
    intent BIGINT PRIMARY KEY REFERENCES msglife_intents ON DELETE CASCADE,
    parts TEXT NOT NULL
);
INSERT INTO "msglife_long_parts" VALUES(12,'[{"text":{"text":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}},{"serial":1,"text":{"text":"bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}},{"serial":2,"text":{"text":"cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"}}]');
CREATE TABLE msglife_memory (
    account TEXT NOT NULL,
    space TEXT NOT NULL,
    key TEXT NOT NULL,
    long_key TEXT,
    value TEXT NOT NULL,
    expires_at DOUBLE PRECISION,
    PRIMARY KEY (account, space, key)
);
INSERT INTO "msglife_memory" VALUES('bot','channel','"cursor"',NULL,'"page-7"',NULL);
INSERT INTO "msglife_memory" VALUES('bot','notice','"Channel:dead:6"',NULL,'true',1.79884887272349190713e+09);
INSERT INTO "msglife_memory" VALUES('bot','preview','"running"',NULL,'{"turn:4":{"thread":null,"reply_to":"8","message_id":"9","can_finalize_in_place":false,"is_stopped":false}}',NULL);
INSERT INTO "msglife_memory" VALUES('bot','hold','"long"',NULL,'[1798762532.7887752,60]',1.79876253278877520557e+09);
CREATE TABLE msglife_schema
           (version BIGINT PRIMARY KEY, moved_from TEXT, moved_to TEXT);
INSERT INTO "msglife_schema" VALUES(1,NULL,NULL);
CREATE TABLE msglife_signals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    kind TEXT NOT NULL,
    conversation TEXT NOT NULL
);
INSERT INTO "msglife_signals" VALUES(3,'bot','outbox','pending');
INSERT INTO "msglife_signals" VALUES(4,'bot','outbox','pending');
INSERT INTO "msglife_signals" VALUES(5,'bot','outbox','pending');
CREATE INDEX msglife_intents_queue ON msglife_intents (account, conversation, underway DESC, id)
    WHERE settled_at IS NULL AND state <> 'scheduled';
CREATE INDEX msglife_intents_scheduled ON msglife_intents (account, due_at)
    WHERE state = 'scheduled';
CREATE INDEX msglife_intents_trouble ON msglife_intents (account, state, conversation)
    WHERE settled_at IS NOT NULL AND status <> 'sent';
CREATE UNIQUE INDEX msglife_intents_key ON msglife_intents (account, key) WHERE key IS NOT NULL;
CREATE INDEX msglife_followups_due ON msglife_followups (account, kind, due_at);
CREATE UNIQUE INDEX msglife_events_identity ON msglife_events (account, identity);
CREATE INDEX msglife_events_queue ON msglife_events (account, conversation, urgency DESC, id)
    WHERE finished_at IS NULL;
CREATE INDEX msglife_events_dead ON msglife_events (account) WHERE state = 'dead';
CREATE INDEX msglife_signals_account ON msglife_signals (account);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('msglife_intents',16);
INSERT INTO "sqlite_sequence" VALUES('msglife_signals',5);
INSERT INTO "sqlite_sequence" VALUES('msglife_events',5);
COMMIT;
