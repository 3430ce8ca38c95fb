"""Images for pages. The signed address is the permission: only a page that may show one has it."""

from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from benchmarks import visibility
from benchmarks.images import renditions
from benchmarks.images.addresses import hash_in
from benchmarks.models import Image


@require_safe
def image(request: HttpRequest, token: str, size: str) -> HttpResponse:
    try:
        sha256 = hash_in(token)
    except signing.BadSignature:
        raise Http404 from None
    found = get_object_or_404(Image, sha256=sha256)
    if size not in renditions.SIZES or not visibility.may_see_image(request.user, found):
        raise Http404
    return renditions.response(found, size)
