"""Prepared SQL, and its batches on Postgres."""

from decimal import Decimal

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.forms import model_to_dict

from annotation import studies
from annotation.models import Assignment, Rater, Study
from benchmarks import quick
from benchmarks.models import Change
from benchmarks.postgres.pipeline import Pipeline
from tests.annotation.crowd import Person
from tests.factories import make_benchmark

AWKWARD = "100% \"so\" \\ 'a'; %s $1 ],[ é 🙂\n"


@pytest.fixture
def study(db):
    return studies.create(make_benchmark(), protocol="pairwise", instructions=AWKWARD)


def test_rows_read_in_a_batch_equal_those_of_the_orm(study):
    Study.objects.update(hourly_pay=Decimal("12.10"), pair_weights={"1:2": 0.1, AWKWARD: 1})
    Person(study).answer(choice="left")
    for model in (Study, Rater, Assignment):
        with quick.atomic():
            found = {each.pk: each for each in quick.select(model, "1 = %s", 1)}
        assert {pk: model_to_dict(each) for pk, each in found.items()} == {
            each.pk: model_to_dict(each) for each in model.objects.all()
        }


def test_a_new_instance_equals_one_made_by_its_class(study):
    given = {"rater_id": 1, "shown": [2, 3], "created": study.created}
    first, second = (quick.new(Assignment, **given) for _ in range(2))
    assert first.pk != second.pk
    assert vars(first) | {"_state": 0} == vars(Assignment(id=first.pk, **given)) | {"_state": 0}
    with pytest.raises(TypeError, match="rater"):
        quick.new(Assignment, rater=Rater())


def test_a_list_of_words_is_one_parameter(study):
    for values, found in (([], []), (["a,b", "}"], []), (["", 'so "a\\b"'], [(study.pk,)])):
        Study.objects.update(consent='so "a\\b"')
        among, listed = quick.among("consent", values)
        assert quick.rows(f"SELECT id FROM annotation_study WHERE {among}", listed) == found


def test_statements_keep_their_order_among_themselves_and_with_the_orm(study):
    read = "SELECT consent FROM annotation_study WHERE id = %s"
    with quick.atomic():
        before = quick.rows_later(read, study.pk)
        study.consent = AWKWARD
        quick.update(study, "consent")
        after, nothing = quick.rows_later(read, study.pk), quick.rows_later(read, -1)
        assert Study.objects.get().consent == AWKWARD
        assert (nothing(), after(), before()) == ([], [(AWKWARD,)], [("",)])
        quick.insert(Change(source_id=study.source_id))
    assert Change.objects.filter(source=study.source).exists()


def test_a_write_that_fails_late_takes_all_back_and_the_connection_goes_on(study):
    for _ in range(2):
        with pytest.raises(IntegrityError), transaction.atomic(), quick.atomic():
            quick.write("UPDATE annotation_study SET consent = %s", "changed")
            quick.write("UPDATE annotation_task SET taken = %s", 99)
    assert Study.objects.get().consent == ""


@pytest.mark.parametrize("ahead", [0, 3])
def test_an_answer_takes_three_trips_to_postgres(study, monkeypatch, ahead):
    if connection.vendor != "postgresql":
        pytest.skip("Needs DATABASE_URL.")
    person, trips, send = Person(study), [], Pipeline.send

    def counted(pipeline):
        trips.extend([pipeline.statements] if pipeline.statements else [])
        send(pipeline)

    def unbatched(execute, sql, *rest):
        assert "SAVEPOINT" in sql  # The test is all one transaction.
        return execute(sql, *rest)

    path = f"assignments/{person.next(ahead=ahead)['assignment']['id']}/answer"
    monkeypatch.setattr(Pipeline, "send", counted)
    with connection.execute_wrapper(unbatched):
        assert len(person.ok(path, answer={"choice": "tie"}, ahead=ahead)["upcoming"]) == ahead
    assert len(trips) == 3


def test_a_transaction_of_its_own_commits_whole_or_not_at_all(transactional_db):
    study, seen = studies.create(make_benchmark(), protocol="pairwise"), []
    change = "UPDATE annotation_study SET consent = %s"
    with pytest.raises(KeyError), quick.atomic():
        quick.write(change, "sent, and taken back")
        transaction.on_commit(lambda: seen.append("too early"))
        raise KeyError(Study.objects.get().consent)
    with pytest.raises(IntegrityError), quick.atomic():  # Only the commit checks a foreign key.
        quick.write(change, "refused")
        quick.insert(Change(source_id=study.source_id + 1))
    assert Study.objects.get().consent == ""
    with quick.atomic():
        quick.write(change, "kept")
        transaction.on_commit(lambda: seen.append(quick.select(Study, "1 = %s", 1)[0].consent))
    connection.close()
    assert seen == ["kept"] == [Study.objects.get().consent]


def test_a_connection_lost_in_a_batch_is_replaced(transactional_db):
    if connection.vendor != "postgresql":
        pytest.skip("Needs DATABASE_URL.")
    with pytest.raises(OperationalError), quick.atomic():
        assert quick.rows("SELECT 1 + %s", 1) == [(2,)]
        quick.rows("SELECT pg_terminate_backend(pg_backend_pid())")
    with quick.atomic():
        assert quick.rows("SELECT 1 + %s", 2) == [(3,)]
    assert connection.connection.autocommit
