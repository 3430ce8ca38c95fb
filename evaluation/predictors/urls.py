from django.urls import path

from evaluation.predictors import views

BENCHMARK = "benchmarks/<slug:slug>/"

app_name = "predictors"
urlpatterns = [path(BENCHMARK + "difficulty/", views.page, name="board")]
api = [path(BENCHMARK + "difficulty", views.Estimate.as_view(), name="difficulty")]
