"""Keeps a voter's, rater's or reviewer's account to its own pages. Elsewhere it is a visitor.

`request.account` is whoever is signed in, for the header and for arenas. It gives no right.
"""

from django.contrib.auth.models import AnonymousUser, User
from django.http import HttpRequest, HttpResponse
from django.utils.functional import SimpleLazyObject

from imagejury.accounts import roles
from imagejury.middleware import Handler

OWN_PAGES = ("/home/", "/answers/", "/password/")
#: Where signing in leads. It sends them on.
FIRST_PAGE = "/manage/"


def confine(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        account, path = request.user, request.path_info

        def as_admitted() -> object:
            role = roles.of(account) if isinstance(account, User) else None
            if role not in roles.CONFINED or path in (FIRST_PAGE, "/sign-out/"):
                return account
            at_home = role != roles.Role.VOTER and path.startswith(OWN_PAGES)
            return account if at_home else AnonymousUser()

        vars(request).update(account=account, user=SimpleLazyObject(as_admitted))
        return get_response(request)

    return middleware
