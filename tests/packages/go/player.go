// The Player of installed.py, for Go. encoding/json fills and shows the package's types.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"hotledger"
)

type object = map[string]any

type order struct {
	Connect   string
	Token     string
	TLSCAFile string `json:"tls_ca_file"`
	TimeoutMs int    `json:"timeout_ms"`
	Standby   bool
	Close     bool
	Together  []json.RawMessage
	Drain     string
	Workers   int
}

var (
	ledger   *hotledger.Ledger
	stopping atomic.Bool
	drained  = make(chan []int64)
	workers  int
)

var commands = []hotledger.Command{
	// installed.py lists every command here.
}

func typed(text json.RawMessage) (hotledger.Command, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, err
	}
	op, steps := string(fields["op"]), fields["commands"]
	delete(fields, "op")
	delete(fields, "commands")
	for name, value := range fields {
		if string(value) == `"none"` && name != "frozen" && name != "window" {
			fields[name] = []byte(fmt.Sprint(hotledger.NoLimit))
		}
	}
	rest, _ := json.Marshal(fields)
	decoder := json.NewDecoder(bytes.NewReader(rest))
	decoder.DisallowUnknownFields()
	for _, blank := range commands {
		if `"`+blank.Op()+`"` != op {
			continue
		}
		command := reflect.New(reflect.TypeOf(blank)).Interface().(hotledger.Command)
		err := decoder.Decode(command)
		if group, ok := command.(*hotledger.Atomic); ok && err == nil {
			group.Commands, err = typedList[hotledger.Step](steps)
		}
		return command, err
	}
	return nil, errors.New("no such command")
}

func typedList[T any](text json.RawMessage) (list []T, err error) {
	var items []json.RawMessage
	err = json.Unmarshal(text, &items)
	for _, item := range items {
		command, failure := typed(item)
		one, ok := command.(T)
		if failure != nil || !ok {
			return nil, errors.New("not a command of this kind")
		}
		list = append(list, one)
	}
	return list, err
}

func outcome(reply any, err error) object {
	var failure *hotledger.Error
	if err == nil {
		return object{"reply": reply}
	} else if !errors.As(err, &failure) {
		return object{"untyped": true}
	}
	unknown := errors.Is(err, hotledger.ErrOutcomeUnknown)
	if unknown == errors.Is(err, hotledger.ErrNotRun) {
		panic(err)
	}
	return object{"error": failure.Reply.Status, "unknown": unknown, "replies": reply}
}

func send(request json.RawMessage, timeout time.Duration) object {
	ctx := context.Background()
	if timeout != 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if request[0] == '[' {
		list, err := typedList[hotledger.Command](request)
		if err != nil {
			return outcome(nil, err)
		}
		return outcome(ledger.RunAll(ctx, list...))
	}
	command, err := typed(request)
	if err != nil {
		return outcome(nil, err)
	}
	reply, err := ledger.Run(ctx, command)
	if err != nil && ctx.Err() != nil && !errors.Is(err, context.DeadlineExceeded) {
		panic(err)
	}
	return outcome(reply, err)
}

func drain(account string, worker int) {
	var balances []int64
	for !stopping.Load() {
		key := fmt.Sprintf("go-%d-%d", worker, len(balances))
		deduct := hotledger.Deduct{Key: key, Account: account, Amount: 1}
		reply, err := ledger.Run(context.Background(), deduct)
		if err != nil {
			panic(err)
		}
		balances = append(balances, reply.Accounts[0].Balance)
	}
	drained <- balances
}

func obey(o order) any {
	timeout := time.Duration(o.TimeoutMs) * time.Millisecond
	var err error
	switch {
	case o.Connect != "":
		options := hotledger.Options{Token: o.Token, TLSCAFile: o.TLSCAFile, Timeout: timeout}
		options.Standby = o.Standby
		ledger, err = hotledger.Connect(context.Background(), o.Connect, options)
	case o.Close:
		err = ledger.Close()
	case o.Together != nil:
		results := make([]object, len(o.Together))
		var calls sync.WaitGroup
		for i := range results {
			calls.Add(1)
			go func(i int) {
				defer calls.Done()
				results[i] = send(o.Together[i], timeout)
			}(i)
		}
		calls.Wait()
		return results
	case o.Drain != "":
		for ; workers < o.Workers; workers++ {
			go drain(o.Drain, workers)
		}
	default:
		stopping.Store(true)
		balances := []int64{}
		for ; workers > 0; workers-- {
			balances = append(balances, <-drained...)
		}
		return balances
	}
	if err != nil {
		return outcome(nil, err)
	}
	return object{}
}

func main() {
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var next order
		if err := input.Decode(&next); err != nil {
			panic(err)
		}
		if err := json.NewEncoder(os.Stdout).Encode(obey(next)); err != nil {
			panic(err)
		}
	}
}
