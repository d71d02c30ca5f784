from tests.support import make


def test_the_admin_opens_for_an_owner(db):
    study = make.study()
    client = make.signed_in(make.member(study))
    for url in [
        "/admin/",
        "/admin/cohorts/study/",
        f"/admin/cohorts/study/{study.pk}/change/",
        "/admin/cohorts/job/",
    ]:
        assert client.get(url).status_code == 200
    assert make.in_portal(make.participant(study)).get("/").status_code == 200
