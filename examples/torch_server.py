"""A small PyTorch server that classifies texts, and a client that loads it over loopback.

It knows nothing of libtrace. Its slow tail is real: a few texts are long, and attention is quadratic in their length.
"""

# mypy: disable-error-code="import"
import argparse
import hashlib
import http.client
import http.server
import json
import random
import threading
import time
import zlib

import torch
from torch.profiler import record_function

VOCABULARY, WIDTH, CLASSES = 8192, 256, 4


class Classifier(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window
        self.embedding = torch.nn.Embedding(VOCABULARY, WIDTH)
        layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, WIDTH, batch_first=True)
        self.encoder = torch.nn.TransformerEncoder(layer, 2)
        self.head = torch.nn.Linear(WIDTH, CLASSES)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """With a window, a token attends only to those in its own piece of the text."""
        pieces = self.embedding(tokens).split(self.window or len(tokens))
        encoded = torch.cat([self.encoder(piece[None])[0] for piece in pieces])
        return self.head(encoded.mean(0)).softmax(0)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    model: Classifier

    def do_POST(self) -> None:
        with record_function("request"), torch.inference_mode():
            with record_function("tokenize"):
                words = self.rfile.read(int(self.headers["Content-Length"])).split()
                tokens = torch.tensor([zlib.crc32(word) % VOCABULARY for word in words])
            with record_function("model"):
                answer = json.dumps(self.model(tokens).tolist()).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def send_requests(port: int, count: int, verbose: bool) -> None:
    chance, answers = random.Random(1), hashlib.sha256()
    lengths = [1024 if number % 50 == 49 else chance.choice((32, 48, 64)) for number in range(count)]
    connection = http.client.HTTPConnection("127.0.0.1", port)
    start = time.monotonic()
    for number, length in enumerate(lengths, 1):
        connection.request("POST", "/", " ".join(f"word{chance.randrange(5000)}" for _ in range(length)))
        answers.update(connection.getresponse().read())
        if verbose:
            print(number, flush=True)
    print(f"{count} answers in {time.monotonic() - start:.4f} s, digest {answers.hexdigest()[:16]}")
    connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--window", type=int, default=0, help="the most tokens that attend to each other; 0 is all")
    parser.add_argument("--threads", type=int, default=1, help="for each operator")
    parser.add_argument("--verbose", action="store_true", help="print the number of each request that is answered")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(1)
    Handler.model = Classifier(options.window).eval()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        send_requests(server.server_address[1], options.requests, options.verbose)
        server.shutdown()


if __name__ == "__main__":
    main()
