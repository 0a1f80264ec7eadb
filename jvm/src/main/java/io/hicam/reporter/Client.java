package io.hicam.reporter;

import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Speaks to reducers, and knows what their answers mean. */
final class Client {
  static final long MAX_TIME = TimeUnit.MINUTES.toNanos(1);

  private final Credentials credentials;
  private final Threads threads;

  Client(Credentials credentials, Threads threads) {
    this.credentials = credentials;
    this.threads = threads;
  }

  Exchange askForReducers(String base, long limit) {
    // Behind a load balancer, a connection that stayed open would lead to one reducer for good.
    return new Exchange(base + "/v1/reducers", Collections.singletonMap("Connection", "close"), null, limit).start(credentials, threads);
  }

  /** Sends a batch to base, which need not be its home. */
  Answer post(String base, String home, byte[] body, long limit) throws InterruptedException {
    Map<String, String> headers = new HashMap<>();
    headers.put("Content-Type", "application/x-protobuf");
    headers.put("Content-Encoding", "gzip");
    headers.put(Exchange.HOME_HEADER, home);
    Exchange exchange = new Exchange(base + "/v1/batches", headers, body, limit).start(credentials, threads);
    try {
      exchange.await();
    } catch (IOException e) {
      Answer answer = new Answer(exchange.mayHaveLeft() ? Answer.Verdict.UNKNOWN : Answer.Verdict.NEVER_LEFT, e.getMessage());
      answer.timedOut = exchange.overdue();
      return answer;
    }
    if (exchange.status == 200 || exchange.status == 202) {
      return acknowledgement(exchange);
    }
    Answer answer = new Answer(verdict(exchange), exchange.describe());
    answer.retryAfter = exchange.retryAfter;
    return answer;
  }

  private static Answer acknowledgement(Exchange exchange) {
    Map<?, ?> reply = exchange.json();
    Object accepted = reply.get("accepted");
    if (!(accepted instanceof Double && (Double) accepted > 0) && !Boolean.TRUE.equals(reply.get("duplicate"))) {
      return new Answer(Answer.Verdict.UNKNOWN, exchange.describe() + ", which is not a reducer's acknowledgement");
    }
    Answer answer = new Answer(exchange.status == 200 ? Answer.Verdict.COUNTED : Answer.Verdict.HELD, null);
    answer.warning = Json.text(reply, "warning");
    return answer;
  }

  private static Answer.Verdict verdict(Exchange exchange) {
    switch (exchange.status) {
      case 401:
      case 403:
        return Answer.Verdict.UNAUTHORIZED;
      case 400: // also how a port with TLS answers plain HTTP, and then nobody has seen the batch
        return exchange.home == null ? Answer.Verdict.UNKNOWN : Answer.Verdict.REFUSED;
      case 409:
      case 413:
      case 415:
        return Answer.Verdict.REFUSED;
      default:
        return Answer.Verdict.UNKNOWN;
    }
  }
}
