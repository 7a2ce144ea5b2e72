// Package hotledger is a client of hotledger, a durable, exactly-once ledger for balances that
// everyone hits at once.
//
//	ledger, err := hotledger.Connect(ctx, "127.0.0.1:7411", hotledger.Options{Token: token})
//	...
//	reply, err := ledger.Run(ctx, hotledger.Deduct{Key: "order-17", Account: "alice", Amount: 80})
//
// A refusal is a reply, so check Reply.Status. An error means that there is no final answer: see
// Error. The package needs cgo and the library libhotledger-client.
package hotledger

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// Options are the settings of a connection.
type Options struct {
	Token string

	// With either, it uses TLS, and the server's certificate must bear the host's name or address.
	TLS       bool   // Trusts the system's authorities.
	TLSCAFile string // Trusts only those in this PEM file.

	// Timeout is how long a call may take, reconnects and resends included. Zero means 10 seconds.
	Timeout time.Duration

	// Standby sends reads to a standby, whose answers may be old unless a read has MinSeq.
	Standby bool
}

// Ledger is a connection to a daemon or a cluster. Share one among all goroutines, so that their
// calls share frames and disk syncs.
type Ledger struct {
	closed atomic.Bool
	calls  atomic.Int64
	inUse  sync.RWMutex // Each call holds it for reading.
	native *native
}

// A call's buffer holds its request and then its reply. With many goroutines each run of the garbage
// collector is costly, so calls are used again. One that was given up is not, as its reply may come.
type call struct {
	writer
	arrived chan result
}

var calls = sync.Pool{New: func() any { return &call{arrived: make(chan result, 1)} }}

func newCall() *call {
	c := calls.Get().(*call)
	c.json = c.json[:0]
	return c
}

// release keeps a large buffer out of the pool, where it would stay for as long as calls go on.
func (c *call) release() {
	if cap(c.json) <= 256<<10 {
		calls.Put(c)
	}
}

// ErrClosed is wrapped by the error of a call on a Ledger that was closed.
var ErrClosed = errors.New("the ledger is closed")

// Connect connects to a daemon at HOST:PORT, or to any of several nodes, with commas between them.
// The context bounds only the connecting.
func Connect(ctx context.Context, addresses string, options Options) (*Ledger, error) {
	if err := ctx.Err(); err != nil {
		return nil, notSent(err)
	}
	var err error
	connected := make(chan *native)
	go func() {
		var made *native
		made, err = connect(options.json(addresses))
		select {
		case connected <- made:
		case <-ctx.Done():
			if made != nil {
				made.close()
			}
		}
	}()
	select {
	case made := <-connected:
		if err != nil {
			return nil, err
		}
		return &Ledger{native: made}, nil
	case <-ctx.Done():
		return nil, notSent(ctx.Err())
	}
}

func (o Options) json(addresses string) []byte {
	var w writer
	w.begin('{')
	w.name("addresses")
	w.text(addresses)
	w.name("token")
	w.text(o.Token)
	w.name("tls")
	w.flag(o.TLS)
	w.name("standby")
	w.flag(o.Standby)
	if o.TLSCAFile != "" {
		w.name("tls_ca_file")
		w.text(o.TLSCAFile)
	}
	if o.Timeout != 0 {
		w.name("timeout_ms")
		w.number(o.Timeout.Milliseconds())
	}
	w.end('}')
	return w.request()
}

// Run runs one command. If the context ends after it was sent, it may still take effect, and the
// error is both ErrOutcomeUnknown and the context's.
func (l *Ledger) Run(ctx context.Context, command Command) (*Reply, error) {
	// This is small enough to be inlined, so the reply can stay on its caller's stack. It is half
	// of what a call would leave for the garbage collector.
	return l.run(ctx, command, new(Reply))
}

func (l *Ledger) run(ctx context.Context, command Command, reply *Reply) (*Reply, error) {
	c := newCall()
	c.object(command)
	got, err := l.exchange(ctx, c)
	if err != nil {
		return nil, err
	}
	reply.read(&reader{json: c.json})
	c.release()
	if got.failure != nil {
		return nil, &Error{Reply: *reply, kind: got.failure}
	}
	return reply, nil
}

// RunAll runs commands in order, in one round trip. Each succeeds or is refused by itself. If some
// have no final answer, it returns an error besides any replies that there are.
func (l *Ledger) RunAll(ctx context.Context, commands ...Command) ([]Reply, error) {
	c := newCall()
	c.begin('[')
	for _, command := range commands {
		c.object(command)
	}
	c.end(']')
	got, err := l.exchange(ctx, c)
	if err != nil {
		return nil, err
	}
	replies := make([]Reply, 0, len(commands))
	for r := (&reader{json: c.json}); r.more(); {
		grow(&replies).read(r)
	}
	c.release()
	if got.failure != nil {
		return replies, &Error{Reply: replies[got.cause], kind: got.failure}
	}
	return replies, nil
}

func (l *Ledger) exchange(ctx context.Context, c *call) (result, error) {
	if err := ctx.Err(); err != nil {
		return result{}, notSent(err)
	}
	if l.closed.Load() { // It would otherwise wait for Close.
		return result{}, notSent(ErrClosed)
	}
	l.inUse.RLock()
	defer l.inUse.RUnlock()
	if l.native == nil {
		return result{}, notSent(ErrClosed)
	}
	defer l.calls.Add(-1)
	// Blocking in C is the quickest way for one caller, but it takes a thread.
	if l.calls.Add(1) == 1 {
		return l.native.run(ctx, c)
	}
	return l.native.submit(ctx, c)
}

// Close waits for the calls in progress, and disconnects. Its error is always nil.
func (l *Ledger) Close() error {
	l.closed.Store(true)
	l.inUse.Lock()
	defer l.inUse.Unlock()
	if l.native != nil {
		l.native.close()
		l.native = nil
	}
	return nil
}
