"""Keeps ClickHouse running on a directory, and answers each line of JSON on standard input with another."""

import json
import sys

from chdb.session import Session


def main(directory: str) -> None:
    with Session(directory) as session:
        for line in sys.stdin:
            request = json.loads(line)
            try:
                result = session.query(request["sql"], "JSONCompactStringsEachRow", params=request["params"])
                reply = {"rows": [json.loads(row) for row in result.bytes().splitlines()]}
            except RuntimeError as error:
                reply = {"error": str(error)}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
