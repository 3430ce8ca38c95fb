from django.urls import URLPattern, path

from evaluation import views

MANAGED = "manage/benchmarks/<slug:slug>/"

app_name = "evaluation"
urlpatterns = [
    path(MANAGED + "new-run/<slug:metric>/", views.new, name="new"),
    path(MANAGED + "runs/<int:pk>/act", views.act, name="act"),
]
api: list[URLPattern] = []
