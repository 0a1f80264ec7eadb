openapi: 3.0.3
info:
  title: HiCam
  version: "1"
  description: |
    Send batches of metrics, and ask about them. docs/api.md has examples.

    Integers are written in full, even past 2^53 and 2^63. Money is a decimal in a string.
    Times are RFC 3339, in the configured time zone. An unknown parameter, metric or tag is an error.

    A server without token files asks for no token. docs/operations/security.md covers tokens, TLS and client certificates.
security: [{readToken: []}, {session: []}]
paths:
  /v1/sum:
    get:
      operationId: sum
      summary: A counter's totals, the largest group first
      description: The range is the last 24 hours by default.
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/top"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The totals. A step without data has no row.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Completeness"
                  - type: object
                    required: [rows, total]
                    properties:
                      total: {type: integer, description: "Of all groups, those left out by `top` included."}
                      rows:
                        type: array
                        items:
                          type: object
                          additionalProperties: false
                          required: [tags, value, per_second]
                          properties:
                            tags: {$ref: "#/components/schemas/Tags"}
                            time: {$ref: "#/components/schemas/StepTime"}
                            value: {type: integer}
                            per_second: {type: number, description: "`value` over the part of the step or range that has passed."}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/gauge:
    get:
      operationId: gauge
      summary: A gauge's readings
      description: The range is the last 24 hours by default. Groups with the most readings come first.
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/top"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: What single senders read. A figure too large for a float is null.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Completeness"
                  - type: object
                    required: [rows]
                    properties:
                      rows:
                        type: array
                        items:
                          type: object
                          additionalProperties: false
                          required: [tags, min, max, mean, sum, count]
                          properties:
                            tags: {$ref: "#/components/schemas/Tags"}
                            time: {$ref: "#/components/schemas/StepTime"}
                            min: {type: number, nullable: true}
                            max: {type: number, nullable: true}
                            mean: {type: number, nullable: true}
                            sum: {type: number, nullable: true}
                            count: {type: integer}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/quantiles:
    get:
      operationId: quantiles
      summary: A histogram's quantiles
      description: The range is the last 24 hours by default. Groups with the most observations come first.
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: q, in: query, description: "Quantiles from 0 to 1, comma-separated.", schema: {type: string, default: "0.5,0.9,0.99"}}
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/top"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: Estimates, interpolated within buckets.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Completeness"
                  - type: object
                    required: [rows]
                    properties:
                      rows:
                        type: array
                        items:
                          type: object
                          additionalProperties: false
                          required: [tags, count, quantiles]
                          properties:
                            tags: {$ref: "#/components/schemas/Tags"}
                            time: {$ref: "#/components/schemas/StepTime"}
                            count: {type: integer, description: Observations.}
                            quantiles:
                              type: object
                              description: Null where the buckets say nothing of it.
                              additionalProperties: {type: number, nullable: true}
                              example: {"0.5": 0.004, "0.99": 0.21}
                            at_least:
                              type: array
                              description: The quantiles that fell past the last finite bound, and are given as that bound.
                              items: {type: string}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/metrics:
    get:
      operationId: metrics
      summary: The metrics that have data, and their tags
      description: For a tag's values, ask about the metric with `by`.
      parameters:
        - {name: prefix, in: query, description: Only the names that start so., schema: {type: string}}
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: Sorted by name.
          content:
            application/json:
              schema:
                type: object
                required: [metrics]
                properties:
                  truncated:
                    type: boolean
                    description: |
                      Present if there are more than 20,000 sets, or as many other metrics. The oldest are listed, and
                      `prefix` finds the rest. With CSV, the header `Hicam-Truncated` says so.
                  metrics:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [name, kind, tags, first, last]
                      properties:
                        name: {type: string}
                        kind: {type: string, enum: [counter, gauge, histogram, set]}
                        ids: {$ref: "#/components/schemas/IDType"}
                        tags: {type: array, items: {type: string}}
                        first: {type: string, format: date-time}
                        last: {type: string, format: date-time}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/datasets:
    get:
      operationId: datasets
      summary: Datasets or partitions that are hot, cold, or read mostly from another zone
      description: From fs.bytes. The range is the last 7 days by default.
      parameters:
        - name: view
          in: query
          description: |
            `hot`: read in the range, the most read first.
            `cold`: used before the range and not read in it, the longest unread first; its figures are of all time up to `to`.
            `remote`: more than half of the bytes read went to another zone, the largest saving first. It needs zones.
          schema: {type: string, enum: [hot, cold, remote], default: hot}
        - {name: by, in: query, description: "A partition is a `path`.", schema: {type: string, enum: [dataset, partition, path], default: dataset}}
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - {name: top, in: query, schema: {type: integer, minimum: 1, default: 100}}
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: Costs are of the range's traffic, at the prices in force at its end.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Completeness"
                  - type: object
                    required: [view, currency, more, rows]
                    properties:
                      view: {type: string}
                      currency: {type: string}
                      more: {type: boolean, description: "Whether `top` left rows out."}
                      rows: {type: array, items: {$ref: "#/components/schemas/Dataset"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/report:
    get:
      operationId: report
      summary: Who pays what for fs.bytes between zones
      description: The range is this month by default. The CSV has the lines.
      parameters:
        - {name: month, in: query, description: "Such as 2026-12, or `last`; in place of `from` and `to`.", schema: {type: string}}
        - {name: by, in: query, description: "The tags that name a payer, such as `owner`, or `owner,app`.", schema: {type: string, default: user}}
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: Lines add up to their payer's row, and rows to the total. The largest cost comes first.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Completeness"
                  - type: object
                    required: [by, currency, unit, rows, total]
                    properties:
                      by: {type: array, items: {type: string}}
                      currency: {type: string, example: USD}
                      unit: {type: string, description: What a price is for., enum: [GB, GiB, TB, TiB]}
                      total: {$ref: "#/components/schemas/Charge"}
                      rows:
                        type: array
                        items:
                          allOf:
                            - $ref: "#/components/schemas/Charge"
                            - type: object
                              required: [tags, lines]
                              properties:
                                tags: {$ref: "#/components/schemas/Tags"}
                                lines: {type: array, items: {$ref: "#/components/schemas/Line"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/distinct:
    get:
      operationId: distinct
      summary: Distinct counts, the largest group first
      description: |
        Whole days, and today by default. A range that starts within the last hour is counted by
        windows, so `from=-5m` is "online now".
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/period"
        - {name: each, in: query, description: "A row for each such period that the range touches, counted whole.", schema: {$ref: "#/components/schemas/Period"}}
        - $ref: "#/components/parameters/top"
        - $ref: "#/components/parameters/ids"
        - $ref: "#/components/parameters/progress"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/SetCompleteness"
                  - type: object
                    required: [rows]
                    properties:
                      rows:
                        type: array
                        items:
                          type: object
                          additionalProperties: false
                          required: [tags, value]
                          properties:
                            tags: {$ref: "#/components/schemas/Tags"}
                            time: {$ref: "#/components/schemas/StepTime"}
                            value: {type: integer}
            application/x-ndjson: {schema: {type: string}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/distinct/contains:
    get:
      operationId: contains
      summary: Whether one member was seen, and when last
      description: The range is as for /v1/distinct.
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: member, in: query, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/period"
        - $ref: "#/components/parameters/ids"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Completeness"
                  - type: object
                    required: [ids, contains, last_seen]
                    properties:
                      ids: {$ref: "#/components/schemas/IDType"}
                      contains: {type: boolean}
                      last_seen:
                        type: string
                        format: date-time
                        nullable: true
                        description: The start of the range's latest day with the member or, within the last hour, of the latest window.
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/distinct/overlap:
    get:
      operationId: overlap
      summary: How many of one cohort are in another
      description: |
        The plain parameters select the first cohort, as for /v1/distinct. The second is the same but for
        what the `second_` parameters say. Any of its three filters replaces all of the first's, and any
        of its `from`, `to` and `period` replaces the whole range.
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/period"
        - $ref: "#/components/parameters/ids"
        - {name: second_name, in: query, schema: {type: string}}
        - {name: second_where, in: query, description: "Empty for no filter.", schema: {type: array, items: {type: string}}}
        - {name: second_where_not, in: query, schema: {type: array, items: {type: string}}}
        - {name: second_match, in: query, schema: {type: array, items: {type: string}}}
        - {name: second_from, in: query, schema: {type: string}}
        - {name: second_to, in: query, schema: {type: string}}
        - {name: second_period, in: query, schema: {$ref: "#/components/schemas/Period"}}
        - $ref: "#/components/parameters/progress"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [first, second, both, share]
                properties:
                  first: {$ref: "#/components/schemas/Cohort"}
                  second: {$ref: "#/components/schemas/Cohort"}
                  both: {type: integer}
                  share: {type: number, nullable: true, description: "`both` over the first's `value`: retention. Null if that is 0."}
            application/x-ndjson: {schema: {type: string}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/distinct/export:
    get:
      operationId: exportSet
      summary: The members that /v1/distinct counts, as one partial
      description: |
        It streams, with no time limit while the client keeps reading. The `Hicam-` headers of a CSV answer
        say how complete it is. A failure after the first byte breaks the connection.
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/where_not"
        - $ref: "#/components/parameters/match"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/period"
        - $ref: "#/components/parameters/ids"
      responses:
        "200":
          description: A partial, which `hicam distinct` reads.
          content:
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: "#/components/responses/Error"}
  /v1/distinct/import:
    post:
      operationId: import
      security: [{sendToken: []}]
      summary: Backfill a day of a set, as `hicam distinct import` does
      description: It is safe to repeat. After 503, retry.
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: day, in: query, required: true, description: "In the configured time zone, and within retention.", schema: {type: string, format: date}}
        - {name: tag, in: query, description: "`key=value`; repeat it.", schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, description: "It must match the body and the set.", schema: {$ref: "#/components/schemas/IDType"}}
        - {name: replace, in: query, description: "Void all else that the day has in series with these tags. Not for today.", schema: {type: boolean}}
        - {name: check, in: query, description: "Only check the parameters; send no body.", schema: {type: boolean}}
      requestBody:
        content:
          application/octet-stream: {schema: {type: string, format: binary, description: A partial.}}
      responses:
        "200": {$ref: "#/components/responses/Imported"}
        "202": {$ref: "#/components/responses/Imported"}
        default: {$ref: "#/components/responses/Error"}
  /v1/batches:
    post:
      operationId: send
      security: [{sendToken: []}]
      summary: Send a batch, which is taken whole or not at all
      description: docs/clients/http.md describes the body, which may be gzip or zstd encoded. Retry the same bytes after 429 and 503.
      parameters:
        - {name: Hicam-Home, in: header, description: The id of the reducer that may count the batch., schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
            example: {tags: {app: demo}, counters: [{name: fs.bytes, value: 1048576, tags: {path: /data/trips, op: read}}]}
          application/x-protobuf: {schema: {type: string, format: binary}}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}
  /v1/reducers:
    get:
      operationId: reducers
      security: [{sendToken: []}, {readToken: []}, {peerToken: []}, {session: []}]
      summary: The live reducers
      parameters:
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: The list.
          content:
            application/json:
              schema:
                type: object
                required: [reducers]
                properties:
                  reducers: {$ref: "#/components/schemas/Reducers"}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drain:
    post:
      operationId: drain
      security: [{peerToken: []}]
      summary: Start draining this reducer, and say how far it is, as `hicam drain` does
      description: Repeat it until `drained`. It answers 409 if there is no other reducer.
      parameters:
        - {name: stay, in: query, description: "Once drained, run on until SIGTERM.", schema: {type: boolean}}
        - {name: id, in: query, description: "Answer 409 unless this is the reducer's id.", schema: {type: string}}
      responses:
        "200":
          description: The drain has begun.
          content:
            application/json:
              schema:
                type: object
                required: [id, drained, waiting_for]
                properties:
                  id: {type: string}
                  drained: {type: boolean}
                  waiting_for: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/handoff:
    post:
      operationId: handoff
      security: [{peerToken: []}]
      summary: Give a batch to its home, as another reducer does
      description: >-
        The batch is never passed on. 409: its id was counted with another body. 421: this reducer is not its home.
        The header Hicam-Home names the reducer that answered.
      requestBody:
        required: true
        description: One record of the journal, as docs/formats/data-directory.md describes it.
        content:
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}
  /v1/held:
    get:
      operationId: held
      security: [{peerToken: []}]
      summary: What this reducer holds for others
      parameters:
        - name: leaving
          in: query
          description: The id of the draining peer that asks, once it holds nothing for this reducer.
          schema: {type: string}
        - name: reducer
          in: query
          description: The id of a peer that has found this process listed under that id. Of the two runs, the later steps back.
          schema: {type: string}
        - {name: run, in: query, description: That peer's run., schema: {type: string}}
        - {name: started, in: query, description: "When that run began, in Unix milliseconds.", schema: {type: integer}}
      responses:
        "200":
          description: Bytes, by the id of their home.
          content:
            application/json:
              schema:
                type: object
                required: [held]
                properties:
                  held: {type: object, additionalProperties: {type: integer}}
                  run: {type: string, description: New at each start.}
                  started: {type: integer, description: "When the run began, in Unix milliseconds."}
                  stepped_back: {type: boolean, description: It has found an earlier run under its id.}
        default: {$ref: "#/components/responses/Error"}
  /v1/status:
    get:
      operationId: status
      summary: This process, and how far it has followed its events
      responses:
        "200":
          description: The status.
          content:
            application/json:
              schema:
                type: object
                properties:
                  role: {type: string}
                  version: {type: string}
                  now: {type: string, format: date-time}
                  window_ms: {type: integer}
                  flush_interval_ms: {type: integer}
                  time_zone: {type: string}
                  simulated: {type: boolean, description: "Set by `hicam demo`."}
                  source: {type: string, enum: [embedded, kafka]}
                  publisher: {type: string, enum: [publishing, standby, waiting, replica], description: Whether it writes distinct totals and the archive.}
                  feeds:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string, enum: [metrics, sets]}
                        as_of: {type: string, format: date-time, nullable: true}
                        catching_up: {type: boolean, description: It has not yet read all that there was since the server started.}
                        stalled: {type: boolean}
                        awaited: {type: array, description: "A phrase for each reducer that keeps `as_of` back.", items: {type: string}}
                        last_event: {type: string, format: date-time, nullable: true}
                        events: {type: integer}
                        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}}
                        unknown: {type: array, description: The windows that no progress record accounts for., items: {$ref: "#/components/schemas/Gap"}}
                  reducers: {$ref: "#/components/schemas/Reducers"}
                  reducer:
                    type: object
                    nullable: true
                    properties:
                      id: {type: string}
                      ready: {type: boolean}
                      problem: {type: string}
                      batches: {type: integer}
                      points: {type: integer}
                      duplicates: {type: integer}
                      refused: {type: integer}
                      events: {type: integer}
                      outbox_bytes: {type: integer}
                      held_bytes: {type: integer}
                      in_doubt: {type: integer}
  /v1/alerts:
    get:
      operationId: alerts
      summary: The quotas and link limits that are exceeded
      responses:
        "200":
          description: The firing alerts.
          content:
            application/json:
              schema:
                type: object
                properties:
                  evaluated_at: {type: string, format: date-time, nullable: true}
                  stale: {type: boolean, description: "No alert resolves while this is set: the feed is doubtful, or was so a short while ago, as after a start."}
                  rules: {type: integer, description: How many quotas and link limits are configured.}
                  problems: {type: array, description: "Failed checks and deliveries, as sentences.", items: {type: string}}
                  warnings: {type: array, description: "Bytes that a quota cannot place because a tag was folded, as sentences. Absent if there are none.", items: {type: string}}
                  alerts:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        labels: {$ref: "#/components/schemas/Tags"}
                        tags: {$ref: "#/components/schemas/Tags"}
                        summary: {type: string}
                        value: {type: number}
                        limit: {type: number}
                        since: {type: string, format: date-time}
  /v1/export:
    get:
      operationId: export
      summary: Hive-partitioned Parquet, for `hicam export`
      description: Sums, gauges and histograms, but no sets. While another export or a backup is under way, the status is 429.
      parameters:
        - {name: from, in: query, description: "Inclusive: RFC 3339, a date, or relative. 1970 by default.", schema: {type: string}}
        - {name: to, in: query, description: "Exclusive. By default, past the newest data.", schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Tar"}
        default: {$ref: "#/components/responses/Error"}
  /v1/backup:
    get:
      operationId: backup
      summary: A copy of the stores, for `hicam backup`
      responses:
        "200": {$ref: "#/components/responses/Tar"}
        default: {$ref: "#/components/responses/Error"}
  /v1/openapi.yaml:
    get:
      operationId: openapi
      summary: This file
      responses:
        "200": {description: The file.}
components:
  securitySchemes:
    sendToken: {type: http, scheme: bearer, description: "A line of `--send-tokens`."}
    readToken: {type: http, scheme: bearer, description: "A line of `--read-tokens`."}
    peerToken: {type: http, scheme: bearer, description: "A line of `--peer-tokens`."}
    session: {type: apiKey, in: cookie, name: hicam_session, description: "What a browser gets for a read token at `/sign-in`."}
  parameters:
    name: {name: name, in: query, required: true, description: The metric., schema: {type: string}, example: fs.bytes}
    by: {name: by, in: query, description: "The tags that tell rows apart, comma-separated.", schema: {type: string}, example: "app,op"}
    where:
      name: where
      in: query
      description: |
        `tag=value`, split at the first `=`. An empty value selects series without the tag. Repeat it:
        different tags must all match, and several values of one tag are alternatives.
      schema: {type: array, items: {type: string}}
    where_not: {name: where_not, in: query, description: "`tag=value`: leave these series out.", schema: {type: array, items: {type: string}}}
    match: {name: match, in: query, description: "`tag=regexp`: RE2, which must match the whole value.", schema: {type: array, items: {type: string}}}
    from: {name: from, in: query, description: "Inclusive: RFC 3339, a date, `now`, or relative, such as `-1h` or `-7d`.", schema: {type: string}}
    to: {name: to, in: query, description: "Exclusive, and written like `from`. Now by default.", schema: {type: string}}
    step: {name: step, in: query, description: "Split the range, into steps such as `1m` or `1d`. It is raised to a multiple of the coarsest data. Steps of whole days run from midnight to midnight, so one may be an hour longer or shorter.", schema: {type: string}}
    top: {name: top, in: query, description: "Keep only this many groups: the largest over the whole range.", schema: {type: integer, minimum: 1}}
    period: {name: period, in: query, description: "The calendar period that holds `from`, or now; in place of `to`.", schema: {$ref: "#/components/schemas/Period"}}
    ids: {name: ids, in: query, description: "For a set that has had several id types.", schema: {$ref: "#/components/schemas/IDType"}}
    progress:
      name: progress
      in: query
      description: |
        Answer in JSON lines: any number of `{"progress": 0.4}`, then the answer, or `{"error": "..."}`.
        A question that fails before the first line gets its usual status.
      schema: {type: boolean}
    format: {name: format, in: query, description: "CSV carries the range and the warnings in `Hicam-` headers.", schema: {type: string, enum: [json, csv], default: json}}
  responses:
    Error:
      description: "400: malformed. 401: no token, or an unknown one. 403: a token of another role, or no client certificate. 404: no such metric or tag. 422: past a limit. 429: too many questions at once; retry."
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string}
    Accepted:
      description: The batch is durable.
      content:
        application/json:
          schema:
            type: object
            required: [accepted, duplicate]
            properties:
              accepted: {type: integer}
              duplicate: {type: boolean}
    Imported:
      description: The members are durable. With 202 the feed is behind, and has not counted them yet.
      content:
        application/json:
          schema:
            type: object
            required: [members, counted]
            properties:
              ids: {$ref: "#/components/schemas/IDType"}
              members: {type: integer}
              counted: {type: boolean}
    Tar:
      description: A tar stream.
      content:
        application/x-tar: {schema: {type: string, format: binary}}
  schemas:
    Tags: {type: object, description: A tag that the group lacks is left out., additionalProperties: {type: string}}
    StepTime: {type: string, format: date-time, description: "The start of the step or period; only with `step` or `each`."}
    Period: {type: string, enum: [day, week, month, quarter]}
    IDType: {type: string, enum: [hash64, uuid, integer]}
    Money: {type: string, pattern: '^-?[0-9]+(\.[0-9]+)?$', example: "12.40"}
    MoneyOrNull: {type: string, nullable: true, pattern: '^-?[0-9]+(\.[0-9]+)?$', description: Null where a price is missing.}
    Reducers:
      type: array
      items:
        type: object
        properties:
          id: {type: string}
          address: {type: string}
          tls: {type: boolean, description: "It speaks HTTPS."}
          draining: {type: boolean, description: "It is leaving, and is the home of no new batch."}
    Gap:
      type: object
      description: "The windows between these times, and what happened to them. Without `from`, all before `to`."
      required: [to, detail]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        detail: {type: string}
    Completeness:
      type: object
      required: [from, to, completeness, as_of, age_seconds, stalled, filling_from, days_without_data, gaps, warnings]
      properties:
        from: {type: string, format: date-time, description: As really used.}
        to: {type: string, format: date-time, description: As really used.}
        step_ms: {type: integer, description: "As really used; only with `step`."}
        completeness:
          type: string
          enum: [complete, incomplete, unknown]
          description: "`incomplete` with a gap, or a feed that is stalled or catching up. `unknown` if no progress record accounts for some of the range."
        as_of: {type: string, format: date-time, nullable: true, description: "The answer has every batch that was acknowledged before then, apart from its gaps. Null until there is such a time."}
        age_seconds: {type: number, nullable: true, description: "Since `as_of`."}
        stalled: {type: boolean, description: "Kafka, the store or a reducer keeps `as_of` back by more than ordinary delay."}
        filling_from: {type: string, format: date-time, nullable: true, description: Windows from here on may still grow. Null if the range ends before them.}
        days_without_data: {type: array, description: "Days of the range, up to today, on which the metric has nothing.", items: {type: string, format: date}}
        gaps: {type: array, description: Those that touch the range., items: {$ref: "#/components/schemas/Gap"}}
        warnings: {type: array, description: "A stalled feed, gaps and other doubts, as sentences to show.", items: {type: string}}
        folded:
          type: array
          description: Data that a filter or group cannot place, because its tag was folded into `(other)`. Absent if there is none.
          items:
            type: object
            additionalProperties: false
            required: [tag, amount, warning]
            properties:
              tag: {type: string}
              amount: {type: integer, description: "A counter's sum, or a number of readings, observations or members, over the whole range."}
              warning: {type: string, description: "Also in `warnings`."}
    SetCompleteness:
      allOf:
        - $ref: "#/components/schemas/Completeness"
        - type: object
          required: [ids, collision_odds]
          properties:
            ids: {$ref: "#/components/schemas/IDType"}
            collision_odds: {type: number, description: "The chance, from 0 to 1, that the largest count is short because two ids share a hash."}
    Cohort:
      allOf:
        - $ref: "#/components/schemas/SetCompleteness"
        - type: object
          required: [name, value]
          properties:
            name: {type: string}
            value: {type: integer}
    Charge:
      type: object
      required: [bytes, unpriced_bytes, cost, exact_cost]
      properties:
        bytes: {type: integer, description: "All of them: priced, local and unpriced."}
        unpriced_bytes: {type: integer}
        cost: {$ref: "#/components/schemas/Money"}
        exact_cost: {$ref: "#/components/schemas/Money"}
    Line:
      type: object
      additionalProperties: false
      required: [src_zone, dst_zone, status, bytes, price, cost, exact_cost]
      properties:
        src_zone: {type: string}
        dst_zone: {type: string}
        status: {type: string, enum: [priced, local, unpriced], description: "`local` is within one zone, and free."}
        since: {type: string, format: date, description: "When the price came into force, if it is dated."}
        bytes: {type: integer}
        price: {$ref: "#/components/schemas/MoneyOrNull"}
        cost: {$ref: "#/components/schemas/MoneyOrNull"}
        exact_cost: {$ref: "#/components/schemas/MoneyOrNull"}
    Dataset:
      type: object
      additionalProperties: false
      required: [tags, zone, read_bytes, written_bytes, remote_read_bytes, remote_share, last_read, last_write, readers, cost, unpriced_bytes, move, copy]
      properties:
        tags: {$ref: "#/components/schemas/Tags"}
        zone: {type: string, description: "Where it is stored, or `unknown`."}
        read_bytes: {type: integer}
        written_bytes: {type: integer}
        remote_read_bytes: {type: integer, description: Known to have gone to another zone.}
        remote_share: {type: number, description: "Of `read_bytes`, from 0 to 1."}
        last_read: {type: string, format: date-time, nullable: true, description: The end of the latest window with a read.}
        last_write: {type: string, format: date-time, nullable: true}
        readers:
          type: array
          description: The largest first.
          items:
            type: object
            required: [zone, bytes]
            properties:
              zone: {type: string}
              bytes: {type: integer}
        cost: {$ref: "#/components/schemas/Money"}
        unpriced_bytes: {type: integer}
        move: {$ref: "#/components/schemas/Saving"}
        copy: {$ref: "#/components/schemas/Saving"}
    Saving:
      type: object
      nullable: true
      description: The zone that saves most. Null if none saves anything, or a price is missing.
      additionalProperties: false
      required: [zone, saving, break_even_bytes]
      properties:
        zone: {type: string}
        saving: {$ref: "#/components/schemas/Money"}
        break_even_bytes: {type: integer, nullable: true, description: "The dataset's size at which sending it there once costs the whole saving. Null if sending is free."}
