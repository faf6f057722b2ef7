"""Train an agent on a table of your own, and talk to it: python own_task.py OUT [METHOD]"""

import sys
from datetime import datetime
from pathlib import Path

import rejoinder

CLINIC = Path(__file__).with_name("clinic")


def main(out: str, method: str = "vrb") -> None:
    run = rejoinder.train(CLINIC, method=method, out=out)
    print(f"strict success {run.result['strict_success']:.3f}")

    agent = rejoinder.Agent.load(out, now=datetime(2027, 1, 5, 12))
    for acts in (
        [["inform", "doctor", "speciality", "cardiology"], ["inform", "doctor", "fee", "100"]],
        [["request", "doctor", "phone", "?"]],
        [["inform", "doctor", "date", "next Tuesday"], ["inform", "doctor", "time", "a quarter past two"]],
        [["inform", "doctor", "patient", "Tom Patel"], ["inform", "doctor", "mobile", "07700 900123"]],
        [["affirm", "general", "none", "none"]],
    ):
        print("user  ", acts)
        print("system", agent.respond(acts))


if __name__ == "__main__":
    main(*sys.argv[1:])
