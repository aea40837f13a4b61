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
INSERT INTO "msglife_accounts" VALUES('bot','fake-bot','Fake bot','b134e200','b134e200',NULL,'ready','Fake bot','host',1,1,1.79876160001950669291e+09,1.79876248490287566185e+09,NULL);
CREATE TABLE msglife_audience_parts (
    audience BIGINT PRIMARY KEY REFERENCES msglife_audiences ON DELETE CASCADE,
    parts TEXT NOT NULL
);
INSERT INTO "msglife_audience_parts" VALUES(1,'[{"text":{"text":"news"},"files":[{"name":"news.txt","kind":"file","media_type":"text/plain","size":4,"blob":"bb431bcd852eed2490f94ebca6d11024"}]}]');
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
INSERT INTO "msglife_blob_uses" VALUES('0d158a289881ae3e30f359a42f2b3154',2);
INSERT INTO "msglife_blob_uses" VALUES('5ceea963b344906d7dbd126e5ab889a8',3);
INSERT INTO "msglife_blob_uses" VALUES('a3d0c531a2dad4f8b5683ab53ac3e059',15);
CREATE TABLE msglife_blobs (
    id TEXT PRIMARY KEY,
    created_at DOUBLE PRECISION NOT NULL
, broadcast BIGINT);
INSERT INTO "msglife_blobs" VALUES('0d158a289881ae3e30f359a42f2b3154',1.79876160009853506083e+09,NULL);
INSERT INTO "msglife_blobs" VALUES('5ceea963b344906d7dbd126e5ab889a8',1.79876160010423207283e+09,NULL);
INSERT INTO "msglife_blobs" VALUES('a3d0c531a2dad4f8b5683ab53ac3e059',1.79876248500730466844e+09,NULL);
INSERT INTO "msglife_blobs" VALUES('bb431bcd852eed2490f94ebca6d11024',1.7987624850246739387e+09,1);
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
INSERT INTO "msglife_broadcasts" VALUES(1,'news','d5ea149e6db6964b9f5931eab826ff9c','running',86400.0,0.0,0,1.79876248502593421934e+09,1.79876248502675199509e+09);
CREATE TABLE msglife_chunks (
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (blob, number)
);
INSERT INTO "msglife_chunks" VALUES('0d158a289881ae3e30f359a42f2b3154',0,X'6661696C6564');
INSERT INTO "msglife_chunks" VALUES('5ceea963b344906d7dbd126e5ab889a8',0,X'68656C64');
INSERT INTO "msglife_chunks" VALUES('a3d0c531a2dad4f8b5683ab53ac3e059',0,X'70656E64696E67');
INSERT INTO "msglife_chunks" VALUES('bb431bcd852eed2490f94ebca6d11024',0,X'6E657773');
CREATE TABLE msglife_fallbacks (
    intent BIGINT PRIMARY KEY REFERENCES msglife_intents ON DELETE CASCADE,
    body TEXT,
    successor BIGINT
);
INSERT INTO "msglife_fallbacks" VALUES(18,'[{"token":"343cec8d1556158a","account":"bot","conversation":"spare","parts":[{"text":{"text":"alert"}}],"markable":[0],"on_unknown":"hold","ttl":1e-6}]',NULL);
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
INSERT INTO "msglife_followups" VALUES(7,'after_commit','bot',1,1.7987624858432393074e+09);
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
INSERT INTO "msglife_inbox" VALUES(1,'bot','2','done','','2','7e91618efa6fffa1','taken',1,NULL,1.79876247184293532369e+09,'{"id":"2","conversation":"done","sender":{"id":"person","name":"person"},"text":"done","message_id":"2","sent_at":1798762471.840952,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(2,'bot','3','dropped','','3','c1ccf15bcc5586a3','dropped',NULL,'not_addressed',1.79876247184397220608e+09,'{"id":"3","conversation":"dropped","sender":{"id":"person","name":"person"},"text":"dropped","message_id":"3","is_group":true,"sent_at":1798762471.841024,"raw":{"addressed":false}}');
INSERT INTO "msglife_inbox" VALUES(3,'bot','4','dead','','4','9c235a0c2aff5bd8','taken',3,NULL,1.7987624718463573456e+09,'{"id":"4","conversation":"dead","sender":{"id":"person","name":"person"},"text":"dead","message_id":"4","sent_at":1798762471.841042,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(4,'bot','8','asking','','8','9e3aeba368c9583c','taken',4,NULL,1.79876248490199613571e+09,'{"id":"8","conversation":"asking","sender":{"id":"person","name":"person"},"text":"asking","message_id":"8","sent_at":1798762484.9017837,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(5,'bot','9','running','','9','3081822588425bbf','taken',5,NULL,1.79876248490298604968e+09,'{"id":"9","conversation":"running","sender":{"id":"person","name":"person"},"text":"running","message_id":"9","sent_at":1798762484.9018402,"raw":{"addressed":true}}');
INSERT INTO "msglife_inbox" VALUES(6,'bot','12','running','','12','510422db7ab8a141','taken',6,NULL,1.79876248498984384538e+09,'{"id":"12","conversation":"running","sender":{"id":"person","name":"person"},"text":"pending","message_id":"12","sent_at":1798762484.9882815,"raw":{"addressed":true}}');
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
INSERT INTO "msglife_intents" VALUES(1,'dbd084b7695379ef','bot','sent','message','sent','6d6067715c162681efc5b44d194a313a',NULL,'hold',1.79876160006860208516e+09,1.79884800006860208509e+09,'sent','sent',1,0.0,1.79876160009001231192e+09,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["1"],"sent_at":1798761600.0899885}]}','[{"text":{"text":"sent"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(2,'f4f43f453e3e5b39','bot','failed','message','failed','a9ec993dee325d9f0c1cc9b473e66788',NULL,'hold',1.79876160009945487974e+09,1.7988480000994548798e+09,'failed','failed',1,1.79876160039148139946e+09,1.79876160010266280177e+09,1,'{"state":"failed","due_at":1798761600.3914814,"attempts":{"count":1,"started_at":1798761600.099606,"prepared":{"nonce":"f4f43f453e3e5b39-0"},"failure":{"kind":"not_found","posted":"no","detail":"refused"},"clock_lead":1798759735.4321554,"boot":"0/0"},"story":[{"at":1798761600.1025867,"part":0,"text":"not posted: refused (not_found)"}]}','[{"text":{"text":"failed"},"files":[{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"0d158a289881ae3e30f359a42f2b3154"}]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(3,'0e970ecb838a1f72','bot','held','message','held','7d1c1c3f4dc19d084040d947dd350947',NULL,'hold',1.79876160010486292831e+09,1.79884800010486292838e+09,'held','unknown_after_send',1,1.79876202805682325358e+09,1.79876202805715394023e+09,28,'{"state":"held","due_at":1798762028.0568233,"attempts":{"count":1,"started_at":1798761600.1049905,"prepared":{"nonce":"0e970ecb838a1f72-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798761600.1049905,"last_maybe_at":1798761600.1066344,"maybes":1,"asks":26,"first_asked_at":1798761600.1074448,"clock_lead":1798759735.4321556,"boot":"0/0"},"story":[{"at":1798761600.1066344,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762007.2201278,"part":0,"text":"unresolved: the history cannot be read","times":26},{"at":1798762028.0571368,"part":0,"text":"held for an operator"}]}','[{"text":{"text":"held"},"files":[{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"5ceea963b344906d7dbd126e5ab889a8"}]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(4,'a181138cc97efc22','bot','abandoned','message','abandoned','190f30c9f5c8a6f16303a1b86482401a',NULL,'hold',1.79876202810629653929e+09,1.79884842810629653935e+09,'abandoned','unknown_after_send',1,1.79876247183764767642e+09,1.79876247183998870852e+09,28,'{"state":"abandoned","due_at":1798762471.8376477,"attempts":{"count":1,"started_at":1798762028.1064034,"prepared":{"nonce":"a181138cc97efc22-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762028.1064034,"last_maybe_at":1798762028.1080685,"maybes":1,"asks":25,"first_asked_at":1798762028.1093614,"clock_lead":1798759735.4321558,"boot":"0/0"},"story":[{"at":1798762028.1080685,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762446.6384668,"part":0,"text":"unresolved: the history cannot be read","times":25},{"at":1798762471.837869,"part":0,"text":"held for an operator"},{"at":1798762471.8399887,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"abandoned"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(5,'3fc6feb47935cd36','bot','done','message',NULL,NULL,NULL,'hold',1.79876247185253453249e+09,1.79884887185253453251e+09,'sent','sent',1,0.0,1.79876247185606431963e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["5"],"sent_at":1798762471.8560514,"reply_to_id":"2"}]}','[{"text":{"text":"re: done"},"reply_to":"2"}]',0,'',NULL,1,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(6,'1b548fc4c81fcf76','bot','dead','message',NULL,NULL,NULL,'hold',1.79876248489197850229e+09,1.79884888489197850231e+09,'sent','sent',1,0.0,1.79876248489352512363e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["6"],"sent_at":1798762484.8935082,"reply_to_id":"4"}]}','[{"text":{"text":"Sorry, something went wrong and I could not answer that."},"reply_to":"4","origin":"msglife.failure"}]',0,'',NULL,3,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(7,'443c3eeebbd36948','bot','owed','message','owed','6d83122f33e01fc4527c35548a7c88d8',NULL,'hold',1.79876248489509844774e+09,1.7988488848950984478e+09,'sent','partial_failed',1,0.0,1.79876248489727377896e+09,2,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["7"],"sent_at":1798762484.8961966}],"side_effect_failure":{"kind":"unknown","posted":"maybe","detail":"RuntimeError: not yet"}}','[{"text":{"text":"owed"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(8,'5ca0fda001fe5976','bot','scheduled','message',NULL,NULL,NULL,'hold',1.79876248489851236342e+09,1.798852484898391962e+09,'scheduled','queued',0,1.79876608489839196207e+09,NULL,0,'{"state":"scheduled","due_at":1798766084.898392}','[{"text":{"text":"scheduled"}}]',1,'',1.79876608489839196207e+09,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(9,'1b7f35a53fe37c13','bot','cancelled','message',NULL,NULL,NULL,'hold',1.7987624848996284008e+09,1.798852484898391962e+09,'cancelled','suppressed',0,1.79876608489839196207e+09,1.79876248490089321141e+09,1,'{"state":"cancelled","due_at":1798766084.898392,"story":[{"at":1798762484.9008932,"part":0,"text":"cancelled by an operator"}]}','[{"text":{"text":"cancelled"}}]',1,'',1.79876608489839196207e+09,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(10,'d388cc69fd60d93b','bot','asking','message','msglife-turn:4:4ce3a2e7b7ec62f32a2fc5236395338f#1','91b15cbf8897ef96300f9468df62aded',NULL,'hold',1.79876248491030192372e+09,1.79884888491030192373e+09,'sent','sent',1,0.0,1.79876248498418450354e+09,1,'{"state":"sent","receipts":[{"kind":"text","index":0,"platform_message_ids":["10"],"sent_at":1798762484.9841666,"reply_to_id":"8"}]}','[{"text":{"text":"Open?"},"buttons":[[{"label":"Yes","value":"msglife-ask:1525b84a872ea6b0:0"}]],"reply_to":"8"}]',0,'',NULL,4,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(12,'e50fc5fdbc5e7163','bot','unknown','message',NULL,NULL,NULL,'hold',1.7987624849884781838e+09,1.79884888498847818373e+09,'unknown_after_send','queued',1,1.79876248531602549556e+09,NULL,2,'{"state":"unknown_after_send","due_at":1798762485.3160255,"attempts":{"count":1,"started_at":1798762484.9885337,"prepared":{"nonce":"e50fc5fdbc5e7163-0"},"failure":{"kind":"unknown","posted":"maybe","detail":"no usable answer"},"first_maybe_at":1798762484.9885337,"last_maybe_at":1798762484.9911673,"maybes":1,"asks":1,"first_asked_at":1798762484.9926658,"clock_lead":1798759735.4321558,"boot":"0/0"},"story":[{"at":1798762484.9911673,"part":0,"text":"maybe posted: no usable answer (unknown)"},{"at":1798762484.9926658,"part":0,"text":"unresolved: the history cannot be read"}]}','[{"text":{"text":"unknown"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(13,'1f9994f57f634660','bot','long','message',NULL,NULL,NULL,'hold',1.79876248499271321297e+09,1.7988488849927132129e+09,'pending','queued',1,1.79876248499538588521e+09,NULL,3,'{"due_at":1798762484.995386,"receipts":[{"kind":"text","index":0,"platform_message_ids":["13"],"sent_at":1798762484.9942853}],"attempts":{"count":1,"started_at":1798762484.994898,"prepared":{"nonce":"1f9994f57f634660-1"},"failure":{"kind":"rate_limit","posted":"no","detail":"refused","retry_after":60},"clock_lead":1798759735.432156,"boot":"0/0"},"story":[{"at":1798762484.995386,"part":1,"text":"not posted: refused (rate_limit)"}]}',NULL,1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(14,'5d1aafc7d4a3af5b','bot','sending','message',NULL,NULL,NULL,'hold',1.79876248499361133569e+09,1.79884888499361133575e+09,'sending','queued',1,0.0,NULL,0,'{"state":"sending","attempts":{"count":1,"started_at":1798762484.9936411,"prepared":{"nonce":"5d1aafc7d4a3af5b-0"},"clock_lead":1798759735.4321558,"boot":"0/0"}}','[{"text":{"text":"sending"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(15,'38d9b54b3791154a','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248500848770137e+09,1.79884888500848770138e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"pending"},"files":[{"name":"pending.txt","kind":"file","media_type":"text/plain","size":7,"blob":"a3d0c531a2dad4f8b5683ab53ac3e059"}]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(16,'269fee1ccc32dc61','bot','pending','message',NULL,NULL,NULL,'hold',1.79876248501008462903e+09,1.7988488850100846291e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"茶 🍵","spans":[{"style":"bold","start":0,"end":1}]},"buttons":[[{"label":"Yes","value":"Yes"}]]}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(17,'2744b2ebc6bcdb9f','bot','pending','message',NULL,NULL,NULL,'hold',1.7987624850107808113e+09,1.79884888501078081136e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"poll":{"question":"Tea?","options":["Yes","No"]}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(18,'8072ff001da012c5','bot','alert','message',NULL,NULL,NULL,'hold',1.79876248501154494289e+09,1.79876248501154589656e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"alert"}}]',1,'',NULL,NULL,NULL,NULL);
INSERT INTO "msglife_intents" VALUES(19,'116b7a673f3ebe3f','bot','status','message',NULL,'fe483218607a1766826928ef323ed1bb',NULL,'hold',1.79876248501389265064e+09,1.79884888501389265057e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"1%"}}]',1,'',NULL,NULL,'job',NULL);
INSERT INTO "msglife_intents" VALUES(20,'4d62c89a93e352c0','bot','status','message',NULL,'e4966de8a7ecbd4af595e0c546bf2707',NULL,'hold',1.79876248501657724377e+09,1.79884888501657724379e+09,'pending','queued',0,0.0,NULL,0,'{}','[{"text":{"text":"2%"}}]',1,'',NULL,NULL,'job',NULL);
CREATE TABLE msglife_links (
    token TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    blob TEXT NOT NULL REFERENCES msglife_blobs ON DELETE CASCADE,
    file TEXT NOT NULL,
    once BIGINT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
INSERT INTO "msglife_links" VALUES('aSZ59Sv9TmQWvwkCrSTKw4b6H5N-himT','bot','0d158a289881ae3e30f359a42f2b3154','{"name":"failed.txt","kind":"file","media_type":"text/plain","size":6,"blob":"0d158a289881ae3e30f359a42f2b3154"}',1,1.79876520010146307947e+09);
INSERT INTO "msglife_links" VALUES('jNKPMYRWfIqBhrgGxcM-JyeZ2OsB1RNc','bot','5ceea963b344906d7dbd126e5ab889a8','{"name":"held.txt","kind":"file","media_type":"text/plain","size":4,"blob":"5ceea963b344906d7dbd126e5ab889a8"}',1,1.79876520010561919207e+09);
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
INSERT INTO "msglife_questions" VALUES('1525b84a872ea6b0',4,'bot','asking','','open',5,'{"key":"msglife-turn:4:4ce3a2e7b7ec62f32a2fc5236395338f#1","text":"Open?","choices":[{"label":"Yes","value":"Yes"}],"who":["person"],"asked_at":1798762484.9063478}',NULL);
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
INSERT INTO "msglife_reports" VALUES(1,'bot',1.79876248502963900569e+09,0.0,'{"conversation":"gone","nonce":"n1","ids":["7"]}');
CREATE TABLE msglife_runs (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    place BIGINT NOT NULL,
    number BIGINT NOT NULL,
    ending TEXT NOT NULL,
    detail TEXT NOT NULL,
    ended_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, place)
);
INSERT INTO "msglife_runs" VALUES(3,1,1,'failed','RuntimeError: a bug',1.79876247185242128367e+09);
INSERT INTO "msglife_runs" VALUES(3,2,2,'failed','RuntimeError: a bug',1.7987624739564855099e+09);
INSERT INTO "msglife_runs" VALUES(3,3,3,'failed','RuntimeError: a bug',1.79876248489196610452e+09);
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
INSERT INTO "msglife_state" VALUES('bot','notice','"Channel:dead:6"',NULL,'true',1.79884888489348864553e+09);
INSERT INTO "msglife_state" VALUES('bot','preview','"running"',NULL,'{"turn:5":{"thread":null,"reply_to":"9","message_id":"11","can_finalize_in_place":false,"is_stopped":false,"may_show":null,"route":null,"drafted_at":1798762484.9826543}}',NULL);
INSERT INTO "msglife_state" VALUES('bot','hold','"long"',NULL,'[1798762544.9953654,60]',1.79876254499536538129e+09);
CREATE TABLE msglife_steps (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    name TEXT NOT NULL,
    number BIGINT NOT NULL,
    result TEXT,
    stored_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, name, number)
);
INSERT INTO "msglife_steps" VALUES(1,'count',1,'1',1.79876247185022830965e+09);
CREATE TABLE msglife_threads (
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT,
    answered_at DOUBLE PRECISION,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (account, conversation, thread)
);
INSERT INTO "msglife_threads" VALUES('bot','done','','{"answered":1}',NULL,1.7987624718525276184e+09);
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
INSERT INTO "msglife_turns" VALUES(1,'bot','done','','done',0,NULL,NULL,0,1.7987624718525276184e+09,0.0,1,0,0,0,1,NULL,'3fc6feb47935cd36',NULL,0,1.79876247184621024135e+09,1.7987624718525276184e+09);
INSERT INTO "msglife_turns" VALUES(3,'bot','dead','','dead',0,NULL,NULL,0,1.79876248489196610452e+09,0.0,3,3,0,0,1,'RuntimeError: a bug','1b548fc4c81fcf76',NULL,0,1.79876247184845662122e+09,1.79876248489196610452e+09);
INSERT INTO "msglife_turns" VALUES(4,'bot','asking','','asking',0,NULL,NULL,0,1.79876248498726344108e+09,1.79887048490634775159e+09,1,0,0,0,1,NULL,NULL,'holder-1',0,1.79876248490426445003e+09,NULL);
INSERT INTO "msglife_turns" VALUES(5,'bot','running','','running',0,NULL,NULL,0,1.79876248491013336185e+09,1.79876248491013336185e+09,1,0,0,0,1,NULL,NULL,'holder-1',0,1.79876248491013336185e+09,NULL);
INSERT INTO "msglife_turns" VALUES(6,'bot','running','','queued',0,NULL,NULL,0,1.79876248499104261398e+09,0.0,0,0,0,0,1,NULL,NULL,NULL,0,1.79876248499104261398e+09,NULL);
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
INSERT INTO "sqlite_sequence" VALUES('msglife_intents',20);
INSERT INTO "sqlite_sequence" VALUES('msglife_wakeups',11);
INSERT INTO "sqlite_sequence" VALUES('msglife_broadcasts',1);
INSERT INTO "sqlite_sequence" VALUES('msglife_audiences',1);
INSERT INTO "sqlite_sequence" VALUES('msglife_reports',1);
COMMIT;
