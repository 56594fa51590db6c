openapi: 3.1.0
info:
  title: Steward
  version: "1"
  description: The daemon's API. Its objects are those that the command line prints with --json. They may gain fields.
servers:
  - url: /
security:
  - token: []

paths:
  /api/openapi.yaml:
    get:
      operationId: describe
      summary: Get this file
      responses:
        "200": { description: This file, content: { application/yaml: {} } }
        default: { $ref: "#/components/responses/Error" }

  /api/runs:
    post:
      operationId: startRun
      summary: Send a message
      description: >-
        Answers once the run is on the disk. The messages of one session run in order.
        If the session waits for the answer to a question, the message is that answer, and its run is the one that asked.
      parameters:
        - { name: Idempotency-Key, in: header, description: A request that is repeated with the same key gets the same run, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [prompt]
              additionalProperties: false
              properties:
                prompt: { type: string, description: "/SKILL ARGS and /SERVER/PROMPT ARGS are expanded" }
                session: { type: string, description: Any name; the session is made if it is new }
                model: { type: string, description: "[provider/]model[:effort]" }
                autonomy: { enum: [conservative, standard, trusted] }
      responses:
        "202": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }
    get:
      operationId: listRuns
      summary: List the runs that are nobody's child, newest first
      parameters:
        - { name: session, in: query, schema: { type: string } }
        - { name: status, in: query, schema: { $ref: "#/components/schemas/Status" } }
        - { name: kind, in: query, schema: { type: string } }
        - { name: before, in: query, description: The last run of the previous page, schema: { type: string } }
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of runs
          headers: { Link: { $ref: "#/components/headers/Link" } }
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Run" } } } }
        default: { $ref: "#/components/responses/Error" }
  /api/runs/{run}:
    parameters: [{ $ref: "#/components/parameters/Run" }]
    get:
      operationId: getRun
      summary: Get a run
      responses:
        "200": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }
  /api/runs/{run}/events:
    parameters: [{ $ref: "#/components/parameters/Run" }]
    get:
      operationId: followRun
      summary: Stream a run's events, from its start until it ends or waits for the user
      parameters:
        - { name: Last-Event-ID, in: header, description: Go on after this event, schema: { type: string } }
      responses:
        "200":
          description: Server-sent events. The data of each is an Event, and its name is that event's type.
          content: { text/event-stream: { schema: { $ref: "#/components/schemas/Event" } } }
        "204": { description: "The run has stopped, and there is nothing after that event" }
        default: { $ref: "#/components/responses/Error" }
  /api/runs/{run}/cancel:
    parameters: [{ $ref: "#/components/parameters/Run" }]
    post:
      operationId: cancelRun
      summary: Stop a run for good
      responses:
        "200": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }
  /api/runs/{run}/resume:
    parameters: [{ $ref: "#/components/parameters/Run" }]
    post:
      operationId: resumeRun
      summary: Have the daemon go on with a run that was interrupted or has failed
      responses:
        "202": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }
  /api/runs/{run}/undo:
    parameters: [{ $ref: "#/components/parameters/Run" }]
    post:
      operationId: undoRun
      summary: Restore the files and facts that a run changed
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                force: { type: boolean, description: Also overwrite files that have changed since }
      responses:
        "200": { description: What was undone or skipped, content: { application/json: { schema: { $ref: "#/components/schemas/Undoing" } } } }
        default: { $ref: "#/components/responses/Error" }

  /api/sessions:
    get:
      operationId: listSessions
      summary: List the sessions in which the user has said something, the latest first
      parameters:
        - { name: before, in: query, description: The last session of the previous page, schema: { type: string } }
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of sessions
          headers: { Link: { $ref: "#/components/headers/Link" } }
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Session" } } } }
        default: { $ref: "#/components/responses/Error" }
  /api/sessions/{session}:
    parameters: [{ $ref: "#/components/parameters/Session" }]
    get:
      operationId: getSession
      summary: Get a session
      responses:
        "200": { description: The session, content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } } }
        default: { $ref: "#/components/responses/Error" }
  /api/sessions/{session}/items:
    parameters: [{ $ref: "#/components/parameters/Session" }]
    get:
      operationId: listItems
      summary: Read a session's log, with its messages, oldest first
      parameters:
        - { name: after, in: query, description: Only the items with a higher seq, schema: { type: integer, minimum: 0 } }
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of items
          headers: { Link: { $ref: "#/components/headers/Link" } }
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Item" } } } }
        default: { $ref: "#/components/responses/Error" }

  /api/inbox:
    get:
      operationId: listInbox
      summary: List what waits for an approval or an answer, oldest first
      responses:
        "200": { description: The inbox, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Question" } } } } }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/{id}/approve:
    parameters: [{ $ref: "#/components/parameters/ID" }]
    post:
      operationId: approve
      summary: Let a waiting call run
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                always: { type: boolean, description: Also grant what the item's own "always" describes }
      responses:
        "202": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/{id}/deny:
    parameters: [{ $ref: "#/components/parameters/ID" }]
    post:
      operationId: deny
      summary: Refuse a waiting call or question
      requestBody:
        content:
          application/json:
            schema: { type: object, additionalProperties: false, properties: { reason: { type: string } } }
      responses:
        "202": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/{id}/answer:
    parameters: [{ $ref: "#/components/parameters/ID" }]
    post:
      operationId: answer
      summary: Answer a waiting question
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: { type: string, description: "Any text, or the number of a choice, from 1" }
      responses:
        "202": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }

  /api/actions:
    get:
      operationId: listActions
      summary: List the actions, with those that are not valid last
      responses:
        "200": { description: The actions, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Action" } } } } }
        default: { $ref: "#/components/responses/Error" }
  /api/actions/{name}:
    parameters: [{ $ref: "#/components/parameters/Name" }]
    get:
      operationId: getAction
      summary: Get an action, with its latest firings
      parameters:
        - { name: history, in: query, schema: { type: integer, minimum: 0, maximum: 500, default: 10 } }
      responses:
        "200": { $ref: "#/components/responses/Action" }
        default: { $ref: "#/components/responses/Error" }
  /api/actions/{name}/run:
    parameters: [{ $ref: "#/components/parameters/Name" }]
    post:
      operationId: runAction
      summary: Fire an action now
      description: A reminder needs no run, so its answer is a blank one that is done.
      responses:
        "202": { $ref: "#/components/responses/Run" }
        default: { $ref: "#/components/responses/Error" }
  /api/actions/{name}/enable:
    parameters: [{ $ref: "#/components/parameters/Name" }]
    post:
      operationId: enableAction
      summary: Let an action fire again
      responses:
        "200": { $ref: "#/components/responses/Action" }
        default: { $ref: "#/components/responses/Error" }
  /api/actions/{name}/disable:
    parameters: [{ $ref: "#/components/parameters/Name" }]
    post:
      operationId: disableAction
      summary: Keep an action, but stop it firing
      responses:
        "200": { $ref: "#/components/responses/Action" }
        default: { $ref: "#/components/responses/Error" }

  /api/memory:
    get:
      operationId: searchMemory
      summary: Find facts and past turns, best first
      parameters:
        - { name: q, in: query, description: "Plain text; without it, the newest come first", schema: { type: string } }
        - { name: valid_at, in: query, description: What was true then, schema: { $ref: "#/components/schemas/When" } }
        - { name: known_at, in: query, description: What was believed then, schema: { $ref: "#/components/schemas/When" } }
        - { name: since, in: query, description: Only what was said or learnt since then, schema: { $ref: "#/components/schemas/When" } }
        - { name: type, in: query, schema: { type: string } }
        - { name: tag, in: query, description: All must match, schema: { $ref: "#/components/schemas/Texts" } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 500, default: 10 } }
      responses:
        "200": { description: The matches, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Memory" } } } } }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: remember
      summary: Add a fact, superseding the one with the same type and key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key, text]
              additionalProperties: false
              properties:
                key: { type: string }
                text: { type: string }
                type: { type: string, default: project_context }
                tags: { $ref: "#/components/schemas/Texts" }
                confidence: { type: number, maximum: 1, default: 1 }
                valid_from: { $ref: "#/components/schemas/When" }
                valid_to: { $ref: "#/components/schemas/When" }
      responses:
        "201": { description: The fact, content: { application/json: { schema: { $ref: "#/components/schemas/Memory" } } } }
        default: { $ref: "#/components/responses/Error" }

  /api/reports:
    get:
      operationId: listReports
      summary: List the reports, the latest first
      responses:
        "200": { description: The reports, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Report" } } } } }
        default: { $ref: "#/components/responses/Error" }
  /api/reports/{name}:
    parameters: [{ $ref: "#/components/parameters/Name" }]
    get:
      operationId: getReport
      summary: Get a report with its content; the name may have its extension
      responses:
        "200": { description: The report, content: { application/json: { schema: { $ref: "#/components/schemas/Report" } } } }
        default: { $ref: "#/components/responses/Error" }

  /api/usage:
    get:
      operationId: getUsage
      summary: Get what was spent, by day, model and action
      parameters:
        - { name: period, in: query, description: "all, today, week, month, a length such as 12h, 7d or 4w, or a first day", schema: { type: string, default: all } }
      responses:
        "200": { description: The spending, content: { application/json: { schema: { $ref: "#/components/schemas/Spending" } } } }
        default: { $ref: "#/components/responses/Error" }

  /api/notifications:
    get:
      operationId: listNotifications
      summary: List the latest notifications, newest first
      parameters: [{ $ref: "#/components/parameters/Limit" }]
      responses:
        "200": { description: The notifications, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Notification" } } } } }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: The token of serve.json }

  parameters:
    Run: { name: run, in: path, required: true, schema: { type: string } }
    Session: { name: session, in: path, required: true, schema: { type: string } }
    ID: { name: id, in: path, required: true, schema: { type: string } }
    Name: { name: name, in: path, required: true, schema: { type: string } }
    Limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 500, default: 50 } }

  headers:
    Link: { description: 'The next page, as <PATH>; rel="next", if there is one', schema: { type: string } }

  responses:
    Run: { description: The run as it stands, content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } } }
    Action: { description: The action, content: { application/json: { schema: { $ref: "#/components/schemas/Action" } } } }
    Error:
      description: >-
        400 for a mistake in the request, 401 without the token, 403 for a foreign Origin, 404, 405, 409 if it cannot be done as
        matters stand, 413 for a body over 1 MB, 421 for an unknown Host, 429 with Retry-After, 503 for a fault of the database.
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string, description: "The cause and the remedy, for people" }
    Time: { type: string, format: date-time }
    When: { type: string, description: A date or an RFC 3339 time }
    Texts: { type: array, items: { type: string } }
    Cost: { type: [number, "null"], description: US dollars; null if a model has no known price }
    Status: { enum: [queued, running, waiting, sleeping, interrupted, done, failed, cancelled] }
    Tokens:
      type: object
      required: [input, output, cache_read, cache_write]
      properties:
        input: { type: integer }
        output: { type: integer }
        cache_read: { type: integer }
        cache_write: { type: integer }
    Run:
      type: object
      required: [run, session, kind, status, prompt, answer, error, created, updated, usage, cost_usd, requests]
      properties:
        type: { const: done, description: Only in an event }
        run: { type: string }
        session: { type: string }
        parent: { type: string }
        root: { type: string }
        kind: { type: string, examples: [ask, action, workflow, background] }
        status: { $ref: "#/components/schemas/Status" }
        prompt: { type: string }
        answer: { type: string, description: The last reply }
        error: { type: string }
        created: { $ref: "#/components/schemas/Time" }
        updated: { $ref: "#/components/schemas/Time" }
        daemon: { type: boolean, description: The daemon takes it further whenever it can go on }
        wake: { $ref: "#/components/schemas/Time" }
        workspace: { type: string }
        model: { type: string, description: Only if one was chosen for this run }
        autonomy: { type: string }
        action: { type: string }
        cause: { type: string }
        max_turns: { type: integer }
        max_seconds: { type: integer }
        budget_usd: { type: number }
        channels: { $ref: "#/components/schemas/Texts" }
        context: { type: string }
        report: { type: string, description: "The report that a background task's answer is saved as" }
        machine: { type: string, description: "In a fleet, the only one whose workers may drive it" }
        client: { type: string, description: The MCP client that started it }
        allow: { $ref: "#/components/schemas/Texts" }
        outside: { type: boolean, description: Its message comes of outside content }
        usage: { $ref: "#/components/schemas/Tokens" }
        cost_usd: { $ref: "#/components/schemas/Cost" }
        requests: { type: integer }
        return: { description: What a workflow returned }
        notifications: { $ref: "#/components/schemas/Texts" }
    Call:
      type: object
      required: [id, name, args]
      properties:
        id: { type: string }
        name: { type: string }
        args: { type: object }
        fault: { type: string }
    Result:
      type: object
      required: [call_id, text]
      properties:
        call_id: { type: string }
        text: { type: string }
        images: { type: array, items: { type: object } }
        is_error: { type: boolean }
        final: { type: boolean }
    Event:
      anyOf:
        - type: object
          required: [type, run]
          properties:
            type: { enum: [start, text, thinking, retry, reply, tool_call, tool_result] }
            run: { type: string }
            session: { type: string }
            text: { type: string }
            model: { type: string }
            usage: { $ref: "#/components/schemas/Tokens" }
            call: { $ref: "#/components/schemas/Call" }
            result: { $ref: "#/components/schemas/Result" }
        - type: object
          description: A workflow's step that has ended
          required: [type, run, workflow, step, kind, state]
          additionalProperties: true
          properties:
            type: { const: step }
            run: { type: string }
            workflow: { type: string, description: The run of the workflow that has the step }
            task_run: { type: string, description: "The run of the step's task, if it is one" }
            step: { type: string }
            kind: { type: string }
            state: { const: ended }
        - $ref: "#/components/schemas/Run"
    Undoing:
      type: object
      required: [run, files, facts]
      properties:
        run: { type: string }
        facts: { $ref: "#/components/schemas/Texts" }
        files:
          type: array
          items:
            type: object
            required: [path, outcome]
            properties:
              path: { type: string }
              outcome: { type: string }
              reason: { type: string, description: Why it was skipped }
              copy: { type: string, description: "Where its later content is kept, if it was forced" }
    Session:
      type: object
      required: [session, title, created, updated, item_count]
      properties:
        session: { type: string }
        title: { type: string }
        created: { $ref: "#/components/schemas/Time" }
        updated: { $ref: "#/components/schemas/Time" }
        item_count: { type: integer }
    Item:
      type: object
      required: [session, seq, run, kind, time, body]
      properties:
        session: { type: string }
        seq: { type: integer }
        run: { type: string }
        kind: { type: string, examples: [message, started, asked, answered] }
        time: { $ref: "#/components/schemas/Time" }
        body: { description: "That of a message has its role (user, assistant or tool) and its parts" }
    Question:
      type: object
      required: [id, kind, text, tool, run, session, asked]
      properties:
        id: { type: string }
        kind: { enum: [approval, question] }
        text: { type: string }
        choices: { $ref: "#/components/schemas/Texts" }
        always: { type: string, description: What approving for good would grant }
        tool: { type: string }
        call_id: { type: string }
        run: { type: string }
        session: { type: string }
        asked: { $ref: "#/components/schemas/Time" }
    Firing:
      type: [object, "null"]
      required: [time, cause, status, cost_usd]
      properties:
        time: { $ref: "#/components/schemas/Time" }
        cause: { type: string }
        run: { type: string }
        status: { type: string }
        result: { type: string }
        cost_usd: { $ref: "#/components/schemas/Cost" }
        outside: { type: boolean }
    Action:
      type: object
      description: It also has the other fields of its entry in the file of actions. One that is not valid has only name, file, line and error.
      required: [name]
      additionalProperties: true
      properties:
        name: { type: string }
        key: { type: string }
        kind: { type: string }
        when: { type: string, description: Its trigger in words }
        prompt: { type: string }
        trigger: { type: object, description: Without its secret }
        enabled: { type: boolean }
        next: { type: [string, "null"], format: date-time }
        running: { type: string, description: The run in progress }
        failures: { type: integer, description: In a row }
        last: { $ref: "#/components/schemas/Firing" }
        history: { type: array, items: { $ref: "#/components/schemas/Firing" } }
        cost_usd: { $ref: "#/components/schemas/Cost", description: Of the last 30 days }
        note: { type: string }
        file: { type: string }
        line: { type: integer }
        error: { type: string }
    Memory:
      type: object
      required: [id, kind, text, time, valid_from, valid_to, tx_from, tx_to, source, origin]
      properties:
        id: { type: string }
        kind: { type: string, examples: [fact, turn] }
        text: { type: string }
        type: { type: string }
        key: { type: string }
        tags: { $ref: "#/components/schemas/Texts" }
        confidence: { type: number }
        data: {}
        conversation: { type: string }
        speaker: { type: string }
        from: { type: string }
        relation: { type: string }
        to: { type: string }
        time: { $ref: "#/components/schemas/Time" }
        valid_from: { type: [string, "null"], format: date-time }
        valid_to: { type: [string, "null"], format: date-time }
        tx_from: { type: [string, "null"], format: date-time }
        tx_to: { type: [string, "null"], format: date-time }
        source: { type: string }
        origin: { type: object }
        similarity: { type: number }
    Report:
      type: object
      required: [name, format, path]
      properties:
        name: { type: string }
        format: { type: string }
        path: { type: string }
        size: { type: integer, description: Only in a list }
        modified: { type: string, format: date-time, description: Only in a list }
        content: { type: string, description: Not in a list }
    Spending:
      type: object
      required: [usage, cost_usd, requests, known_cost_usd, cache_hit_rate]
      properties:
        name: { type: string, description: "Of a day, a model or an action" }
        usage: { $ref: "#/components/schemas/Tokens" }
        cost_usd: { $ref: "#/components/schemas/Cost" }
        requests: { type: integer }
        known_cost_usd: { type: number, description: Without the models that have no price }
        cache_hit_rate: { type: number, minimum: 0, maximum: 1 }
        by_day: { type: array, items: { $ref: "#/components/schemas/Spending" } }
        by_model: { type: array, items: { $ref: "#/components/schemas/Spending" } }
        by_action: { type: array, items: { $ref: "#/components/schemas/Spending" } }
    Notification:
      type: object
      required: [seq, time, level, title, message, channels, deliveries]
      properties:
        seq: { type: integer }
        key: { type: string }
        time: { $ref: "#/components/schemas/Time" }
        level: { type: string }
        title: { type: string }
        message: { type: string }
        action: { type: string }
        run: { type: string }
        link: { type: string }
        outside: { type: boolean }
        channels: { $ref: "#/components/schemas/Texts" }
        deliveries:
          type: array
          items:
            type: object
            required: [channel, state, attempts]
            properties:
              channel: { type: string }
              state: { type: string }
              attempts: { type: integer }
              error: { type: string }
