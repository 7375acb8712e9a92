"""A TCP relay on loopback that makes a server seem far away."""

import multiprocessing
import queue
import socket
import threading
import time
from contextlib import suppress

from .bench import Bench
from .client import require_loopback

Address = tuple[str, int]


def start(bench: Bench, target: Address, round_trip_seconds: float) -> int:
    """Returns the port of a relay that holds all bytes for half the round trip, in each direction.

    It has a process of its own, so that the clients' threads cannot delay it further."""
    require_loopback(target[0])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = (listener, target, round_trip_seconds / 2)
        process = multiprocessing.get_context("fork").Process(target=serve, args=arguments)
        process.start()
        bench.stack.callback(process.join)
        bench.stack.callback(process.terminate)
        return int(listener.getsockname()[1])


def serve(listener: socket.socket, target: Address, delay: float) -> None:
    while True:
        client, _ = listener.accept()
        threading.Thread(target=connect, args=(client, target, delay), daemon=True).start()


def connect(client: socket.socket, target: Address, delay: float) -> None:
    with client, socket.create_connection(target) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # TCP's handshake would take a round trip.
        time.sleep(2 * delay)
        answers = threading.Thread(target=forward, args=(server, client, delay), daemon=True)
        answers.start()
        forward(client, server, delay)
        answers.join()


def forward(source: socket.socket, sink: socket.socket, delay: float) -> None:
    """Passes on what `source` sends, and then its end. Reading goes on meanwhile, so delays do not add up."""
    held: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def read() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                held.put((time.monotonic() + delay, data))
        held.put((time.monotonic() + delay, b""))

    threading.Thread(target=read, daemon=True).start()
    while True:
        due, data = held.get()
        if (wait := due - time.monotonic()) > 0:
            time.sleep(wait)
        # If the sink has gone, the other direction finds its end and tells the source.
        with suppress(OSError):
            if data:
                sink.sendall(data)
            else:
                sink.shutdown(socket.SHUT_WR)
        if not data:
            return
