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
INSERT INTO "msglife_accounts" VALUES('bot','fake-bot','Fake bot','b134e200','b134e200',NULL,'ready','Fake bot','host',1,1,1.7987616000283634663e+09,1.79876248482302713389e+09,NULL);
CREATE TABLE msglife_audience_parts (
    audience BIGINT PRIMARY KEY REFERENCES msglife_audiences ON DELETE CASCADE,
    parts TEXT NOT NULL
);
INSERT INTO "msglife_audience_parts" VALUES(1,'[{"text":{"text":"news"},"files":[{"name":"news.txt","kind":"file","media_type":"text/plain","size":4,"blob":"715a6bb2a953c2ce81d2ca7b487116f6"}]}]');
CREATE TABLE msglife_audiences (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    broadcast BIGINT NOT NULL REFERENCES msglife_broadcasts ON DELETE CASCADE,
    account TEXT NOT NULL,
    variant TEXT NOT NULL,
    on_unknown TEXT NOT NULL,
    total BIGINT NOT NULL DEFAULT 0,
    waiting BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "msglife_audiences" VALUES(1,1,'bot','d5ea149e6db6964b9f5931eab826ff9c','hold',2,2);
CREATE TABLE msglife_blob_uses (
    blob TEXT NOT NULL,
    intent BIGINT NOT NULL,
    PRIMARY KEY (blob, intent)
);
INSERT INTO "msglife_blob_uses" VALUES('c58aeeda463607d2796e029a46c9b7e4',2);
INSERT INTO "msglife_blob_uses" VALUES('86eab5e6cb8444891be449201b1a5330',3);
INSERT INTO "msglife_blob_uses" VALUES('a7551a6e96e85ab79badf51f28c4ba19',15);
CREATE TABLE msglife_blobs (
    id TEXT PRIMARY KEY,
    created_at DOUBLE PRECISION NOT NULL
, broadcast BIGINT);
INSERT INTO "msglife_blobs" VALUES('c58aeeda463607d2796e029a46c9b7e4',1.79876160004987835881e+09,NULL);
INSERT INTO "msglife_blobs" VALUES('86eab5e6cb8444891be449201b1a5330',1.79876160005435109133e+09,NULL);
INSERT INTO "msglife_blobs" VALUES('a7551a6e96e85ab79badf51f28c4ba19',1.79876248490342020985e+09,NULL);
INSERT INTO "msglife_blobs" VALUES('715a6bb2a953c2ce81d2ca7b487116f6',1798762484.91235,1);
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
INSERT INTO "msglife_broadcasts" VALUES(1,'news','d5ea149e6db6964b9f5931eab826ff9c','running',86400.0,0.0,0,1.79876248491297030451e+09,1.79876248491360306736e+09);
CREATE TABLE msglife_chunks (
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (blob, number)
);
INSERT INTO "msglife_chunks" VALUES('c58aeeda463607d2796e029a46c9b7e4',0,X'6661696C6564');
INSERT INTO "msglife_chunks" VALUES('86eab5e6cb8444891be449201b1a5330',0,X'68656C64');
INSERT INTO "msglife_chunks" VALUES('a7551a6e96e85ab79badf51f28c4ba19',0,X'70656E64696E67');
INSERT INTO "msglife_chunks" VALUES('715a6bb2a953c2ce81d2ca7b487116f6',0,X'6E657773');
CREATE TABLE msglife_fallbacks (
    intent BIGINT PRIMARY KEY REFERENCES msglife_intents ON DELETE CASCADE,
    body TEXT,
    successor BIGINT
);
INSERT INTO "msglife_fallbacks" VALUES(18,'[{"token":"4a0f55b8940b47b5","account":"bot","conversation":"spare","parts":[{"text":{"text":"alert"}}],"markable":[0],"on_unknown":"hold","ttl":1e-6}]',NULL);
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
INSERT INTO "msglife_followups" VALUES(7,'after_commit','bot',1,1.79876248576484394072e+09);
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
INSERT INTO "msglife_inbox" VALUES(1,'bot','2','done','','2','7e91618efa6fffa1','taken',1,NULL,1.79876247176609373092e+09,'{"id":"2","conversation":"done","sender":{"id":"person","name":"person"},"text":"done","message_id":"2","sent_at":1798762471.7640657,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(2,'bot','3','dropped','','3','c1ccf15bcc5586a3','dropped',NULL,'not_addressed',1.79876247176702666282e+09,'{"id":"3","conversation":"dropped","sender":{"id":"person","name":"person"},"text":"dropped","message_id":"3","is_group":true,"sent_at":1798762471.7641695,"raw":{"addressed":false}}');
INSERT INTO "msglife_inbox" VALUES(3,'bot','4','dead','','4','9c235a0c2aff5bd8','taken',3,NULL,1.79876247176948142044e+09,'{"id":"4","conversation":"dead","sender":{"id":"person","name":"person"},"text":"dead","message_id":"4","sent_at":1798762471.7641854,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(4,'bot','8','asking','','8','9e3aeba368c9583c','taken',4,NULL,1.79876248482234573364e+09,'{"id":"8","conversation":"asking","sender":{"id":"person","name":"person"},"text":"asking","message_id":"8","sent_at":1798762484.8221977,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(5,'bot','9','running','','9','3081822588425bbf','taken',5,NULL,1.79876248482307577129e+09,'{"id":"9","conversation":"running","sender":{"id":"person","name":"person"},"text":"running","message_id":"9","sent_at":1798762484.8222396,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(6,'bot','12','running','','12','510422db7ab8a141','taken',6,NULL,1.79876248488717579848e+09,'{"id":"12","conversation":"running","sender":{"id":"person","name":"person"},"text":"pending","message_id":"12","sent_at":1798762484.8859086,"raw":{"addressed":true}}');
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
INSERT INTO "msglife_intents" VALUES(1,'b785830865e76806','bot','sent','message','sent','6d6067715c162681efc5b44d194a313a',NULL,'hold',1.79876160002713561059e+09,1.79884800002713561052e+09,'sent','sent',1,0.0,1.79876160004327917104e+09,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["1"],"sent_at":1798761600.0432634}]}','[{"text":{"text":"sent"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(2,'9f135c9319102e44','bot','failed','message','failed','a9ec993dee325d9f0c1cc9b473e66788',NULL,'hold',1.79876160005048847199e+09,1.79884800005048847192e+09,'failed','failed',1,1.79876160034207248686e+09,1.79876160005322384841e+09,1,'{"state":"failed","due_at":1798761600.3420725,"attempts":{"count":1,"started_at":1798761600.0505872,"prepared":{"nonce":"9f135c9319102e44-0"},"failure":{"kind":"not_found","posted":"no","detail":"refused"},"clock_lead":1798755605.012823,"boot":"0/0"},"story":[{"at":1798761600.0531778,"part":0,"text":"not posted: refused (not_found)"}]}','[{"text":{"text":"failed"},"files":[{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"c58aeeda463607d2796e029a46c9b7e4"}]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(3,'207149fa8c759f92','bot','held','message','held','7d1c1c3f4dc19d084040d947dd350947',NULL,'hold',1.79876160005489563946e+09,1.79884800005489563939e+09,'held','unknown_after_send',1,1.79876202800765728952e+09,1.79876202800808167453e+09,28,'{"state":"held","due_at":1798762028.0076573,"attempts":{"count":1,"started_at":1798761600.0549679,"prepared":{"nonce":"207149fa8c759f92-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798761600.0549679,"last_maybe_at":1798761600.0561907,"maybes":1,"asks":26,"first_asked_at":1798761600.0567834,"clock_lead":1798755605.0128236,"boot":"0/0"},"story":[{"at":1798761600.0561907,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762007.1709619,"part":0,"text":"unresolved: the history cannot be read","times":26},{"at":1798762028.0080597,"part":0,"text":"held for an operator"}]}','[{"text":{"text":"held"},"files":[{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"86eab5e6cb8444891be449201b1a5330"}]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(4,'eb899d595738d6c1','bot','abandoned','message','abandoned','190f30c9f5c8a6f16303a1b86482401a',NULL,'hold',1.7987620280290350914e+09,1.79884842802903509141e+09,'abandoned','unknown_after_send',1,1.79876247176087808608e+09,1.79876247176248049743e+09,28,'{"state":"abandoned","due_at":1798762471.760878,"attempts":{"count":1,"started_at":1798762028.0291698,"prepared":{"nonce":"eb899d595738d6c1-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762028.0291698,"last_maybe_at":1798762028.0306463,"maybes":1,"asks":25,"first_asked_at":1798762028.0314422,"clock_lead":1798755605.012823,"boot":"0/0"},"story":[{"at":1798762028.0306463,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762446.5616972,"part":0,"text":"unresolved: the history cannot be read","times":25},{"at":1798762471.7610974,"part":0,"text":"held for an operator"},{"at":1798762471.7624805,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"abandoned"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(5,'b1427b0032d07b25','bot','done','message',NULL,NULL,NULL,'hold',1.79876247177558660507e+09,1.79884887177558660514e+09,'sent','sent',1,0.0,1.79876247177928400046e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["5"],"sent_at":1798762471.7792687,"reply_to_id":"2"}]}','[{"text":{"text":"re: done"},"reply_to":"2"}]',0,'',NULL,1,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(6,'136aa8d29f7aea11','bot','dead','message',NULL,NULL,NULL,'hold',1.79876248481510019302e+09,1.79884888481510019303e+09,'sent','sent',1,0.0,1.7987624848162531853e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["6"],"sent_at":1798762484.8162436,"reply_to_id":"4"}]}','[{"text":{"text":"Sorry, something went wrong and I could not answer that."},"reply_to":"4","origin":"msglife.failure"}]',0,'',NULL,3,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(7,'9b84c89f7191ff9e','bot','owed','message','owed','6d83122f33e01fc4527c35548a7c88d8',NULL,'hold',1.79876248481744050984e+09,1.79884888481744050978e+09,'sent','partial_failed',1,0.0,1.79876248481900548933e+09,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["7"],"sent_at":1798762484.8181932}],"side_effect_failure":{"kind":"unknown","posted":"maybe","detail":"RuntimeError: not yet"}}','[{"text":{"text":"owed"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(8,'58a19ace94a87331','bot','scheduled','message',NULL,NULL,NULL,'hold',1.79876248482020902638e+09,1.79885248482012200356e+09,'scheduled','queued',0,1.79876608482012200354e+09,NULL,0,'{"state":"scheduled","due_at":1798766084.820122}','[{"text":{"text":"scheduled"}}]',1,'',1.79876608482012200354e+09,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(9,'7d797abb244801d2','bot','cancelled','message',NULL,NULL,NULL,'hold',1798762484.82069,1.79885248482012200356e+09,'cancelled','suppressed',0,1.79876608482012200354e+09,1.79876248482166647916e+09,1,'{"state":"cancelled","due_at":1798766084.820122,"story":[{"at":1798762484.8216665,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"cancelled"}}]',1,'',1.79876608482012200354e+09,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(10,'6a6a40d663a13cea','bot','asking','message','msglife-turn:4:4ce3a2e7b7ec62f32a2fc5236395338f#1','91b15cbf8897ef96300f9468df62aded',NULL,'hold',1.79876248482783651356e+09,1.7988488848278365135e+09,'sent','sent',1,0.0,1.79876248488246083265e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["10"],"sent_at":1798762484.8824465,"reply_to_id":"8"}]}','[{"text":{"text":"Open?"},"buttons":[[{"label":"Yes","value":"msglife-ask:1525b84a872ea6b0:0"}]],"reply_to":"8"}]',0,'',NULL,4,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(12,'d7aabdd61bc66dbd','bot','unknown','message',NULL,NULL,NULL,'hold',1.79876248488606667514e+09,1.7988488848860666752e+09,'unknown_after_send','queued',1,1.79876248521294403075e+09,NULL,2,'{"state":"unknown_after_send","due_at":1798762485.212944,"attempts":{"count":1,"started_at":1798762484.886098,"prepared":{"nonce":"d7aabdd61bc66dbd-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762484.886098,"last_maybe_at":1798762484.8883283,"maybes":1,"asks":1,"first_asked_at":1798762484.8895843,"clock_lead":1798755605.0128236,"boot":"0/0"},"story":[{"at":1798762484.8883283,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762484.8895843,"part":0,"text":"unresolved: the history cannot be read"}]}','[{"text":{"text":"unknown"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(13,'7adaed0857e43e45','bot','long','message',NULL,NULL,NULL,'hold',1.79876248488962554926e+09,1.79884888488962554932e+09,'pending','queued',1,1.79876248489204406733e+09,NULL,3,'{"due_at":1798762484.892044,"receipts":[{"kind":"text","index":0,"platform_message_ids":["13"],"sent_at":1798762484.8909838}],"attempts":{"count":1,"started_at":1798762484.8914933,"prepared":{"nonce":"7adaed0857e43e45-1"},"failure":{"kind":"rate_limit","posted":"no","detail":"refused","retry_after":60},"clock_lead":1798755605.0128236,"boot":"0/0"},"story":[{"at":1798762484.892044,"part":1,"text":"not posted: refused (rate_limit)"}]}',NULL,1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(14,'91b6017ee936b8b8','bot','sending','message',NULL,NULL,NULL,'hold',1.79876248489032053946e+09,1.79884888489032053948e+09,'sending','queued',1,0.0,NULL,0,'{"state":"sending","attempts":{"count":1,"started_at":1798762484.8903446,"prepared":{"nonce":"91b6017ee936b8b8-0"},"clock_lead":1798755605.0128233,"boot":"0/0"}}','[{"text":{"text":"sending"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(15,'406b67c28268b738','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248490452194219e+09,1.79884888490452194212e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"pending"},"files":[{"name":"pending.txt","kind":"file","media_type":"text/plain","size":7,"blob":"a7551a6e96e85ab79badf51f28c4ba19"}]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(16,'e810e85184c5a97d','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248490573334695e+09,1.79884888490573334688e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"茶 🍵","spans":[{"style":"bold","start":0,"end":1}]},"buttons":[[{"label":"Yes","value":"Yes"}]]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(17,'02ec2e480ffa7b83','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248490644574163e+09,1.79884888490644574169e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"poll":{"question":"Tea?","options":["Yes","No"]}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(18,'72887d533a2f6524','bot','alert','message',NULL,NULL,NULL,'hold',1.79876248490702462202e+09,1.79876248490702557569e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"alert"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(19,'cddc34d19300dc9a','bot','status','message',NULL,'fe483218607a1766826928ef323ed1bb',NULL,'hold',1.79876248490885615348e+09,1.79884888490885615349e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"1%"}}]',1,'',NULL,NULL,'job',NULL);
INSERT INTO "msglife_intents" VALUES(20,'71d748cdb243e297','bot','status','message',NULL,'e4966de8a7ecbd4af595e0c546bf2707',NULL,'hold',1.7987624849110615253e+09,1.79884888491106152532e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"2%"}}]',1,'',NULL,NULL,'job',NULL);
CREATE TABLE msglife_links (
    token TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    file TEXT NOT NULL,
    once BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "msglife_links" VALUES('BjzvXkuC2qdLN0Cg6Oc5PJZ1V6sPgfE2','bot','c58aeeda463607d2796e029a46c9b7e4','{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"c58aeeda463607d2796e029a46c9b7e4"}',1,1.79876520005251431472e+09);
INSERT INTO "msglife_links" VALUES('dIq9hZcWhU9VpQ7zFqcxbFH2jtfgCtKk','bot','86eab5e6cb8444891be449201b1a5330','{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"86eab5e6cb8444891be449201b1a5330"}',1,1.7987652000554480553e+09);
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
INSERT INTO "msglife_questions" VALUES('1525b84a872ea6b0',4,'bot','asking','','open',5,'{"key":"msglife-turn:4:4ce3a2e7b7ec62f32a2fc5236395338f#1","text":"Open?","choices":[{"label":"Yes","value":"Yes"}],"who":["person"],"asked_at":1798762484.825667}',NULL);
CREATE TABLE msglife_recipients (
    broadcast BIGINT NOT NULL,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    audience BIGINT NOT NULL,
    place BIGINT,
    parts TEXT,
    PRIMARY KEY (broadcast, account, conversation)
);
INSERT INTO "msglife_recipients" VALUES(1,'bot','first',1,1,NULL);
INSERT INTO "msglife_recipients" VALUES(1,'bot','second',1,2,NULL);
CREATE TABLE msglife_reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    made_at DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "msglife_reports" VALUES(1,'bot',1.79876248491433811185e+09,0.0,'{"conversation":"gone","nonce":"n1","ids":["7"]}');
CREATE TABLE msglife_runs (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    place BIGINT NOT NULL,
    number BIGINT NOT NULL,
    ending TEXT NOT NULL,
    detail TEXT NOT NULL,
    ended_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, place)
);
INSERT INTO "msglife_runs" VALUES(3,1,1,'failed','RuntimeError: a bug',1.79876247177549552919e+09);
INSERT INTO "msglife_runs" VALUES(3,2,2,'failed','RuntimeError: a bug',1.7987624738788220882e+09);
INSERT INTO "msglife_runs" VALUES(3,3,3,'failed','RuntimeError: a bug',1.79876248481508874891e+09);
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
INSERT INTO "msglife_state" VALUES('bot','notice','"Channel:dead:6"',NULL,'true',1.79884888481622838975e+09);
INSERT INTO "msglife_state" VALUES('bot','preview','"running"',NULL,'{"turn:5":{"thread":null,"reply_to":"9","message_id":"11","can_finalize_in_place":false,"is_stopped":false,"may_show":null,"route":null,"drafted_at":1798762484.8813114}}',NULL);
INSERT INTO "msglife_state" VALUES('bot','hold','"long"',NULL,'[1798762544.8920286,60]',1.79876254489202857013e+09);
CREATE TABLE msglife_steps (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    name TEXT NOT NULL,
    number BIGINT NOT NULL,
    result TEXT,
    stored_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, name, number)
);
INSERT INTO "msglife_steps" VALUES(1,'count',1,'1',1.79876247177333569524e+09);
CREATE TABLE msglife_threads (
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT,
    answered_at DOUBLE PRECISION,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (account, conversation, thread)
);
INSERT INTO "msglife_threads" VALUES('bot','done','','{"answered":1}',NULL,1.79876247177557730674e+09);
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
    needs_owner BIGINT NOT NULL DEFAULT 0,
    opened_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    CONSTRAINT open_until_finished CHECK ((state IN ('done', 'dead')) = (finished_at IS NOT NULL))
);
INSERT INTO "msglife_turns" VALUES(1,'bot','done','','done',0,NULL,NULL,0,1.79876247177557730674e+09,0.0,1,0,0,0,1,NULL,'b1427b0032d07b25',NULL,0,1.79876247176939058308e+09,1.79876247177557730674e+09);
INSERT INTO "msglife_turns" VALUES(3,'bot','dead','','dead',0,NULL,NULL,0,1.79876248481508874891e+09,0.0,3,3,0,0,1,'RuntimeError: a bug','136aa8d29f7aea11',NULL,0,1.79876247177188730236e+09,1.79876248481508874891e+09);
INSERT INTO "msglife_turns" VALUES(4,'bot','asking','','asking',0,NULL,NULL,0,1798762484.88497,1.79887048482566690448e+09,1,0,0,0,1,NULL,NULL,'holder-1',0,1.79876248482410693169e+09,NULL);
INSERT INTO "msglife_turns" VALUES(5,'bot','running','','running',0,NULL,NULL,0,1.79876248482769250866e+09,1.79876248482769250866e+09,1,0,0,0,1,NULL,NULL,'holder-1',0,1.79876248482769250866e+09,NULL);
INSERT INTO "msglife_turns" VALUES(6,'bot','running','','queued',0,NULL,NULL,0,1.79876248488822579382e+09,0.0,0,0,0,0,1,NULL,NULL,NULL,0,1.79876248488822579382e+09,NULL);
CREATE TABLE msglife_wakeups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    topic TEXT NOT NULL,
    conversation TEXT NOT NULL,
    priority BIGINT NOT NULL,
    body TEXT NOT NULL DEFAULT ''
);
INSERT INTO "msglife_wakeups" VALUES(4,'bot','outbox','pending',1,'');
INSERT INTO "msglife_wakeups" VALUES(5,'bot','outbox','pending',1,'');
INSERT INTO "msglife_wakeups" VALUES(6,'bot','outbox','pending',1,'');
INSERT INTO "msglife_wakeups" VALUES(7,'bot','outbox','alert',1,'');
INSERT INTO "msglife_wakeups" VALUES(8,'bot','outbox','status',1,'');
INSERT INTO "msglife_wakeups" VALUES(9,'bot','outbox','status',1,'');
INSERT INTO "msglife_wakeups" VALUES(10,'bot','broadcast','',1,'');
INSERT INTO "msglife_wakeups" VALUES(11,'bot','report','',1,'');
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
INSERT INTO "sqlite_sequence" VALUES('msglife_intents',20);
INSERT INTO "sqlite_sequence" VALUES('msglife_wakeups',11);
INSERT INTO "sqlite_sequence" VALUES('msglife_broadcasts',1);
INSERT INTO "sqlite_sequence" VALUES('msglife_audiences',1);
INSERT INTO "sqlite_sequence" VALUES('msglife_reports',1);
COMMIT;
