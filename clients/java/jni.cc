// The native methods of hotledger/Native.java. They only pass their arguments to the C API.

#include <hotledger.h>
#include <jni.h>
#include <poll.h>

#include <cstring>
#include <span>

#include "absl/container/fixed_array.h"

namespace {

template <class T>
T* PointerAt(jlong address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

hotledger_ledger* LedgerAt(jlong address) { return PointerAt<hotledger_ledger>(address); }
hotledger_call* CallAt(jlong address) { return PointerAt<hotledger_call>(address); }

// It is a copy, because an array that is pinned would hold up the garbage collector during a wait.
class FromJava {
 public:
  FromJava(JNIEnv* env, jbyteArray array, jint size) : bytes_(static_cast<size_t>(size) + 1) {
    env->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(bytes_.data()));
    bytes_.back() = '\0';
  }

  const char* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size() - 1; }

 private:
  absl::FixedArray<char> bytes_;
};

// Null, with an exception pending, if there is no memory.
jbyteArray ToJava(JNIEnv* env, const char* bytes, size_t size) {
  const auto length = static_cast<jsize>(size);
  jbyteArray array = env->NewByteArray(length);
  if (array != nullptr) {
    env->SetByteArrayRegion(array, 0, length, reinterpret_cast<const jbyte*>(bytes));
  }
  return array;
}

// The outcome and the cause, as Result.java unpacks them.
jint CodeOf(const hotledger_result& result) { return result.cause << 2 | result.outcome; }

}  // namespace

#define NATIVE(Type, name) extern "C" JNIEXPORT Type JNICALL Java_hotledger_Native_##name

NATIVE(jlong, connect)(JNIEnv* env, jclass, jbyteArray options, jint size) {
  return reinterpret_cast<jlong>(hotledger_connect(FromJava(env, options, size).data()));
}

NATIVE(jbyteArray, error)(JNIEnv* env, jclass, jlong ledger) {
  const char* const why = hotledger_error(LedgerAt(ledger));
  return why == nullptr ? nullptr : ToJava(env, why, std::strlen(why));
}

NATIVE(void, close)(JNIEnv*, jclass, jlong ledger) { hotledger_close(LedgerAt(ledger), true); }

NATIVE(void, free)(JNIEnv*, jclass, jlong ledger) { hotledger_free(LedgerAt(ledger)); }

NATIVE(jlong, run)(JNIEnv* env, jclass, jlong ledger, jbyteArray json, jint size, jint wait_ms) {
  const FromJava request(env, json, size);
  return reinterpret_cast<jlong>(
      hotledger_run(LedgerAt(ledger), request.data(), request.size(), wait_ms));
}

NATIVE(jint, await)(JNIEnv*, jclass, jlong call, jint wait_ms) {
  hotledger_wait(CallAt(call), wait_ms);
  return CodeOf(*hotledger_reply(CallAt(call)));
}

NATIVE(jbyteArray, reply)(JNIEnv* env, jclass, jlong call) {
  const hotledger_result& result = *hotledger_reply(CallAt(call));
  return ToJava(env, result.reply, result.size);
}

NATIVE(void, end)(JNIEnv*, jclass, jlong call) { hotledger_end(CallAt(call)); }

NATIVE(jboolean, submit)(JNIEnv* env, jclass, jlong ledger, jlong id, jbyteArray json, jint size) {
  const FromJava request(env, json, size);
  return static_cast<jboolean>(hotledger_submit(LedgerAt(ledger), static_cast<uint64_t>(id),
                                                request.data(), request.size()));
}

NATIVE(void, deliver)(JNIEnv* env, jclass, jlong ledger, jobject receiver) {
  jmethodID receive = env->GetMethodID(env->GetObjectClass(receiver), "receive", "(JI[B)V");
  pollfd ready{.fd = hotledger_fd(LedgerAt(ledger)), .events = POLLIN, .revents = 0};
  const hotledger_result* first = nullptr;
  for (int count = 0; count >= 0; count = hotledger_take(LedgerAt(ledger), &first)) {
    for (const hotledger_result& result : std::span(first, static_cast<size_t>(count))) {
      jbyteArray reply = ToJava(env, result.reply, result.size);
      env->ExceptionClear();  // The receiver fails a call whose reply is null.
      env->CallVoidMethod(receiver, receive, static_cast<jlong>(result.id), CodeOf(result), reply);
      if (env->ExceptionCheck() == JNI_TRUE) env->ExceptionDescribe();
      env->DeleteLocalRef(reply);
    }
    poll(&ready, 1, -1);
  }
}
