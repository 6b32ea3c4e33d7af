"""Answers calls to the functions of one system's driver.py: a line of JSON in, and a line of JSON out."""

import asyncio
import inspect
import json
import os
import socket
import sys
import traceback

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("The Python systems run only without a network. Use scripts/with_peers.sh")

# Whatever the system prints goes to stderr, and cannot be taken for a reply.
replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

# Keeps __pycache__ out of the checkout.
sys.pycache_prefix = os.path.join(sys.prefix, "bytecode")
sys.path.insert(0, os.path.join(os.path.dirname(__file__), sys.argv[1]))
import driver

for line in sys.stdin.buffer:
    name, args = json.loads(line)
    function = getattr(driver, name)
    try:
        value = function(*args)
        if inspect.iscoroutine(value):
            value = asyncio.run(value)
        reply = json.dumps({"value": value}, allow_nan=False)
    except Exception as error:
        reply = json.dumps({"type": type(error).__name__, "message": str(error), "trace": traceback.format_exc()})
    print(reply, file=replies, flush=True)
