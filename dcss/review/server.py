"""The web server. It answers only this machine, only its own page, and only with the token."""

import html
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, get_type_hints

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from dcss.errors import InputError
from dcss.io.folder import OutputFolder
from dcss.report import json_text
from dcss.review.desk import Desk
from dcss.settings import conforms
from dcss.steering import Steering

ACTIONS = ("questions", "answer", "learn", "move", "merge", "split", "rename", "level", "undo")
HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff"}


def _json(content: dict[str, Any], status: int = 200) -> Response:
    return Response(json_text(content), status, HEADERS, "application/json")


def _fits(body: Any, action: Callable[..., Any]) -> bool:
    kinds = {name: kind for name, kind in get_type_hints(action).items() if name != "return"}
    return (
        isinstance(body, dict)
        and body.keys() == kinds.keys()
        and all(conforms(body[key], kinds[key]) for key in body)
    )


def application(desk: Desk, token: str, port: int) -> Starlette:
    hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    def refusal(request: Request, given: str) -> Response | None:
        host = request.headers.get("host")
        if host not in hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return _json({"error": "Only the review page on this machine is answered."}, 403)
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            return _json(
                {"error": "Open the address that dcss review printed. It changes at each start."}, 403
            )
        return None

    def page(request: Request) -> Response:
        return refusal(request, request.query_params.get("token", "")) or HTMLResponse(
            desk.page(), headers=HEADERS
        )

    async def act(request: Request) -> Response:
        if refused := refusal(request, request.headers.get("authorization", "").removeprefix("Bearer ")):
            return refused
        action, body = getattr(desk, request.url.path[1:]), None
        with suppress(ValueError):
            body = await request.json()
        if not _fits(body, action):
            return _json({"error": "The request is malformed."}, 400)
        try:
            return _json(await run_in_threadpool(action, **body))  # type: ignore[arg-type]
        except InputError as error:
            return _json({"error": str(error)}, 400)
        except OSError as error:
            return _json({"error": f"This was not saved. {error.filename}: {error.strerror}."}, 500)

    return Starlette(
        routes=[Route("/", page), *(Route(f"/{name}", act, methods=["POST"]) for name in ACTIONS)]
    )


def serve(folder: OutputFolder, steering: Steering, port: int, opens_browser: bool) -> None:
    """Until it is interrupted. Answers that wait are then learned."""
    desk, token = Desk(folder, steering), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
        ) from None
    port = listener.getsockname()[1]
    address = f"http://127.0.0.1:{port}/?token={token}"
    config = uvicorn.Config(
        application(desk, token, port), log_level="warning", proxy_headers=False, ws="none"
    )
    with listener, tempfile.TemporaryDirectory() as private, suppress(KeyboardInterrupt):
        print(f"Review at {address}\nEach correction is saved as you make it. Stop with Ctrl+C.", flush=True)
        if opens_browser:
            # Other users can read a browser's arguments, so the token goes through a private file.
            opener = Path(private, "review.html")
            opener.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">')
            threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
        uvicorn.Server(config).run([listener])
    desk.learn()
