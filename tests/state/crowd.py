"""Jobs that reach the data branch at the same moment, on a simulated clock."""

import heapq
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random
from unittest.mock import patch

from evaldrift import http
from evaldrift.state import branch
from tests.state.jobs import prepare, requests_of


class Clock:
    """Runs one job at a time, whichever is due first, so that a seed decides every race."""

    def __init__(self):
        self.now, self._due, self._order = 0.0, [], itertools.count()

    def run(self, steps):
        def in_turn(step, turn):
            turn.wait()
            try:
                return step()
            finally:
                self._wake_next()

        turns = [self._turn_after(0) for _ in steps]
        with ThreadPoolExecutor(len(steps)) as pool:
            outcomes = pool.map(in_turn, steps, turns)
            self._wake_next()
            return list(outcomes)

    def sleep(self, seconds):
        turn = self._turn_after(seconds)
        self._wake_next()
        turn.wait()

    def _turn_after(self, seconds):
        turn = threading.Event()
        heapq.heappush(self._due, (self.now + seconds, next(self._order), turn))
        return turn

    def _wake_next(self):
        if self._due:
            self.now, _, turn = heapq.heappop(self._due)
            turn.set()


def run_matrix(platform, scores, *, seed=0, request_seconds=0.4):
    """Run a job for each score. Return the outcomes, the requests and the simulated seconds."""
    clock, random, send = Clock(), Random(seed), http.send

    def send_slowly(request, read):
        clock.sleep(request_seconds * random.uniform(0.5, 1.5))
        return send(request, read)

    steps = [
        prepare(platform, "schedule", score, matrix=json.dumps({"set": n}))
        for n, score in enumerate(scores)
    ]
    with (
        patch.object(http, "send", send_slowly),
        patch.object(http, "sleep", clock.sleep),
        patch.object(branch, "SystemRandom", lambda: random),
    ):
        outcomes, requests = requests_of(platform, lambda: clock.run(steps))
    return outcomes, requests, clock.now
