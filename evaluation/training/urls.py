from django.urls import path

from evaluation.training import views

MANAGED = "manage/benchmarks/<slug:slug>/training/"

app_name = "training"
urlpatterns = [
    path(MANAGED, views.overview, name="overview"),
    path(MANAGED + "evaluators/<int:pk>/", views.evaluator, name="evaluator"),
]
