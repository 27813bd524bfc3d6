from dragoman import client


def test_the_package_offers_the_names_of_the_first_release():
    names = {"AsyncClient", "Client", "DEFAULT_RETRY_FOR", "DEFAULT_TIMEOUT", "DEFAULT_URL"}
    assert names | {"FILE_EVENTS", "TEXT_EVENTS"} <= set(dir(client))
