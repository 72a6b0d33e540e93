"""For load balancers and monitors."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from feeddock.web.visit import Visiting
from landing_core.errors import FeeddockError

router = APIRouter()


@router.api_route("/healthz", methods=["GET", "HEAD"])
def healthz(visit: Visiting) -> Response:
    """Anybody may ask, so it names nothing."""
    from feeddock.health import health

    try:
        ok = health(visit.dock).ok
    except FeeddockError:
        ok = False
    return JSONResponse({"ok": ok}, 200 if ok else 503)


@router.get("/metrics")
def measurements(visit: Visiting) -> Response:
    from feeddock.health import metrics

    return Response(metrics(visit.dock), media_type="text/plain; version=0.0.4")
