// hotledger's C API, on which the packages for Python, Java and Go are built.
//
//   hotledger_ledger* ledger = hotledger_connect("{\"addresses\":\"127.0.0.1:7411\"}");
//   const char* command = "{\"op\":\"balance\",\"account\":\"alice\"}";
//   hotledger_call* call = hotledger_run(ledger, command, strlen(command), -1);
//   puts(hotledger_reply(call)->reply);
//   hotledger_end(call);
//   hotledger_free(ledger);
//
// Options, commands and replies are JSON in UTF-8. A request is one command, or an array of them
// that run in order, and gets a reply or an array of replies: see docs/commands.md. Any number of
// threads may share a ledger, and their requests then share frames and disk syncs.

#ifndef HOTLEDGER_H_
#define HOTLEDGER_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(readability-identifier-naming): these are C's conventions.

typedef struct hotledger_ledger hotledger_ledger;
typedef struct hotledger_call hotledger_call;

// What became of a request. For an array, it is the highest value of any of its commands, but never
// HOTLEDGER_NOT_RUN if one of them was recorded.
typedef enum hotledger_outcome {
  HOTLEDGER_ANSWERED,  // The reply is final. Its status may still be a refusal.
  HOTLEDGER_NOT_RUN,   // This attempt did nothing. It may be sent again with the same key.
  HOTLEDGER_UNKNOWN,   // It may have taken effect. Send it again, unchanged.
  HOTLEDGER_PENDING,   // There is no reply yet.
} hotledger_outcome;

typedef struct hotledger_result {
  uint64_t id;        // As it was given to hotledger_submit.
  const char* reply;  // NULL while the request is pending.
  size_t size;        // Of `reply`, without the NUL that follows it.
  hotledger_outcome outcome;
  int cause;  // In an array, the place of the first reply that has this outcome.
} hotledger_result;

// Connects to a daemon. The options are "addresses" (HOST:PORT, or several with commas), "token",
// "tls", "tls_ca_file", "timeout_ms", "standby" and "lazy", which puts off connecting until the
// first call. It never returns NULL: check hotledger_error.
hotledger_ledger* hotledger_connect(const char* options);

// Opens a ledger in this process. The options are "folder", "create", "shards" and "test_clock".
// Only libhotledger-embedded has this function. It never returns NULL: check hotledger_error.
//
// A process that is forked afterwards can't open a ledger, and when it exits, it skips the exit
// handlers that were registered before the first one was opened.
hotledger_ledger* hotledger_open(const char* options);

// NULL if the ledger was connected or opened. Otherwise it is a reply that says why not, which
// every call gets too. It is valid until hotledger_free.
const char* hotledger_error(const hotledger_ledger* ledger);

// Ends the connection or releases the folder. With `wait`, unanswered requests first get their
// replies or time out. Without it they end at once, as HOTLEDGER_UNKNOWN if they were sent. Other
// threads may use the ledger meanwhile and afterwards: their requests are not run.
void hotledger_close(hotledger_ledger* ledger, bool wait);

// Closes the ledger without waiting, and frees it. End all its calls first.
//
// A ledger does not work in the child of a fork. There it runs nothing, and closing or freeing it
// leaves the parent's alone.
void hotledger_free(hotledger_ledger* ledger);

// For callers that block.

// Sends a request, and waits for up to `wait_ms`, or with -1 until it is answered or times out. An
// embedded ledger always waits for the reply.
hotledger_call* hotledger_run(hotledger_ledger* ledger, const char* request, size_t size,
                              int wait_ms);

// Waits for up to `wait_ms` more, which may be 0 or -1. One thread at a time may use a call.
void hotledger_wait(hotledger_call* call, int wait_ms);

// Doesn't wait. The result is valid until hotledger_end.
const hotledger_result* hotledger_reply(hotledger_call* call);

// Frees a call. If it is pending, its request may still take effect.
void hotledger_end(hotledger_call* call);

// For event loops.

// Sends a request, whose result will have this `id`. Returns false, and sends
// nothing, if the ledger is closed. It blocks only while 64 MB of requests are unanswered.
bool hotledger_submit(hotledger_ledger* ledger, uint64_t id, const char* request, size_t size);

// A descriptor that becomes readable when hotledger_take has something new to return. Only poll
// it. It is valid until hotledger_free.
int hotledger_fd(const hotledger_ledger* ledger);

// Points `results` at some that have arrived, and returns their number, without waiting. The
// descriptor stays readable while more are left. They are valid until it is next called, which only
// one thread at a time may do. It returns -1 once the ledger is closed and all have been taken.
int hotledger_take(hotledger_ledger* ledger, const hotledger_result** results);

// NOLINTEND(readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif  // HOTLEDGER_H_
