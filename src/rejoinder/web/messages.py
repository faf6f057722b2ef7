"""JSON in and out. The structs that check a message also describe it in OpenAPI."""

from typing import Any, TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

LARGEST_BODY = 64 * 1024
_REFERENCE = "#/components/schemas/{name}"
_REFUSALS = {
    401: "The token is missing or wrong.",
    403: "The request comes from another site's page.",
    404: "No such id, or it has expired.",
    409: "It can take no more turns.",
    413: "The message is too large.",
    422: "The message is malformed.",
    502: "The owner's booking hook failed. The turn did not happen.",
    503: "As many are open as the server allows.",
}

Message = TypeVar("Message")


class Problem(msgspec.Struct):
    error: str


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    def response(self) -> Response:
        response = answer(Problem(str(self)), self.status)
        if self.status == 401:
            response.headers["www-authenticate"] = "Bearer"
        return response


def answer(message: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(message), status, media_type="application/json")


async def read(request: Request, kind: type[Message]) -> Message:
    """The request's message. An empty body is an empty object, and a large one is never held in memory."""
    body = b""
    while True:
        event = await request.receive()
        if event["type"] == "http.disconnect":
            raise ClientDisconnect
        body += event.get("body", b"")
        if len(body) > LARGEST_BODY:
            raise Refusal(413, f"a message may hold {LARGEST_BODY} bytes.")
        if not event.get("more_body"):
            break
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf") or b"{}", type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(422, f"{error}. See /openapi.json.") from None


class Description:
    """Collects the structs that routes take and give."""

    def __init__(self) -> None:
        self._kinds: list[type] = [Problem]

    def of(self, takes: type | None, gives: type | None, *refusals: int, status: int = 200) -> dict[str, Any]:
        """The keyword arguments of a route."""
        self._kinds += filter(None, (takes, gives))
        responses = {
            str(code): {"description": _REFUSALS[code], **_content(Problem)} for code in (401, 403, *refusals)
        }
        extra: dict[str, Any] = {"responses": responses | ({str(status): _content(gives)} if gives else {})}
        if takes:
            extra["requestBody"] = _content(takes)
        return {"status_code": status, "openapi_extra": extra}

    def schemas(self) -> dict[str, Any]:
        return msgspec.json.schema_components(self._kinds, ref_template=_REFERENCE)[1]


def with_id(route: dict[str, Any]) -> dict[str, Any]:
    """Describe the `{id}` of a path. Routes read it themselves, which is quicker than having it validated."""
    route["openapi_extra"]["parameters"] = [
        {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    ]
    return route


def _content(kind: type) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": {"$ref": _REFERENCE.format(name=kind.__name__)}}}}
