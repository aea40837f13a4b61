from msglife_core.testing.store_suite import StoreSuite


class TestPostgres(StoreSuite):
    pass
