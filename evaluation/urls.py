from django.urls import URLPattern, path

from evaluation import api as routes
from evaluation.generation import api as making
from evaluation.own_prompts import views as own_prompts
from evaluation.views import generations, outputs, predictors, runs, training

MANAGED = "manage/benchmarks/<slug:slug>/"

app_name = "evaluation"
urlpatterns = [
    path(MANAGED + "new-run/<slug:metric>/", runs.new, name="new"),
    path(MANAGED + "runs/<int:pk>/act", runs.act, name="act"),
    path(MANAGED + "runs/<int:pk>/", runs.detail, name="run"),
    path(MANAGED + "ready-set/", runs.ready, name="ready"),
    path(MANAGED + "generate/", generations.page, name="generate"),
    path(MANAGED + "split/", runs.split, name="split"),
    path(MANAGED + "training/", training.overview, name="training"),
    path(MANAGED + "training/evaluators/<int:pk>/", training.evaluator, name="evaluator"),
    path("manage/studies/<slug:name>/prompts/", own_prompts.overview, name="visitors-prompts"),
    path("arena/<slug:name>/prompts/", own_prompts.ask, name="ask"),
    path("arena/<slug:name>/prompts/<uuid:key>/", own_prompts.own_prompt, name="own-prompt"),
    path("arena/<slug:name>/prompts/<uuid:key>/<slug:side>", own_prompts.image, name="own-image"),
    path("benchmarks/<slug:slug>/difficulty/", predictors.page, name="difficulty"),
    path("benchmarks/<slug:slug>/outputs/<int:pk>/", outputs.output, name="output"),
]
api: list[URLPattern] = [
    path("benchmarks/<slug:slug>/difficulty", predictors.Estimate.as_view(), name="difficulty"),
    path("benchmarks/<slug:slug>/generations", making.List.as_view(), name="generations"),
    path("benchmarks/<slug:slug>/generations/<int:pk>", making.Detail.as_view(), name="generation"),
    path("benchmarks/<slug:slug>/runs", routes.RunList.as_view(), name="runs"),
    path("benchmarks/<slug:slug>/runs/estimate", routes.RunEstimate.as_view(), name="estimate"),
    path("benchmarks/<slug:slug>/runs/<int:pk>", routes.RunDetail.as_view(), name="run"),
]
