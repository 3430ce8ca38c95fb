from django.urls import URLPattern, URLResolver, include, path, re_path
from django.urls.converters import UUIDConverter

from annotation.api import routes as rater
from annotation.api import studies as managed
from annotation.views import (
    answers,
    arenas,
    builder,
    home,
    quality,
    rating,
    rounds,
    studies,
    teams,
    wording,
)

app_name = "annotation"

_study = [
    path("", studies.overview, name="study"),
    path("arena/", arenas.overview, name="arena-overview"),
    path("settings/", studies.settings, name="settings"),
    path("wording/", wording.edit, name="wording"),
    path("languages/", wording.translate, name="languages"),
    path("act", studies.act, name="act"),
    path("<slug:kind>.csv", studies.sheet, name="sheet"),
    path("raters/", quality.rater_list, name="raters"),
    path("controls/", quality.control_list, name="controls"),
    path("reports/", quality.report_list, name="reports"),
    path("calibration/", rounds.overview, name="rounds"),
    path("calibration/<int:number>/", rounds.as_lead, name="round"),
    path("as/<slug:role>/", rating.as_staff, name="as"),
]
_home = [
    path("", home.overview, name="home"),
    path("again/<int:id>/", home.redo, name="redo"),
    path("rounds/<slug:study>/<int:number>/", home.round, name="own-round"),
]

urlpatterns = [
    re_path(
        rf"^shown/(?P<id>{UUIDConverter.regex})/(?P<slot>(?:input-)?[0-9]{{1,4}})"
        r"/(?P<size>screen|full)\Z",
        rating.image,
        name="image",
    ),
    path("rate/<slug:name>/<slug:invite>/", rating.rate, name="rate"),
    path("home/", include(_home)),
    path("home/<slug:secret>/", include(_home)),
    path("answers/<slug:name>/", answers.browse, name="answers"),
    path("answers/<slug:name>/<int:id>/", answers.act, name="review"),
    path("answers/<slug:name>/<int:id>/correct/", answers.correct, name="correct"),
    path("manage/teams/", teams.team_list, name="teams"),
    path("manage/teams/<slug:team>/", teams.team, name="team"),
    path("manage/teams/<slug:team>/payments.csv", teams.payments, name="team-sheet"),
    path("guidelines/<uuid:id>", rating.picture, name="picture"),
    path("protocols/<str:protocol>/form.js", rating.protocol_script, name="script"),
    path("arena/<slug:name>/", rating.arena, name="arena"),
    path("manage/benchmarks/<slug:slug>/new-study/", studies.new, name="new"),
    path("arena/<slug:name>/votes/", arenas.own_votes, name="own-votes"),
    path("manage/benchmarks/<slug:slug>/new-arena", arenas.new, name="new-arena"),
    path("manage/benchmarks/<slug:slug>/form", builder.serve, name="builder"),
    path("manage/studies/<slug:name>/", include(_study)),
]

_managed = [
    path("invites", managed.Invites.as_view(), name="invites"),
    path("raters", managed.Raters.as_view(), name="raters"),
    path("controls", managed.Controls.as_view(), name="controls"),
    path("translations", managed.Translations.as_view(), name="translations"),
    path("judgments", managed.Judgments.as_view(), name="judgments"),
    path("<slug:kind>.csv", managed.Sheet.as_view(), name="sheet"),
]
api: list[URLPattern | URLResolver] = [
    path("benchmarks/<slug:slug>/studies", managed.StudyList.as_view(), name="studies"),
    path("benchmarks/<slug:slug>/studies/<slug:study>/", include(_managed)),
    path("assignments/<uuid:id>/answer", rater.Answer.as_view(), name="answer"),
    path("assignments/<uuid:id>/skip", rater.Skip.as_view(), name="skip"),
    path("assignments/<uuid:id>/undo", rater.Undo.as_view(), name="undo"),
    path("studies/<slug:study>/next", rater.Next.as_view(), name="next"),
    path("studies/<slug:study>/guidelines", rater.Guidelines.as_view(), name="guidelines"),
    path("studies/<slug:study>/join", rater.Join.as_view(), name="join"),
]
