import pytest

from tests.support.cluster import Cluster


@pytest.fixture
def cluster(postgres, transactional_db, smtp, tmp_path, settings):
    """PostgreSQL, a Redis of its own and an SMTP server. Each test starts the processes that it needs."""
    with Cluster(tmp_path, EMAIL_URL=smtp.url) as running:
        running.start_redis()
        settings.BASE_URL = running.url
        yield running
