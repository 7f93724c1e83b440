"""Joins ranks as torch.distributed does: over the address and port in the environment."""

import os
import socket
import time

RANK, WORLD_SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
MASTER = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))


def device():
    return os.environ["CUDA_VISIBLE_DEVICES"].split(",")[int(os.environ["LOCAL_RANK"])]


def all_gather(word):
    """Returns every rank's word."""
    if RANK > 0:
        with _connect() as master:
            master.sendall(word.encode() + b"\n")
            return master.makefile().readline().split()
    with socket.create_server(MASTER) as server:
        peers = [server.accept()[0] for _ in range(WORLD_SIZE - 1)]
    words = [word] + [peer.makefile().readline().strip() for peer in peers]
    for peer in peers:
        peer.sendall(" ".join(words).encode() + b"\n")
    return words


def _connect():
    while True:
        try:
            return socket.create_connection(MASTER)
        except ConnectionRefusedError:
            time.sleep(0.02)
