"""sentence-transformers behind plain FastAPI, for `serving.py`. It prints its address, as `firth serve` does."""

import socket
import sys

import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sentence_transformers import SentenceTransformer

app = FastAPI()
models = {
    "float32": SentenceTransformer(sys.argv[1], device="cpu"),
    "bfloat16": SentenceTransformer(sys.argv[1], device="cpu").bfloat16(),
}


class Request(BaseModel):
    model: str
    input: str


@app.post("/threads")
def on_threads(request: Request):
    vector = models[request.model].encode(request.input)
    return JSONResponse({"data": [{"embedding": vector.tolist()}]})


@app.post("/loop")
async def in_the_event_loop(request: Request):
    return on_threads(request)


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
