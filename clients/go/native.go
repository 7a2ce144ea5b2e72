package hotledger

/*
#cgo LDFLAGS: -lhotledger-client
#include <fcntl.h>
#include <hotledger.h>

static int copy_descriptor(int fd) { return fcntl(fd, F_DUPFD_CLOEXEC, 0); }
*/
import "C"

import (
	"context"
	"os"
	"sync"
	"unsafe"
)

// A call that blocks in C looks at its context this often.
const sliceMs = 5

// A native is a ledger of the C API.
type native struct {
	ledger  *C.hotledger_ledger
	stopped chan struct{} // Closed when deliver returns.

	mutex   sync.Mutex
	lastID  C.uint64_t
	waiting map[C.uint64_t]*call
}

type result struct {
	failure error // ErrNotRun, ErrOutcomeUnknown or nil.
	cause   int
}

// receive replaces the call's request with its reply.
func (c *call) receive(given *C.hotledger_result) result {
	c.json = append(c.json[:0], unsafe.Slice((*byte)(unsafe.Pointer(given.reply)), given.size)...)
	got := result{cause: int(given.cause)}
	switch given.outcome {
	case C.HOTLEDGER_NOT_RUN:
		got.failure = ErrNotRun
	case C.HOTLEDGER_UNKNOWN:
		got.failure = ErrOutcomeUnknown
	}
	return got
}

func chars(text []byte) *C.char { return (*C.char)(unsafe.Pointer(&text[0])) }

func connect(options []byte) (*native, error) {
	ledger := C.hotledger_connect(chars(append(options, 0)))
	if why := C.hotledger_error(ledger); why != nil {
		failure := &Error{kind: ErrNotRun}
		failure.Reply.read(&reader{json: []byte(C.GoString(why))})
		C.hotledger_free(ledger)
		return nil, failure
	}
	fd, err := C.copy_descriptor(C.hotledger_fd(ledger)) // An os.File closes its own.
	if fd < 0 {
		C.hotledger_free(ledger)
		return nil, notSent(err)
	}
	n := &native{ledger: ledger, stopped: make(chan struct{}), waiting: map[C.uint64_t]*call{}}
	go n.deliver(os.NewFile(uintptr(fd), "hotledger"))
	return n, nil
}

func (n *native) close() {
	C.hotledger_close(n.ledger, false)
	<-n.stopped
	C.hotledger_free(n.ledger)
}

// run blocks its thread until there is a reply.
func (n *native) run(ctx context.Context, c *call) (result, error) {
	request := c.request()
	running := C.hotledger_run(n.ledger, chars(request), C.size_t(len(request)), sliceMs)
	defer C.hotledger_end(running)
	for {
		if given := C.hotledger_reply(running); given.outcome != C.HOTLEDGER_PENDING {
			return c.receive(given), nil
		}
		if err := ctx.Err(); err != nil {
			return result{}, abandoned(err)
		}
		C.hotledger_wait(running, sliceMs)
	}
}

// submit blocks only its goroutine.
func (n *native) submit(ctx context.Context, c *call) (result, error) {
	request := c.request()
	n.mutex.Lock()
	n.lastID++
	id := n.lastID
	n.waiting[id] = c // Even if nobody waits any more, its result arrives and removes it.
	n.mutex.Unlock()
	if !C.hotledger_submit(n.ledger, id, chars(request), C.size_t(len(request))) {
		return result{}, notSent(ErrClosed)
	}
	select {
	case got := <-c.arrived:
		return got, nil
	case <-ctx.Done():
		return result{}, abandoned(ctx.Err())
	}
}

// deliver hands results to their goroutines until the ledger is closed. It waits in Go's own poller.
func (n *native) deliver(ready *os.File) {
	defer close(n.stopped)
	defer ready.Close()
	var first *C.hotledger_result
	var callers []*call
	poller, err := ready.SyscallConn()
	if err == nil {
		err = poller.Read(func(uintptr) (done bool) {
			for {
				count := C.hotledger_take(n.ledger, &first)
				if count <= 0 {
					return count < 0
				}
				results := unsafe.Slice(first, count)
				callers = n.claim(results, callers[:0])
				for i, caller := range callers {
					caller.arrived <- caller.receive(&results[i])
				}
			}
		})
	}
	if err != nil {
		panic("hotledger: can't wait for replies: " + err.Error())
	}
}

// claim appends the call that waits for each result.
func (n *native) claim(results []C.hotledger_result, callers []*call) []*call {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, one := range results {
		callers = append(callers, n.waiting[one.id])
		delete(n.waiting, one.id)
	}
	return callers
}
