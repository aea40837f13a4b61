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
INSERT INTO "msglife_accounts" VALUES('bot','fake-bot','Fake bot','b134e200','b134e200',NULL,'ready','Fake bot','host',1,1,1.79876160002304267887e+09,1.79876248486719417579e+09);
CREATE TABLE msglife_blob_uses (
    blob TEXT NOT NULL,
    intent BIGINT NOT NULL,
    PRIMARY KEY (blob, intent)
);
INSERT INTO "msglife_blob_uses" VALUES('177113611ecd1371266fecb09369a144',2);
INSERT INTO "msglife_blob_uses" VALUES('a63c85a5cae181d2a5817810a144a8a4',3);
INSERT INTO "msglife_blob_uses" VALUES('5be8883b4e650db0906eeb8d57ab1afb',15);
CREATE TABLE msglife_blobs (
    id TEXT PRIMARY KEY,
    created_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "msglife_blobs" VALUES('177113611ecd1371266fecb09369a144',1.798761600047708273e+09);
INSERT INTO "msglife_blobs" VALUES('a63c85a5cae181d2a5817810a144a8a4',1.79876160005535340306e+09);
INSERT INTO "msglife_blobs" VALUES('5be8883b4e650db0906eeb8d57ab1afb',1.79876248499569773675e+09);
CREATE TABLE msglife_chunks (
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (blob, number)
);
INSERT INTO "msglife_chunks" VALUES('177113611ecd1371266fecb09369a144',0,X'6661696C6564');
INSERT INTO "msglife_chunks" VALUES('a63c85a5cae181d2a5817810a144a8a4',0,X'68656C64');
INSERT INTO "msglife_chunks" VALUES('5be8883b4e650db0906eeb8d57ab1afb',0,X'70656E64696E67');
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
INSERT INTO "msglife_followups" VALUES(7,'after_commit','bot',1,1.79876248580834054947e+09);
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
INSERT INTO "msglife_inbox" VALUES(1,'bot','2','done','','2','7e91618efa6fffa1','taken',1,NULL,1.79876247179502797126e+09,'{"id":"2","conversation":"done","sender":{"id":"person","name":"person"},"text":"done","message_id":"2","sent_at":1798762471.790481,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(2,'bot','3','dropped','','3','c1ccf15bcc5586a3','dropped',NULL,'not_addressed',1.79876247179760265348e+09,'{"id":"3","conversation":"dropped","sender":{"id":"person","name":"person"},"text":"dropped","message_id":"3","is_group":true,"sent_at":1798762471.7905755,"raw":{"addressed":false}}');
INSERT INTO "msglife_inbox" VALUES(3,'bot','4','dead','','4','9c235a0c2aff5bd8','taken',3,NULL,1.7987624718033926487e+09,'{"id":"4","conversation":"dead","sender":{"id":"person","name":"person"},"text":"dead","message_id":"4","sent_at":1798762471.7906206,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(4,'bot','8','asking','','8','9e3aeba368c9583c','taken',4,NULL,1.79876248486653923992e+09,'{"id":"8","conversation":"asking","sender":{"id":"person","name":"person"},"text":"asking","message_id":"8","sent_at":1798762484.8662498,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(5,'bot','9','running','','9','3081822588425bbf','taken',5,NULL,1.7987624848672606945e+09,'{"id":"9","conversation":"running","sender":{"id":"person","name":"person"},"text":"running","message_id":"9","sent_at":1798762484.8662934,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(6,'bot','12','running','','12','510422db7ab8a141','taken',6,NULL,1.7987624849721801281e+09,'{"id":"12","conversation":"running","sender":{"id":"person","name":"person"},"text":"pending","message_id":"12","sent_at":1798762484.970685,"raw":{"addressed":true}}');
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
    parts TEXT, priority BIGINT NOT NULL DEFAULT 1, thread TEXT, send_at DOUBLE PRECISION, turn BIGINT,
    CONSTRAINT queued_until_settled CHECK ((status = 'queued') = (settled_at IS NULL))
);
INSERT INTO "msglife_intents" VALUES(1,'6d897190e0517811','bot','sent','message','sent','6d6067715c162681efc5b44d194a313a',NULL,'hold',1.79876160002288937572e+09,1.79884800002288937565e+09,'sent','sent',1,0.0,1.79876160004110121726e+09,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["1"],"sent_at":1798761600.041087}]}','[{"text":{"text":"sent"}}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(2,'9eec30348dcf02a3','bot','failed','message','failed','a9ec993dee325d9f0c1cc9b473e66788',NULL,'hold',1.79876160004855871195e+09,1.79884800004855871201e+09,'failed','failed',1,1.79876160034102797503e+09,1.79876160005218839648e+09,1,'{"state":"failed","due_at":1798761600.341028,"attempts":{"count":1,"started_at":1798761600.0486414,"prepared":{"nonce":"9eec30348dcf02a3-0"},"failure":{"kind":"not_found","posted":"no","detail":"refused"},"clock_lead":1798754611.4697812,"boot":"0/0"},"story":[{"at":1798761600.0521333,"part":0,"text":"not posted: refused (not_found)"}]}','[{"text":{"text":"failed"},"files":[{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"177113611ecd1371266fecb09369a144"}]}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(3,'29281271412c31a1','bot','held','message','held','7d1c1c3f4dc19d084040d947dd350947',NULL,'hold',1.7987616000572741032e+09,1.79884800005727410313e+09,'held','unknown_after_send',1,1.79876202801651406291e+09,1.79876202801691699026e+09,28,'{"state":"held","due_at":1798762028.016514,"attempts":{"count":1,"started_at":1798761600.057349,"prepared":{"nonce":"29281271412c31a1-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798761600.057349,"last_maybe_at":1798761600.0627074,"maybes":1,"asks":26,"first_asked_at":1798761600.0634634,"clock_lead":1798754611.4697812,"boot":"0/0"},"story":[{"at":1798761600.0627074,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762007.1798186,"part":0,"text":"unresolved: the history cannot be read","times":26},{"at":1798762028.0169005,"part":0,"text":"held for an operator"}]}','[{"text":{"text":"held"},"files":[{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"a63c85a5cae181d2a5817810a144a8a4"}]}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(4,'a9a9b486f5ea11ae','bot','abandoned','message','abandoned','190f30c9f5c8a6f16303a1b86482401a',NULL,'hold',1.79876202804718852046e+09,1.79884842804718852039e+09,'abandoned','unknown_after_send',1,1.7987624717858994007e+09,1.79876247178920555111e+09,28,'{"state":"abandoned","due_at":1798762471.7858994,"attempts":{"count":1,"started_at":1798762028.0472944,"prepared":{"nonce":"a9a9b486f5ea11ae-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762028.0472944,"last_maybe_at":1798762028.0489,"maybes":1,"asks":25,"first_asked_at":1798762028.0497496,"clock_lead":1798754611.4697812,"boot":"0/0"},"story":[{"at":1798762028.0489,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762446.5867186,"part":0,"text":"unresolved: the history cannot be read","times":25},{"at":1798762471.786461,"part":0,"text":"held for an operator"},{"at":1798762471.7892056,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"abandoned"}}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(5,'de9d32eda5db8a9c','bot','done','message',NULL,NULL,NULL,'hold',1798762471.81854,1798848871.81854,'sent','sent',1,0.0,1.79876247182568049431e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["5"],"sent_at":1798762471.82566,"reply_to_id":"2"}]}','[{"text":{"text":"re: done"},"reply_to":"2"}]',0,'',NULL,1);
INSERT INTO "msglife_intents" VALUES(6,'631c410f41acf683','bot','dead','message',NULL,NULL,NULL,'hold',1.798762484858029604e+09,1.79884888485802960393e+09,'sent','sent',1,0.0,1.79876248485908102987e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["6"],"sent_at":1798762484.8590693,"reply_to_id":"4"}]}','[{"text":{"text":"Sorry, something went wrong and I could not answer that."},"reply_to":"4","origin":"msglife.failure"}]',0,'',NULL,3);
INSERT INTO "msglife_intents" VALUES(7,'a59f340f16cc504b','bot','owed','message','owed','6d83122f33e01fc4527c35548a7c88d8',NULL,'hold',1.79876248485930037503e+09,1.79884888485930037496e+09,'sent','partial_failed',1,0.0,1798762484.86231,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["7"],"sent_at":1798762484.8612518}],"side_effect_failure":{"kind":"unknown","posted":"maybe","detail":"RuntimeError: not yet"}}','[{"text":{"text":"owed"}}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(8,'6fe0fd56160fd333','bot','scheduled','message',NULL,NULL,NULL,'hold',1798762484.86378,1.79885248486368894572e+09,'scheduled','queued',0,1.79876608486368894579e+09,NULL,0,'{"state":"scheduled","due_at":1798766084.863689}','[{"text":{"text":"scheduled"}}]',1,'',1.79876608486368894579e+09,NULL);
INSERT INTO "msglife_intents" VALUES(9,'43ee35cfd961c406','bot','cancelled','message',NULL,NULL,NULL,'hold',1.79876248486442399023e+09,1.79885248486368894572e+09,'cancelled','suppressed',0,1.79876608486368894579e+09,1.79876248486536741253e+09,1,'{"state":"cancelled","due_at":1798766084.863689,"story":[{"at":1798762484.8653674,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"cancelled"}}]',1,'',1.79876608486368894579e+09,NULL);
INSERT INTO "msglife_intents" VALUES(10,'76107c340ce1682b','bot','asking','message','msglife-turn:4:4ce3a2e7b7ec62f32a2fc5236395338f#1','91b15cbf8897ef96300f9468df62aded',NULL,'hold',1.79876248487274241448e+09,1.79884888487274241441e+09,'sent','sent',1,0.0,1.79876248496767544753e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["10"],"sent_at":1798762484.9676585,"reply_to_id":"8"}]}','[{"text":{"text":"Open?"},"buttons":[[{"label":"Yes","value":"msglife-ask:1525b84a872ea6b0:0"}]],"reply_to":"8"}]',0,'',NULL,4);
INSERT INTO "msglife_intents" VALUES(12,'8d68abfadc64e4ba','bot','unknown','message',NULL,NULL,NULL,'hold',1.79876248497080755235e+09,1.79884888497080755237e+09,'unknown_after_send','queued',1,1.79876248530265116687e+09,NULL,2,'{"state":"unknown_after_send","due_at":1798762485.3026512,"attempts":{"count":1,"started_at":1798762484.970851,"prepared":{"nonce":"8d68abfadc64e4ba-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762484.970851,"last_maybe_at":1798762484.9755313,"maybes":1,"asks":1,"first_asked_at":1798762484.9792914,"clock_lead":1798754611.4697816,"boot":"0/0"},"story":[{"at":1798762484.9755313,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762484.9792914,"part":0,"text":"unresolved: the history cannot be read"}]}','[{"text":{"text":"unknown"}}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(13,'12c5ebf2e9b54b00','bot','long','message',NULL,NULL,NULL,'hold',1.79876248497725343706e+09,1.79884888497725343699e+09,'pending','queued',1,1.7987624849811148643e+09,NULL,3,'{"due_at":1798762484.9811149,"receipts":[{"kind":"text","index":0,"platform_message_ids":["13"],"sent_at":1798762484.9794605}],"attempts":{"count":1,"started_at":1798762484.9804013,"prepared":{"nonce":"12c5ebf2e9b54b00-1"},"failure":{"kind":"rate_limit","posted":"no","detail":"refused","retry_after":60},"clock_lead":1798754611.4697816,"boot":"0/0"},"story":[{"at":1798762484.9811149,"part":1,"text":"not posted: refused (rate_limit)"}]}',NULL,1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(14,'7ff104897f1c624c','bot','sending','message',NULL,NULL,NULL,'hold',1798762484.97876,1798848884.97876,'sending','queued',1,0.0,NULL,0,'{"state":"sending","attempts":{"count":1,"started_at":1798762484.978794,"prepared":{"nonce":"7ff104897f1c624c-0"},"clock_lead":1798754611.4697816,"boot":"0/0"}}','[{"text":{"text":"sending"}}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(15,'5aabdfd9230ec51b','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248499673032765e+09,1.79884888499673032758e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"pending"},"files":[{"name":"pending.txt","kind":"file","media_type":"text/plain","size":7,"blob":"5be8883b4e650db0906eeb8d57ab1afb"}]}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(16,'556d4a1e0438dd0e','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248499802160268e+09,1.79884888499802160261e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"茶 🍵","spans":[{"style":"bold","start":0,"end":1}]},"buttons":[[{"label":"Yes","value":"Yes"}]]}]',1,'',NULL,NULL);
INSERT INTO "msglife_intents" VALUES(17,'ddf7fbc5a35def3d','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248499877834314e+09,1.7988488849987783432e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"poll":{"question":"Tea?","options":["Yes","No"]}}]',1,'',NULL,NULL);
CREATE TABLE msglife_links (
    token TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    file TEXT NOT NULL,
    once BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "msglife_links" VALUES('gx6FuDXLdNtTlwyVr_lXEmoqns76wbEn','bot','177113611ecd1371266fecb09369a144','{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"177113611ecd1371266fecb09369a144"}',1,1.79876520005090188977e+09);
INSERT INTO "msglife_links" VALUES('tfiegMZIo0zadvP5shCSghp-W6zm314q','bot','a63c85a5cae181d2a5817810a144a8a4','{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"a63c85a5cae181d2a5817810a144a8a4"}',1,1.79876520006088304521e+09);
CREATE TABLE msglife_long_parts (
    intent BIGINT PRIMARY KEY REFERENCES msglife_intents ON DELETE CASCADE,
    parts TEXT NOT NULL
);
INSERT INTO "msglife_long_parts" VALUES(13,'[{"text":{"text":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}},{"serial":1,"text":{"text":"bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"}},{"serial":2,"text":{"text":"cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"}}]');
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
INSERT INTO "msglife_questions" VALUES('1525b84a872ea6b0',4,'bot','asking','','open',5,'{"key":"msglife-turn:4:4ce3a2e7b7ec62f32a2fc5236395338f#1","text":"Open?","choices":[{"label":"Yes","value":"Yes"}],"who":["person"],"asked_at":1798762484.8698578}',NULL);
CREATE TABLE msglife_reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    made_at DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "msglife_reports" VALUES(1,'bot',1798762484.9,0.0,'{"conversation":"gone","nonce":"n1","ids":["7"]}');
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
INSERT INTO "msglife_state" VALUES('bot','channel','"cursor"',NULL,'"page-7"',NULL);
INSERT INTO "msglife_state" VALUES('bot','notice','"Channel:dead:6"',NULL,'true',1.79884888485904264449e+09);
INSERT INTO "msglife_state" VALUES('bot','preview','"running"',NULL,'{"turn:5":{"thread":null,"reply_to":"9","message_id":"11","can_finalize_in_place":false,"is_stopped":false}}',NULL);
INSERT INTO "msglife_state" VALUES('bot','hold','"long"',NULL,'[1798762544.9810898,60]',1.79876254498108983036e+09);
CREATE TABLE msglife_runs (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    place BIGINT NOT NULL,
    number BIGINT NOT NULL,
    ending TEXT NOT NULL,
    detail TEXT NOT NULL,
    ended_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, place)
);
INSERT INTO "msglife_runs" VALUES(3,3,3,'failed','RuntimeError: a bug',1.79876248485800838477e+09);
CREATE TABLE msglife_steps (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    name TEXT NOT NULL,
    number BIGINT NOT NULL,
    result TEXT,
    stored_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, name, number)
);
INSERT INTO "msglife_steps" VALUES(1,'count',1,'1',1.79876247181408619878e+09);
CREATE TABLE msglife_threads (
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT,
    answered_at DOUBLE PRECISION,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (account, conversation, thread)
);
INSERT INTO "msglife_threads" VALUES('bot','done','','{"answered":1}',NULL,1.7987624718185036182e+09);
CREATE TABLE msglife_turns (
    id BIGINT PRIMARY KEY,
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
    held_until DOUBLE PRECISION,
    opened_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    CONSTRAINT open_until_finished CHECK ((state IN ('done', 'dead')) = (finished_at IS NOT NULL))
);
INSERT INTO "msglife_turns" VALUES(1,'bot','done','','done',0,NULL,NULL,0,1.7987624718185036182e+09,0.0,1,0,0,0,1,NULL,'de9d32eda5db8a9c',NULL,NULL,1.79876247180317354202e+09,1.7987624718185036182e+09);
INSERT INTO "msglife_turns" VALUES(3,'bot','dead','','dead',0,NULL,NULL,0,1.79876248485800838477e+09,0.0,3,3,0,0,1,'RuntimeError: a bug','631c410f41acf683',NULL,NULL,1.79876247181124424932e+09,1.79876248485800838477e+09);
INSERT INTO "msglife_turns" VALUES(4,'bot','asking','','asking',0,NULL,NULL,0,1.79876248497470545765e+09,1.79887048486985778807e+09,1,0,0,0,1,NULL,NULL,'1@host',NULL,1.79876248486813926702e+09,NULL);
INSERT INTO "msglife_turns" VALUES(5,'bot','running','','running',0,NULL,NULL,0,1.79876248487261319159e+09,1.79876248487261319159e+09,1,0,0,0,1,NULL,NULL,'1@host',NULL,1.79876248487261319159e+09,NULL);
INSERT INTO "msglife_turns" VALUES(6,'bot','running','','queued',0,NULL,NULL,0,1.79876248497537970542e+09,0.0,0,0,0,0,1,NULL,NULL,NULL,NULL,1.79876248497537970542e+09,NULL);
CREATE TABLE msglife_wakeups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    topic TEXT NOT NULL,
    conversation TEXT NOT NULL,
    priority BIGINT NOT NULL
);
INSERT INTO "msglife_wakeups" VALUES(3,'bot','outbox','pending',1);
INSERT INTO "msglife_wakeups" VALUES(4,'bot','outbox','pending',1);
INSERT INTO "msglife_wakeups" VALUES(5,'bot','outbox','pending',1);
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
    WHERE state IN ('pending', 'sending', 'unknown_after_send') AND send_at IS NOT NULL;
CREATE INDEX msglife_intents_expiry ON msglife_intents (account, expires_at)
    WHERE state = 'pending';
CREATE INDEX msglife_intents_history ON msglife_intents (account, conversation, id)
    WHERE role = 'message';
CREATE INDEX msglife_intents_turn ON msglife_intents (turn) WHERE turn IS NOT NULL;
CREATE UNIQUE INDEX msglife_inbox_identity ON msglife_inbox (account, identity);
CREATE INDEX msglife_inbox_new ON msglife_inbox (account, id) WHERE state = 'new';
CREATE INDEX msglife_inbox_turn ON msglife_inbox (turn) WHERE turn IS NOT NULL;
CREATE INDEX msglife_inbox_history ON msglife_inbox (account, conversation, id);
CREATE INDEX msglife_inbox_message ON msglife_inbox (account, conversation, message, id)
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
INSERT INTO "sqlite_sequence" VALUES('msglife_intents',17);
INSERT INTO "sqlite_sequence" VALUES('msglife_wakeups',5);
COMMIT;
