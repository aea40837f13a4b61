from msglife_core.testing.store_suite import StoreSuite


class TestSqlite(StoreSuite):
    pass
