// One run of compare.py in Go. See there for its arguments and its output.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"hotledger"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func deducter(way, address, script string) func(key string) bool {
	token := os.Getenv("HOTLEDGER_TOKEN")
	if way == "package" {
		// A context that can be cancelled costs more than one that can't, and a server has those.
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(time.Hour, cancel)
		ledger := must(hotledger.Connect(ctx, address, hotledger.Options{Token: token}))
		return func(key string) bool {
			return must(ledger.Run(ctx, hotledger.Deduct{Key: key, Account: "hot", Amount: 1})).OK()
		}
	}
	pool := redis.Pool{MaxIdle: 50, MaxActive: 50, Wait: true, Dial: func() (redis.Conn, error) {
		return redis.Dial("tcp", address, redis.DialPassword(token))
	}}
	return func(key string) bool {
		connection := pool.Get()
		defer connection.Close()
		if way == "resp" {
			return must(redis.Values(connection.Do("DEDUCT", "hot", 1, key)))[1] != nil
		}
		return must(redis.Values(connection.Do("EVALSHA", script, 2, "hot", key, 1)))[1] != nil
	}
}

func main() {
	deduct := deducter(os.Args[1], os.Args[2], os.Args[7])
	var done atomic.Int64
	var stopping atomic.Bool
	var callers sync.WaitGroup
	for caller := must(strconv.Atoi(os.Args[3])); caller > 0; caller-- {
		callers.Add(1)
		go func(keys string) {
			defer callers.Done()
			for number := 0; !stopping.Load(); number++ {
				if !deduct(keys + strconv.Itoa(number)) {
					log.Fatal("a deduct was refused")
				}
				done.Add(1)
			}
		}(fmt.Sprint(os.Args[6], caller, "-"))
	}
	time.Sleep(must(time.ParseDuration(os.Args[4] + "s")))
	before, start := done.Load(), time.Now()
	time.Sleep(must(time.ParseDuration(os.Args[5] + "s")))
	rate := float64(done.Load()-before) / time.Since(start).Seconds()
	stopping.Store(true)
	callers.Wait()
	fmt.Println(int(rate), done.Load())
}
