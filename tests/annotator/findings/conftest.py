import pytest


@pytest.fixture
def get(client, project, reviewer):
    def get(page, /, user=reviewer, **query):
        client.force_login(user)
        return client.get(f"/projects/{project.pk}/{page}/", query)

    return get
