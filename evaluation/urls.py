from django.urls import URLPattern

app_name = "evaluation"
urlpatterns: list[URLPattern] = []
api: list[URLPattern] = []
