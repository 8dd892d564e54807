"""Orders, on Ariadne at /graphql. At /reply, it answers as the request's `reply` says."""

import logging

from ariadne import QueryType, make_executable_schema
from ariadne.asgi import GraphQL
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from listening import serve

SCHEMA = """
    scalar Any
    type Query { order(id: ID!): Order, numbered(id: Int!): Order, echo(value: Any): Any }
    type Order { id: ID!, status: String!, customer: String }
"""
query = QueryType()


def no_customer(*_):
    raise LookupError("customer not found")


@query.field("order")
def order(_, info, id):
    if id == "archived":
        raise LookupError("order not found")
    if id == "locked":
        raise PermissionError(f"refused: {info.context['request'].headers.get('x-key')}")
    status = {"o1": "paid", "o2": "refunded"}.get(id)
    return status and {"id": id, "status": status, "customer": no_customer}


@query.field("echo")
def echo(*_, value):
    return [value]


async def reply(request):
    body = await request.json()
    status, answer = body["reply"]
    return JSONResponse(body if answer == "echo" else answer, status)


graphql = GraphQL(make_executable_schema(SCHEMA, query), logger="quiet")
logging.getLogger("quiet").disabled = True
serve(Starlette(routes=[Route("/graphql", graphql), Route("/reply", reply, methods=["POST"])]))
